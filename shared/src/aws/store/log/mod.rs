//! A company's log: its webhooks' deliveries, merged by time as they are read.
//!
//! Opening a `Search` picks the ranges to read, each a `Source`. A `LogReader` then merges them.
//! An `EventReader` turns that into the log of events, with the help of `pointers`.

mod events;
mod pointers;
mod reader;
mod search;
mod source;

use std::collections::BTreeMap;

use self::source::Source;
pub use self::{
    events::{EventReader, EventStep},
    reader::LogReader,
    search::{LogStep, Search},
};
use super::Store;
use crate::{
    aws::fault::Fault,
    base::ids::WebhookId,
    rules::{event::AcceptedEvent, webhook::Webhook},
};

/// Searches of a company's deliveries and events.
#[derive(Clone, Copy)]
pub struct LogStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> LogStore<'a> {
    /// Reads the webhooks that a search covers, and starts it.
    pub async fn open(self, search: Search<'a>) -> Result<LogReader<'a>, Fault> {
        let company = search.company;
        let webhooks = match &search.filter.webhook_id {
            Some(id) => Vec::from_iter(self.store.webhooks().get(company, id).await?),
            None => self.store.webhooks().of_company(company).await?,
        };
        self.open_for(search, webhooks).await
    }

    /// Starts a search of webhooks that the caller has read already.
    pub(crate) async fn open_for(
        self,
        search: Search<'a>,
        mut webhooks: Vec<Webhook>,
    ) -> Result<LogReader<'a>, Fault> {
        if let Some(wanted) = &search.filter.event_type {
            webhooks.retain(|webhook| webhook.may_have_had(wanted));
        }
        let webhooks: BTreeMap<WebhookId, Webhook> = webhooks
            .into_iter()
            .map(|webhook| (webhook.webhook_id.clone(), webhook))
            .collect();

        let mut sources = Vec::new();
        if let Some(event_id) = &search.filter.event_id {
            // An event names its deliveries, so each range is one id.
            let event = self.store.events().get(search.company, event_id).await?;
            for id in event.iter().flat_map(AcceptedEvent::delivery_ids) {
                if webhooks.contains_key(&id.webhook()) {
                    sources.extend(Source::of_delivery(self.store, &search, id));
                }
            }
        } else {
            for webhook in webhooks.values() {
                sources.extend(Source::of_webhook(self.store, &search, webhook));
            }
        }
        Ok(LogReader::new(self.store, search, webhooks, sources))
    }
}
