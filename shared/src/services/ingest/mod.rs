//! Takes in one published event, whether it came from the queue or from `publishEvent`.
//!
//! Every step can run twice, and a repeat finishes what was left undone.

mod accept;
mod no_delivery;
mod routing;
mod unfinished;

use futures::future::try_join_all;

pub use self::routing::BatchRouter;
use self::{
    accept::{Acceptance, Admission, accept},
    no_delivery::{keeps_unmatched, note_refused, note_unmatched, trace_if_too_costly},
    unfinished::add_late_targets,
};
use super::{Services, catalogue::ReadEvent, metrics::Metric};
use crate::{
    aws::fault::Fault,
    base::refusal::Refusal,
    rules::{
        delivery::{Delivery, DeliveryStatus, work::WorkWithBody},
        event::{AcceptedEvent, Event, EventSummary, OrderingKey, intake::Arrival},
        webhook::routes::Routes,
    },
};

/// A published event, as it came.
pub struct Incoming<'a> {
    pub text: &'a str,
    pub arrival: Arrival<'a>,
    /// Whether this very message may have been ingested in part.
    pub is_retry: bool,
    /// Its group on the FIFO queue, which is its ordering key unless it names another.
    pub group: Option<&'a str>,
    pub options: PublishOptions,
}

/// What `publishEvent` may ask for beyond what a queue's message can.
#[derive(Default)]
pub struct PublishOptions {
    pub is_verbatim: bool,
    /// Tells a repeat of this very request from another one that uses the same id.
    pub request_key: Option<String>,
}

/// What became of a message.
pub enum Ingested {
    Taken(Box<Taken>),
    Refused(Refusal),
}

/// An event that was not refused, with all that follows from it stored.
pub struct Taken {
    /// For a duplicate this is the earlier event, if that is still there.
    pub event: EventSummary,
    pub is_duplicate: bool,
    pub deliveries: Vec<Delivery>,
    /// What the caller must queue before it acknowledges the message.
    pub work: Vec<WorkWithBody>,
}

impl Services {
    /// Reads a message, and stores all that follows from it. It queues nothing.
    pub async fn ingest(
        &self,
        router: &BatchRouter,
        incoming: Incoming<'_>,
    ) -> Result<Ingested, Fault> {
        let _turn = router.turn_of(incoming.text).await;
        let message_id = incoming.arrival.message_id;
        let read = if incoming.options.is_verbatim {
            self.read_verbatim(incoming.text, incoming.arrival).await?
        } else {
            self.read_event(incoming.text, incoming.arrival).await?
        };
        let mut event = match read {
            ReadEvent::Valid(event) => event,
            ReadEvent::Refused(reason) => {
                let identity = self.settings.intake.identify(incoming.text, message_id);
                note_refused(self, message_id, &identity, &reason).await?;
                return Ok(Ingested::Refused(reason));
            }
        };

        event.request_key = incoming.options.request_key;
        if let (None, Some(group)) = (&event.ordering_key, incoming.group) {
            match group.parse::<OrderingKey>() {
                Ok(key) => event.ordering_key = Some(key),
                Err(cause) => {
                    let reason = cause.about("MessageGroupId");
                    note_refused(self, message_id, &(&event).into(), &reason).await?;
                    return Ok(Ingested::Refused(reason));
                }
            }
        }

        let routes = router.routes(self, &event.company_id).await?;
        let routing = router.route(&routes, &event).await;
        for webhook in &routing.too_costly {
            tracing::warn!(
                companyId = %event.company_id,
                eventId = %event.event_id,
                webhookId = %webhook,
                "filter too costly, so no delivery"
            );
        }
        let is_wanted = !routing.targets.is_empty();
        let is_ordered = routing
            .targets
            .iter()
            .any(|target| routes.is_ordered(target));
        let _key_guard = router.lock_key(&event, is_ordered).await;
        let admission = Admission {
            routing: &routing,
            is_kept: is_wanted || keeps_unmatched(self, &event, &routes).await?,
            is_retry: incoming.is_retry,
        };

        let taken = match accept(self, &event, &admission).await? {
            Acceptance::New(accepted) if is_wanted => {
                self.note_accepted(&event);
                self.fan_out(&accepted, &routes).await?
            }
            Acceptance::New(unmatched) => {
                note_unmatched(self, &event).await?;
                Taken::with_no_delivery(unmatched.summary())
            }
            Acceptance::NotKept => {
                trace_if_too_costly(self, &event, routing).await?;
                note_unmatched(self, &event).await?;
                Taken::with_no_delivery(self.summary_of_unstored(event))
            }
            Acceptance::Duplicate(first) => {
                self.note_duplicate(&event);
                // The first event's ingest may have died halfway, so this finishes it.
                let taken = match first {
                    Some(tombstone) if tombstone.erased => Taken::with_no_delivery(EventSummary {
                        request_key: tombstone.event.request_key,
                        ..self.summary_of_unstored(event)
                    }),
                    Some(mut first) => {
                        if first.event.fingerprint == event.fingerprint {
                            add_late_targets(self, &mut first, &routing.targets).await?;
                        }
                        self.fan_out(&first, &routes).await?
                    }
                    None => Taken::with_no_delivery(self.summary_of_unstored(event)),
                };
                Taken {
                    is_duplicate: true,
                    ..taken
                }
            }
            Acceptance::Refused(reason) => {
                note_refused(self, message_id, &(&event).into(), &reason).await?;
                return Ok(Ingested::Refused(reason));
            }
        };
        Ok(Ingested::Taken(Box::new(taken)))
    }

    /// Creates each of the event's first deliveries that is absent, and gathers the work of those
    /// that are still pending.
    async fn fan_out(&self, accepted: &AcceptedEvent, routes: &Routes) -> Result<Taken, Fault> {
        let mut taken = Taken::with_no_delivery(accepted.summary());
        let creations = accepted.webhook_ids.iter().map(|webhook| {
            let delivery = Delivery::new(&taken.event, webhook);
            self.store
                .deliveries()
                .add(delivery, routes.is_ordered(webhook))
        });
        let stored = try_join_all(creations).await?;

        for delivery in stored.into_iter().flatten() {
            if delivery.status == DeliveryStatus::Pending
                && let Some(work) = delivery.next_work()
            {
                taken
                    .work
                    .push(WorkWithBody::new(work, &accepted.event.body));
            }
            taken.deliveries.push(delivery);
        }
        Ok(taken)
    }

    fn note_accepted(&self, event: &Event) {
        self.metrics.count(Metric::Accepted);
        tracing::debug!(
            companyId = %event.company_id,
            eventId = %event.event_id,
            eventType = event.event_type.name(),
            "accepted"
        );
    }

    fn note_duplicate(&self, event: &Event) {
        self.metrics.count(Metric::Duplicate);
        tracing::info!(
            companyId = %event.company_id,
            eventId = %event.event_id,
            eventType = event.event_type.name(),
            "duplicate"
        );
    }

    fn summary_of_unstored(&self, event: Event) -> EventSummary {
        event
            .accept(Vec::new(), self.now(), self.settings.retention)
            .summary()
    }
}

impl Taken {
    fn with_no_delivery(event: EventSummary) -> Self {
        Self {
            event,
            is_duplicate: false,
            deliveries: Vec::new(),
            work: Vec::new(),
        }
    }
}
