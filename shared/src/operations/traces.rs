//! Why an event did or did not reach each webhook.

use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    caller::Caller,
    command::commands,
    error::{Error, Result},
    views::DeliveryView,
};
pub use crate::rules::event::logged::EventOutcome;
use crate::{
    aws::fault::Fault,
    base::{
        ids::{DeliveryId, EventId, WebhookId},
        refusal::Reason,
        text::{Quoted, quoted},
        time::Time,
    },
    reasons,
    rules::{
        event::{
            AcceptedEvent, EventType,
            trace::{Trace, TraceOutcome},
        },
        settings::KeepUnmatched,
        webhook::{Webhook, routes::Routing},
    },
};

/// How many of each delivery's last attempts a trace shows.
const SHOWN_ATTEMPTS: usize = 5;

commands! {
    /// Says what became of an event, and why each webhook got it or did not.
    TraceEvent { event_id: EventId } -> EventTrace,
    access: Reader, scope: OneCompany, example: {"eventId": "EVENT_ID"};
}

reasons! {
    enum NoTrace {
        Unknown { id: Quoted }: NotFound =>
            "nada se sabe de {id}: não foi publicado para esta empresa com este id, ainda está na \
             fila, expirou ou foi apagado",
            "nothing is known of {id}: it was not published for this company under this id, is \
             still queued, has expired or was erased";
        UnknownOrUnsubscribed { id: Quoted }: NotFound =>
            "nada se sabe de {id}: chegou quando a empresa não tinha nenhum webhook, ou não foi \
             publicado para ela com este id, ainda está na fila, expirou ou foi apagado",
            "nothing is known of {id}: it came while the company had no webhook, or it was not \
             published for this company under this id, is still queued, has expired or was erased";
        UnknownOrUnmatched { id: Quoted }: NotFound =>
            "nada se sabe de {id}: nenhum webhook o queria, ou não foi publicado para esta empresa \
             com este id, ainda está na fila, expirou ou foi apagado",
            "nothing is known of {id}: no webhook wanted it (an unmatched event leaves no trace \
             here), or it was not published for this company under this id, is still queued, has \
             expired or was erased";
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
    /// The external id of that later message, if it had one.
    pub later_external_id: Option<String>,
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
    OtherChannel,
    CreatedLater,
    OtherType,
}

impl TraceEvent {
    async fn run(self, caller: &Caller<'_>) -> Result<EventTrace> {
        let store = &caller.services.store;
        let company = &caller.company;
        let id = caller.id_as_stored(self.event_id).await?;
        let (accepted, trace) = futures::try_join!(
            store.events().get(company, &id),
            store.events().trace(company, &id)
        )?;

        if let Some(accepted) = accepted
            && !accepted.erased
        {
            return EventTrace::of_accepted(caller, id, accepted, trace).await;
        }
        match trace {
            Some(trace) => EventTrace::of_unaccepted(caller, id, trace).await,
            None => Err(unknown_event(caller, &id)),
        }
    }
}

impl Caller<'_> {
    /// The id without the outer spaces that pasting adds, unless an event really has them.
    pub(super) async fn id_as_stored(&self, typed: EventId) -> Result<EventId> {
        let trimmed: EventId = typed.as_str().trim().parse()?;
        let events = self.services.store.events();
        if trimmed != typed && events.knows(&self.company, &typed).await? {
            return Ok(typed);
        }
        Ok(trimmed)
    }
}

/// The refusal of an id of which nothing is stored. It lists what may have happened.
pub(super) fn unknown_event(caller: &Caller<'_>, id: &EventId) -> Error {
    let id = quoted(id.as_str());
    let reason = match caller.services.settings.keep_unmatched {
        KeepUnmatched::Always => NoTrace::Unknown { id },
        KeepUnmatched::Subscribed => NoTrace::UnknownOrUnsubscribed { id },
        KeepUnmatched::Never => NoTrace::UnknownOrUnmatched { id },
    };
    reason.about("eventId").into()
}

impl EventTrace {
    /// Traces a kept event. A `trace` beside it is of another message with the same id.
    async fn of_accepted(
        caller: &Caller<'_>,
        id: EventId,
        accepted: AcceptedEvent,
        trace: Option<Trace>,
    ) -> Result<Self> {
        let outcome = if accepted.is_unmatched() {
            EventOutcome::Unmatched
        } else {
            EventOutcome::Accepted
        };
        let targets = accepted.recipients().cloned().collect();
        let mut event = TracedEvent::new(id, outcome, accepted.accepted_at);
        event.event_type = Some(accepted.event.event_type);
        if let Some(trace) = trace
            && trace.at >= event.at
            && let TraceOutcome::Refused { reason } = trace.fate
        {
            event.later_refusal = Some(reason);
            event.later_external_id = trace.external_id;
        }

        let routing = Routing {
            targets,
            filtered: accepted.filtered_ids,
            too_costly: accepted.too_costly_ids,
            other_channel: accepted.other_channel_ids,
        };
        let webhooks = event.at_each_webhook(caller, &routing).await?;
        Ok(Self { event, webhooks })
    }

    /// Traces an event that was refused, or that was unmatched and not kept.
    async fn of_unaccepted(caller: &Caller<'_>, id: EventId, trace: Trace) -> Result<Self> {
        match trace.fate {
            TraceOutcome::Refused { reason } => {
                let mut event = TracedEvent::new(id, EventOutcome::Refused, trace.at);
                event.event_type = trace.event_type;
                event.reason = Some(reason);
                Ok(Self {
                    event,
                    webhooks: Vec::new(),
                })
            }
            TraceOutcome::Unmatched {
                event_type,
                filtered_ids,
                too_costly_ids,
                other_channel_ids,
            } => {
                let mut event = TracedEvent::new(id, EventOutcome::Unmatched, trace.at);
                event.event_type = Some(event_type);
                let routing = Routing {
                    targets: Vec::new(),
                    filtered: filtered_ids,
                    too_costly: too_costly_ids,
                    other_channel: other_channel_ids,
                };
                let webhooks = event.at_each_webhook(caller, &routing).await?;
                Ok(Self { event, webhooks })
            }
        }
    }
}

impl TracedEvent {
    fn new(id: EventId, outcome: EventOutcome, at: Time) -> Self {
        Self {
            id,
            outcome,
            at,
            event_type: None,
            reason: None,
            later_refusal: None,
            later_external_id: None,
        }
    }

    /// Says what became of the event at each of the company's webhooks, those that got it first.
    async fn at_each_webhook(
        &self,
        caller: &Caller<'_>,
        routing: &Routing,
    ) -> Result<Vec<TracedWebhook>, Fault> {
        let store = &caller.services.store;
        let mut webhooks = store.webhooks().of_company(&caller.company).await?;
        webhooks.sort_by_key(|webhook| webhook.created_at);

        let mut reads = Vec::new();
        for webhook in &webhooks {
            if let Some(reason) = self.routed(webhook, routing) {
                reads.push(self.at_webhook(caller, webhook, reason));
            }
        }
        let mut traced = try_join_all(reads).await?;

        // A test is for one webhook alone, so the others are left out.
        let is_test = traced
            .iter()
            .filter_map(|webhook| webhook.delivery.as_ref())
            .any(|delivery| delivery.test);
        if is_test {
            traced.retain(|webhook| webhook.delivery.is_some());
        }
        traced.sort_by_key(|webhook| webhook.reason);
        Ok(traced)
    }

    /// One webhook's part of the trace, with its delivery if it has one that the caller may see.
    async fn at_webhook(
        &self,
        caller: &Caller<'_>,
        webhook: &Webhook,
        reason: Routed,
    ) -> Result<TracedWebhook, Fault> {
        let mut traced = TracedWebhook {
            webhook_id: webhook.webhook_id.clone(),
            reason,
            delivery: None,
        };
        if reason != Routed::Delivery {
            return Ok(traced);
        }

        let store = &caller.services.store;
        let id = DeliveryId::derive(self.at, &self.id, &webhook.webhook_id);
        let Some(mut delivery) = store.deliveries().get(&caller.company, &id).await? else {
            return Ok(traced);
        };
        if delivery.shadow && !caller.sees_shadow_deliveries() {
            traced.reason = Routed::ShadowRun;
            return Ok(traced);
        }

        if webhook.is_deleted() {
            delivery.cancel_if_unfinished();
        }
        let view = DeliveryView::new(delivery, Some(webhook), caller);
        traced.delivery = Some(view.with_last_attempts(SHOWN_ATTEMPTS));
        Ok(traced)
    }

    /// Why the webhook got the event or did not. `None` for a deleted webhook that had no part in
    /// it.
    fn routed(&self, webhook: &Webhook, routing: &Routing) -> Option<Routed> {
        let id = &webhook.webhook_id;
        if routing.targets.contains(id) {
            return Some(Routed::Delivery);
        }
        if routing.filtered.contains(id) {
            return Some(Routed::Filtered);
        }
        if routing.too_costly.contains(id) {
            return Some(Routed::FilterTooCostly);
        }
        if routing.other_channel.contains(id) {
            return Some(Routed::OtherChannel);
        }
        if webhook.is_deleted() {
            return None;
        }

        // A webhook that has always listened to the type can only have been left out because ingest
        // did not know of it yet.
        let settings = &webhook.settings;
        let listens = self
            .event_type
            .as_ref()
            .is_some_and(|name| settings.event_types.matches(name));
        let always_listened = listens && !settings.was_retyped;
        if webhook.created_at > self.at || always_listened {
            Some(Routed::CreatedLater)
        } else {
            Some(Routed::OtherType)
        }
    }
}
