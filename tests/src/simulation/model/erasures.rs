//! Checks that an erased event is not sent.

use serde_json::Value;

use super::Model;
use crate::{simulation::request::Request, support::text};

/// A worker POSTs within this time of reading a body.
const TIME_TO_PREPARE_MS: i64 = 10_000;
/// For this long after its event was accepted, a first attempt may send the body from its message.
const CARRIED_FOR_MS: i64 = 50_000;

impl Model {
    /// Notes the first write that leaves an event's tombstone.
    pub(crate) fn event_written(&mut self, stored: &Value, now: i64) {
        if stored["erased"] == true {
            let id = text(&stored["eventId"]).to_owned();
            self.bodies_erased_at.entry(id).or_insert(now);
        }
    }

    /// Checks that a POST's worker can have had the body before it was erased.
    pub(super) fn check_not_erased(&mut self, post: &Request) {
        let Some(delivery) = self.deliveries.get(&post.delivery) else {
            return;
        };
        let Some(erased_at) = self.bodies_erased_at.get(&delivery.event) else {
            return;
        };
        let last_had_at = if delivery.is_backfilled {
            *erased_at
        } else {
            (delivery.accepted_at + CARRIED_FOR_MS).max(*erased_at)
        };
        self.check(post.began <= last_had_at + TIME_TO_PREPARE_MS, || {
            format!("an erased event was sent: {post:?}")
        });
    }
}
