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
use crate::{
    aws::{fault::Fault, store::Slice},
    base::{ids::WebhookRef, position::Position},
    rules::{account::audit::Difference, webhook::Webhook},
};

/// The most slices of a scan that one call reads. They fit one invocation with room to spare.
const SLICES_PER_CALL: usize = 20;

commands! {
    /// Stops counting a webhook's abandoned and held deliveries as missed. They stay in the log,
    /// and can be resent.
    DismissMissed { webhook_id: WebhookRef } -> WebhookReply,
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
            let entry = caller.audit_entry(Some(&caller.company), &webhook.webhook_id, changes);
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
        let start = self.paging.position(&["companyId", "webhookId"])?;
        let slice = bookmarked(caller, start, self.paging.limit(), |_| true).await?;

        // A bookmark only says where to search, and the search may find nothing missed.
        let mut items = WebhookView::of_all(slice.items, caller.services).await?;
        items.retain(|webhook| webhook.missed_since.is_some());
        Ok(Page {
            items,
            cursor: slice.next.as_ref().map(page::encode),
        })
    }
}

/// Scans from `position` for up to `limit` webhooks that are wanted, and may have missed something.
pub(super) async fn bookmarked(
    caller: &Caller<'_, AnyCompany>,
    mut position: Option<Position>,
    limit: usize,
    is_wanted: impl Fn(&Webhook) -> bool,
) -> std::result::Result<Slice<Webhook>, Fault> {
    let missed = caller.services.store.missed();
    let mut webhooks = Vec::new();
    for _ in 0..SLICES_PER_CALL {
        let slice = missed.bookmarked_webhooks(position).await?;
        for webhook in slice.items {
            if caller.asks_about(&webhook.company_id) && is_wanted(&webhook) {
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
        position = webhooks.last().map(|last| missed.position_after(last));
    }
    Ok(Slice {
        items: webhooks,
        next: position,
    })
}
