//! The event types that a drop-down list offers.

use std::collections::BTreeMap;

use pombo_shared::{operations::views::WebhookView, rules::event::catalogue::Catalogue};

use super::form::Options;
use crate::panel::session::visit::Visit;

/// The types that the webhooks name, and those of the catalogue that their patterns match, sorted.
pub(crate) fn type_options(
    visit: &Visit,
    webhooks: &[WebhookView],
    catalogue: &Catalogue,
) -> Options {
    let mut types = Vec::new();
    let mut patterns = Vec::new();
    for entry in webhooks.iter().flat_map(|webhook| &webhook.event_types) {
        match entry.exactly() {
            Some(name) => types.push(name.clone()),
            None => patterns.push(entry),
        }
    }
    for listed in catalogue.listed() {
        if patterns.iter().any(|pattern| pattern.matches(&listed.name)) {
            types.push(listed.name);
        }
    }

    let by_name: BTreeMap<String, String> = types
        .iter()
        .map(|it| (it.to_string(), visit.label_of(it).to_owned()))
        .collect();
    by_name.into_iter().collect()
}
