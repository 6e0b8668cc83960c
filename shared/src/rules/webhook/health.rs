//! A webhook's streak of failures, and what the sweep makes of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Webhook, follow_up::FollowUp, outcome::AttemptOutcome};
use crate::base::time::Time;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Health {
    /// Rises whenever a streak is cleared, so that a late attempt cannot touch the next one.
    pub epoch: u64,
    pub streak_since: Option<Time>,
    pub streak_abandoned: u32,
    pub streak_warned: bool,
    pub last_failure: Option<AttemptOutcome>,
    /// When the sweep should next judge the streak.
    pub check_at: Option<Time>,
    /// A 410 has suspended it, and the sweep has yet to tell anyone.
    pub unreported: bool,
    /// Only format 2 stored this: the start of an earlier outage, for which it still owed a catch-up.
    #[serde(rename = "missedSince")]
    pub earlier_outage: Option<Time>,
    /// While it has one, its work waits in its line. Quick replies remove it, but not before this Unix millisecond.
    pub slow_until: Option<i64>,
}

/// What an attempt does to its webhook, in the transaction that records it.
pub struct StreakUpdate<'a> {
    /// As the attempt found it.
    pub webhook: &'a Webhook,
    pub change: StreakChange,
    /// Stored only if the update finds that an outage is over, and that it abandoned something.
    pub follow_up: FollowUp,
}

#[derive(Debug, Clone)]
pub enum StreakChange {
    Clear,
    /// Opens the streak unless it is open, and counts the delivery if it was abandoned.
    Fail {
        at: Time,
        failure: AttemptOutcome,
        abandoned: bool,
        suspends: bool,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct SuspensionRule {
    pub after_events: u32,
    /// A suspension takes both, and with none it never comes.
    pub after: Option<Duration>,
    /// Whether a 410 suspends at once.
    pub on_gone: bool,
}

/// Each stays right however many more deliveries are abandoned before it is stored, except `Rest`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judgement {
    /// Nothing is due until the streak has this many abandoned deliveries.
    Rest {
        until_abandoned: u32,
    },
    Warn {
        suspends_at: Time,
    },
    /// The warning has been given.
    Wait {
        suspends_at: Time,
    },
    Suspend,
}

impl Health {
    pub(crate) fn has_abandoned_any(&self) -> bool {
        self.streak_abandoned > 0 || self.earlier_outage.is_some()
    }

    pub(crate) fn clear_streak(&mut self) {
        *self = Self {
            epoch: self.epoch + 1,
            slow_until: self.slow_until,
            ..Self::default()
        };
    }
}

impl Webhook {
    /// When the suspension will come, once enough deliveries are abandoned.
    pub fn suspends_at(&self, rule: &SuspensionRule) -> Option<Time> {
        let count_reached = self.is_active() && self.health.streak_abandoned >= rule.after_events;
        self.health
            .streak_since
            .filter(|_| count_reached)
            .zip(rule.after)
            .map(|(since, after)| since + after)
    }

    pub fn has_recovered(&self) -> bool {
        self.is_active() && self.health.streak_since.is_none()
    }

    pub fn judge(&self, rule: &SuspensionRule, now: Time) -> Judgement {
        match self.suspends_at(rule) {
            _ if self.health.unreported => Judgement::Suspend,
            None => Judgement::Rest {
                until_abandoned: if self.is_active() && rule.after.is_some() {
                    rule.after_events
                } else {
                    u32::MAX
                },
            },
            Some(due) if due <= now => Judgement::Suspend,
            Some(suspends_at) if self.health.streak_warned => Judgement::Wait { suspends_at },
            Some(suspends_at) => Judgement::Warn { suspends_at },
        }
    }
}
