//! Checking and applying the arguments of `updateWebhook`.

use super::{
    offers::resolve_types,
    replies::WebhookReply,
    requests::UpdateWebhook,
    save::SealedChange,
    secrets::{check_saved_secrets, seal},
};
use crate::{
    operations::{
        caller::{Caller, Role},
        error::Result,
    },
    rules::{
        event::type_pattern::EventTypes,
        signing::Signing,
        webhook::{Webhook, headers::HeaderChanges},
    },
    services::Services,
};

impl UpdateWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let update = |webhook| self.apply(caller, webhook);
        let updated = caller
            .change_webhook(&self.webhook_id, SealedChange::HeaderValues, update)
            .await?;

        let edition = caller.services.catalogue().await?;
        let settings = &updated.settings;
        let warnings = caller
            .warnings(&edition, &settings.event_types, settings.filter.as_deref())
            .await?;
        Ok(WebhookReply {
            warnings: Some(warnings),
            ..caller.reply(updated).await
        })
    }

    /// Applies each argument that is given. A value that is already saved is not checked again, so
    /// it stays even if it would be refused today.
    async fn apply(&self, caller: &Caller<'_>, mut webhook: Webhook) -> Result<Webhook> {
        if let Some(url) = &self.url
            && url != webhook.settings.url.as_str()
        {
            self.change_url(caller, &mut webhook, url)?;
        }
        if let Some(name) = &self.name {
            webhook.settings.name = name.clone().non_empty();
        }
        if let Some(types) = &self.event_types {
            change_types(caller, &mut webhook, types).await?;
        }
        self.sending.apply(&mut webhook.settings);
        self.filter
            .apply(&mut webhook.settings.filter, |filter| filter.0.clone());
        if let Some(signing) = self.signing
            && signing != webhook.settings.signing
        {
            change_signing(caller, &mut webhook, signing).await?;
        }
        if let Some(headers) = &self.headers
            && !headers.is_empty()
        {
            change_headers(caller.services, &mut webhook, headers).await?;
        }
        Ok(webhook)
    }

    fn change_url(&self, caller: &Caller<'_>, webhook: &mut Webhook, url: &str) -> Result<()> {
        let addresses = &caller.services.settings.addresses;
        let url = addresses
            .parse_url(url)
            .map_err(|cause| cause.about("url"))?;
        if caller.role != Role::Operator {
            webhook
                .check_headers_stay(&url, self.headers.as_ref())
                .map_err(|cause| cause.about("headers"))?;
        }
        webhook.move_to(url);
        Ok(())
    }
}

async fn change_types(
    caller: &Caller<'_>,
    webhook: &mut Webhook,
    types: &EventTypes,
) -> Result<()> {
    let catalogue = &caller.services.catalogue().await?.catalogue;
    let saved = webhook.settings.event_types.entries();
    caller
        .check_types_are_offered(types.entries(), saved, catalogue)
        .map_err(|cause| cause.about("eventTypes"))?;
    let resolved = resolve_types(types, catalogue, saved)?;
    webhook.listen_to(resolved);
    Ok(())
}

async fn change_signing(
    caller: &Caller<'_>,
    webhook: &mut Webhook,
    signing: Signing,
) -> Result<()> {
    let services = caller.services;
    let schemes = &services.settings.schemes;
    schemes
        .get(signing)
        .map_err(|cause| cause.about("signing"))?;
    caller.check_scheme_is_offered(signing)?;

    let credentials = services.keyring.open(webhook).await?;
    check_saved_secrets(services, webhook, signing, &credentials)
        .map_err(|cause| cause.about("signing"))?;
    webhook.settings.signing = signing;
    Ok(())
}

async fn change_headers(
    services: &Services,
    webhook: &mut Webhook,
    changes: &HeaderChanges,
) -> Result<()> {
    let mut credentials = services.keyring.open(webhook).await?;
    credentials
        .headers
        .merge(changes)
        .map_err(|cause| cause.about("headers"))?;
    seal(services, webhook, &credentials).await
}
