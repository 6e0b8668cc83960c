//! Searching, reading, resending and testing deliveries.

use serde::Serialize;
use serde_json::json;

use super::{
    argument_types::{ExternalId, PeriodEnd},
    caller::Caller,
    command::commands,
    error::{Result, not_found},
    page::{self, Page, Paging},
    views::DeliveryView,
    webhooks::require_active,
};
use crate::{
    aws::store::log::Search,
    base::{
        ids::{DeliveryId, EventId, WebhookId, unique},
        time::Time,
    },
    rules::{
        delivery::{
            Delivery,
            log_filter::{LogFilter, Statuses},
            work::{ResendId, Task, Work},
        },
        event::{Event, EventType, samples::sample},
        webhook::Webhook,
    },
};

/// Bounds the time and cost of a page whose filter matches little, or whose period has expired. In rows.
const READ_BUDGET: usize = 2000;

commands! {
    /// Queues the type's sample event for one attempt, even to a paused or suspended webhook.
    SendTest { webhook_id: WebhookId } -> DeliveryReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Lists deliveries, newest first.
    ListDeliveries {
        webhook_id: Option<WebhookId>,
        /// One status, or several joined by commas. `error` stands for retrying, abandoned and held.
        status: Option<Statuses>,
        event_type: Option<EventType>,
        event_id: Option<EventId>,
        external_id: Option<ExternalId>,
        from: Option<Time>,
        to: Option<PeriodEnd>,
        ..paging: Paging,
    } -> Page<DeliveryView>,
    access: Reader, scope: OneCompany, example: {"status": ["abandoned", "held"]};

    /// Shows a delivery, its attempts and its body.
    GetDelivery { delivery_id: DeliveryId } -> DeliveryWithBody,
    access: Reader, scope: OneCompany, example: {"deliveryId": "dlv_ID"};

    /// Queues one more attempt now. The webhook must be active.
    ResendDelivery { delivery_id: DeliveryId } -> DeliveryReply,
    access: Manager, scope: OneCompany, example: {"deliveryId": "dlv_ID"};
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct DeliveryReply {
    pub delivery: DeliveryView,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct DeliveryWithBody {
    pub delivery: DeliveryView,
    /// The text that every attempt sends.
    pub body: String,
}

impl SendTest {
    async fn run(self, caller: &Caller<'_>) -> Result<DeliveryReply> {
        let (services, now) = (caller.services, caller.services.now());
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        let event = Event::test(&sample(&webhook.settings.event_type, &caller.company), now)?;
        let accepted = event.accept(vec![self.webhook_id.clone()], now, services.settings.retention);
        let delivery = Delivery { test: true, ..Delivery::new(&accepted, &self.webhook_id) };
        services.store.add_event(&accepted).await?;
        services.store.add_delivery(delivery.clone()).await?;
        services.queues.send(&Work::new(&delivery, Task::Step(0))).await?;
        Ok(DeliveryReply { delivery: DeliveryView::new(delivery, caller.language) })
    }
}

impl ListDeliveries {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<DeliveryView>> {
        let Self { webhook_id, status, event_type, event_id, external_id, from, to, paging } = self;
        let (status, external_id, to) = (status.unwrap_or_default(), external_id.map(|id| id.0), to.map(|end| end.0));
        let filter = &LogFilter { webhook_id, status, event_type, event_id, external_id, from, to };
        filter.check_period()?;
        let (store, company) = (&caller.services.store, &caller.company);
        if let Some(id) = &filter.webhook_id {
            store.webhook(company, id).await?.ok_or_else(|| not_found("webhookId", id))?;
        }
        let search = Search { company, filter, newest_first: true, after: paging.after()?, expected: paging.limit() };
        let mut log = store.log(search).await?;

        let (mut items, mut spent, mut bytes, mut last) = (Vec::new(), 0, 0, None);
        while let Some(step) = log.next().await? {
            if items.len() == paging.limit() || spent >= READ_BUDGET || bytes > page::MAX_BYTES {
                return Ok(Page { items, cursor: Some(page::encode(&last)) });
            }
            (spent, last) = (spent + step.cost, Some(step.place));
            if let Some(delivery) = step.delivery.filter(|delivery| filter.matches(delivery)) {
                let view = DeliveryView::new(delivery, caller.language);
                bytes += json!(view).to_string().len();
                items.push(view);
            }
        }
        Ok(Page { items, cursor: None })
    }
}

impl GetDelivery {
    async fn run(self, caller: &Caller<'_>) -> Result<DeliveryWithBody> {
        let (delivery, _) = caller.delivery_and_webhook(&self.delivery_id).await?;
        let body = caller.body_of(&delivery).await?;
        Ok(DeliveryWithBody { delivery: DeliveryView::new(delivery, caller.language), body })
    }
}

impl ResendDelivery {
    async fn run(self, caller: &Caller<'_>) -> Result<DeliveryReply> {
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        require_active(&webhook)?;
        caller.services.queues.send(&Work::new(&delivery, Task::Resend(ResendId::Single(unique("resend"))))).await?;
        Ok(DeliveryReply { delivery: DeliveryView::new(delivery, caller.language) })
    }
}

impl Caller<'_> {
    async fn delivery_and_webhook(&self, id: &DeliveryId) -> Result<(Delivery, Webhook)> {
        let (store, webhook_id) = (&self.services.store, id.webhook());
        let (delivery, webhook) =
            futures::try_join!(store.delivery(&self.company, id), store.webhook(&self.company, &webhook_id))?;
        let (mut delivery, webhook) = delivery.zip(webhook).ok_or_else(|| not_found("deliveryId", id))?;
        if webhook.is_deleted() {
            delivery.cancel_if_unfinished();
        }
        Ok((delivery, webhook))
    }

    async fn body_of(&self, delivery: &Delivery) -> Result<String> {
        let accepted = self.services.store.event(&self.company, &delivery.event_id).await?;
        let accepted = accepted.filter(|accepted| !accepted.erased);
        Ok(accepted.ok_or_else(|| not_found("deliveryId", &delivery.delivery_id))?.event.body)
    }
}
