//! The model's account of missed deliveries, against which every `missedSince` is checked.

use serde_json::Value;

use super::{Delivery, Model, webhook_of};
use crate::{simulation::tables::millis, support::text};

/// How far the simulated index of failures may lag behind its table.
pub(crate) const INDEX_LAG_MS: i64 = 5_000;
/// A worker records its outcome within this time of reading the webhook.
const LEASE_MS: i64 = 60_000;

/// The time in which a delivery was abandoned or held.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Miss {
    /// A dismissal from this time on takes it in.
    at: i64,
    recorded_at: i64,
    /// When it got through, or was erased.
    ended_at: Option<i64>,
}

impl Model {
    /// Starts or ends a delivery's miss. Call it after each write, once the model has worked out
    /// the status.
    pub(crate) fn note_miss(&mut self, delivery: &mut Delivery, stored: &Value, now: i64) {
        let is_missed = ["abandoned", "held"].contains(&delivery.status)
            && !delivery.is_shadow
            && stored["test"] != true;
        match &mut delivery.miss {
            Some(miss) if !is_missed => {
                miss.ended_at.get_or_insert(now);
            }
            None if is_missed => {
                let at =
                    millis(&stored["missedAt"]).filter(|at| (now - LEASE_MS..=now).contains(at));
                self.check(at.is_some(), || {
                    format!("it was missed just before {now}: {stored}")
                });
                delivery.miss = Some(Miss {
                    at: at.unwrap_or(now),
                    recorded_at: now,
                    ended_at: None,
                });
            }
            _ => {}
        }
    }

    pub(crate) fn delivery_deleted(&mut self, id: &str, now: i64) {
        if let Some(miss) = self
            .deliveries
            .get_mut(id)
            .and_then(|delivery| delivery.miss.as_mut())
        {
            miss.ended_at.get_or_insert(now);
        }
    }

    pub(crate) fn deliveries_of(
        &self,
        webhook: &str,
    ) -> impl Iterator<Item = (&String, &Delivery)> {
        self.deliveries
            .iter()
            .filter(move |(id, _)| webhook_of(id) == webhook)
    }

    /// The deliveries that are missed now, and have been since `time` or before.
    pub(crate) fn missed_by(
        &self,
        webhook: &str,
        time: i64,
    ) -> impl Iterator<Item = (&String, &Delivery)> {
        let dismissed_at = self.webhooks[webhook].dismissed_at;
        let is_live = !["deleted", "erased"].contains(&self.webhooks[webhook].status);
        let is_missed = move |miss: Miss| {
            miss.recorded_at <= time && miss.ended_at.is_none() && Some(miss.at) > dismissed_at
        };
        self.deliveries_of(webhook)
            .filter(move |(_, delivery)| is_live && delivery.miss.is_some_and(is_missed))
    }

    /// Checks that a reply hides no missed delivery. `view` is a webhook in the reply to a command
    /// that began at `asked_at`.
    pub(crate) fn webhook_shown(&mut self, view: &Value, asked_at: i64) {
        let shown = millis(&view["missedSince"]);
        let oldest = self.oldest_missed(text(&view["id"]), asked_at - INDEX_LAG_MS);
        if let Some(oldest) = oldest {
            self.tally.count("replies that show a miss");
            self.check(shown.is_some_and(|shown| shown <= oldest), || {
                format!("missed since {oldest}, yet: {view}")
            });
        }
    }

    /// Checks, once the run is at rest, that `listMissed` has exactly the webhooks that have missed
    /// something, with exact times.
    pub(crate) fn check_listed_as_missed(&mut self, listed: &Value, now: i64) {
        let of_view = |view: &Value| {
            (
                text(&view["id"]).to_owned(),
                millis(&view["missedSince"]).unwrap(),
            )
        };
        let mut listed: Vec<_> = listed.as_array().unwrap().iter().map(of_view).collect();
        listed.sort();
        let of_webhook = |id: &String| Some((id.clone(), self.oldest_missed(id, now)?));
        let expected: Vec<_> = self.webhooks.keys().filter_map(of_webhook).collect();
        self.check(listed == expected, || {
            format!("{listed:?} are listed as missed, and {expected:?} should be")
        });
    }

    /// When the oldest of the deliveries in `missed_by` was accepted.
    fn oldest_missed(&self, webhook: &str, time: i64) -> Option<i64> {
        self.missed_by(webhook, time)
            .map(|(_, delivery)| delivery.accepted_at)
            .min()
    }
}
