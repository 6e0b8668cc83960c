//! `pombo demo`: the whole story, told by a real stack. A step that does not happen fails the run.

mod receiver;
mod stage;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use self::stage::Stage;

const SHORTENED: [(&str, &str); 3] = [
    ("POMBO_RETRY_SCHEDULE", "1s,1s,2s"),
    ("POMBO_SUSPEND_AFTER_EVENTS", "2"),
    ("POMBO_SUSPEND_AFTER", "5s"),
];

pub(super) async fn run() -> Result<()> {
    println!("Pombo on this machine, with a shortened schedule:");
    println!("   retries after 1 s, 1 s and 2 s (normally 30 s, 2 min and 10 min)");
    println!("   suspension after 2 abandoned deliveries and 5 s (normally 10 and 24 h)");
    let stage = Stage::set(&SHORTENED).await?;

    println!("\n1. Company 42 registers a webhook. Ana manages its integrations.");
    let created = stage
        .command(
            "createWebhook",
            json!({"url": stage.receiver_url, "eventType": "DocumentSigned"}),
        )
        .await?;
    stage
        .command(
            "putMember",
            json!({"email": "ana@example.com", "manageIntegrations": true, "language": "en"}),
        )
        .await?;
    stage.receiver.state().secret = text(&created["secret"]).to_owned();
    let webhook = json!({"webhookId": created["webhook"]["id"]});
    println!("   DocumentSigned → {}", stage.receiver_url);

    println!("\n2. An event goes to SQS, and the company's server verifies its signature.");
    stage.publish("evt-1").await?;
    stage.expect("evt-1", "delivered").await?;
    println!("   {}", stage.receiver.state().last_verified);

    println!("\n3. The server fails once, and a retry gets through.");
    stage.receiver.state().failures_left = 1;
    stage.publish("evt-2").await?;
    ensure!(
        stage.expect("evt-2", "delivered").await?["attempts"][1]["statusCode"] == 200,
        "no retry was made"
    );

    println!("\n4. The server goes down. After four attempts each, two deliveries are abandoned.");
    stage.receiver.state().failures_left = usize::MAX;
    stage.publish("evt-3").await?;
    stage.publish("evt-4").await?;
    let mut missed = vec![
        stage.expect("evt-3", "abandoned").await?,
        stage.expect("evt-4", "abandoned").await?,
    ];

    println!("\n5. The webhook is suspended, and Ana gets a mail.");
    let mail = stage.first_mail().await?;
    println!(
        "   To: {}\n   Subject: {}",
        text(&mail["to"]),
        text(&mail["subject"])
    );
    for line in text(&mail["text"]).lines().filter(|line| !line.is_empty()) {
        println!("   | {line}");
    }

    println!("\n6. While it is suspended, events are held.");
    let requests_before = stage.receiver.state().requests;
    stage.publish("evt-5").await?;
    missed.push(stage.expect("evt-5", "held").await?);
    ensure!(
        stage.receiver.state().requests == requests_before,
        "a suspended webhook was sent to"
    );

    println!("\n7. The server is back. Ana reactivates the webhook and resends what was missed.");
    stage.receiver.state().failures_left = 0;
    stage.command("reactivateWebhook", webhook).await?;
    for delivery in &missed {
        stage
            .command("resendDelivery", json!({"deliveryId": delivery["id"]}))
            .await?;
        stage
            .expect(text(&delivery["eventId"]), "delivered")
            .await?;
    }

    println!("\nAll five events arrived. To try your own, run `pombo dev`.");
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
