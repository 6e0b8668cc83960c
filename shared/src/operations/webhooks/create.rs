//! Checking the arguments of `createWebhook`, and storing the new webhook.

use super::{
    destinations::{check_settings_suit, read_destination},
    offers::{resolve_type, resolve_types},
    replies::SecretReply,
    requests::CreateWebhook,
    secrets::{seal, secret_for},
};
use crate::{
    base::{
        ids::CompanyId,
        names::Name,
        refusal::{Reason, Refusal},
        time::Time,
    },
    operations::{
        arguments::BadArgument,
        caller::{Caller, Role},
        error::Result,
    },
    rules::{
        account::audit::Difference,
        event::{catalogue::Catalogue, type_pattern::EventTypes},
        signing::Signing,
        webhook::{Webhook, credentials::Credentials, headers::Headers},
    },
    services::Services,
};

impl CreateWebhook {
    pub(super) async fn run(mut self, caller: &Caller<'_>) -> Result<SecretReply> {
        let services = caller.services;
        let company = &caller.company;
        self.sending.check_access(caller)?;
        for (name, is_given) in [
            ("shadow", self.shadow == Some(true)),
            ("svixId", self.svix_id.is_some()),
        ] {
            if is_given {
                caller
                    .require(Role::Operator)
                    .map_err(|cause| cause.about(name))?;
            }
        }
        self.follow_company(caller).await?;

        let edition = services.catalogue().await?;
        let catalogue = &edition.catalogue;
        let types_field = match self.event_type {
            Some(_) => "eventType",
            None => "eventTypes",
        };
        let (mut webhook, credentials) = self.checked(services, catalogue, company)?;
        let types = webhook.settings.event_types.entries();
        caller
            .check_types_are_offered(types, &[], catalogue)
            .map_err(|cause| cause.about(types_field))?;
        caller.check_scheme_is_offered(webhook.settings.signing)?;
        caller
            .admit_destination(&mut webhook.settings.destination)
            .await?;
        seal(services, &mut webhook, &credentials).await?;

        // This comes first, since a fault after the write would lose the secret.
        let warnings = caller.warnings_about(&edition, &webhook).await?;

        // A new webhook starts out slow while its company is.
        let slow_until = services.store.health().company_slow_until(company).await?;
        webhook.health.slow_until = slow_until.map(Time::millis);

        let changes = Difference::of_webhook(None, &webhook, "");
        let entry = caller.audit_entry(Some(company), &webhook.webhook_id, changes);
        services.store.webhooks().add(&webhook, &entry).await?;
        Ok(SecretReply {
            warnings: Some(warnings),
            ..caller.reply_with_secret(webhook, &credentials).await
        })
    }

    /// Gives it the scheme `svix` if it names none, and its company is an application of Svix's
    /// API. That company's receivers know no other.
    pub(super) async fn follow_company(&mut self, caller: &Caller<'_>) -> Result<()> {
        if self.signing.is_none() && caller.services.is_svix_application(&caller.company).await? {
            self.signing = Some(Signing::Svix);
        }
        Ok(())
    }

    /// Checks the arguments, and returns the webhook that they make, not yet sealed or stored.
    pub(crate) fn checked(
        self,
        services: &Services,
        catalogue: &Catalogue,
        company: &CompanyId,
    ) -> Result<(Webhook, Credentials)> {
        let schemes = &services.settings.schemes;

        let destination =
            read_destination(self.url.as_deref(), self.destination.as_ref(), services)?
                .ok_or_else(|| BadArgument::Required.about("url"))?;
        let event_types = self.checked_types(catalogue)?;
        let default_signing = schemes.default_for(event_types.first());
        let signing = self.signing.unwrap_or(default_signing);
        schemes
            .get(signing)
            .map_err(|cause| cause.about("signing"))?;
        let mut webhook = Webhook::new(
            company.clone(),
            event_types,
            destination,
            signing,
            services.now(),
        );

        let secret = secret_for(&mut webhook, self.secret.as_ref(), schemes)?;
        let mut headers = Headers::default();
        headers
            .merge(&self.headers.unwrap_or_default())
            .map_err(|cause| cause.about("headers"))?;
        let mut credentials = Credentials::new(secret, headers);

        let settings = &mut webhook.settings;
        settings.name = self.name.and_then(Name::non_empty);
        settings.uid = self.uid;
        settings.svix_id = self.svix_id;
        settings.channels = self.channels.unwrap_or_default();
        settings.metadata = self.metadata.unwrap_or_default();
        settings.filter = self.filter.map(|filter| filter.0);
        settings.header_names = credentials.headers.names();
        self.sending.apply(settings, services)?;
        self.proofs
            .apply_with_secrets(settings, &mut credentials, services)?;
        self.proofs.apply_authority(settings, services)?;
        check_settings_suit(settings)?;

        if self.shadow == Some(true) {
            if self.paused == Some(false) {
                let other = "paused: false";
                return Err(BadArgument::Excludes { other }.about("shadow").into());
            }
            webhook.start_shadow_run();
        } else if self.paused == Some(true) {
            webhook.pause();
        }
        Ok((webhook, credentials))
    }

    /// The types to listen to, from exactly one of `eventType` and `eventTypes`.
    fn checked_types(&self, catalogue: &Catalogue) -> Result<EventTypes, Refusal> {
        match (&self.event_type, &self.event_types) {
            (Some(only), None) => resolve_type(only, catalogue)
                .and_then(|only| EventTypes::new(vec![only]))
                .map_err(|cause| cause.about("eventType")),
            (None, Some(all)) => resolve_types(all, catalogue, &[]),
            (None, None) => Err(BadArgument::Required.about("eventTypes")),
            (Some(_), Some(_)) => {
                let other = "eventTypes";
                Err(BadArgument::Excludes { other }.about("eventType"))
            }
        }
    }
}
