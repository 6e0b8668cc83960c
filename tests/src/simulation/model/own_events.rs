//! The model's account of the events that Pombo owes the producer.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::text;

#[derive(Default)]
pub(crate) struct OwnEvents {
    /// How many of each type are owed about each webhook or delivery.
    owed: BTreeMap<(String, String), usize>,
    /// Every text that was published under each id.
    published: BTreeMap<String, BTreeSet<String>>,
    /// What was owed when the message that would have told it was purged.
    purged: BTreeSet<(String, String)>,
}

impl OwnEvents {
    pub(crate) fn owe(&mut self, name: &str, about: &str) {
        let key = (format!("pombo.{name}"), about.to_owned());
        *self.owed.entry(key).or_default() += 1;
    }

    pub(crate) fn published(&mut self, message: &str) {
        let event: Value = message.parse().unwrap();
        self.published
            .entry(text(&event["id"]).to_owned())
            .or_default()
            .insert(message.to_owned());
    }

    /// Notes the loss of a message for this delivery. If that is abandoned, the message may have
    /// been waiting to tell the producer, and nothing else records that.
    pub(crate) fn work_purged(&mut self, delivery: &str) {
        let key = ("pombo.delivery.abandoned".to_owned(), delivery.to_owned());
        if self.owed.contains_key(&key) {
            self.purged.insert(key);
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.published.len()
    }

    /// Compares what was published with what was owed.
    ///
    /// An event about something erased may be left out. And a last attempt that was in flight
    /// during the erasure is told, though it is never recorded.
    pub(crate) fn violations(&self, was_erased: impl Fn(&str) -> bool) -> Vec<String> {
        let mut violations = Vec::new();
        let mut told = BTreeMap::<_, usize>::new();
        for (id, texts) in &self.published {
            if texts.len() > 1 {
                violations.push(format!("{id} was published as {texts:?}"));
            }

            let event: Value = texts.first().unwrap().parse().unwrap();
            let data = &event["data"];
            let about = data.get("deliveryId").unwrap_or(&data["webhookId"]);
            let key = (text(&event["type"]).to_owned(), text(about).to_owned());
            *told.entry(key).or_default() += 1;
        }

        for key in self.owed.keys().chain(told.keys()) {
            let (event_type, about) = key;
            let owed = *self.owed.get(key).unwrap_or(&0);
            let told = *told.get(key).unwrap_or(&0);
            let is_excusable =
                told < owed || (told == 1 && event_type == "pombo.delivery.abandoned");
            let went_with_a_purge = told == 0 && self.purged.contains(key);
            if told != owed && !went_with_a_purge && !(is_excusable && was_erased(about)) {
                violations.push(format!("{key:?} was owed {owed} times and told {told}"));
            }
        }
        violations
    }
}
