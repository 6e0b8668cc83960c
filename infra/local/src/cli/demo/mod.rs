//! `pombo demo`: shows a delivery, a retry, a suspension and a recovery on a real local stack. A
//! step that does not happen fails the run.

mod receiver;
mod setup;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use self::setup::Demo;

/// Settings that let a suspension come within seconds.
const SHORTENED: [(&str, &str); 3] = [
    ("POMBO_RETRY_SCHEDULE", "1s,1s,2s"),
    ("POMBO_SUSPEND_AFTER_EVENTS", "2"),
    ("POMBO_SUSPEND_AFTER", "5s"),
];

pub(super) async fn run() -> Result<()> {
    println!("Pombo on this machine, with a shortened schedule:");
    println!("   retries after 1 s, 1 s and 2 s (normally 30 s, 2 min and 10 min)");
    println!("   suspension after 2 abandoned deliveries and 5 s (normally 10 and 24 h)");
    let demo = Demo::start(&SHORTENED).await?;

    println!("\n1. Company 42 registers a webhook. Ana manages its integrations.");
    let created = demo
        .command(
            "createWebhook",
            json!({"url": demo.receiver_url, "eventType": "invoice.paid"}),
        )
        .await?;
    demo.command(
        "putMember",
        json!({"email": "ana@example.com", "manageIntegrations": true, "language": "en"}),
    )
    .await?;
    demo.receiver.state().secret = text(&created["secret"]).to_owned();
    let webhook = json!({"webhookId": created["webhook"]["id"]});
    println!("   invoice.paid → {}", demo.receiver_url);

    println!("\n2. An event goes to SQS, and the company's server verifies its signature.");
    demo.publish("evt-1").await?;
    demo.expect("evt-1", "delivered").await?;
    println!("   {}", demo.receiver.state().last_verified);

    println!("\n3. The server fails once, and a retry gets through.");
    demo.receiver.state().failures_left = 1;
    demo.publish("evt-2").await?;
    let retried = demo.expect("evt-2", "delivered").await?;
    ensure!(
        retried["attempts"][1]["statusCode"] == 200,
        "no retry was made"
    );

    println!("\n4. The server goes down. After four attempts each, two deliveries are abandoned.");
    demo.receiver.state().failures_left = usize::MAX;
    demo.publish("evt-3").await?;
    demo.publish("evt-4").await?;
    let mut missed = vec![
        demo.expect("evt-3", "abandoned").await?,
        demo.expect("evt-4", "abandoned").await?,
    ];

    println!("\n5. The webhook is suspended, and Ana gets a mail.");
    let mail = demo.first_mail().await?;
    println!(
        "   To: {}\n   Subject: {}",
        text(&mail["to"]),
        text(&mail["subject"])
    );
    for line in text(&mail["text"]).lines().filter(|line| !line.is_empty()) {
        println!("   | {line}");
    }

    println!("\n6. While it is suspended, events are held.");
    let requests_before = demo.receiver.state().requests;
    demo.publish("evt-5").await?;
    missed.push(demo.expect("evt-5", "held").await?);
    ensure!(
        demo.receiver.state().requests == requests_before,
        "a suspended webhook was sent to"
    );

    println!("\n7. The server is back. Ana reactivates the webhook and resends what was missed.");
    demo.receiver.state().failures_left = 0;
    demo.command("reactivateWebhook", webhook).await?;
    for delivery in &missed {
        demo.command("resendDelivery", json!({"deliveryId": delivery["id"]}))
            .await?;
        demo.expect(text(&delivery["eventId"]), "delivered").await?;
    }

    println!("\nAll five events arrived. To try your own, run `pombo dev`.");
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
