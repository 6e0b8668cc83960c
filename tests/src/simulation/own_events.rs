//! The model's account of the events that Pombo owes the producer.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::text;

#[derive(Default)]
pub(super) struct OwnEvents {
    /// How many of each type are owed about each webhook or delivery.
    owed: BTreeMap<(String, String), usize>,
    /// Every text that was published under each id.
    published: BTreeMap<String, BTreeSet<String>>,
}

impl OwnEvents {
    pub(super) fn owe(&mut self, name: &str, about: &str) {
        *self
            .owed
            .entry((format!("pombo.{name}"), about.to_owned()))
            .or_default() += 1;
    }

    pub(super) fn published(&mut self, message: &str) {
        let event: Value = message.parse().unwrap();
        self.published
            .entry(text(&event["id"]).to_owned())
            .or_default()
            .insert(message.to_owned());
    }

    pub(super) fn count(&self) -> usize {
        self.published.len()
    }

    /// What was erased may not be told. A last attempt that was in flight then is told, though it is never recorded.
    pub(super) fn violations(&self, was_erased: impl Fn(&str) -> bool) -> Vec<String> {
        let mut violations = Vec::new();
        let mut told = BTreeMap::<_, usize>::new();
        for (id, texts) in &self.published {
            violations
                .extend((texts.len() > 1).then(|| format!("{id} was published as {texts:?}")));
            let event: Value = texts.first().unwrap().parse().unwrap();
            let about = event["data"]
                .get("deliveryId")
                .unwrap_or(&event["data"]["webhookId"]);
            *told
                .entry((text(&event["type"]).to_owned(), text(about).to_owned()))
                .or_default() += 1;
        }
        for key in self.owed.keys().chain(told.keys()) {
            let owed = self.owed.get(key).unwrap_or(&0);
            let told = told.get(key).unwrap_or(&0);
            let is_excusable = told < owed || (*told == 1 && key.0 == "pombo.delivery.abandoned");
            if told != owed && !(is_excusable && was_erased(&key.1)) {
                violations.push(format!("{key:?} was owed {owed} times and told {told}"));
            }
        }
        violations
    }
}
