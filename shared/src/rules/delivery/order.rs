//! Order by key: a webhook gets the events of one key one at a time, as they were accepted.

use serde::{Deserialize, Serialize};

use super::{
    Delivery, DeliveryStatus,
    attempt::Trigger,
    work::{ChainPlace, ResendId, Task, Work},
};
use crate::{base::time::Time, rules::webhook::Webhook};

/// What a delivery gets when it joins its key's chain.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    /// Its `Webhook-Sequence`, from 1. It is 0 if a back-fill brought it after a later event.
    pub sequence: u64,
    /// Its place in the chain. A bulk resend takes a place too, but no new number.
    pub position: u64,
    /// A pause or a suspension held it, so it goes on by itself after the reactivation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_place: bool,
}

impl Work {
    /// Whether it goes only when it is its chain's turn. A single resend never waits.
    pub fn keeps_order(&self, webhook: &Webhook) -> bool {
        let is_single_resend = matches!(self.task, Task::Resend(ResendId::Single(_)));
        self.chain.is_some() && webhook.settings.ordered && !is_single_resend
    }

    /// Its place in its chain, or 0 if it is in none.
    pub fn position(&self) -> u64 {
        self.chain.as_ref().map_or(0, |place| place.position)
    }

    /// Whether it has come down from a held head, and goes on to the end of the chain.
    pub fn holds_the_rest(&self) -> bool {
        self.chain.as_ref().is_some_and(|it| it.holds_the_rest)
    }
}

impl Delivery {
    /// Where it stands in its key's chain, if it is in one.
    pub fn chain_place(&self) -> Option<ChainPlace> {
        Some(ChainPlace {
            key_digest: self.ordering_key.as_ref()?.digest(),
            position: self.order?.position,
            holds_the_rest: false,
        })
    }

    /// Whether it is held, and its key waits for it until the webhook is active again.
    pub fn keeps_place(&self) -> bool {
        self.status == DeliveryStatus::Held && self.order.is_some_and(|order| order.keeps_place)
    }

    /// Takes up the schedule of a held delivery again, at the step that was passed over.
    pub fn resume(&mut self, now: Time) {
        let is_scheduled = |trigger: &Trigger| *trigger == Trigger::Schedule;
        let triggers = self.attempts.iter().map(|attempt| attempt.trigger);
        let steps_done = triggers.filter(is_scheduled).count() as u32;

        self.status = match steps_done {
            0 => DeliveryStatus::Pending,
            _ => DeliveryStatus::Retrying,
        };
        self.next_step = Some(steps_done);
        self.next_attempt_at = Some(now);
        self.missed_at = None;
        if let Some(order) = &mut self.order {
            order.keeps_place = false;
        }
    }
}
