//! Checking and applying the arguments of `updateWebhook`.

use url::Url;

use super::{
    destinations::{check_same_kind, check_settings_suit, read_destination},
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
        webhook::{Webhook, destination::Destination, headers::HeaderChanges},
    },
    services::Services,
};

impl UpdateWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        self.sending.check_access(caller)?;
        let sealed = if self.proofs.touch_secrets() {
            SealedChange::Any
        } else {
            SealedChange::HeaderValues
        };
        let update = |webhook| self.apply(caller, webhook);
        let updated = caller
            .change_webhook(&self.webhook_id, sealed, update)
            .await?;

        let edition = caller.services.catalogue().await?;
        let warnings = caller.warnings_about(&edition, &updated).await?;
        Ok(WebhookReply {
            warnings: Some(warnings),
            ..caller.reply(updated).await
        })
    }

    /// Applies each argument that is given. A value that is already saved is not checked again, so
    /// it stays even if it would be refused today.
    async fn apply(&self, caller: &Caller<'_>, mut webhook: Webhook) -> Result<Webhook> {
        self.change_destination(caller, &mut webhook).await?;
        if let Some(name) = &self.name {
            webhook.settings.name = name.clone().non_empty();
        }
        if let Some(types) = &self.event_types {
            change_types(caller, &mut webhook, types).await?;
        }
        self.sending.apply(&mut webhook.settings, caller.services)?;
        self.filter
            .apply(&mut webhook.settings.filter, |filter| filter.0.clone());
        self.channels.apply_or_empty(&mut webhook.settings.channels);
        self.metadata.apply_or_empty(&mut webhook.settings.metadata);
        self.uid.apply(&mut webhook.settings.uid, Clone::clone);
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
        self.change_proofs(caller.services, &mut webhook).await?;
        check_settings_suit(&webhook.settings)?;
        Ok(webhook)
    }

    async fn change_destination(&self, caller: &Caller<'_>, webhook: &mut Webhook) -> Result<()> {
        let saved = &webhook.settings.destination;
        let url = self.url.as_deref();
        let is_saved_url = url.is_some() && url == saved.url().map(Url::as_str);
        if is_saved_url && self.destination.is_none() {
            return Ok(());
        }
        let Some(mut new) = read_destination(url, self.destination.as_ref(), caller.services)?
        else {
            return Ok(());
        };
        check_same_kind(saved, &new)?;

        match &new {
            Destination::Url(url) if caller.role != Role::Operator => {
                webhook
                    .check_headers_stay(url, self.headers.as_ref())
                    .map_err(|cause| cause.about("headers"))?;
                if webhook.would_change_origin(url) {
                    self.proofs.check_none_is_left_behind(&webhook.settings)?;
                }
            }
            Destination::Url(_) => {}
            _ if new.view() == saved.view() => return Ok(()),
            _ => caller.admit_destination(&mut new).await?,
        }
        webhook.move_to(new);
        Ok(())
    }

    async fn change_proofs(&self, services: &Services, webhook: &mut Webhook) -> Result<()> {
        self.proofs
            .apply_authority(&mut webhook.settings, services)?;
        if !self.proofs.touch_secrets() {
            return Ok(());
        }
        let mut credentials = services.keyring.open(webhook).await?;
        let settings = &mut webhook.settings;
        if self
            .proofs
            .apply_with_secrets(settings, &mut credentials, services)?
        {
            seal(services, webhook, &credentials).await?;
        }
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
