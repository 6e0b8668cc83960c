//! A webhook's streak of failures, and what the sweep makes of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Webhook, follow_up::FollowUp, outcome::AttemptOutcome};
use crate::base::time::Time;

/// The part of a webhook that attempts change.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Health {
    /// Rises whenever a streak is cleared, so that a late attempt cannot touch the next one.
    pub epoch: u64,
    /// When the first failure since the last success began. Absent while no streak is open.
    pub streak_since: Option<Time>,
    /// How many deliveries were abandoned in this streak.
    pub streak_abandoned: u32,
    pub streak_warned: bool,
    pub last_failure: Option<AttemptOutcome>,
    /// When the sweep should next judge the streak.
    pub check_at: Option<Time>,
    /// A 410 has suspended it, and the sweep has yet to tell anyone.
    pub unreported: bool,
    /// Only format 2 stored this: the start of an earlier outage, for which it still owed a
    /// catch-up.
    #[serde(rename = "missedSince")]
    pub earlier_outage: Option<Time>,
    /// The mark of a slow webhook, whose work waits in its line. Quick replies remove it, but not
    /// before this Unix millisecond.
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

/// What one attempt does to the streak.
#[derive(Debug, Clone, PartialEq, Eq)]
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

/// When a failing webhook is suspended. That takes both `after_events` and `after`.
#[derive(Debug, Clone, Copy)]
pub struct SuspensionRule {
    /// How many deliveries the streak must have abandoned.
    pub after_events: u32,
    /// How long the streak must have lasted. With none, the suspension never comes.
    pub after: Option<Duration>,
    /// Whether a 410 suspends at once.
    pub on_gone: bool,
}

/// What the sweep decides about a streak. Each but `Rest` stays right however many more deliveries
/// are abandoned before it is stored.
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
    /// Whether the outage has abandoned a delivery, so that its end calls for a follow-up.
    pub(crate) fn has_abandoned_any(&self) -> bool {
        self.streak_abandoned > 0 || self.earlier_outage.is_some()
    }

    /// Forgets the streak and raises the epoch. The slow mark stays.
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
        if !self.is_active() || self.health.streak_abandoned < rule.after_events {
            return None;
        }
        Some(self.health.streak_since? + rule.after?)
    }

    /// Whether it is active, and has not failed since its last success.
    pub fn has_recovered(&self) -> bool {
        self.is_active() && self.health.streak_since.is_none()
    }

    /// Decides whether its streak calls for a warning, a suspension or nothing yet.
    pub fn judge(&self, rule: &SuspensionRule, now: Time) -> Judgement {
        if self.health.unreported {
            return Judgement::Suspend;
        }

        let Some(suspends_at) = self.suspends_at(rule) else {
            let can_be_suspended = self.is_active() && rule.after.is_some();
            let until_abandoned = if can_be_suspended {
                rule.after_events
            } else {
                u32::MAX
            };
            return Judgement::Rest { until_abandoned };
        };

        if suspends_at <= now {
            Judgement::Suspend
        } else if self.health.streak_warned {
            Judgement::Wait { suspends_at }
        } else {
            Judgement::Warn { suspends_at }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: SuspensionRule = SuspensionRule {
        after_events: 10,
        after: Some(Duration::from_secs(1)),
        on_gone: false,
    };

    /// Its streak began at 500 ms, so `RULE` suspends it at 1,500 ms.
    fn failing(abandoned: u32) -> Webhook {
        let mut webhook = Webhook::example();
        webhook.health.streak_since = Some(Time::from_millis(500));
        webhook.health.streak_abandoned = abandoned;
        webhook
    }

    #[test]
    fn time_alone_does_not_suspend() {
        let judgement = failing(9).judge(&RULE, Time::from_millis(9000));

        assert_eq!(
            judgement,
            Judgement::Rest {
                until_abandoned: 10
            }
        );
    }

    #[test]
    fn enough_abandoned_deliveries_bring_one_warning_and_then_the_suspension() {
        let mut webhook = failing(10);
        let just_before = Time::from_millis(1499);
        let suspends_at = Time::from_millis(1500);

        assert_eq!(
            webhook.judge(&RULE, just_before),
            Judgement::Warn { suspends_at }
        );
        webhook.health.streak_warned = true;
        assert_eq!(
            webhook.judge(&RULE, just_before),
            Judgement::Wait { suspends_at }
        );
        assert_eq!(webhook.judge(&RULE, suspends_at), Judgement::Suspend);
    }

    #[test]
    fn nothing_falls_due_while_paused_or_under_a_rule_of_never() {
        let mut paused = failing(10);
        paused.pause();
        let never = SuspensionRule {
            after: None,
            ..RULE
        };
        let now = Time::from_millis(9000);

        let for_good = Judgement::Rest {
            until_abandoned: u32::MAX,
        };
        assert_eq!(paused.judge(&RULE, now), for_good);
        assert_eq!(failing(10).judge(&never, now), for_good);
    }

    #[test]
    fn an_unreported_410_is_a_suspension_whatever_the_streak() {
        let mut webhook = failing(0);
        webhook.health.unreported = true;

        assert_eq!(
            webhook.judge(&RULE, Time::from_millis(500)),
            Judgement::Suspend
        );
    }

    #[test]
    fn clearing_a_streak_raises_the_epoch_and_keeps_the_slow_mark() {
        let mut health = failing(3).health;
        health.slow_until = Some(7);

        health.clear_streak();

        assert_eq!(health.epoch, 1);
        assert_eq!(health.streak_since, None);
        assert_eq!(health.streak_abandoned, 0);
        assert_eq!(health.slow_until, Some(7));
    }
}
