//! The events table: each body once, and the markers of once-only events.

use aws_sdk_dynamodb::types::AttributeValue;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{
    Store,
    calls::Written,
    expression::Write,
    item::{Item, decode, encode, texts},
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, EventId},
        time::{Expiry, Time},
    },
    rules::event::{AcceptedEvent, packing, trace::Trace},
};

pub enum Stored {
    New,
    /// An event with this id was there first.
    SameId(Box<AcceptedEvent>),
    /// A once-only event, which the event of this id has already covered.
    Repeats(EventId),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OnceMarker {
    company_id: CompanyId,
    event_id: EventId,
    expires_at: Expiry,
}

/// A company's id holds no `#`, so no two keys can be confused.
fn key(company: &CompanyId, kind: &str, id: &str) -> Item {
    texts([("eventKey", &format_args!("{company}#{kind}#{id}"))])
}

/// Accepted events, their bodies, and traces.
#[derive(Clone, Copy)]
pub struct EventsStore<'a> {
    pub(super) store: &'a Store,
}

impl EventsStore<'_> {
    pub async fn get(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        self.store
            .get(&self.store.events_table, key(company, "event", id.as_str()))
            .await
    }

    /// `None` once it is erased.
    pub async fn body(self, company: &CompanyId, id: &EventId) -> Result<Option<String>, Fault> {
        Ok(self
            .get(company, id)
            .await?
            .filter(|accepted| !accepted.erased)
            .map(|accepted| accepted.event.body))
    }

    /// Whether it or its trace is stored, even if it cannot be read.
    pub(crate) async fn knows(self, company: &CompanyId, id: &EventId) -> Result<bool, Fault> {
        let find = |kind| {
            self.store
                .get::<IgnoredAny>(&self.store.events_table, key(company, kind, id.as_str()))
        };
        Ok(find("event").await?.is_some() || find("trace").await?.is_some())
    }

    /// May miss an event that was stored within the last second.
    pub async fn get_settled(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        self.store
            .get_as(
                &self.store.events_table,
                key(company, "event", id.as_str()),
                false,
            )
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

    /// Replaces an earlier one of that id. Nothing is kept for an erased company.
    pub async fn leave_trace(self, trace: &Trace) -> Result<(), Fault> {
        if self.store.companies().is_erased(&trace.company_id).await? {
            return Ok(());
        }
        let item = encode(
            trace,
            key(&trace.company_id, "trace", trace.event_id.as_str()),
        )?;
        self.store
            .write(Write::put(&self.store.events_table, item))
            .await
            .map(drop)
    }

    /// Leaves the tombstone. `None` when the event is gone altogether.
    pub async fn erase(
        self,
        company: &CompanyId,
        id: &EventId,
    ) -> Result<Option<AcceptedEvent>, Fault> {
        self.store
            .write(Write::delete(
                &self.store.events_table,
                key(company, "trace", id.as_str()),
            ))
            .await?;
        let expression =
            "SET erased = :true, body = :nothing, fingerprint = :nothing REMOVE externalId";
        let erase = Write::update(
            &self.store.events_table,
            key(company, "event", id.as_str()),
            expression,
        );
        match self
            .store
            .write(
                erase
                    .only_if("attribute_exists(eventKey)")
                    .with(":true", true)
                    .with(":nothing", ""),
            )
            .await?
        {
            Written::Done(Some(item)) => decode(item, Time::from_millis(0)),
            _ => Ok(None),
        }
    }

    pub async fn add(self, accepted: &AcceptedEvent) -> Result<Stored, Fault> {
        let (event, now) = (&accepted.event, accepted.accepted_at);
        let mut item = encode(
            accepted,
            key(&event.company_id, "event", event.event_id.as_str()),
        )?;
        if let Some(frame) = packing::packed(&event.body) {
            item.insert("body".to_owned(), AttributeValue::B(frame.into()));
        }
        let put_event = Write::create(&self.store.events_table, item, now);
        let written = match &event.once_key {
            None => self.store.write(put_event).await?,
            // Written together, so a marker never stands for an event that was refused or not stored.
            Some(once_key) => {
                let (company_id, event_id) = (event.company_id.clone(), event.event_id.clone());
                let marker = OnceMarker {
                    company_id,
                    event_id,
                    expires_at: accepted.expires_at,
                };
                let marker = encode(&marker, key(&event.company_id, "once", once_key))?;
                self.store
                    .transact(&[
                        put_event,
                        Write::create(&self.store.events_table, marker, now),
                    ])
                    .await?
            }
        };
        let stored = match written {
            Written::Done(_) => Some(Stored::New),
            Written::Refused { position: 0, found } => {
                decode(found.unwrap_or_default(), now)?.map(Stored::SameId)
            }
            Written::Refused { found, .. } => decode(found.unwrap_or_default(), now)?
                .map(|marker: OnceMarker| Stored::Repeats(marker.event_id)),
        };
        stored.ok_or(Fault::Contended)
    }
}
