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

/// The most rows that one page reads. It bounds the time and cost of a page whose filter matches
/// little, or whose period has expired.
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
        /// One status, or several joined by commas. `error` stands for retrying, abandoned and
        /// held.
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

/// The request that an attempt would send, with the values of the company's own headers masked.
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
        let services = caller.services;
        let settings = &services.settings;
        let now = services.now();
        let webhook = caller.live_webhook(&self.webhook_id).await?;

        let edition = services.catalogue().await?;
        let catalogue = &edition.catalogue;
        let types = &webhook.settings.event_types;
        let name = match self.event_type {
            Some(name) if types.matches(&name) => catalogue
                .resolve(&name)
                .map_err(|cause| cause.about("eventType"))?,
            Some(name) => return Err(BadTest::OtherType { name }.about("eventType").into()),
            None => catalogue.first_matching(types)?,
        };
        let listed = catalogue.entry(name);
        let details = edition.details(services, &listed).await?;
        let sample = sample(&listed, &details, &caller.company);

        let event = settings.intake.test(&sample, now)?;
        let accepted = event.accept(vec![self.webhook_id.clone()], now, settings.retention);
        let delivery = Delivery {
            test: true,
            ..Delivery::new(&accepted, &self.webhook_id)
        };
        services.store.events().add(&accepted).await?;
        services.store.deliveries().add(delivery.clone()).await?;
        let work = Work::new(&delivery, Task::Step(0));
        services.queues.send(&work).await?;

        Ok(DeliveryReply {
            delivery: DeliveryView::new(delivery, Some(&webhook), caller),
        })
    }
}

impl ListDeliveries {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<DeliveryView>> {
        let missed = self.missed == Some(true);
        let status = if missed {
            Statuses::of_failures(self.status)?
        } else {
            self.status.unwrap_or_default()
        };
        let filter = LogFilter {
            webhook_id: self.webhook_id,
            status,
            event_type: self.event_type,
            event_id: self.event_id,
            external_id: self.external_id.map(|id| id.0),
            from: self.from,
            to: self.to.map(|end| end.0),
            missed,
            shadow: caller.sees_shadow_deliveries(),
            ..LogFilter::default()
        };

        filter.check_period()?;
        check_type(filter.event_type.as_ref(), caller.services).await?;
        if let Some(id) = &filter.webhook_id {
            caller.webhook_or_tombstone(id).await?;
        }
        read_log_page(caller, &filter, &self.paging).await
    }
}

/// Reads the log, newest first, until the page is full or the budget of rows is spent.
async fn read_log_page(
    caller: &Caller<'_>,
    filter: &LogFilter,
    paging: &Paging,
) -> Result<Page<DeliveryView>> {
    let search = Search {
        company: &caller.company,
        filter,
        newest_first: true,
        after: paging.after()?,
        expected: paging.limit(),
    };
    let mut log = caller.services.store.log().open(search).await?;

    let mut items = Vec::new();
    let mut rows_read = 0;
    let mut bytes = 0;
    let mut last_place = None;
    while let Some(step) = log.next().await? {
        // This is checked after a read, so that only a page with more behind it has a cursor.
        if items.len() == paging.limit() || rows_read >= READ_BUDGET || bytes > page::MAX_BYTES {
            let cursor = Some(page::encode(&last_place));
            return Ok(Page { items, cursor });
        }
        rows_read += step.cost;
        last_place = Some(step.place);

        if let Some(delivery) = step.delivery
            && log.matches(&delivery)
        {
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

impl GetDelivery {
    async fn run(self, caller: &Caller<'_>) -> Result<DeliveryWithBody> {
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        let body = caller.body_of(&delivery).await?;

        let mut view = DeliveryView::new(delivery.clone(), Some(&webhook), caller);
        let settings = &caller.services.settings;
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

        let task = Task::Resend(ResendId::Single(unique("resend")));
        let work = Work::new(&delivery, task);
        caller.services.queues.send(&work).await?;
        Ok(DeliveryReply {
            delivery: DeliveryView::new(delivery, Some(&webhook), caller),
        })
    }
}

impl PreviewDelivery {
    async fn run(self, caller: &Caller<'_>) -> Result<Preview> {
        let services = caller.services;
        let settings = &services.settings;
        let at = self.at.unwrap_or(services.now());
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        if webhook.is_deleted() {
            return Err(WrongStatus::Deleted.into());
        }

        let body = caller.body_of(&delivery).await?;
        let mut credentials = services.keyring.open(&webhook).await?;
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

/// Refuses a type to search for if it is a likely misspelling. Any other passes, since a type that
/// is no longer registered may still be in the log.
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
    /// Reads a delivery and its webhook as the caller should see them: a shadow run's delivery is
    /// the operator's alone, and a deleted webhook's unfinished one shows as cancelled.
    async fn delivery_and_webhook(&self, id: &DeliveryId) -> Result<(Delivery, Webhook)> {
        let store = &self.services.store;
        let webhook_id = id.webhook();
        let found = futures::try_join!(
            store.deliveries().get(&self.company, id),
            store.webhooks().get(&self.company, &webhook_id)
        )?;
        let (Some(mut delivery), Some(webhook)) = found else {
            return Err(not_found("deliveryId", id));
        };

        if delivery.shadow && !self.sees_shadow_deliveries() {
            return Err(not_found("deliveryId", id));
        }
        if webhook.is_deleted() {
            delivery.cancel_if_unfinished();
        }
        Ok((delivery, webhook))
    }

    async fn body_of(&self, delivery: &Delivery) -> Result<String> {
        let events = self.services.store.events();
        let body = events.body(&self.company, &delivery.event_id).await?;
        body.ok_or_else(|| not_found("deliveryId", &delivery.delivery_id))
    }
}
