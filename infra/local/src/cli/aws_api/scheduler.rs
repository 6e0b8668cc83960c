//! A schedule of EventBridge Scheduler.

use anyhow::Result;
use aws_config::SdkConfig;
use serde_json::Value;

use super::signed::SignedClient;

pub(crate) async fn is_enabled(aws: &SdkConfig, schedule: &str) -> Result<bool> {
    let client = SignedClient::new(aws, "scheduler")?;
    let schedule: Value = client
        .get_json(client.url(&["schedules", schedule]))
        .await?;
    Ok(schedule["State"] == "ENABLED")
}
