//! A chain: the work of one webhook and one key, of which only the head may go.
//!
//! The head only moves forward, and only the head's own message moves it. Anyone else may queue a
//! copy of that message, which does no harm. So after a death at any point, the message that comes
//! back finishes what was left undone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Delivery,
    order::Order,
    work::{Task, Work},
};
use crate::base::{
    ids::{CompanyId, DeliveryId},
    text::digest,
    time::{Expiry, Time},
};

/// How many types of one key `latestOnly` follows. A delivery of a further type is always sent.
const MAX_TYPES: usize = 32;

/// A chain's own item. The work behind the head is in items of its own, the links.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chain {
    pub company_id: CompanyId,
    /// The work whose turn it is. Absent while the chain is idle.
    pub head: Option<Work>,
    /// The delivery whose turn came just before the head's.
    pub previous: Option<DeliveryId>,
    pub last_position: u64,
    pub last_sequence: u64,
    /// The newest delivery of each type, by a digest of the type's name.
    pub newest: BTreeMap<String, DeliveryId>,
    /// When its last delivery expires. The numbers then start from 1 again.
    pub expires_at: Expiry,
}

/// What has become of a chain's head.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HeadState {
    /// It has an attempt to come.
    Unfinished,
    /// It has ended, but someone has a claim on its delivery until then, and may be sending it.
    Claimed(Time),
    /// It is held, and goes on when the webhook is active.
    KeepsPlace,
    /// The next may go.
    Ended,
}

impl Chain {
    /// The chain of a key that has had no delivery before this one.
    pub(crate) fn empty(delivery: &Delivery) -> Self {
        Self {
            company_id: delivery.company_id.clone(),
            head: None,
            previous: None,
            last_position: 0,
            last_sequence: 0,
            newest: BTreeMap::new(),
            expires_at: delivery.expires_at,
        }
    }

    /// Gives a new delivery its number and the next place. Returns its work.
    pub(crate) fn add_delivery(&mut self, delivery: &mut Delivery) -> Work {
        // With the next number, a receiver would take an old event for the latest.
        let mut sequence = 0;
        if !self.comes_late(delivery) {
            self.last_sequence += 1;
            sequence = self.last_sequence;
        }
        delivery.order = Some(Order {
            sequence,
            position: self.last_position + 1,
            keeps_place: false,
        });
        self.expires_at = self.expires_at.max(delivery.expires_at);
        self.note_if_newest(delivery);

        let work = delivery.next_work().expect("a new delivery has a step");
        self.add_work(work)
    }

    /// Gives the work the next place, which is the head's if the chain is idle.
    pub(crate) fn add_work(&mut self, mut work: Work) -> Work {
        self.last_position += 1;
        if let Some(place) = &mut work.chain {
            place.position = self.last_position;
        }
        self.head.get_or_insert_with(|| work.clone());
        work
    }

    /// Whether a back-fill brings it after a later event of its key.
    fn comes_late(&self, delivery: &Delivery) -> bool {
        let is_later = |other: &DeliveryId| other.accepted_at() > delivery.created_at;
        delivery.backfill_id.is_some() && self.newest.values().any(is_later)
    }

    fn note_if_newest(&mut self, delivery: &Delivery) {
        let name = type_digest(delivery);
        let is_newest = match self.newest.get(&name) {
            // A back-fill brings old events, which must not stand in for later ones.
            Some(newest) if delivery.backfill_id.is_some() => {
                newest.accepted_at() <= delivery.created_at
            }
            Some(_) => true,
            None => self.newest.len() < MAX_TYPES,
        };
        if is_newest {
            self.newest.insert(name, delivery.delivery_id.clone());
        }
    }

    /// The newest delivery of this one's type, if that is another.
    pub fn newer_than(&self, delivery: &Delivery) -> Option<&DeliveryId> {
        let newest = self.newest.get(&type_digest(delivery))?;
        (*newest != delivery.delivery_id).then_some(newest)
    }

    /// The head, if it is for this delivery.
    pub fn head_for(&self, delivery: &DeliveryId) -> Option<&Work> {
        let head = self.head.as_ref()?;
        (head.delivery_id == *delivery).then_some(head)
    }

    /// The head, if this delivery's end made it so.
    pub fn head_after(&self, delivery: &DeliveryId) -> Option<&Work> {
        let head = self.head.as_ref()?;
        (self.previous.as_ref() == Some(delivery)).then_some(head)
    }

    /// The head, if this work must wait for it.
    pub fn head_before(&self, work: &Work) -> Option<&Work> {
        let head = self.head.as_ref()?;
        let must_wait = match work.task {
            Task::Step(_) => head.position() < work.position(),
            // A job's own copy of a resend does not know the place that the resend was given.
            Task::Resend(_) => head.delivery_id != work.delivery_id,
        };
        must_wait.then_some(head)
    }

    /// How many pieces of work stand behind the head.
    pub fn waiting(&self) -> u64 {
        let head_position = self.head.as_ref().map(Work::position);
        head_position.map_or(0, |position| self.last_position - position)
    }
}

impl HeadState {
    /// Judges a head by its delivery, which is absent once it has expired or been erased.
    pub fn of(head: &Work, delivery: Option<&Delivery>, now: Time) -> Self {
        let Some(delivery) = delivery else {
            return Self::Ended;
        };
        let is_step = matches!(head.task, Task::Step(_));
        let is_unfinished = if is_step {
            delivery.next_step.is_some()
        } else {
            !delivery.has_done(&head.task)
        };

        if is_unfinished {
            Self::Unfinished
        } else if let Some(until) = delivery.claimed_until.filter(|until| *until > now) {
            Self::Claimed(until)
        } else if is_step && delivery.keeps_place() {
            Self::KeepsPlace
        } else {
            Self::Ended
        }
    }
}

fn type_digest(delivery: &Delivery) -> String {
    digest(delivery.event_type.lower_case().name(), 5)
}
