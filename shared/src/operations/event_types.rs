//! The catalogue, as people see it.

use serde::Serialize;
use serde_json::Value;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    page::{Page, Paging},
};
use crate::{
    base::time::Time,
    rules::{
        event::{
            Event, EventType,
            catalogue::{CATALOGUE, Kind},
            samples::sample,
        },
        signing::Signing,
    },
};

commands! {
    /// Lists the known event types, each with a sample event and its body.
    ListEventTypes { ..paging: Paging } -> Page<EventTypeView>,
    access: Reader, scope: AnyCompany, example: {};
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = CatalogueEntry)]
pub struct EventTypeView {
    #[serde(rename = "type")]
    pub name: EventType,
    pub label: &'static str,
    pub kind: Kind,
    pub description: &'static str,
    pub default_signing: Signing,
    /// An event as a producer publishes it.
    pub sample: Value,
    /// The text that a receiver gets for that event.
    pub body: String,
}

impl ListEventTypes {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<EventTypeView>> {
        let company = caller.company.clone().map_or_else(|| "42".parse(), Ok)?;
        let sent_at: Time = "2026-03-01T14:30:00Z".parse()?;
        let page = self.paging.of(CATALOGUE.iter().enumerate().collect(), |(position, _)| *position)?;
        let mut items = Vec::new();
        for (_, entry) in page.items {
            let name = entry.name.parse()?;
            let sample = sample(&name, &company);
            items.push(EventTypeView {
                label: entry.label,
                kind: entry.kind,
                description: entry.meaning_in(caller.language),
                default_signing: Signing::default_for(&name),
                body: Event::parse(&sample.to_string(), "evt-1001", sent_at)?.body,
                sample,
                name,
            });
        }
        Ok(Page { items, cursor: page.cursor })
    }
}
