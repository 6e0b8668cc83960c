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

/// This many slices of a scan fit one invocation with room to spare.
const SLICES_PER_CALL: usize = 20;

commands! {
    /// Stops counting a webhook's abandoned and held deliveries as missed. They stay in the log, and can be resent.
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
            if !services
                .store
                .missed()
                .dismiss(&webhook, services.now(), &entry)
                .await?
            {
                return Err(not_found("webhookId", &self.webhook_id));
            }
        }
        Ok(WebhookReply {
            webhook: WebhookView::new(webhook, services),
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
            webhooks.extend(
                slice
                    .items
                    .into_iter()
                    .filter(|webhook| caller.asks_about(&webhook.company_id)),
            );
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
        let mut items = WebhookView::of_all(webhooks, caller.services).await?;
        items.retain(|webhook| webhook.missed_since.is_some());
        Ok(Page {
            items,
            cursor: position.as_ref().map(page::encode),
        })
    }
}
