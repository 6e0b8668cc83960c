//! Sends one event from the events queue to a URL, for a company and a webhook that exist only for
//! that.

use super::deployed::Deployed;
use crate::cli::{admin_function::AdminFunction, table::cell};
use anyhow::Result;
use serde_json::{Value, json};
use std::time::Duration;

const COMPANY: &str = "pombo-doctor";
/// How long to wait for the attempt: more than the longest request time-out.
const WAIT_SECONDS: u32 = 90;

/// Makes a webhook for `url`, checks that an event gets a 2xx there, and deletes the webhook.
pub(super) async fn send(stack: &Deployed, url: &str, secret: Option<&str>) -> Result<Vec<String>> {
    if stack.parameter("SendingPaused") == "true" {
        return Ok(vec![
            "Nothing is sent while SendingPaused is true.".to_owned(),
        ]);
    }
    let admin = &AdminFunction::new(&stack.aws, stack.resource("AdminFunction")?.to_owned())?;
    let create = json!({
        "command": "createWebhook",
        "companyId": COMPANY,
        "url": url,
        "eventType": "doctor.check",
        "secret": secret,
    });
    let created = admin.invoke(&create).await?;
    if let Some(refusal) = created.get("error") {
        return Ok(vec![format!(
            "The webhook is refused: {}",
            cell(&refusal["message"])
        )]);
    }

    // The webhook is deleted even if the wait for its attempt fails.
    let webhook = &created["webhook"]["id"];
    let attempt = first_attempt(stack, admin, webhook).await;
    admin
        .run(&json!({"command": "deleteWebhook", "companyId": COMPANY, "webhookId": webhook}))
        .await?;

    let finding = match attempt? {
        Some(attempt) => finding_about(&attempt),
        None => Some(format!(
            "No attempt was made in {WAIT_SECONDS} s. \
             Run the saved query \"What is going wrong in Pombo?\"."
        )),
    };
    Ok(Vec::from_iter(finding))
}

/// Says what went wrong with an attempt, unless it succeeded.
fn finding_about(attempt: &Value) -> Option<String> {
    match attempt["statusCode"].as_u64() {
        Some(200..=299) => None,
        Some(status) => Some(format!(
            "It arrived, and was answered with {status}. \
             If the receiver verifies it, give its --secret."
        )),
        None => Some(cell(&attempt["error"]["message"])),
    }
}

/// Publishes the event and waits for its first attempt. Returns `None` if none is made in time.
async fn first_attempt(
    stack: &Deployed,
    admin: &AdminFunction,
    webhook: &Value,
) -> Result<Option<Value>> {
    let event = json!({
        "id": webhook,
        "companyId": COMPANY,
        "type": "doctor.check",
        "data": {"test": true},
    });
    let publish = aws_sdk_sqs::Client::new(&stack.aws)
        .send_message()
        .queue_url(stack.resource("EventsQueue")?);
    publish.message_body(event.to_string()).send().await?;

    for _ in 0..WAIT_SECONDS {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let page = admin
            .run(&json!({"command": "listDeliveries", "companyId": COMPANY, "webhookId": webhook}))
            .await?;
        if let Some(attempt) = page["items"][0]["attempts"].get(0) {
            return Ok(Some(attempt.clone()));
        }
    }
    Ok(None)
}
