//! Checking and applying what `createWebhook` and `updateWebhook` are given.

use super::{
    arguments::BadArgument,
    caller::{Caller, Role},
    error::Result,
    webhook_secrets::{NoRoom, secret_for},
    webhooks::{CreateWebhook, SecretReply, SendingChanges, UpdateWebhook, WebhookReply},
};
use crate::{
    base::{
        ids::CompanyId,
        names::Name,
        refusal::{Reason, Refusal},
        time::Time,
    },
    reasons,
    rules::{
        account::audit::Difference,
        event::{
            catalogue::Catalogue,
            type_pattern::{EventTypes, TypePattern},
        },
        settings::Settings,
        signing::Signing,
        webhook::{Webhook, WebhookSettings, credentials::Credentials, headers::Headers},
    },
    services::Services,
};

impl CreateWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<SecretReply> {
        let services = caller.services;
        if self.shadow == Some(true) {
            caller
                .require(Role::Operator)
                .map_err(|cause| cause.about("shadow"))?;
        }
        let catalogue = &services.catalogue().await?.catalogue;
        let types_field = if self.event_type.is_some() {
            "eventType"
        } else {
            "eventTypes"
        };
        let (mut webhook, credentials) = self.checked(services, catalogue, &caller.company)?;
        let types = webhook.settings.event_types.entries();
        caller
            .check_types_are_offered(types, &[], catalogue)
            .map_err(|cause| cause.about(types_field))?;
        caller.check_scheme_is_offered(webhook.settings.signing)?;
        services
            .keyring
            .newest()
            .await?
            .seal(&mut webhook, &credentials)?;
        webhook.health.slow_until = services
            .store
            .health()
            .company_slow_until(&caller.company)
            .await?
            .map(Time::millis);
        let entry = caller.audit_entry(
            Some(&caller.company),
            &webhook.webhook_id,
            Difference::of_webhook(None, &webhook, ""),
        );
        services.store.webhooks().add(&webhook, &entry).await??;
        Ok(caller.reply_with_secret(webhook, &credentials).await)
    }

    /// The webhook that this would make, not yet sealed or stored.
    pub(super) fn checked(
        self,
        services: &Services,
        catalogue: &Catalogue,
        company: &CompanyId,
    ) -> Result<(Webhook, Credentials)> {
        let Settings {
            addresses, schemes, ..
        } = &services.settings;
        let url = addresses
            .parse_url(&self.url)
            .map_err(|cause| cause.about("url"))?;
        let event_types = match (self.event_type, self.event_types) {
            (Some(_), Some(_)) => Err(BadArgument::Excludes {
                other: "eventTypes",
            }
            .about("eventType")),
            (Some(only), None) => resolved(&only, catalogue)
                .and_then(|only| EventTypes::new(vec![only]))
                .map_err(|cause| cause.about("eventType")),
            (None, Some(all)) => all_resolved(&all, catalogue, &[]),
            (None, None) => Err(BadArgument::Required.about("eventTypes")),
        }?;
        let signing = self
            .signing
            .unwrap_or(schemes.default_for(event_types.first()));
        schemes
            .get(signing)
            .map_err(|cause| cause.about("signing"))?;
        let mut webhook = Webhook::new(company.clone(), event_types, url, signing, services.now());
        let secret = secret_for(&mut webhook, self.secret.as_ref(), schemes)?;
        let mut credentials = Credentials {
            secret,
            headers: Headers::default(),
            older: Vec::new(),
        };
        credentials
            .headers
            .merge(&self.headers.unwrap_or_default())
            .map_err(|cause| cause.about("headers"))?;

        let settings = &mut webhook.settings;
        (settings.name, settings.uid) = (self.name.and_then(Name::non_empty), self.uid);
        settings.filter = self.filter.map(|filter| filter.0);
        self.sending.apply(settings);
        match (self.shadow, self.paused) {
            (Some(true), Some(false)) => {
                return Err(BadArgument::Excludes {
                    other: "paused: false",
                }
                .about("shadow")
                .into());
            }
            (Some(true), _) => webhook.start_shadow_run(),
            (_, Some(true)) => webhook.pause(),
            _ => {}
        }
        Ok((webhook, credentials))
    }
}

impl UpdateWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let updated = caller
            .change_webhook(&self.webhook_id, |webhook| self.apply(caller, webhook))
            .await?;
        Ok(caller.reply(updated).await)
    }

    /// What is saved already stays, even if it would be refused today.
    async fn apply(&self, caller: &Caller<'_>, mut webhook: Webhook) -> Result<Webhook> {
        let services = caller.services;
        let Settings {
            addresses, schemes, ..
        } = &services.settings;
        if let Some(url) = self
            .url
            .as_deref()
            .filter(|url| *url != webhook.settings.url.as_str())
        {
            let url = addresses
                .parse_url(url)
                .map_err(|cause| cause.about("url"))?;
            if caller.role != Role::Operator {
                webhook
                    .check_headers_stay(&url, self.headers.as_ref())
                    .map_err(|cause| cause.about("headers"))?;
            }
            webhook.move_to(url);
        }
        if let Some(name) = &self.name {
            webhook.settings.name = name.clone().non_empty();
        }
        if let Some(types) = &self.event_types {
            let catalogue = &services.catalogue().await?.catalogue;
            let saved = webhook.settings.event_types.entries();
            caller
                .check_types_are_offered(types.entries(), saved, catalogue)
                .map_err(|cause| cause.about("eventTypes"))?;
            webhook.listen_to(all_resolved(types, catalogue, saved)?);
        }
        self.sending.apply(&mut webhook.settings);
        self.filter
            .apply(&mut webhook.settings.filter, |filter| filter.0.clone());
        if let Some(signing) = self
            .signing
            .filter(|signing| *signing != webhook.settings.signing)
        {
            schemes
                .get(signing)
                .map_err(|cause| cause.about("signing"))?;
            caller.check_scheme_is_offered(signing)?;
            check_saved_secrets(
                services,
                &webhook,
                signing,
                &services.keyring.open(&webhook).await?,
            )
            .map_err(|cause| cause.about("signing"))?;
            webhook.settings.signing = signing;
        }
        if let Some(headers) = self.headers.as_ref().filter(|changes| !changes.is_empty()) {
            let mut credentials = services.keyring.open(&webhook).await?;
            credentials
                .headers
                .merge(headers)
                .map_err(|cause| cause.about("headers"))?;
            services
                .keyring
                .newest()
                .await?
                .seal(&mut webhook, &credentials)?;
        }
        Ok(webhook)
    }
}

impl SendingChanges {
    fn apply(&self, settings: &mut WebhookSettings) {
        self.per_second
            .apply(&mut settings.limits.per_second, |pace| pace.0);
        self.max_in_flight
            .apply(&mut settings.limits.max_in_flight, |most| most.0);
        settings.catch_up = self.catch_up.unwrap_or(settings.catch_up);
    }
}

pub(super) fn check_saved_secrets(
    services: &Services,
    webhook: &Webhook,
    signing: Signing,
    saved: &Credentials,
) -> Result<(), Refusal> {
    if [signing, webhook.settings.signing].contains(&Signing::Ed25519) {
        return Err(UnsuitedSecret::OtherKind.into());
    }
    for (position, secret) in saved.secrets_at(services.now()).enumerate() {
        let scheme = services
            .settings
            .schemes
            .suiting(signing, secret)
            .map_err(|_| UnsuitedSecret::Saved { signing })?;
        if position > 0 && scheme.separator.is_none() {
            return Err(NoRoom::ForOverlap { signing }.into());
        }
    }
    Ok(())
}

reasons! {
    enum UnsuitedSecret {
        OtherKind: Invalid =>
            "ed25519 usa um par de chaves, e os outros esquemas um secret; para trocar, crie outro webhook",
            "ed25519 has a key pair and the other schemes a secret; to change, create another webhook";
        Saved { signing: Signing }: Invalid =>
            "{signing} precisa de um secret em base64, e o deste webhook não é; regenere o secret antes",
            "{signing} needs a secret in base64, and this webhook's is not; regenerate the secret first";
    }
}

fn all_resolved(
    given: &EventTypes,
    catalogue: &Catalogue,
    saved: &[TypePattern],
) -> Result<EventTypes, Refusal> {
    let resolve = |(position, entry): (usize, &TypePattern)| {
        let kept = saved.iter().find(|saved| *saved == entry).cloned();
        resolved(entry, catalogue)
            .or_else(|cause| kept.ok_or(cause))
            .map_err(|cause| cause.about(&position.to_string()))
    };
    let entries = given
        .entries()
        .iter()
        .enumerate()
        .map(resolve)
        .collect::<Result<_, _>>();
    entries
        .and_then(EventTypes::new)
        .map_err(|cause| cause.about("eventTypes"))
}

fn resolved(entry: &TypePattern, catalogue: &Catalogue) -> Result<TypePattern, Refusal> {
    entry.exactly().map_or(Ok(entry.clone()), |name| {
        catalogue.resolve(name).map(TypePattern::Exactly)
    })
}
