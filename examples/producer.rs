//! Publishes one event. Run it as: `QUEUE_URL=... cargo run --bin example-producer`
//!
//! `QUEUE_URL` is the stack's `EventsQueueUrl` output. For `pombo dev`, it is the events queue that
//! the program prints, and you also need `AWS_ENDPOINT_URL_SQS=http://127.0.0.1:4780`, with any
//! keys and any region.

use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let event = json!({
        // Store this id with what happened. If you publish the event again after a crash, it is
        // then not sent twice.
        "id": "evt-1",
        "companyId": 42,
        "type": "invoice.paid",
        "externalId": "INV-77",
        "data": {"total": 1200},
    });
    let sqs = aws_sdk_sqs::Client::new(&aws_config::load_from_env().await);
    sqs.send_message()
        .queue_url(std::env::var("QUEUE_URL")?)
        .message_body(event.to_string())
        .send()
        .await?;
    Ok(())
}
