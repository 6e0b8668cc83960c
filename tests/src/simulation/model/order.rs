//! The model's account of order, for the one ordered webhook of a run.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Model, Webhook, webhook_of};
use crate::{simulation::request::Request, support::text};

/// A worker POSTs within this time of reading its webhook and its chain.
const TIME_TO_PREPARE_MS: i64 = 10_000;

#[derive(Default)]
pub(crate) struct Order {
    /// Each key's deliveries, by their numbers.
    keys: BTreeMap<String, Vec<Numbered>>,
    /// What was numbered up to this time has been released, or may have been.
    released_until: i64,
    latest_only_since: Option<i64>,
    /// A single resend is unordered, and its POST looks like any other.
    pub(crate) resent_by_hand: BTreeSet<String>,
}

#[derive(Debug, Clone)]
struct Numbered {
    delivery: String,
    event: String,
    event_type: String,
    sequence: u64,
    at: i64,
}

impl Order {
    /// Follows a webhook's settings.
    pub(super) fn webhook_written(&mut self, stored: &Value, now: i64) {
        if stored["ordered"] != true {
            self.released_until = i64::MAX;
        } else if self.released_until == i64::MAX {
            self.released_until = now;
        }
        if stored["latestOnly"] == true {
            self.latest_only_since.get_or_insert(now);
        } else {
            self.latest_only_since = None;
        }
    }

    /// A delivery's last number, with all the deliveries of its key.
    fn find(&self, delivery: &str) -> Option<(Numbered, Vec<Numbered>)> {
        self.keys.values().find_map(|of_key| {
            let own = of_key.iter().rfind(|it| it.delivery == delivery)?;
            Some((own.clone(), of_key.clone()))
        })
    }

    fn is_released(&self, numbered: &Numbered) -> bool {
        numbered.at <= self.released_until
    }
}

impl Model {
    /// Checks that a new delivery has its key's next number, and follows the producer's order.
    pub(crate) fn numbered(&mut self, stored: &Value, now: i64) {
        let Some(sequence) = stored["order"]["sequence"].as_u64() else {
            return;
        };
        let new = Numbered {
            delivery: text(&stored["deliveryId"]).to_owned(),
            event: text(&stored["eventId"]).to_owned(),
            event_type: text(&stored["eventType"]).to_owned(),
            sequence,
            at: now,
        };
        let key = text(&stored["orderingKey"]).to_owned();
        let of_key = self.order.keys.entry(key).or_default();
        let is_next = sequence == of_key.len() as u64 + 1;
        // Events' ids sort as they were published. A late ingest may make an erased delivery again.
        let is_in_order = of_key.iter().all(|earlier| earlier.event < new.event)
            || self.erased_events.contains(&new.event);
        of_key.push(new);
        self.check(is_next && is_in_order, || {
            format!("numbered out of order: {stored}")
        });
    }

    /// Checks that nothing of a POST's key is under way, and that all before it have ended.
    pub(super) fn check_order(&mut self, post: &Request) {
        let Some((own, of_key)) = self.order.find(&post.delivery) else {
            return self.check(post.sequence.is_none(), || {
                format!("it has no number: {post:?}")
            });
        };
        let is_erased = self.erased_events.contains(&own.event);
        self.check(post.sequence == Some(own.sequence) || is_erased, || {
            format!("{own:?}, yet: {post:?}")
        });
        if self.order.is_released(&own) {
            return self.tally.count("released deliveries");
        }
        if self.order.resent_by_hand.contains(&own.delivery) {
            return;
        }

        for other in of_key.iter().filter(|it| it.delivery != own.delivery) {
            if self.order.is_released(other) {
                continue;
            }
            let overlaps = !self.order.resent_by_hand.contains(&other.delivery)
                && self
                    .requests
                    .iter()
                    .any(|it| it.delivery == other.delivery && it.ended > post.began);
            self.check(!overlaps, || {
                format!("it overlaps with {other:?}: {post:?}")
            });

            if other.sequence < own.sequence {
                self.tally.count("POSTs with an earlier one of their key");
                self.check(!self.holds_up_its_key(other), || {
                    format!("it passed {other:?}: {post:?}")
                });
            }
        }

        let read_at = post.began - TIME_TO_PREPARE_MS;
        let wants_latest = self
            .order
            .latest_only_since
            .is_some_and(|since| since < read_at);
        let newest = of_key
            .iter()
            .rfind(|it| it.event_type == own.event_type)
            .unwrap();
        let is_stale = newest.delivery != own.delivery
            && newest.at < read_at
            && !self.erased_events.contains(&newest.event);
        self.check(!(wants_latest && is_stale), || {
            format!("{newest:?} supersedes it: {post:?}")
        });
    }

    /// Whether a delivery is unfinished, or is held and still wanted.
    fn holds_up_its_key(&self, numbered: &Numbered) -> bool {
        let delivery = &self.deliveries[&numbered.delivery];
        let is_held = delivery.status == "held"
            && self
                .missed_by(&webhook_of(&numbered.delivery), i64::MAX)
                .any(|(id, _)| *id == numbered.delivery);
        (delivery.is_scheduled() || is_held) && !self.erased_events.contains(&numbered.event)
    }

    /// Checks that a delivery was superseded with cause. `views` are its worker's.
    pub(super) fn check_superseded(&mut self, id: &str, views: &[Webhook]) {
        self.tally.count("superseded deliveries");
        let has_newer = self.order.find(id).is_some_and(|(own, of_key)| {
            of_key
                .iter()
                .any(|it| it.sequence > own.sequence && it.event_type == own.event_type)
        });
        let is_wanted = views.iter().any(|view| view.is_latest_only);
        self.check(has_newer && is_wanted, || {
            format!("nothing supersedes {id}")
        });
    }

    /// Checks, once the run is at rest, that no key of an active webhook stands still. `items` is
    /// the whole table of deliveries.
    pub(crate) fn check_no_key_is_stuck(&mut self, items: &[Value]) {
        if self
            .webhooks
            .values()
            .any(|webhook| webhook.status != "active")
        {
            return;
        }
        let all = self.order.keys.values().flatten();
        let is_stuck = |it: &&Numbered| !self.order.is_released(it) && self.holds_up_its_key(it);
        let stuck: Vec<Numbered> = all.filter(is_stuck).cloned().collect();
        let busy: Vec<_> = items
            .iter()
            .filter(|item| item["head"].is_object())
            .collect();
        self.check(stuck.is_empty(), || {
            format!("stuck: {stuck:?}, in {busy:?}")
        });
    }
}
