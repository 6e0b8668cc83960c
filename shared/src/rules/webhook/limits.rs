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
/// What each such attempt adds to the time before the mark may go. So a blip is soon forgotten, and a hang of every worker is
/// not.
pub(crate) const SLOW_PENALTY: Duration = Duration::from_secs(5);
pub const LONGEST_PENALTY: Duration = Duration::from_mins(15);
/// This many within an hour, and the company's other webhooks are taken for slow before each has shown it.
pub const SEVERAL: usize = 3;
pub const MAX_IN_FLIGHT: u32 = 250;

reasons! {
    pub enum BadPace {
        OutOfRange: Invalid => "deve ser um número de 0,1 a 300", "must be a number from 0.1 to 300";
    }
}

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
    pub fn is_slow(&self) -> bool {
        self.health.slow_until.is_some()
            || self.health.last_failure == Some(AttemptOutcome::Error(SendError::Timeout))
    }

    /// Whether its work waits in its line, for the company's runner.
    pub fn is_gated(&self) -> bool {
        self.settings.limits.is_set() || self.is_slow()
    }

    pub fn may_lose_slow_mark(&self, now: Time) -> bool {
        self.health
            .slow_until
            .is_some_and(|until| until <= now.millis())
    }
}

/// Deleted ones count, or a company could hang the workers again with each new one.
pub fn has_several_slow(webhooks: &[Webhook], now: Time) -> bool {
    let lately = Some((now - Duration::from_hours(1)).millis());
    webhooks
        .iter()
        .filter(|webhook| webhook.health.slow_until > lately)
        .count()
        >= SEVERAL
}
