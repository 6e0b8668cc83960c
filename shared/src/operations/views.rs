//! Webhooks and deliveries as replies show them. Nothing here can hold a secret.

use serde::Serialize;
use serde_json::Value;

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
        settings::Settings,
        signing::Signing,
        webhook::{Webhook, WebhookStatus, outcome::AttemptOutcome},
    },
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
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = Streak)]
pub struct StreakView {
    pub abandoned: u32,
    pub since: Time,
}

impl WebhookView {
    pub(super) fn new(webhook: Webhook, settings: &Settings) -> Self {
        let suspends_at = webhook.suspends_at(&settings.suspension);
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
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct AttemptError {
    pub kind: &'static str,
    pub message: &'static str,
}

impl DeliveryView {
    pub(super) fn new(delivery: Delivery, language: Language) -> Self {
        Self {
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
        Self { number, trigger, started_at, duration_ms, url, status_code, error, response }
    }
}
