//! Webhooks and deliveries as replies show them. Nothing here can hold a secret.

use futures::future::try_join_all;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::caller::Caller;
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, DeliveryId, EventId, Uid, WebhookId},
        language::Language,
        names::Name,
        time::Time,
    },
    rules::{
        delivery::{
            AbandonReason, Delivery, DeliveryStatus,
            attempt::{Attempt, Trigger},
        },
        event::{EventType, filter, type_pattern::TypePattern},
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
    /// An object, or null. It is a string of JSON if it has a whole number of more than 64 bits.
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
    #[doc = "The `createdAt` of its oldest abandoned or held delivery that has not been dismissed. \
        Null when there is none."]
    pub missed_since: Option<Time>,
    /// It is paused for a shadow run, and what it holds is not missed.
    pub shadow: bool,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = Streak)]
pub struct StreakView {
    pub abandoned: u32,
    pub since: Time,
}

impl WebhookView {
    /// The views of one page of webhooks, each with its `missedSince`.
    pub(super) async fn of_all(
        webhooks: Vec<Webhook>,
        services: &Services,
    ) -> Result<Vec<Self>, Fault> {
        let bookmarked = webhooks
            .iter()
            .filter(|webhook| webhook.missed.search_from().is_some())
            .count();

        let views = webhooks.into_iter().map(|webhook| async move {
            let missed_since = services.missed_since(&webhook, bookmarked).await?;
            Ok(Self {
                missed_since,
                ..Self::new(webhook, services)
            })
        });
        try_join_all(views.collect::<Vec<_>>()).await
    }

    /// The view of a webhook that has just been changed. The change is stored, so a fault in the
    /// search for missed deliveries must not lose the reply, which may hold a secret. Its
    /// `missedSince` is then that of the bookmark, which may be too early.
    pub(super) async fn of_changed(webhook: Webhook, services: &Services) -> Self {
        let missed_since = match services.missed_since(&webhook, 1).await {
            Ok(since) => since,
            Err(fault) => {
                tracing::warn!(
                    companyId = %webhook.company_id,
                    webhookId = %webhook.webhook_id,
                    %fault,
                    "search failed"
                );
                let bookmark = webhook.missed.search_from();
                bookmark.map(|from| from.accepted_at().max(webhook.created_at))
            }
        };
        Self {
            missed_since,
            ..Self::new(webhook, services)
        }
    }

    /// The view with no `missedSince`, which takes a search to find.
    pub(super) fn new(webhook: Webhook, services: &Services) -> Self {
        let suspends_at = webhook.suspends_at(&services.settings.suspension);
        let slow = webhook.is_slow();
        let Webhook {
            company_id,
            webhook_id,
            created_at,
            settings,
            health,
            ..
        } = webhook;
        Self {
            id: webhook_id,
            company_id,
            name: settings.name,
            url: settings.url.into(),
            event_type: settings.event_types.first().clone(),
            signing: settings.signing,
            status: settings.status,
            header_names: settings.header_names,
            streak: health.streak_since.map(|since| StreakView {
                abandoned: health.streak_abandoned,
                since,
            }),
            suspends_at,
            suspended_at: settings.suspended_at,
            created_at,
            event_types: settings.event_types.entries().to_vec(),
            filter: settings.filter.as_deref().map(filter::text::to_value),
            uid: settings.uid,
            // Through its text, so that a whole number has no fraction.
            per_second: settings
                .limits
                .per_second
                .and_then(|pace| pace.to_string().parse().ok()),
            max_in_flight: settings.limits.max_in_flight,
            catch_up: settings.catch_up,
            slow,
            public_key: settings.public_key,
            previous_secret_expires_at: settings
                .previous_secret_expires_at
                .filter(|end| *end > services.now()),
            missed_since: None,
            shadow: settings.shadow,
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
    /// Why it was abandoned, if that was not by a failed attempt.
    pub reason: Option<AbandonReason>,
    /// It was held during a shadow run. Only the operator sees such deliveries.
    pub shadow: bool,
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
    pub(super) fn with_last_attempts(mut self, count: usize) -> Self {
        let surplus = self.attempts.len().saturating_sub(count);
        self.attempts.drain(..surplus);
        self
    }

    /// The view in the caller's language. Without its webhook, a delivery is not shown as waiting
    /// for its turn.
    pub(super) fn new(delivery: Delivery, webhook: Option<&Webhook>, caller: &Caller) -> Self {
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
        }
    }
}

impl AttemptView {
    fn new(attempt: Attempt, language: Language) -> Self {
        let mut status_code = None;
        let mut error = None;
        match attempt.outcome {
            AttemptOutcome::StatusCode(code) => status_code = Some(code),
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
