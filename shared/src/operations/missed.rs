//! Missed deliveries: dismissing a webhook's, and listing the webhooks that have some.

use serde_json::json;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::{Result, not_found},
    page::{self, Page, Paging},
    views::WebhookView,
    webhooks::WebhookReply,
};
use crate::{base::ids::WebhookId, rules::account::audit::Difference};

/// The most slices of a scan that one call reads. They fit one invocation with room to spare.
const SLICES_PER_CALL: usize = 20;

commands! {
    /// Stops counting a webhook's abandoned and held deliveries as missed. They stay in the log,
    /// and can be resent.
    DismissMissed { webhook_id: WebhookId } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Lists the webhooks of all companies that have missed deliveries.
    ListMissed { ..paging: Paging } -> Page<WebhookView>,
    access: Operator, scope: AnyCompany, example: {};
}

impl DismissMissed {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let services = caller.services;
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        if let Some(since) = services.missed_since(&webhook, 1).await? {
            let changes = Difference::between(&json!({"missedSince": since}), &json!({}));
            let entry = caller.audit_entry(Some(&caller.company), &self.webhook_id, changes);
            let missed = services.store.missed();
            let is_dismissed = missed.dismiss(&webhook, services.now(), &entry).await?;
            if !is_dismissed {
                return Err(not_found("webhookId", &self.webhook_id));
            }
        }
        Ok(WebhookReply {
            webhook: WebhookView::new(webhook, services),
            warnings: None,
        })
    }
}

impl ListMissed {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<WebhookView>> {
        let store = &caller.services.store;
        let limit = self.paging.limit();
        let mut position = self.paging.position(&["companyId", "webhookId"])?;

        let mut webhooks = Vec::new();
        for _ in 0..SLICES_PER_CALL {
            let slice = store.missed().bookmarked_webhooks(position).await?;
            for webhook in slice.items {
                if caller.asks_about(&webhook.company_id) {
                    webhooks.push(webhook);
                }
            }
            position = slice.next;
            if position.is_none() || webhooks.len() >= limit {
                break;
            }
        }
        if webhooks.len() > limit {
            webhooks.truncate(limit);
            position = webhooks
                .last()
                .map(|last| store.missed().position_after(last));
        }

        // A bookmark only says where to search, and the search may find nothing missed.
        let mut items = WebhookView::of_all(webhooks, caller.services).await?;
        items.retain(|webhook| webhook.missed_since.is_some());
        Ok(Page {
            items,
            cursor: position.as_ref().map(page::encode),
        })
    }
}
