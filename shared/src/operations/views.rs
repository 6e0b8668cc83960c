//! Webhooks and deliveries as replies show them. Nothing here can hold a secret.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::caller::Caller;
use crate::{
    base::{
        ids::{CompanyId, DeliveryId, EventId, Uid, WebhookId},
        language::Language,
        names::Name,
        time::Time,
    },
    rules::{
        delivery::{
            Delivery, DeliveryStatus,
            attempt::{Attempt, Trigger},
        },
        event::{EventType, type_pattern::TypePattern},
        signing::Signing,
        webhook::{Webhook, WebhookStatus, outcome::AttemptOutcome},
    },
    services::Services,
};

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Webhook)]
pub struct WebhookView {
    pub id: WebhookId,
    pub company_id: CompanyId,
    pub name: Option<Name>,
    pub url: String,
    /// The first of `eventTypes`.
    pub event_type: TypePattern,
    pub signing: Signing,
    pub status: WebhookStatus,
    pub header_names: Vec<String>,
    pub streak: Option<StreakView>,
    /// When it will be suspended if nothing succeeds, once enough deliveries are abandoned.
    pub suspends_at: Option<Time>,
    pub suspended_at: Option<Time>,
    pub created_at: Time,
    pub event_types: Vec<TypePattern>,
    #[schema(value_type = Option<Object>)]
    pub filter: Option<Value>,
    pub uid: Option<Uid>,
    #[schema(value_type = Option<f64>)]
    pub per_second: Option<serde_json::Number>,
    pub max_in_flight: Option<u32>,
    pub catch_up: bool,
    /// Its receiver has been slow, so its deliveries wait apart from those of other webhooks.
    pub slow: bool,
    /// Only for `ed25519`.
    pub public_key: Option<String>,
    /// Until then, requests also carry the signature of a secret that has been replaced.
    pub previous_secret_expires_at: Option<Time>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = Streak)]
pub struct StreakView {
    pub abandoned: u32,
    pub since: Time,
}

impl WebhookView {
    pub(super) fn new(webhook: Webhook, services: &Services) -> Self {
        let (suspends_at, slow) = (webhook.suspends_at(&services.settings.suspension), webhook.is_slow());
        let Webhook { company_id, webhook_id, created_at, settings, health, .. } = webhook;
        Self {
            id: webhook_id,
            company_id,
            name: settings.name,
            url: settings.url.into(),
            event_type: settings.event_types.first().clone(),
            signing: settings.signing,
            status: settings.status,
            header_names: settings.header_names,
            streak: health.streak_since.map(|since| StreakView { abandoned: health.streak_abandoned, since }),
            suspends_at,
            suspended_at: settings.suspended_at,
            created_at,
            event_types: settings.event_types.entries().to_vec(),
            filter: settings.filter.and_then(|text| text.parse().ok()),
            uid: settings.uid,
            // Through its text, so that a whole number has no fraction.
            per_second: settings.limits.per_second.and_then(|pace| pace.to_string().parse().ok()),
            max_in_flight: settings.limits.max_in_flight,
            catch_up: settings.catch_up,
            slow,
            public_key: settings.public_key,
            previous_secret_expires_at: settings.previous_secret_expires_at.filter(|end| *end > services.now()),
        }
    }
}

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
    /// Its attempt is due, and waits for the webhook's pace or for its slow receiver.
    pub waiting_for_turn: bool,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Attempt)]
pub struct AttemptView {
    pub number: u32,
    pub trigger: Trigger,
    pub started_at: Time,
    pub duration_ms: u64,
    pub url: String,
    pub status_code: Option<u16>,
    pub error: Option<AttemptError>,
    pub response: Option<String>,
    /// Only when one delivery is asked for. Signatures and the values of your own headers are masked.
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
    /// Keeps a reply of many deliveries under Lambda's limit.
    pub(super) fn with_last_attempts(mut self, count: usize) -> Self {
        self.attempts.drain(..self.attempts.len().saturating_sub(count));
        self
    }

    pub(super) fn new(delivery: Delivery, webhook: Option<&Webhook>, caller: &Caller) -> Self {
        let language = caller.language;
        Self {
            waiting_for_turn: webhook
                .is_some_and(|webhook| delivery.is_waiting_for_turn(webhook, caller.services.now())),
            webhook_id: delivery.delivery_id.webhook(),
            id: delivery.delivery_id,
            event_id: delivery.event_id,
            event_type: delivery.event_type,
            status: delivery.status,
            test: delivery.test,
            created_at: delivery.created_at,
            next_attempt_at: delivery.next_attempt_at,
            attempts: delivery.attempts.into_iter().map(|attempt| AttemptView::new(attempt, language)).collect(),
            external_id: delivery.external_id,
        }
    }
}

impl AttemptView {
    fn new(attempt: Attempt, language: Language) -> Self {
        let Attempt { number, trigger, started_at, duration_ms, url, outcome, response, .. } = attempt;
        let (status_code, error) = match outcome {
            AttemptOutcome::StatusCode(code) => (Some(code), None),
            AttemptOutcome::Error(error) => {
                (None, Some(AttemptError { kind: error.kind(), message: error.sentence(language) }))
            }
        };
        Self { number, trigger, started_at, duration_ms, url, status_code, error, response, request_headers: None }
    }
}
