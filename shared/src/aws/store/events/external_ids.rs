//! Finds a company's events by their external id, in the `externalId` index.

use std::collections::HashSet;

use serde::Deserialize;

use super::EventsStore;
use crate::{
    aws::{
        fault::Fault,
        store::{Slice, reads::Query},
    },
    base::{
        ids::{CompanyId, DeliveryId, EventId},
        time::Time,
    },
    rules::event::{EventType, logged::LoggedEvent},
};

/// The most entries that are read for one external id. The index is not in order of time, so all of
/// an id's entries are needed before any can be shown.
const MAX_ENTRIES: usize = 4000;

/// An event or a trace, as the index has it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IndexEntry {
    event_key: String,
    event_id: EventId,
    pub(crate) event_type: Option<EventType>,
    /// A trace calls it `at`.
    #[serde(alias = "at")]
    accepted_at: Time,
}

impl IndexEntry {
    /// Its place in the log.
    pub(crate) fn place(&self) -> DeliveryId {
        DeliveryId::place_of_event(self.accepted_at, &self.event_id)
    }

    fn is_trace(&self) -> bool {
        self.event_key.split('#').nth(1) == Some("trace")
    }
}

impl EventsStore<'_> {
    /// Reads the entries of an external id, newest first, with one for each event's id. `None` if
    /// they are too many.
    pub(crate) async fn with_external_id(
        self,
        company: &CompanyId,
        external_id: &str,
    ) -> Result<Option<Vec<IndexEntry>>, Fault> {
        let condition = "externalId = :id AND begins_with(eventKey, :company)";
        let query = Query::of_index(&self.store.events_table, "externalId", condition)
            .with(":id", external_id)
            .with(":company", format!("{company}#"));
        let slice: Slice<IndexEntry> = self.store.query(&query, None, Some(MAX_ENTRIES)).await?;
        if slice.next.is_some() {
            return Ok(None);
        }

        // By their keys, all events come before all traces. So an event hides a trace of its id.
        let mut entries = slice.items;
        let mut ids = HashSet::new();
        entries.retain(|entry| ids.insert(entry.event_id.clone()));

        entries.sort_by_cached_key(IndexEntry::place);
        entries.reverse();
        Ok(Some(entries))
    }

    /// Reads what an entry stands for. `None` if that has changed since, as the index may lag.
    pub(crate) async fn at_entry(
        self,
        company: &CompanyId,
        entry: &IndexEntry,
    ) -> Result<Option<LoggedEvent>, Fault> {
        let id = &entry.event_id;
        let logged: Option<LoggedEvent> = if entry.is_trace() {
            self.trace(company, id).await?.map(LoggedEvent::from)
        } else {
            self.summary(company, id).await?.map(LoggedEvent::from)
        };
        Ok(logged.filter(|logged| logged.accepted_at == entry.accepted_at))
    }
}
