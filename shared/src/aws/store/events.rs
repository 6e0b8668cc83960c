//! The events table: each body once, and the markers of once-only events.

use aws_sdk_dynamodb::types::AttributeValue;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{
    Store,
    calls::Written,
    expression::Write,
    item::{Item, decode, decode_even_if_expired, encode, texts},
    reads::Consistency,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, EventId},
        time::Expiry,
    },
    rules::event::{AcceptedEvent, packing, trace::Trace},
};

/// The outcome of adding an event.
pub enum Stored {
    New,
    /// An event with this id was there first.
    SameId(Box<AcceptedEvent>),
    /// A once-only event, which the event of this id has already covered.
    Repeats(EventId),
}

/// Names the event that came first under a once-only key.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnceMarker {
    company_id: CompanyId,
    event_id: EventId,
    expires_at: Expiry,
}

/// The key of an event, a trace or a marker. A company's id holds no `#`, so no two keys can be
/// confused.
fn key(company: &CompanyId, kind: &str, id: &str) -> Item {
    texts([("eventKey", &format_args!("{company}#{kind}#{id}"))])
}

/// Accepted events, their bodies, and traces.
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
        self.store
            .get(&self.store.events_table, key(company, "event", id.as_str()))
            .await
    }

    /// Reads an event's body. `None` once the event has expired or is erased.
    pub async fn body(self, company: &CompanyId, id: &EventId) -> Result<Option<String>, Fault> {
        match self.get(company, id).await? {
            Some(accepted) if !accepted.erased => Ok(Some(accepted.event.body)),
            _ => Ok(None),
        }
    }

    /// Whether the event or its trace is stored, even if it cannot be read.
    pub(crate) async fn knows(self, company: &CompanyId, id: &EventId) -> Result<bool, Fault> {
        let find = |kind| {
            self.store
                .get::<IgnoredAny>(&self.store.events_table, key(company, kind, id.as_str()))
        };
        Ok(find("event").await?.is_some() || find("trace").await?.is_some())
    }

    /// Reads an event at half the cost of `get`, but may miss one that was stored within the last
    /// second.
    pub async fn get_eventually_consistent(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        let key = key(company, "event", id.as_str());
        self.store
            .get_with(&self.store.events_table, key, Consistency::Eventual)
            .await
    }

    pub(crate) async fn trace(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<Trace>, Fault> {
        self.store
            .get(&self.store.events_table, key(company, "trace", id.as_str()))
            .await
    }

    /// Stores a trace, in place of any earlier one of that id. Nothing is kept for an erased
    /// company.
    pub async fn leave_trace(self, trace: &Trace) -> Result<(), Fault> {
        if self.store.companies().is_erased(&trace.company_id).await? {
            return Ok(());
        }

        let key = key(&trace.company_id, "trace", trace.event_id.as_str());
        let put = Write::put(&self.store.events_table, encode(trace, key)?);
        self.store.write(put).await.map(drop)
    }

    /// Deletes an event's trace and blanks its body. Returns the tombstone that is left, or `None`
    /// if the event is gone altogether.
    pub async fn erase(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        let table = &self.store.events_table;
        let delete_trace = Write::delete(table, key(company, "trace", id.as_str()));
        self.store.write(delete_trace).await?;

        let expression =
            "SET erased = :true, body = :nothing, fingerprint = :nothing REMOVE externalId";
        let blank = Write::update(table, key(company, "event", id.as_str()), expression)
            .only_if("attribute_exists(eventKey)")
            .with(":true", true)
            .with(":nothing", "");
        match self.store.write(blank).await? {
            Written::Done(Some(item)) => decode_even_if_expired(item),
            _ => Ok(None),
        }
    }

    /// Stores an event, unless its id or its once-only key has been seen before.
    pub async fn add(self, accepted: &AcceptedEvent) -> Result<Stored, Fault> {
        let table = &self.store.events_table;
        let event = &accepted.event;
        let now = accepted.accepted_at;

        let event_key = key(&event.company_id, "event", event.event_id.as_str());
        let mut item = encode(accepted, event_key)?;
        if let Some(frame) = packing::packed(&event.body) {
            item.insert("body".to_owned(), AttributeValue::B(frame.into()));
        }
        let mut writes = vec![Write::create(table, item, now)];

        // Written together, so a marker never stands for an event that was refused or not stored.
        if let Some(once_key) = &event.once_key {
            let marker = OnceMarker {
                company_id: event.company_id.clone(),
                event_id: event.event_id.clone(),
                expires_at: accepted.expires_at,
            };
            let item = encode(&marker, key(&event.company_id, "once", once_key))?;
            writes.push(Write::create(table, item, now));
        }

        let stored = match self.store.transact(&writes).await? {
            Written::Done(_) => Some(Stored::New),
            Written::Refused { position: 0, found } => {
                decode(found.unwrap_or_default(), now)?.map(Stored::SameId)
            }
            Written::Refused { found, .. } => {
                let marker: Option<OnceMarker> = decode(found.unwrap_or_default(), now)?;
                marker.map(|marker| Stored::Repeats(marker.event_id))
            }
        };
        stored.ok_or(Fault::Contended)
    }
}
