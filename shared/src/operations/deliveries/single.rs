//! Showing, resending and previewing one delivery.

use super::{
    replies::{DeliveryReply, DeliveryWithBody, Preview},
    requests::{GetDelivery, PreviewDelivery, ResendDelivery},
};
use crate::{
    base::ids::{DeliveryId, unique},
    operations::{
        caller::Caller,
        error::{Result, not_found},
        views::DeliveryView,
        webhooks::{WrongStatus, require_active},
    },
    rules::{
        delivery::{
            Delivery,
            request::Sending,
            work::{ResendId, Task, Work},
        },
        webhook::{Webhook, headers::MASK},
    },
};

impl GetDelivery {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<DeliveryWithBody> {
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        let body = caller.body_of(&delivery).await?;

        let mut view = DeliveryView::new(delivery.clone(), Some(&webhook), caller);
        let settings = &caller.services.settings;
        for (shown, attempt) in view.attempts.iter_mut().zip(&delivery.attempts) {
            let headers = delivery.past_headers(
                attempt,
                &webhook.settings.destination,
                &body,
                &settings.schemes,
                &settings.user_agent,
            );
            shown.request_headers = headers.map(|headers| headers.0);
        }
        Ok(DeliveryWithBody {
            delivery: view,
            body,
            waiting_for: caller.delivery_ahead_of(&delivery, &webhook).await?,
        })
    }
}

impl ResendDelivery {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<DeliveryReply> {
        let (delivery, webhook) = caller.delivery_and_webhook(&self.delivery_id).await?;
        require_active(&webhook)?;

        let task = Task::Resend(ResendId::Single(unique("resend")));
        let mut work = Work::new(&delivery, task);
        if webhook.is_polled() {
            // Its wait for the poller is measured from this time.
            work.due_at = Some(caller.services.now());
        }
        caller.services.queues.send(&work).await?;
        Ok(DeliveryReply {
            delivery: DeliveryView::new(delivery, Some(&webhook), caller),
        })
    }
}

impl PreviewDelivery {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<Preview> {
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
            destination: &webhook.settings.destination,
            scheme,
            credentials: &credentials,
            user_agent: &settings.user_agent,
            body: &body,
        };
        let mut headers = delivery.request_headers(sending, at)?;
        if webhook.settings.oauth.is_some() {
            headers.set("Authorization", MASK);
        }
        Ok(Preview {
            headers: headers.0,
            url: webhook.settings.destination.to_string(),
            body,
        })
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

    /// The head of the delivery's chain, if the delivery has yet to go and stands behind it.
    async fn delivery_ahead_of(
        &self,
        delivery: &Delivery,
        webhook: &Webhook,
    ) -> Result<Option<DeliveryId>> {
        let work = delivery.first_step();
        let has_yet_to_go = delivery.next_step.is_some() || delivery.keeps_place();
        if !has_yet_to_go || !work.keeps_order(webhook) {
            return Ok(None);
        }
        let chain = self.services.store.chains().of_work(&work).await?;
        let head = chain.as_ref().and_then(|chain| chain.head_before(&work));
        Ok(head.map(|head| head.delivery_id.clone()))
    }

    async fn body_of(&self, delivery: &Delivery) -> Result<String> {
        let events = self.services.store.events();
        let body = events.body(&self.company, &delivery.event_id).await?;
        body.ok_or_else(|| not_found("deliveryId", &delivery.delivery_id))
    }
}
