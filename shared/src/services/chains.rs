//! Finds out what a chain's head needs.

use super::Services;
use crate::{
    aws::fault::Fault,
    rules::{
        delivery::{
            Delivery, DeliveryStatus,
            attempt::TIME_TO_RECORD,
            chain::{Chain, HeadState},
            verdict::NotSent,
            work::{Task, Work},
        },
        webhook::Webhook,
    },
};

impl Services {
    /// A message for the head, if the chain might otherwise stand still for nothing.
    pub async fn nudge_for(&self, chain: &Chain, webhook: &Webhook) -> Result<Option<Work>, Fault> {
        let Some(head) = &chain.head else {
            return Ok(None);
        };
        let deliveries = self.store.deliveries();
        let delivery = deliveries.get(&head.company_id, &head.delivery_id).await?;

        let is_needed = match HeadState::of(head, delivery.as_ref(), self.now()) {
            // Just after an attempt, its own worker is about to move the chain.
            HeadState::Ended => !delivery.is_some_and(|it| self.was_just_attempted(head, &it)),
            HeadState::KeepsPlace => webhook.is_active(),
            HeadState::Claimed(_) => false,
            // Its job may have died between adding it to the chain and queueing it.
            HeadState::Unfinished if matches!(head.task, Task::Resend(_)) => true,
            HeadState::Unfinished => self.supersede_retry(chain, delivery, webhook).await?,
        };
        Ok(is_needed.then(|| head.clone()))
    }

    /// Whether the head's own task made an attempt a moment ago.
    fn was_just_attempted(&self, head: &Work, delivery: &Delivery) -> bool {
        delivery.attempts.last().is_some_and(|attempt| {
            let is_its_own = attempt.resend_id.as_ref() == head.task.resend_id();
            is_its_own && self.now().since(attempt.ended_at()) < TIME_TO_RECORD
        })
    }

    /// Ends a retrying delivery if it is superseded, so that the newer one does not wait out its
    /// backoff. Returns whether it did.
    pub async fn supersede_retry(
        &self,
        chain: &Chain,
        delivery: Option<Delivery>,
        webhook: &Webhook,
    ) -> Result<bool, Fault> {
        let Some(read) = delivery.filter(|it| it.status == DeliveryStatus::Retrying) else {
            return Ok(false);
        };
        if !self.is_superseded(chain, &read, webhook).await? {
            return Ok(false);
        }
        let mut superseded = read.clone();
        superseded.pass_over(&Task::Step(0), NotSent::Superseded, self.now());
        self.store.deliveries().replace(&read, &superseded).await
    }

    /// Whether the webhook wants only the latest, and a newer delivery has this one's key and type.
    pub async fn is_superseded(
        &self,
        chain: &Chain,
        delivery: &Delivery,
        webhook: &Webhook,
    ) -> Result<bool, Fault> {
        if !webhook.settings.latest_only {
            return Ok(false);
        }
        let Some(newer) = chain.newer_than(delivery) else {
            return Ok(false);
        };
        // One that has been erased stands in for nothing.
        let newer = self
            .store
            .deliveries()
            .get(&delivery.company_id, newer)
            .await?;
        Ok(newer.is_some_and(|newer| newer.status != DeliveryStatus::Cancelled))
    }
}
