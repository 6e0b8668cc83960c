//! Gives CloudFormation the check's reply.

use std::time::Duration;

use serde_json::Value;

/// With the time that the check itself has, all tries end within the template's `ServiceTimeout`.
const TRIES: u32 = 5;
const TIME_FOR_A_TRY: Duration = Duration::from_secs(4);
const PAUSE: Duration = Duration::from_secs(1);

/// Sends the reply, with several tries, since one that is lost would fail a sound deployment.
pub async fn respond(http: &reqwest::Client, url: &str, reply: &Value) -> Result<(), String> {
    for _ in 1..TRIES {
        let Err(cause) = put(http, url, reply).await else {
            return Ok(());
        };
        tracing::warn!(cause, "reply not taken");
        tokio::time::sleep(PAUSE).await;
    }
    put(http, url, reply).await
}

/// Makes one try. It sets no content type, since the URL is signed for none. The URL is a
/// credential, so no error may quote it.
async fn put(http: &reqwest::Client, url: &str, reply: &Value) -> Result<(), String> {
    let sent = http
        .put(url)
        .timeout(TIME_FOR_A_TRY)
        .body(reply.to_string())
        .send()
        .await;
    match sent.and_then(reqwest::Response::error_for_status) {
        Ok(_) => Ok(()),
        Err(error) => Err(error.without_url().to_string()),
    }
}
