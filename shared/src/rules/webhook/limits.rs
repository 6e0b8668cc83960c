//! The pace that a company asks for, and when a webhook counts as slow.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Webhook,
    outcome::{AttemptOutcome, SendError},
};
use crate::{base::time::Time, reasons};

/// An attempt that is still open after this long marks its webhook as slow.
pub const SLOW_AFTER: Duration = Duration::from_secs(2);
/// What each slow attempt adds to the time before the mark may go. So one slow reply is soon
/// forgotten, and a hang of every worker is not.
pub(crate) const SLOW_PENALTY: Duration = Duration::from_secs(5);
pub const LONGEST_PENALTY: Duration = Duration::from_mins(15);
/// With this many slow webhooks within an hour, a company's others are taken for slow before each
/// has shown it.
pub const SEVERAL_SLOW: usize = 3;
pub const MAX_IN_FLIGHT: u32 = 250;

reasons! {
    pub enum BadPace {
        OutOfRange: Invalid =>
            "deve ser um número de 0,1 a 300",
            "must be a number from 0.1 to 300";
    }
}

/// The most attempts that a company wants in a second, and open at once.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub per_second: Option<f64>,
    pub max_in_flight: Option<u32>,
}

impl Limits {
    pub fn is_set(self) -> bool {
        self.per_second.is_some() || self.max_in_flight.is_some()
    }
}

impl Webhook {
    /// Whether it is marked as slow, or its streak's last failure was a time-out.
    pub fn is_slow(&self) -> bool {
        self.health.slow_until.is_some()
            || self.health.last_failure == Some(AttemptOutcome::Error(SendError::Timeout))
    }

    /// Whether its work waits in its line, for the company's runner.
    pub fn is_gated(&self) -> bool {
        self.settings.limits.is_set() || self.is_slow()
    }

    /// Whether its mark is old enough for quick replies to remove it.
    pub fn may_lose_slow_mark(&self, now: Time) -> bool {
        self.health
            .slow_until
            .is_some_and(|until| until <= now.millis())
    }
}

/// Whether `SEVERAL_SLOW` of a company's webhooks were marked as slow in the last hour. Deleted
/// ones count, or a company could hang the workers again with each new one.
pub fn has_several_slow(webhooks: &[Webhook], now: Time) -> bool {
    let an_hour_ago = (now - Duration::from_hours(1)).millis();
    let marks = webhooks
        .iter()
        .filter_map(|webhook| webhook.health.slow_until);
    marks.filter(|until| *until > an_hour_ago).count() >= SEVERAL_SLOW
}
