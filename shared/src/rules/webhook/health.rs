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
    /// When the sweep should next judge the streak, or start a catch-up.
    pub check_at: Option<Time>,
    /// A 410 has suspended it, and the sweep has yet to tell anyone.
    pub unreported: bool,
    /// The start of a pause, or of an earlier streak, whose deliveries have not been caught up on.
    pub missed_since: Option<Time>,
    /// While it has one, its work waits in its line. Quick replies remove it, but not before this Unix millisecond.
    pub slow_until: Option<i64>,
}

#[derive(Debug, Clone)]
pub enum StreakChange {
    Clear {
        catch_up_at: Time,
    },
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
    pub(crate) fn clear_streak(&mut self) {
        *self = Self { epoch: self.epoch + 1, slow_until: self.slow_until, ..Self::default() };
    }
}

impl Webhook {
    /// When the suspension will come, once enough deliveries are abandoned.
    pub fn suspends_at(&self, rule: &SuspensionRule) -> Option<Time> {
        let count_reached = self.is_active() && self.health.streak_abandoned >= rule.after_events;
        self.health.streak_since.filter(|_| count_reached).zip(rule.after).map(|(since, after)| since + after)
    }

    /// When the outage or the pause began, if there is one to catch up on.
    pub fn missed_since(&self) -> Option<Time> {
        let earliest = self.health.missed_since.into_iter().chain(self.health.streak_since).min();
        // Format 1 did not note when a pause began.
        earliest.or((!self.is_active()).then_some(self.created_at))
    }

    /// Carries what `before` had missed past the clearing of its streak: to a catch-up, or to a later reactivation.
    pub(crate) fn carry_missed(&mut self, before: &Self, catch_up_at: Option<Time>) {
        let catch_up_at = catch_up_at.filter(|_| self.settings.catch_up && self.is_active());
        self.health.missed_since = before.missed_since().filter(|_| catch_up_at.is_some() || !self.is_active());
        self.health.check_at = self.health.missed_since.and(catch_up_at);
    }

    pub fn has_recovered(&self) -> bool {
        self.is_active() && self.health.streak_since.is_none()
    }

    pub fn judge(&self, rule: &SuspensionRule, now: Time) -> Judgement {
        match self.suspends_at(rule) {
            _ if self.health.unreported => Judgement::Suspend,
            None => Judgement::Rest {
                until_abandoned: if self.is_active() && rule.after.is_some() { rule.after_events } else { u32::MAX },
            },
            Some(due) if due <= now => Judgement::Suspend,
            Some(suspends_at) if self.health.streak_warned => Judgement::Wait { suspends_at },
            Some(suspends_at) => Judgement::Warn { suspends_at },
        }
    }
}
