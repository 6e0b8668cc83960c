//! Creating and changing webhooks.

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use super::{
    caller::Caller,
    command::commands,
    error::{Result, not_found},
    page::{Page, Paging},
    views::WebhookView,
};
use crate::{
    aws::{keyring::random, store::until_saved},
    base::{ids::WebhookId, names::Name},
    reasons,
    rules::{
        event::EventType,
        signing::{Signing, secret::secret_from},
        webhook::{
            Webhook, WebhookStatus,
            credentials::Credentials,
            headers::{HeaderChanges, Headers},
        },
    },
    services::Services,
};

commands! {
    /// Registers a URL for one event type, and shows its secret once.
    CreateWebhook {
        url: String,
        event_type: EventType,
        name: Option<Name>,
        signing: Option<Signing>,
        /// Sent with every request. Values are never shown again.
        headers: Option<HeaderChanges>,
        /// A secret to import. Without it, a new one is made.
        secret: Option<SecretString>,
    } -> SecretReply,
    access: Manager, scope: OneCompany, example: {"url": "https://example.com/hook", "eventType": "DocumentSigned"};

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

impl CreateWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<SecretReply> {
        let services = caller.services;
        let url = services.settings.addresses.parse_url(&self.url).map_err(|cause| cause.about("url"))?;
        let signing = self.signing.unwrap_or(Signing::default_for(&self.event_type));
        let secret = match &self.secret {
            Some(imported) => signing.import_secret(imported).map_err(|cause| cause.about("secret"))?,
            None => secret_from(random()?),
        };
        let mut credentials = Credentials { secret, headers: Headers::default() };
        credentials.headers.merge(&self.headers.unwrap_or_default()).map_err(|cause| cause.about("headers"))?;

        let mut webhook = Webhook::new(caller.company.clone(), self.event_type, url, signing, services.now());
        webhook.settings.name = self.name.and_then(Name::non_empty);
        services.keyring.newest().await?.seal(&mut webhook, &credentials)?;
        services.store.add_webhook(&webhook).await??;
        Ok(SecretReply {
            webhook: caller.reply(webhook).webhook,
            secret: credentials.secret.expose_secret().to_owned(),
        })
    }
}

impl GetWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        Ok(caller.reply(caller.live_webhook(&self.webhook_id).await?))
    }
}

impl ListWebhooks {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<WebhookView>> {
        let place = |webhook: &Webhook| (webhook.created_at, webhook.webhook_id.clone());
        let mut webhooks = caller.services.store.webhooks(&caller.company, None).await?;
        webhooks.retain(|webhook| !webhook.is_deleted());
        webhooks.sort_by_key(place);
        Ok(self.paging.of(webhooks, place)?.map(|webhook| caller.reply(webhook).webhook))
    }
}

impl UpdateWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let updated = caller.change_webhook(&self.webhook_id, |webhook| self.apply(caller.services, webhook)).await?;
        Ok(caller.reply(updated))
    }

    async fn apply(&self, services: &Services, mut webhook: Webhook) -> Result<Webhook> {
        // A URL that is saved stays, even if it would be refused today.
        if let Some(url) = self.url.as_deref().filter(|url| *url != webhook.settings.url.as_str()) {
            webhook.move_to(services.settings.addresses.parse_url(url).map_err(|cause| cause.about("url"))?);
        }
        if let Some(name) = &self.name {
            webhook.settings.name = name.clone().non_empty();
        }
        if let Some(headers) = &self.headers {
            let mut credentials = services.keyring.open(&webhook).await?;
            credentials.headers.merge(headers).map_err(|cause| cause.about("headers"))?;
            services.keyring.newest().await?.seal(&mut webhook, &credentials)?;
        }
        Ok(webhook)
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
    async fn change_webhook<Changed: Future<Output = Result<Webhook>>>(
        &self,
        id: &WebhookId,
        change: impl Fn(Webhook) -> Changed,
    ) -> Result<Webhook> {
        until_saved(|| async {
            let read = self.live_webhook(id).await?;
            let changed = change(read.clone()).await?;
            Ok(self.services.store.save_settings(&read, &changed).await?.then_some(changed))
        })
        .await
    }

    pub(super) async fn live_webhook(&self, id: &WebhookId) -> Result<Webhook> {
        let webhook = self.services.store.webhook(&self.company, id).await?;
        webhook.filter(|webhook| !webhook.is_deleted()).ok_or_else(|| not_found("webhookId", id))
    }

    fn reply(&self, webhook: Webhook) -> WebhookReply {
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
