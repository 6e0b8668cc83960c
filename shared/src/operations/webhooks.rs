//! Creating and changing webhooks.

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use super::{
    argument_types::Change,
    caller::Caller,
    command::commands,
    error::{Result, not_found},
    json_arguments::FilterText,
    page::{Page, Paging},
    views::WebhookView,
};
use crate::{
    aws::{keyring::random, store::until_saved},
    base::{
        ids::{Uid, WebhookId},
        names::Name,
    },
    reasons,
    rules::{
        event::type_pattern::{EventTypes, TypePattern},
        signing::{Signing, secret::secret_from},
        webhook::{Webhook, WebhookStatus, credentials::Credentials, headers::HeaderChanges},
    },
};

commands! {
    /// Registers a URL for some event types, and shows its secret once.
    CreateWebhook {
        url: String,
        /// One type, in place of `eventTypes`.
        event_type: Option<TypePattern>,
        name: Option<Name>,
        signing: Option<Signing>,
        /// Sent with every request. Values are never shown again.
        headers: Option<HeaderChanges>,
        /// A secret to import. Without it, a new one is made.
        secret: Option<SecretString>,
        /// Names, or patterns such as `invoice.*` and `*`.
        event_types: Option<EventTypes>,
        /// An EventBridge event pattern over the event's data.
        filter: Option<FilterText>,
        /// Your own name for it. A second webhook with the same one is a conflict.
        uid: Option<Uid>,
        /// Starts it paused, so that its deliveries are held.
        paused: Option<bool>,
    } -> SecretReply,
    access: Manager, scope: OneCompany, example: {"url": "https://example.com/hook", "eventTypes": ["invoice.*"]};

    /// Shows a webhook and its streak.
    GetWebhook { webhook_id: WebhookId } -> WebhookReply,
    access: Reader, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Changes a webhook. What is not given stays as it is.
    UpdateWebhook {
        webhook_id: WebhookId,
        /// A new URL clears the streak.
        url: Option<String>,
        /// An empty name removes it.
        name: Option<Name>,
        /// A string sets a header, and null removes it. Values are never shown again.
        headers: Option<HeaderChanges>,
        /// Replaces the list.
        event_types: Option<EventTypes>,
        /// Null removes it.
        filter: Change<FilterText>,
        /// The secret stays, and must suit the new scheme.
        signing: Option<Signing>,
    } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID", "headers": {"Authorization": "Bearer TOKEN"}};

    /// Holds a webhook's deliveries instead of sending them.
    PauseWebhook { webhook_id: WebhookId } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Ends a suspension or a pause, and clears the streak. It sends nothing by itself.
    ReactivateWebhook { webhook_id: WebhookId } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Deletes a webhook and cancels its unfinished deliveries. Its logs remain until they expire.
    DeleteWebhook { webhook_id: WebhookId } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Replaces the secret at once, for waiting retries too, and shows the new one once.
    RegenerateSecret { webhook_id: WebhookId } -> SecretReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Lists the company's webhooks, oldest first.
    ListWebhooks { ..paging: Paging } -> Page<WebhookView>,
    access: Reader, scope: OneCompany, example: {};
}

reasons! {
    pub enum WrongStatus {
        CannotPause: Conflict =>
            "o webhook está suspenso, então não pode ser pausado; reative-o antes",
            "the webhook is suspended, so it cannot be paused; reactivate it first";
        Paused: Conflict =>
            "o webhook está pausado; reative-o antes de reenviar",
            "the webhook is paused; reactivate it before resending";
        Suspended: Conflict =>
            "o webhook está suspenso; reative-o antes de reenviar",
            "the webhook is suspended; reactivate it before resending";
        Deleted: Conflict =>
            "o webhook foi excluído, então nada pode ser reenviado a ele",
            "the webhook was deleted, so nothing can be resent to it";
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct WebhookReply {
    pub webhook: WebhookView,
}

/// The only reply that shows a secret.
#[derive(Serialize, utoipa::ToSchema)]
pub struct SecretReply {
    pub webhook: WebhookView,
    pub secret: String,
}

impl GetWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        Ok(caller.reply(caller.live_webhook(&self.webhook_id).await?))
    }
}

impl ListWebhooks {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<WebhookView>> {
        let place = |webhook: &Webhook| (webhook.created_at, webhook.webhook_id.clone());
        let mut webhooks = caller.services.store.webhooks(&caller.company).await?;
        webhooks.retain(|webhook| !webhook.is_deleted());
        webhooks.sort_by_key(place);
        Ok(self.paging.of(webhooks, place)?.map(|webhook| caller.reply(webhook).webhook))
    }
}

impl RegenerateSecret {
    async fn run(self, caller: &Caller<'_>) -> Result<SecretReply> {
        let (keyring, secret) = (&caller.services.keyring, &secret_from(random()?));
        let regenerate = |mut webhook: Webhook| async move {
            let credentials = Credentials { secret: secret.clone(), ..keyring.open(&webhook).await? };
            keyring.newest().await?.seal(&mut webhook, &credentials)?;
            Ok(webhook)
        };
        let WebhookReply { webhook } = caller.reply(caller.change_webhook(&self.webhook_id, regenerate).await?);
        Ok(SecretReply { webhook, secret: secret.expose_secret().to_owned() })
    }
}

impl PauseWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let pause = |mut webhook: Webhook| async move {
            if webhook.settings.status == WebhookStatus::Suspended {
                return Err(WrongStatus::CannotPause.into());
            }
            webhook.settings.status = WebhookStatus::Paused;
            Ok(webhook)
        };
        Ok(caller.reply(caller.change_webhook(&self.webhook_id, pause).await?))
    }
}

impl ReactivateWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let reactivate = |mut webhook: Webhook| async move {
            webhook.reactivate();
            Ok(webhook)
        };
        Ok(caller.reply(caller.change_webhook(&self.webhook_id, reactivate).await?))
    }
}

impl DeleteWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let services = caller.services;
        let delete = |mut webhook: Webhook| async move {
            webhook.delete(services.now(), services.settings.retention);
            Ok(webhook)
        };
        let tombstone = caller.change_webhook(&self.webhook_id, delete).await?;
        // The webhook is deleted either way. Unmeasured, its tombstone only costs each search a read.
        if let Err(fault) = services.store.measure_tombstone(&tombstone).await {
            tracing::warn!(companyId = %caller.company, webhookId = %self.webhook_id, %fault, "tombstone not measured");
        }
        Ok(caller.reply(tombstone))
    }
}

impl Caller<'_> {
    pub(super) async fn change_webhook<Changed: Future<Output = Result<Webhook>>>(
        &self,
        id: &WebhookId,
        change: impl Fn(Webhook) -> Changed,
    ) -> Result<Webhook> {
        until_saved(|| async {
            let read = self.live_webhook(id).await?;
            let changed = change(read.clone()).await?;
            let owed = self.services.settings.audience().changed(&read, &changed, self.services.now());
            Ok(self.services.store.save_settings(&read, &changed, owed.as_ref()).await?.then_some(changed))
        })
        .await
    }

    pub(super) async fn live_webhook(&self, id: &WebhookId) -> Result<Webhook> {
        let webhook = self.services.store.webhook(&self.company, id).await?;
        webhook.filter(|webhook| !webhook.is_deleted()).ok_or_else(|| not_found("webhookId", id))
    }

    pub(super) fn reply(&self, webhook: Webhook) -> WebhookReply {
        WebhookReply { webhook: WebhookView::new(webhook, &self.services.settings) }
    }
}

pub(super) fn require_active(webhook: &Webhook) -> Result<(), WrongStatus> {
    match webhook.settings.status {
        WebhookStatus::Active => Ok(()),
        WebhookStatus::Paused => Err(WrongStatus::Paused),
        WebhookStatus::Suspended => Err(WrongStatus::Suspended),
        WebhookStatus::Deleted => Err(WrongStatus::Deleted),
    }
}
