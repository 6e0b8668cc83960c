//! Showing and listing webhooks.

use super::{
    replies::WebhookReply,
    requests::{GetWebhook, ListWebhooks},
};
use crate::{
    base::ids::WebhookRef,
    operations::{
        caller::Caller,
        error::{Result, not_found},
        page::Page,
        views::WebhookView,
    },
    rules::webhook::Webhook,
};

impl GetWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        let missed_since = caller.services.missed_since(&webhook, 1).await?;
        let view = WebhookView {
            missed_since,
            ..WebhookView::new(webhook, caller.services)
        };
        Ok(WebhookReply {
            webhook: view,
            warnings: None,
        })
    }
}

impl ListWebhooks {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<Page<WebhookView>> {
        let store = &caller.services.store;
        let mut webhooks = store.webhooks().of_company(&caller.company).await?;
        webhooks.retain(|webhook| !webhook.is_deleted());

        let place = |webhook: &Webhook| (webhook.created_at, webhook.webhook_id.clone());
        webhooks.sort_by_key(place);
        let page = self.paging.of(webhooks, place)?;
        Ok(Page {
            items: WebhookView::of_all(page.items, caller.services).await?,
            cursor: page.cursor,
        })
    }
}

impl Caller<'_> {
    /// Reads one of the company's webhooks. A deleted one is refused as not found.
    pub(crate) async fn live_webhook(&self, id: &WebhookRef) -> Result<Webhook> {
        let webhook = self.webhook_or_tombstone(id).await?;
        if webhook.is_deleted() {
            return Err(not_found("webhookId", id));
        }
        Ok(webhook)
    }

    /// Reads one of the company's webhooks, even a deleted one, whose log can still be read.
    pub(crate) async fn webhook_or_tombstone(&self, id: &WebhookRef) -> Result<Webhook> {
        let webhooks = self.services.store.webhooks();
        // An id comes first, so that no uid can stand in for another webhook.
        if let Some(id) = id.as_id()
            && let Some(webhook) = webhooks.get(&self.company, &id).await?
        {
            return Ok(webhook);
        }

        let webhook = match webhooks.holder_of(&self.company, &id.as_uid()).await? {
            Some(holder) => webhooks.get(&self.company, &holder).await?,
            None => None,
        };
        webhook.ok_or_else(|| not_found("webhookId", id))
    }
}
