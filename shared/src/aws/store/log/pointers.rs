//! Gives an event that made no delivery its place in the log.
//!
//! A pointer is a small row in the deliveries table, which sorts where the event's deliveries
//! would. Like an index it may be out of date, so a reader fetches what it points to.

use std::collections::VecDeque;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::{EventStep, LogStore, Search, source::MAX_CHUNK};
use crate::{
    aws::{
        fault::Fault,
        store::{
            Slice, Store,
            expression::Write,
            item::{Item, encode, texts},
            reads::Query,
        },
    },
    base::{
        ids::{CompanyId, DeliveryId, EventId},
        position::Position,
        time::{Expiry, Time},
    },
    rules::event::{EventSummary, EventType, trace::Trace},
};

/// What following a pointer takes from a reader's budget, in rows.
const COST_OF_FOLLOWING: usize = 3;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pointer {
    company_id: CompanyId,
    event_id: EventId,
    event_type: Option<EventType>,
    at: Time,
    expires_at: Expiry,
}

/// The partition of a company's pointers. No webhook has this id.
fn partition(company: &CompanyId) -> String {
    format!("{company}#events")
}

impl Pointer {
    fn to_trace(trace: &Trace) -> Self {
        Self {
            company_id: trace.company_id.clone(),
            event_id: trace.event_id.clone(),
            event_type: trace.event_type.clone(),
            at: trace.at,
            expires_at: trace.expires_at,
        }
    }

    fn place(&self) -> DeliveryId {
        DeliveryId::place_of_event(self.at, &self.event_id)
    }

    fn key(&self) -> Item {
        texts([
            ("webhookKey", &partition(&self.company_id)),
            ("deliveryId", &self.place()),
        ])
    }
}

impl LogStore<'_> {
    pub(crate) async fn point_to_event(self, event: &EventSummary) -> Result<(), Fault> {
        let pointer = Pointer {
            company_id: event.company_id.clone(),
            event_id: event.event_id.clone(),
            event_type: Some(event.event_type.clone()),
            at: event.accepted_at,
            expires_at: event.expires_at,
        };
        self.put_pointer(&pointer).await
    }

    pub(crate) async fn point_to_trace(self, trace: &Trace) -> Result<(), Fault> {
        self.put_pointer(&Pointer::to_trace(trace)).await
    }

    pub(crate) async fn remove_pointer_to(self, trace: &Trace) -> Result<(), Fault> {
        let key = Pointer::to_trace(trace).key();
        let delete = Write::delete(&self.store.deliveries_table, key);
        self.store.write(delete).await.map(drop)
    }

    async fn put_pointer(self, pointer: &Pointer) -> Result<(), Fault> {
        let item = encode(pointer, pointer.key())?;
        let put = Write::put(&self.store.deliveries_table, item);
        self.store.write(put).await.map(drop)
    }
}

/// The pointers of a search, read a chunk at a time.
pub(super) struct Pointers<'a> {
    store: &'a Store,
    search: Search<'a>,
    /// The steps that have been fetched, and that the reader has yet to take.
    pub(super) unread: VecDeque<EventStep>,
    chunk: usize,
    next: Option<Position>,
    has_more: bool,
}

impl<'a> Pointers<'a> {
    pub(super) fn new(store: &'a Store, search: Search<'a>) -> Self {
        let [low, high] = search.id_bounds();
        Self {
            store,
            unread: VecDeque::new(),
            chunk: (search.expected + 2).min(MAX_CHUNK),
            next: None,
            has_more: low <= high,
            search,
        }
    }

    /// Fetches the next chunk, if all earlier steps have been taken.
    pub(super) async fn refill(&mut self) -> Result<(), Fault> {
        if !self.unread.is_empty() || !self.has_more {
            return Ok(());
        }

        let [low, high] = self.search.id_bounds();
        let condition = "webhookKey = :pointers AND deliveryId BETWEEN :low AND :high";
        let mut query = Query::new(&self.store.deliveries_table, condition)
            .with(":pointers", partition(self.search.company))
            .with(":low", low)
            .with(":high", high)
            .including_expired();
        if self.search.newest_first {
            query = query.descending();
        }
        let start = self.next.take();
        let slice: Slice<Pointer> = self.store.query(&query, start, Some(self.chunk)).await?;

        // A range includes its ends, so it may start with the last step of the earlier search.
        let pointers = slice
            .items
            .iter()
            .filter(|pointer| self.search.has_yet_to_reach(&pointer.place()));
        let follows: Vec<_> = pointers.map(|pointer| self.follow(pointer)).collect();
        self.unread = try_join_all(follows).await?.into();

        self.has_more = slice.next.is_some();
        self.next = slice.next;
        self.chunk = (self.chunk * 2).min(MAX_CHUNK);
        Ok(())
    }

    /// Reads what a pointer stands for, unless it has expired or is of a type that is not wanted.
    async fn follow(&self, pointer: &Pointer) -> Result<EventStep, Fault> {
        let mut step = EventStep {
            place: pointer.place(),
            event: None,
            cost: 1,
        };
        let is_wanted = self.search.filter.takes_type(pointer.event_type.as_ref());
        if !is_wanted || pointer.expires_at.has_passed(self.store.now()) {
            return Ok(step);
        }

        let events = self.store.events();
        step.event = events
            .logged_at(&pointer.company_id, &pointer.event_id, pointer.at)
            .await?;
        step.cost = COST_OF_FOLLOWING;
        Ok(step)
    }
}
