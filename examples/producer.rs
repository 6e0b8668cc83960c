//! Publishes one event. Run it as: `QUEUE_URL=... cargo run --bin example-producer`

use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let event = json!({
        // Derived from what happened, so that publishing again after a crash is a harmless
        // duplicate.
        "id": "operation-9001-ready",
        "companyId": 42,
        "type": "DocumentReady",
        "operationId": 9001,
        "data": {
            "Id": 9001,
            "ExternalId": "contract-77",
            "Files": [{"Id": 312, "Name": "contrato-assinado.pdf"}],
        },
    });
    let sqs = aws_sdk_sqs::Client::new(&aws_config::load_from_env().await);
    sqs.send_message()
        .queue_url(std::env::var("QUEUE_URL")?)
        .message_body(event.to_string())
        .send()
        .await?;
    Ok(())
}
