//! Why an event did or did not reach each webhook.

use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::error::Result;
use super::{caller::Caller, views::DeliveryView};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{DeliveryId, EventId, WebhookId},
        refusal::Reason,
        text::{Quoted, quoted},
        time::Time,
    },
    operations::command::commands,
    reasons,
    rules::{
        delivery::Delivery,
        event::{EventType, trace::Fate},
        webhook::{Webhook, routes::Routing},
    },
};

commands! {
    /// Says what became of an event, and why each webhook got it or did not.
    TraceEvent { event_id: EventId } -> EventTrace, access: Reader, scope: OneCompany, example: {"eventId": "EVENT_ID"};
}

reasons! {
    enum NoTrace {
        Unknown { id: Quoted }: NotFound =>
            "nada se sabe de {id}: não foi publicado para esta empresa com este id, ainda está na fila, expirou ou foi apagado",
            "nothing is known of {id}: it was not published for this company under this id, is still queued, has expired or was erased";
        UnknownOrUnmatched { id: Quoted }: NotFound =>
            "nada se sabe de {id}: nenhum webhook o queria, ou não foi publicado para esta empresa com este id, ainda está na fila, expirou ou foi apagado",
            "nothing is known of {id}: no webhook wanted it (an unmatched event leaves no trace here), or it was not published for this company under this id, is still queued, has expired or was erased";
    }
}

#[derive(Serialize, ToSchema)]
pub struct EventTrace {
    pub event: TracedEvent,
    pub webhooks: Vec<TracedWebhook>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TracedEvent {
    pub id: EventId,
    pub outcome: EventOutcome,
    pub at: Time,
    pub event_type: Option<EventType>,
    /// Why it was refused.
    pub reason: Option<String>,
    /// Why a later message with the id of this accepted event was refused.
    pub later_refusal: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display, ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EventOutcome {
    Accepted,
    Unmatched,
    Refused,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TracedWebhook {
    pub webhook_id: WebhookId,
    pub reason: Routed,
    pub delivery: Option<DeliveryView>,
}

/// As things stood when the event came.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, ToSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Routed {
    Delivery,
    /// It was held during a shadow run, in which the earlier system delivered it.
    ShadowRun,
    Filtered,
    FilterTooCostly,
    CreatedLater,
    OtherType,
}

impl TraceEvent {
    async fn run(self, caller: &Caller<'_>) -> Result<EventTrace> {
        let (store, company, id) = (&caller.services.store, &caller.company, self.event_id);
        let (accepted, trace) = futures::try_join!(
            store.events().get(company, &id),
            store.events().trace(company, &id)
        )?;
        let event = |outcome, at, event_type| TracedEvent {
            id: id.clone(),
            outcome,
            at,
            event_type,
            reason: None,
            later_refusal: None,
        };
        let (event, routing) = match (
            accepted.filter(|it| !it.erased),
            trace.map(|it| (it.at, it.fate)),
        ) {
            (Some(accepted), trace) => {
                let mut event = event(
                    EventOutcome::Accepted,
                    accepted.accepted_at,
                    Some(accepted.event.event_type),
                );
                if let Some((_, Fate::Refused { reason })) = trace.filter(|(at, _)| *at >= event.at)
                {
                    event.later_refusal = Some(reason);
                }
                let routing = Routing {
                    targets: accepted.webhook_ids,
                    filtered: accepted.filtered_ids,
                    too_costly: accepted.too_costly_ids,
                };
                (event, routing)
            }
            (
                None,
                Some((
                    at,
                    Fate::Unmatched {
                        event_type,
                        filtered_ids,
                        too_costly_ids,
                    },
                )),
            ) => {
                let routing = Routing {
                    targets: Vec::new(),
                    filtered: filtered_ids,
                    too_costly: too_costly_ids,
                };
                (
                    event(EventOutcome::Unmatched, at, Some(event_type)),
                    routing,
                )
            }
            (None, Some((at, Fate::Refused { reason }))) => {
                let event = TracedEvent {
                    reason: Some(reason),
                    ..event(EventOutcome::Refused, at, None)
                };
                return Ok(EventTrace {
                    event,
                    webhooks: Vec::new(),
                });
            }
            (None, None) => {
                let id = quoted(id.as_str());
                let is_kept = caller.services.settings.keeps_unmatched;
                return Err(if is_kept {
                    NoTrace::Unknown { id }
                } else {
                    NoTrace::UnknownOrUnmatched { id }
                }
                .about("eventId")
                .into());
            }
        };
        Ok(EventTrace {
            webhooks: event.at_each_webhook(caller, &routing).await?,
            event,
        })
    }
}

impl TracedEvent {
    async fn at_each_webhook(
        &self,
        caller: &Caller<'_>,
        routing: &Routing,
    ) -> Result<Vec<TracedWebhook>, Fault> {
        let (store, company) = (&caller.services.store, &caller.company);
        let mut webhooks = store.webhooks().of_company(company).await?;
        webhooks.sort_by_key(|webhook| webhook.created_at);
        let routed = webhooks
            .iter()
            .filter_map(|webhook| Some((webhook, self.routed(webhook, routing)?)));
        let reads = routed.map(|(webhook, reason)| async move {
            let id = DeliveryId::derive(self.at, &self.id, &webhook.webhook_id);
            let mut delivery = if reason == Routed::Delivery {
                store.deliveries().get(company, &id).await?
            } else {
                None
            };
            let hidden =
                delivery.take_if(|delivery| delivery.shadow && !caller.sees_shadow_deliveries());
            let reason = if hidden.is_some() {
                Routed::ShadowRun
            } else {
                reason
            };
            delivery
                .iter_mut()
                .filter(|_| webhook.is_deleted())
                .for_each(Delivery::cancel_if_unfinished);
            let delivery = delivery.map(|delivery| {
                DeliveryView::new(delivery, Some(webhook), caller).with_last_attempts(5)
            });
            Ok::<_, Fault>(TracedWebhook {
                webhook_id: webhook.webhook_id.clone(),
                reason,
                delivery,
            })
        });
        let mut traced = try_join_all(reads.collect::<Vec<_>>()).await?;
        // A test is for one webhook alone.
        if traced
            .iter()
            .filter_map(|it| it.delivery.as_ref())
            .any(|delivery| delivery.test)
        {
            traced.retain(|it| it.delivery.is_some());
        }
        traced.sort_by_key(|it| it.reason);
        Ok(traced)
    }

    /// `None` for a deleted webhook that had no part in it.
    fn routed(&self, webhook: &Webhook, routing: &Routing) -> Option<Routed> {
        let settings = &webhook.settings;
        let always_listened = !settings.was_retyped
            && self
                .event_type
                .as_ref()
                .is_some_and(|it| settings.event_types.matches(it));
        match &webhook.webhook_id {
            id if routing.targets.contains(id) => Some(Routed::Delivery),
            id if routing.filtered.contains(id) => Some(Routed::Filtered),
            id if routing.too_costly.contains(id) => Some(Routed::FilterTooCostly),
            _ if webhook.is_deleted() => None,
            _ if webhook.created_at > self.at || always_listened => Some(Routed::CreatedLater),
            _ => Some(Routed::OtherType),
        }
    }
}
