//! A delivery and its attempts as replies show them.

use indexmap::IndexMap;
use serde::Serialize;

use crate::{
    base::{
        ids::{DeliveryId, EventId, WebhookId},
        language::Language,
        time::Time,
    },
    operations::caller::Caller,
    rules::{
        delivery::{
            AbandonReason, Delivery, DeliveryStatus,
            attempt::{Attempt, Trigger},
        },
        event::{EventType, OrderingKey},
        webhook::{Webhook, outcome::AttemptOutcome},
    },
};

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Delivery)]
pub struct DeliveryView {
    pub id: DeliveryId,
    pub webhook_id: WebhookId,
    pub event_id: EventId,
    pub event_type: EventType,
    pub status: DeliveryStatus,
    pub test: bool,
    pub created_at: Time,
    pub next_attempt_at: Option<Time>,
    pub attempts: Vec<AttemptView>,
    pub external_id: Option<String>,
    /// Its attempt is due, and waits for its key, the webhook's pace or its slow receiver.
    pub waiting_for_turn: bool,
    /// Why it was abandoned, if that was not by a failed attempt.
    pub reason: Option<AbandonReason>,
    /// It was held during a shadow run. Only the operator sees such deliveries.
    pub shadow: bool,
    /// A back-fill made it. Its `createdAt` is still when its event was accepted.
    pub backfilled: bool,
    #[schema(value_type = Option<String>)]
    pub ordering_key: Option<OrderingKey>,
    /// Its `Webhook-Sequence`. Only an ordered delivery has one.
    pub sequence: Option<u64>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Attempt)]
pub struct AttemptView {
    pub number: u32,
    pub trigger: Trigger,
    pub started_at: Time,
    pub duration_ms: u64,
    /// The URL, the ARN of an AWS destination, or `poll`.
    pub url: String,
    /// It is null, and so is `error`, when a poller or AWS took the delivery.
    pub status_code: Option<u16>,
    pub error: Option<AttemptError>,
    pub response: Option<String>,
    // One string, since the OpenAPI document would keep a line break.
    #[doc = "Only when one delivery is asked for. Signatures and the values of your own headers \
        are masked."]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub request_headers: Option<IndexMap<String, String>>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct AttemptError {
    pub kind: &'static str,
    pub message: &'static str,
}

impl DeliveryView {
    /// Drops all but the last attempts, to keep a reply of many deliveries under Lambda's limit.
    pub(crate) fn with_last_attempts(mut self, count: usize) -> Self {
        let surplus = self.attempts.len().saturating_sub(count);
        self.attempts.drain(..surplus);
        self
    }

    /// The view in the caller's language. Without its webhook, a delivery is not shown as waiting
    /// for its turn.
    pub(crate) fn new<Company>(
        delivery: Delivery,
        webhook: Option<&Webhook>,
        caller: &Caller<Company>,
    ) -> Self {
        let language = caller.language;
        let reason = match delivery.status {
            DeliveryStatus::Abandoned => delivery.reason,
            _ => None,
        };
        Self {
            waiting_for_turn: webhook.is_some_and(|webhook| {
                delivery.is_waiting_for_turn(webhook, caller.services.now())
            }),
            webhook_id: delivery.delivery_id.webhook(),
            id: delivery.delivery_id,
            event_id: delivery.event_id,
            event_type: delivery.event_type,
            status: delivery.status,
            test: delivery.test,
            created_at: delivery.created_at,
            next_attempt_at: delivery.next_attempt_at,
            attempts: delivery
                .attempts
                .into_iter()
                .map(|attempt| AttemptView::new(attempt, language))
                .collect(),
            external_id: delivery.external_id,
            reason,
            shadow: delivery.shadow,
            backfilled: delivery.backfill_id.is_some(),
            ordering_key: delivery.ordering_key,
            sequence: delivery.order.map(|order| order.sequence),
        }
    }
}

impl AttemptView {
    fn new(attempt: Attempt, language: Language) -> Self {
        let mut status_code = None;
        let mut error = None;
        match attempt.outcome {
            AttemptOutcome::StatusCode(code) => status_code = Some(code),
            AttemptOutcome::TakenBy(_) => {}
            AttemptOutcome::Error(cause) => {
                error = Some(AttemptError {
                    kind: cause.kind(),
                    message: cause.sentence(language),
                })
            }
        }
        Self {
            number: attempt.number,
            trigger: attempt.trigger,
            started_at: attempt.started_at,
            duration_ms: attempt.duration_ms,
            url: attempt.url,
            status_code,
            error,
            response: attempt.response,
            request_headers: None,
        }
    }
}
