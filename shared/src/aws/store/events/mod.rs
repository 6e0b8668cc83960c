//! The events table: each kept event with its body, the markers of once-only events, and traces.

mod bodies;
mod erasure;
mod external_ids;
mod traces;
mod writes;

use self::bodies::EventItem;
pub use self::writes::Stored;
use super::{
    Store,
    item::{Item, texts},
    reads::Consistency,
};
use crate::{
    aws::fault::Fault,
    base::ids::{CompanyId, EventId},
    rules::event::{AcceptedEvent, EventSummary, logged::LoggedEvent},
};

/// The key of any item of the table. A company's id holds no `#`, so no two keys can be confused.
fn key(company: &CompanyId, kind: &str, id: &str) -> Item {
    texts([("eventKey", &format_args!("{company}#{kind}#{id}"))])
}

fn event_key(company: &CompanyId, id: &EventId) -> Item {
    key(company, "event", id.as_str())
}

/// Kept events, their bodies, and traces.
#[derive(Clone, Copy)]
pub struct EventsStore<'a> {
    pub(super) store: &'a Store,
}

impl EventsStore<'_> {
    /// Reads an event, or the tombstone of an erased one.
    pub async fn get(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        self.get_with(company, id, Consistency::Strong).await
    }

    /// Reads an event at half the cost of `get`, but may miss one that was stored within the last
    /// second.
    pub(crate) async fn get_eventually_consistent(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        self.get_with(company, id, Consistency::Eventual).await
    }

    async fn get_with(
        self,
        company: &CompanyId,
        id: &EventId,
        consistency: Consistency,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        let item: Option<EventItem> = self
            .store
            .get_with(
                &self.store.events_table,
                event_key(company, id),
                consistency,
            )
            .await?;
        match item {
            Some(item) => self.with_whole_body(item).await.map(Some),
            None => Ok(None),
        }
    }

    /// Reads an event's body. `None` once the event has expired or is erased.
    pub async fn body(self, company: &CompanyId, id: &EventId) -> Result<Option<String>, Fault> {
        match self.get(company, id).await? {
            Some(accepted) if !accepted.erased => Ok(Some(accepted.event.body)),
            _ => Ok(None),
        }
    }

    /// Reads an event, or a tombstone, without its body.
    pub async fn summary(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<EventSummary>, Fault> {
        let attributes = "companyId, eventId, eventType, externalId, fingerprint, onceKey, \
            acceptedAt, unmatched, erased";
        self.store
            .get_attributes(&self.store.events_table, event_key(company, id), attributes)
            .await
    }

    /// What the log shows for an id: its event, or else its trace.
    pub(crate) async fn logged(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<LoggedEvent>, Fault> {
        match self.summary(company, id).await? {
            Some(event) if !event.erased => Ok(Some(event.into())),
            _ => Ok(self.trace(company, id).await?.map(LoggedEvent::from)),
        }
    }

    /// Whether the event or its trace is stored.
    pub(crate) async fn knows(self, company: &CompanyId, id: &EventId) -> Result<bool, Fault> {
        Ok(self.summary(company, id).await?.is_some() || self.trace(company, id).await?.is_some())
    }
}
