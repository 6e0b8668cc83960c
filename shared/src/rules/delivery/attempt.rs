//! One try at sending a delivery.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::work::ResendId;
use crate::{
    base::time::Time,
    rules::{signing::Signing, webhook::outcome::AttemptOutcome},
};

/// How much of a reply's body the log keeps.
pub const KEPT_REPLY_BYTES: usize = 1024;
/// The longest time from reading a webhook to acting on it. After longer, too little of the lease
/// would be left to record a POST.
pub const TIME_TO_PREPARE: Duration = Duration::from_secs(10);
/// The part of a lease that is left for storing an attempt's outcome.
pub const TIME_TO_RECORD: Duration = Duration::from_secs(20);
/// The most that an attempt outlasts the request time-out. It is given back after a kept connection
/// has wasted it, and comes out of the time to record.
pub const TIME_TO_REDIAL: Duration = Duration::from_secs(5);
/// What is allowed for a record to be written and to reach the index of failures.
pub const INDEX_LAG: Duration = Duration::from_secs(5);

/// One try at a delivery, as the log keeps it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub number: u32,
    pub trigger: Trigger,
    pub started_at: Time,
    pub duration_ms: u64,
    /// The destination, as text.
    pub url: String,
    #[serde(flatten)]
    pub outcome: AttemptOutcome,
    /// The start of the reply's body, with secrets taken out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resend_id: Option<ResendId>,
    /// The scheme that signed it. With `header_names`, this is enough to show the request again.
    /// Format 1 has none.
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

#[cfg(test)]
impl Attempt {
    /// A scheduled first attempt that ran from 1,000 to 2,000 ms, for unit tests.
    pub(super) fn answered(status: u16) -> Self {
        Self {
            number: 1,
            trigger: Trigger::Schedule,
            started_at: Time::from_millis(1000),
            duration_ms: 1000,
            url: "https://example.com/hook".to_owned(),
            outcome: AttemptOutcome::StatusCode(status),
            response: None,
            resend_id: None,
            signing: None,
            header_names: Vec::new(),
        }
    }
}
