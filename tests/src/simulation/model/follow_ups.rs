//! The model's account of what a webhook is owed when its trouble ends: a resend of what it missed,
//! or a notice of it.

use serde_json::Value;

use super::{Delivery, Model, Webhook};
use crate::simulation::tables::millis;

const DAY_MS: i64 = 86_400_000;
/// A catch-up gives up on a delivery that has been resent this often.
const MOST_RESENDS: usize = 5;

#[derive(Debug, Clone, Default)]
pub(crate) struct FollowUps {
    pub(crate) catches_up: bool,
    /// How many jobs may have been started for it.
    pub(crate) jobs_allowed: usize,
    /// What was missed by this time must be resent after it.
    resend_owed_at: Option<i64>,
    /// If anything that was missed by this time stays missed, the managers must be told after it.
    notice_owed_at: Option<i64>,
}

impl FollowUps {
    /// Forgets what is owed, since a paused, suspended or deleted webhook is owed nothing. Mere
    /// failures change nothing here.
    pub(crate) fn stopped(&mut self) {
        self.resend_owed_at = None;
        self.notice_owed_at = None;
    }

    /// Notes the end of an outage that abandoned something.
    pub(crate) fn outage_ended(&mut self, now: i64) {
        if self.catches_up {
            self.owe_resend(now);
        }
        self.notice_owed_at = Some(now);
    }

    /// Notes a reactivation or a new URL. `resend_missed` is the command's argument, if it gave
    /// one.
    pub(crate) fn fresh_start(&mut self, resend_missed: Option<bool>, was_active: bool, now: i64) {
        match resend_missed {
            Some(false) => self.stopped(),
            // A job that is already running may stand in, and may have tried some deliveries before
            // now.
            Some(true) if was_active && !self.catches_up => self.jobs_allowed += 1,
            Some(true) => self.owe_resend(now),
            None if self.catches_up => self.owe_resend(now),
            None => {}
        }
        // Whatever is resent, the managers must hear if anything is left.
        if resend_missed != Some(false) {
            self.notice_owed_at = Some(now);
        }
    }

    fn owe_resend(&mut self, now: i64) {
        self.jobs_allowed += 1;
        self.resend_owed_at = Some(now);
    }
}

impl Model {
    /// Checks, once the run is at rest, that each webhook got what it was owed. `accounts` is that
    /// whole table.
    pub(crate) fn check_follow_ups(&mut self, accounts: &[Value]) {
        for (id, webhook) in &self.unerased_webhooks() {
            self.check_resends(id, webhook);
            self.check_notices(id, webhook, accounts);
        }
    }

    /// Checks that whatever was missed when a resend fell due has been resent since.
    fn check_resends(&mut self, id: &str, webhook: &Webhook) {
        let Some(owed_at) = webhook.follow_ups.resend_owed_at else {
            return;
        };
        let is_caught_up_on = |(_, it): &(&String, &Delivery)| it.last_resent_at >= Some(owed_at);
        let caught_up = self.deliveries_of(id).filter(is_caught_up_on).count();
        self.tally.count_many("deliveries caught up on", caught_up);
        let forgotten: Vec<String> = self
            .missed_by(id, owed_at)
            .filter(|(_, delivery)| {
                delivery.last_resent_at < Some(owed_at) && delivery.resends < MOST_RESENDS
            })
            .map(|(delivery_id, _)| delivery_id.clone())
            .collect();
        self.check(forgotten.is_empty(), || {
            format!("{forgotten:?} were not caught up on after {owed_at}")
        });
    }

    /// Checks that a notice that was owed came, with its mail, and never two in a day.
    fn check_notices(&mut self, id: &str, webhook: &Webhook, accounts: &[Value]) {
        let mut told_at: Vec<i64> = accounts
            .iter()
            .filter(|item| item["read"].is_boolean())
            .map(|item| &item["notice"])
            .filter(|notice| notice["kind"] == "missed" && notice["webhookId"] == id)
            .map(|notice| millis(&notice["createdAt"]).unwrap())
            .collect();
        told_at.sort_unstable();
        self.tally
            .count_many("notices of missed deliveries", told_at.len());

        let is_daily = told_at.windows(2).all(|pair| pair[1] - pair[0] >= DAY_MS);
        self.check(is_daily, || {
            format!("{id} was told of missed deliveries twice in a day: {told_at:?}")
        });

        let is_mailed = self
            .allowed_mails(told_at.len())
            .contains(&webhook.missed_mails);
        self.check(is_mailed, || {
            format!(
                "{id}: notices at {told_at:?}, and {} mails",
                webhook.missed_mails
            )
        });

        let owed_at = webhook
            .follow_ups
            .notice_owed_at
            .filter(|at| self.missed_by(id, *at).next().is_some());
        self.check(told_at.last().copied() >= owed_at, || {
            format!("{id} recovered at {owed_at:?}, and nobody was told")
        });
    }
}
