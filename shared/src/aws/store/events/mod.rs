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
    base::{
        ids::{CompanyId, EventId},
        time::Time,
    },
    rules::event::{AcceptedEvent, EventSummary, logged::LoggedEvent, trace::Trace},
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
            orderingKey, requestKey, acceptedAt, unmatched, erased";
        self.store
            .get_attributes(&self.store.events_table, event_key(company, id), attributes)
            .await
    }

    /// What the log shows for an id at this time: its event, or its trace. `None` if what was there
    /// has been replaced or erased.
    pub(crate) async fn logged_at(
        self,
        company: &CompanyId,
        id: &EventId,
        at: Time,
    ) -> Result<Option<LoggedEvent>, Fault> {
        let event = self.summary(company, id).await?.filter(|it| !it.erased);
        if let Some(event) = &event
            && event.accepted_at >= at
        {
            return Ok((event.accepted_at == at).then(|| event.clone().into()));
        }

        // A later message with the same id is listed only if it is about something else.
        let is_apart = |trace: &Trace| {
            event
                .as_ref()
                .is_none_or(|it| it.external_id != trace.external_id)
        };
        let trace = self.trace(company, id).await?;
        Ok(trace
            .filter(|it| it.at == at && is_apart(it))
            .map(LoggedEvent::from))
    }

    /// Whether the event or its trace is stored.
    pub(crate) async fn knows(self, company: &CompanyId, id: &EventId) -> Result<bool, Fault> {
        Ok(self.summary(company, id).await?.is_some() || self.trace(company, id).await?.is_some())
    }
}
