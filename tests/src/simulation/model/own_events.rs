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
            if told != owed && !(is_excusable && was_erased(about)) {
                violations.push(format!("{key:?} was owed {owed} times and told {told}"));
            }
        }
        violations
    }
}
