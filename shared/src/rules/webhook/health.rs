//! A webhook's streak of failures, and what the sweep makes of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Webhook, outcome::AttemptOutcome};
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
}

#[derive(Debug, Clone)]
pub enum StreakChange {
    Clear,
    /// Opens the streak unless it is open, and counts the delivery if it was abandoned.
    Fail {
        at: Time,
        failure: AttemptOutcome,
        abandoned: bool,
    },
}

/// A suspension takes both.
#[derive(Debug, Clone, Copy)]
pub struct SuspensionRule {
    pub after_events: u32,
    pub after: Duration,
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
    pub(super) fn clear_streak(&mut self) {
        *self = Self { epoch: self.epoch + 1, ..Self::default() };
    }
}

impl Webhook {
    /// When the suspension will come, once enough deliveries are abandoned.
    pub fn suspends_at(&self, rule: &SuspensionRule) -> Option<Time> {
        let count_reached = self.is_active() && self.health.streak_abandoned >= rule.after_events;
        self.health.streak_since.filter(|_| count_reached).map(|since| since + rule.after)
    }

    pub fn judge(&self, rule: &SuspensionRule, now: Time) -> Judgement {
        match self.suspends_at(rule) {
            None => Judgement::Rest { until_abandoned: if self.is_active() { rule.after_events } else { u32::MAX } },
            Some(due) if due <= now => Judgement::Suspend,
            Some(suspends_at) if self.health.streak_warned => Judgement::Wait { suspends_at },
            Some(suspends_at) => Judgement::Warn { suspends_at },
        }
    }
}
