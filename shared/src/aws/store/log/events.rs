//! A company's log of events. One that made deliveries is found through those, and any other
//! through its pointer, so the usual event needs no row of its own.

use super::{LogReader, LogStep, LogStore, Search, pointers::Pointers};
use crate::{
    aws::fault::Fault,
    base::ids::DeliveryId,
    rules::{
        delivery::Delivery,
        event::logged::{EventOutcome, LoggedEvent},
    },
};

/// One step through the log of events. Steps that find nothing are steps too, so that the caller's
/// budget counts them.
pub struct EventStep {
    /// Where a later search can go on from.
    pub place: DeliveryId,
    /// Absent if the row is expired, stale, unwanted, or of an event that has been given already.
    pub event: Option<LoggedEvent>,
    /// What the step takes from the caller's budget, in rows.
    pub cost: usize,
}

/// A search of events that is under way. It gives each event once.
pub struct EventReader<'a> {
    search: Search<'a>,
    deliveries: LogReader<'a>,
    /// The next step of `deliveries`, once it has been read.
    next_delivery: Option<LogStep>,
    pointers: Pointers<'a>,
    /// The place of the last event that was given.
    last_event: Option<DeliveryId>,
}

impl<'a> LogStore<'a> {
    /// Starts a search of events. Its filter may have a type, an external id and a period.
    pub async fn open_events(self, search: Search<'a>) -> Result<EventReader<'a>, Fault> {
        Ok(EventReader {
            deliveries: self.open(search.clone()).await?,
            next_delivery: None,
            pointers: Pointers::new(self.store, search.clone()),
            last_event: None,
            search,
        })
    }
}

impl EventReader<'_> {
    /// Takes the next step, or gives `None` at the end of the log.
    pub async fn next(&mut self) -> Result<Option<EventStep>, Fault> {
        let Some(mut step) = self.take_first().await? else {
            return Ok(None);
        };

        // An event's rows are neighbours, so only the first of them gives it.
        let event_place = Some(step.place.start_of_event());
        step.event
            .take_if(|event| self.last_event == event_place || !self.search.filter.lists(event));
        if step.event.is_some() {
            self.last_event.clone_from(&event_place);
        }

        // A later search must not meet the event's other rows.
        if self.last_event == event_place {
            step.place = if self.search.newest_first {
                step.place.start_of_event()
            } else {
                step.place.end_of_event()
            };
        }
        Ok(Some(step))
    }

    /// Takes the delivery or the pointer that comes first.
    async fn take_first(&mut self) -> Result<Option<EventStep>, Fault> {
        if self.next_delivery.is_none() {
            self.next_delivery = self.deliveries.next().await?;
        }
        self.pointers.refill().await?;

        let is_pointer_first = match (self.pointers.unread.front(), &self.next_delivery) {
            (Some(pointer), Some(delivery)) if self.search.newest_first => {
                pointer.place > delivery.place
            }
            (Some(pointer), Some(delivery)) => pointer.place < delivery.place,
            (pointer, _) => pointer.is_some(),
        };
        if is_pointer_first {
            return Ok(self.pointers.unread.pop_front());
        }
        Ok(self.next_delivery.take().map(|step| EventStep {
            place: step.place,
            event: step.delivery.and_then(event_of),
            cost: step.cost,
        }))
    }
}

/// The event that a delivery stands for. A test is no event of the company's.
fn event_of(delivery: Delivery) -> Option<LoggedEvent> {
    if delivery.test {
        return None;
    }
    Some(LoggedEvent {
        id: delivery.event_id,
        event_type: Some(delivery.event_type),
        external_id: delivery.external_id,
        accepted_at: delivery.created_at,
        outcome: EventOutcome::Accepted,
    })
}
