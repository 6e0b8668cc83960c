//! Searching, reading, resending and testing deliveries.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;
use url::Url;

use super::{
    argument_types::{ExternalId, PeriodEnd},
    caller::Caller,
    command::commands,
    error::{Result, not_found},
    page::{self, Page, Paging},
    views::DeliveryView,
    webhooks::{WrongStatus, require_active},
};
use crate::{
    aws::store::log::Search,
    base::{
        ids::{DeliveryId, EventId, WebhookId, unique},
        refusal::Reason,
        time::Time,
    },
    reasons,
    rules::{
        delivery::{
            Delivery,
            log_filter::{LogFilter, Statuses},
            request::{Sending, as_sent},
            work::{ResendId, Task, Work},
        },
        event::{EventType, samples::sample},
        webhook::Webhook,
    },
    services::Services,
};

/// Bounds the time and cost of a page whose filter matches little, or whose period has expired. In rows.
const READ_BUDGET: usize = 2000;

commands! {
    /// Queues a type's sample event for one attempt, even to a paused or suspended webhook.
    SendTest {
        webhook_id: WebhookId,
        /// By default, the first type of the catalogue that the webhook listens to.
        event_type: Option<EventType>,
    } -> DeliveryReply,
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
        /// True keeps to missed deliveries, and to retrying ones if `status` names those.
        missed: Option<bool>,
        ..paging: Paging,
    } -> Page<DeliveryView>,
    access: Reader, scope: OneCompany, example: {"status": ["abandoned", "held"]};

    /// Shows a delivery, its attempts and its body.
    GetDelivery { delivery_id: DeliveryId } -> DeliveryWithBody,
    access: Reader, scope: OneCompany, example: {"deliveryId": "dlv_ID"};

    /// Queues one more attempt now. The webhook must be active.
    ResendDelivery { delivery_id: DeliveryId } -> DeliveryReply,
    access: Manager, scope: OneCompany, example: {"deliveryId": "dlv_ID"};

    /// Shows the request that a delivery's next attempt would be, and sends nothing.
    PreviewDelivery {
        delivery_id: DeliveryId,
        /// The moment to sign it for. Now by default.
        at: Option<Time>,
    } -> Preview,
    access: Operator, scope: OneCompany, example: {"deliveryId": "dlv_ID"};
}

reasons! {
    pub enum BadTest {
        OtherType { name: EventType }: Invalid =>
            "este webhook não recebe {name}", "this webhook does not listen to {name}";
    }
}

#[derive(Serialize)]
pub struct Preview {
    url: Url,
    headers: IndexMap<String, String>,
    body: String,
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
        let (edition, types) = (services.catalogue().await?, &webhook.settings.event_types);
        let name = match self.event_type {
            Some(name) if types.matches(&name) => edition
                .catalogue
                .resolve(&name)
                .map_err(|cause| cause.about("eventType"))?,
            Some(name) => return Err(BadTest::OtherType { name }.about("eventType").into()),
            None => edition.catalogue.first_matching(types)?,
        };
        let listed = edition.catalogue.entry(name);
        let details = edition.details(services, &listed).await?;
        let event = services
            .settings
            .intake
            .test(&sample(&listed, &details, &caller.company), now)?;
        let accepted = event.accept(
            vec![self.webhook_id.clone()],
            now,
            services.settings.retention,
        );
        let delivery = Delivery {
            test: true,
            ..Delivery::new(&accepted, &self.webhook_id)
        };
        services.store.events().add(&accepted).await?;
        services.store.deliveries().add(delivery.clone()).await?;
        services
            .queues
            .send(&Work::new(&delivery, Task::Step(0)))
            .await?;
        Ok(DeliveryReply {
            delivery: DeliveryView::new(delivery, Some(&webhook), caller),
        })
    }
}

impl ListDeliveries {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<DeliveryView>> {
        let Self {
            webhook_id,
            status,
            event_type,
            event_id,
            external_id,
            from,
            to,
            missed,
            paging,
        } = self;
        let missed = missed == Some(true);
        let filter = &LogFilter {
            webhook_id,
            status: if missed {
                Statuses::of_failures(status)?
            } else {
                status.unwrap_or_default()
            },
            event_type,
            event_id,
            external_id: external_id.map(|id| id.0),
            from,
            to: to.map(|end| end.0),
            missed,
            shadow: caller.sees_shadow_deliveries(),
            ..LogFilter::default()
        };
        filter.check_period()?;
        check_type(filter.event_type.as_ref(), caller.services).await?;
        let (store, company) = (&caller.services.store, &caller.company);
        if let Some(id) = &filter.webhook_id {
            store
                .webhooks()
                .get(company, id)
                .await?
                .ok_or_else(|| not_found("webhookId", id))?;
        }
        let search = Search {
            company,
            filter,
            newest_first: true,
            after: paging.after()?,
            expected: paging.limit(),
        };
        let mut log = store.log().open(search).await?;

        let (mut items, mut spent, mut bytes, mut last) = (Vec::new(), 0, 0, None);
        while let Some(step) = log.next().await? {
            if items.len() == paging.limit() || spent >= READ_BUDGET || bytes > page::MAX_BYTES {
                return Ok(Page {
                    items,
                    cursor: Some(page::encode(&last)),
                });
            }
            (spent, last) = (spent + step.cost, Some(step.place));
            if let Some(delivery) = step.delivery.filter(|delivery| log.matches(delivery)) {
                let webhook = log.webhook_of(&delivery);
                let view = DeliveryView::new(delivery, webhook, caller);
                bytes += json!(view).to_string().len();
                items.push(view);
            }
        }
        Ok(Page {
            items,
            cursor: None,
        })
    }
}

impl GetDelivery {
    async fn run(self, caller: &Caller<'_>) -> Result<DeliveryWithBody> {
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        let body = caller.body_of(&delivery).await?;
        let (mut view, settings) = (
            DeliveryView::new(delivery.clone(), Some(&webhook), caller),
            &caller.services.settings,
        );
        for (shown, attempt) in view.attempts.iter_mut().zip(&delivery.attempts) {
            let headers =
                delivery.past_headers(attempt, &body, &settings.schemes, &settings.user_agent);
            shown.request_headers = headers.as_ref().map(as_sent);
        }
        Ok(DeliveryWithBody {
            delivery: view,
            body,
        })
    }
}

impl ResendDelivery {
    async fn run(self, caller: &Caller<'_>) -> Result<DeliveryReply> {
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        require_active(&webhook)?;
        caller
            .services
            .queues
            .send(&Work::new(
                &delivery,
                Task::Resend(ResendId::Single(unique("resend"))),
            ))
            .await?;
        Ok(DeliveryReply {
            delivery: DeliveryView::new(delivery, Some(&webhook), caller),
        })
    }
}

impl PreviewDelivery {
    async fn run(self, caller: &Caller<'_>) -> Result<Preview> {
        let (
            Services {
                settings, keyring, ..
            },
            at,
        ) = (caller.services, self.at.unwrap_or(caller.services.now()));
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        if webhook.is_deleted() {
            return Err(WrongStatus::Deleted.into());
        }
        let (body, mut credentials) = (
            caller.body_of(&delivery).await?,
            keyring.open(&webhook).await?,
        );
        credentials.headers = credentials.headers.masked();
        let scheme = settings.schemes.get(webhook.settings.signing)?;
        let sending = Sending {
            url: &webhook.settings.url,
            scheme,
            credentials: &credentials,
            user_agent: &settings.user_agent,
            body: &body,
        };
        Ok(Preview {
            headers: as_sent(&delivery.request_headers(sending, at)?),
            url: webhook.settings.url,
            body,
        })
    }
}

/// A type that is no longer registered may still be in the log, so only a likely misspelling is refused.
pub(super) async fn check_type(name: Option<&EventType>, services: &Services) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let catalogue = &services.catalogue().await?.catalogue;
    match catalogue.resolve(name) {
        Err(refusal) if catalogue.near_miss(name).is_some() => {
            Err(refusal.about("eventType").into())
        }
        _ => Ok(()),
    }
}

impl Caller<'_> {
    async fn delivery_and_webhook(&self, id: &DeliveryId) -> Result<(Delivery, Webhook)> {
        let (store, webhook_id) = (&self.services.store, id.webhook());
        let (delivery, webhook) = futures::try_join!(
            store.deliveries().get(&self.company, id),
            store.webhooks().get(&self.company, &webhook_id)
        )?;
        let delivery =
            delivery.filter(|delivery| !delivery.shadow || self.sees_shadow_deliveries());
        let (mut delivery, webhook) = delivery
            .zip(webhook)
            .ok_or_else(|| not_found("deliveryId", id))?;
        if webhook.is_deleted() {
            delivery.cancel_if_unfinished();
        }
        Ok((delivery, webhook))
    }

    async fn body_of(&self, delivery: &Delivery) -> Result<String> {
        let body = self
            .services
            .store
            .events()
            .body(&self.company, &delivery.event_id)
            .await?;
        body.ok_or_else(|| not_found("deliveryId", &delivery.delivery_id))
    }
}
