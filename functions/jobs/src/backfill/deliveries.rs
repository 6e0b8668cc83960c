//! Makes a back-fill's deliveries, and learns their results by reading them.

use futures::future::try_join_all;
use pombo_shared::{
    aws::fault::Fault,
    base::time::Time,
    rules::{
        delivery::{
            Delivery, DeliveryStatus,
            work::{Task, Work},
        },
        event::EventSummary,
        job::{
            backfill::FoundEvent,
            queued::{Awaited, gap_after},
        },
    },
    services::in_series::in_series_by_key,
};

use super::Backfiller;
use crate::awaited::with_deliveries;

const FIRST_ATTEMPT: Task = Task::Step(0);

impl Backfiller<'_> {
    /// Makes and awaits a delivery of each event that was found. Returns their work.
    pub(super) async fn make_deliveries(&mut self, is_ordered: bool) -> Result<Vec<Work>, Fault> {
        let found = std::mem::take(&mut self.plan.found);
        let slots: Vec<Time> = found.iter().map(|_| self.take_slot()).collect();
        let drafts = found
            .iter()
            .zip(&slots)
            .map(|(event, slot)| self.draft_delivery(event, *slot));
        let drafts = try_join_all(drafts).await?;

        // One key's deliveries are stored one after another, so that the oldest is numbered first.
        let mut creations = Vec::new();
        for draft in drafts {
            let key = draft.as_ref().and_then(|draft| draft.ordering_key.clone());
            creations.push((
                key.filter(|_| is_ordered),
                self.store_delivery(draft, is_ordered),
            ));
        }
        let created = in_series_by_key(creations).await;
        let deliveries = created.into_iter().collect::<Result<Vec<_>, _>>()?;

        let mut work = Vec::new();
        for (delivery, slot) in deliveries.into_iter().zip(slots) {
            match delivery {
                Some(delivery) => {
                    self.plan.awaited.push(Awaited::new(&delivery, slot));
                    work.extend(self.first_work(&delivery));
                }
                None => self.counts.skipped += 1,
            }
        }
        Ok(work)
    }

    /// The next time that the pace allows.
    fn take_slot(&mut self) -> Time {
        let plan = &mut self.plan;
        let slot = plan.next_slot.max(self.services.now());
        plan.slots_given += 1;
        plan.next_slot = slot + gap_after(plan.slots_given, plan.per_second);
        slot
    }

    /// Adds the webhook to the event's recipients, and returns the delivery to store. `None` if the
    /// event has expired, or has been erased or replaced.
    async fn draft_delivery(
        &self,
        found: &FoundEvent,
        slot: Time,
    ) -> Result<Option<Delivery>, Fault> {
        let store = &self.services.store;
        let webhook = &self.plan.webhook_id;
        let is_as_found = |event: &EventSummary| {
            event.accepted_at == found.accepted_at && event.fingerprint == found.fingerprint
        };

        let events = store.events();
        let event = events
            .summary(&self.plan.company_id, &found.event_id)
            .await?;
        let Some(event) = event.filter(is_as_found) else {
            return Ok(None);
        };
        if !events.add_recipient(&event, webhook).await? {
            return Ok(None);
        }

        Ok(Some(Delivery {
            backfill_id: Some(self.job.clone()),
            next_attempt_at: Some(slot),
            ..Delivery::new(&event, webhook)
        }))
    }

    /// Stores the delivery unless it exists, and returns what is stored.
    async fn store_delivery(
        &self,
        draft: Option<Delivery>,
        is_ordered: bool,
    ) -> Result<Option<Delivery>, Fault> {
        match draft {
            Some(delivery) => {
                self.services
                    .store
                    .deliveries()
                    .add(delivery, is_ordered)
                    .await
            }
            None => Ok(None),
        }
    }

    /// Counts the awaited deliveries whose first attempts have been recorded, and goes on awaiting
    /// the rest. Returns the work of those whose messages seem lost.
    pub(super) async fn count_attempted(&mut self, after_loss: bool) -> Result<Vec<Work>, Fault> {
        let now = self.services.now();
        let awaited = std::mem::take(&mut self.plan.awaited);

        let mut lost = Vec::new();
        for (mut awaited, delivery) in with_deliveries(self.services, awaited).await? {
            match delivery {
                Some(delivery) if !delivery.has_done(&FIRST_ATTEMPT) => {
                    if after_loss || awaited.requeue_at <= now {
                        awaited.note_requeue(now);
                        lost.extend(self.first_work(&delivery));
                    }
                    self.plan.awaited.push(awaited);
                }
                Some(delivery) if delivery.status == DeliveryStatus::Delivered => {
                    self.counts.delivered += 1;
                }
                Some(delivery) if !delivery.attempts.is_empty() => self.counts.failed += 1,
                // It was held or cancelled, has expired, or was erased.
                _ => self.counts.skipped += 1,
            }
        }
        Ok(lost)
    }

    /// The message for a delivery's first attempt, unless that has been made.
    fn first_work(&self, delivery: &Delivery) -> Option<Work> {
        let work = delivery.next_work().filter(|it| it.task == FIRST_ATTEMPT)?;
        Some(Work {
            job_pace: Some(self.plan.per_second),
            ..work
        })
    }
}
