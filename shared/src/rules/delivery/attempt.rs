//! One try at sending a delivery.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::work::ResendId;
use crate::{
    base::time::Time,
    rules::{signing::Signing, webhook::outcome::AttemptOutcome},
};

pub const KEPT_REPLY_BYTES: usize = 1024;
/// From reading a webhook to acting on it. After longer, too little of the lease would be left to record a POST.
pub const TIME_TO_PREPARE: Duration = Duration::from_secs(10);
pub const TIME_TO_RECORD: Duration = Duration::from_secs(20);
/// What is allowed for a record to be written and to reach the index of failures.
pub const INDEX_LAG: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub number: u32,
    pub trigger: Trigger,
    pub started_at: Time,
    pub duration_ms: u64,
    pub url: String,
    #[serde(flatten)]
    pub outcome: AttemptOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resend_id: Option<ResendId>,
    /// With the names of the webhook's own headers, this is enough to show the request again. Format 1 has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing: Option<Signing>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub header_names: Vec<String>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Trigger {
    Schedule,
    Resend,
    Test,
}

impl Attempt {
    pub fn ended_at(&self) -> Time {
        self.started_at + Duration::from_millis(self.duration_ms)
    }
}
