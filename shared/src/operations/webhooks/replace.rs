//! Makes a webhook what `createWebhook` would make of some arguments, or says how it differs.
//! `pombo import` uses it.

use secrecy::ExposeSecret;
use serde::Serialize;

use super::{
    destinations::{check_same_kind, check_settings_suit},
    proofs::ProofChanges,
    requests::CreateWebhook,
    save::SealedChange,
    secrets::{check_saved_secrets, seal},
};
use crate::{
    base::{ids::WebhookRef, refusal::Reason},
    operations::{caller::Caller, command::commands, error::Result},
    reasons,
    rules::{
        account::audit::Difference,
        webhook::{Webhook, credentials::Credentials},
    },
    services::Services,
};

commands! {
    /// Gives a webhook the arguments of a createWebhook in one step, and names those that differed.
    ReplaceWebhook {
        webhook_id: WebhookRef,
        /// True only compares.
        dry_run: Option<bool>,
        ..arguments: CreateWebhook,
    } -> Replaced,
    access: Operator, scope: OneCompany,
    example: {
        "webhookId": "wh_ID",
        "url": "https://example.com/hook",
        "eventTypes": ["*"],
        "dryRun": true,
    };
}

reasons! {
    enum NotReplaced {
        Status: Invalid =>
            "não é alterado aqui; use pauseWebhook ou reactivateWebhook",
            "is not changed here; use pauseWebhook or reactivateWebhook";
        Uid: Invalid =>
            "não é o deste webhook; updateWebhook o altera",
            "is not this webhook's; updateWebhook changes it";
    }
}

#[derive(Serialize)]
pub struct Replaced {
    /// The names of the arguments.
    differences: Vec<String>,
}

/// The webhook that the arguments describe. An argument that is left out has its default, but for
/// the secret, the headers' values, OAuth and the certificates: an export cannot show those, so
/// they stay as saved.
struct Wanted {
    webhook: Webhook,
    credentials: Credentials,
    /// No secret was given, so the one in `credentials` is not to be used.
    keeps_secret: bool,
    /// The headers that were named with no value.
    kept_headers: Vec<String>,
    proofs: ProofChanges,
}

impl ReplaceWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<Replaced> {
        let services = caller.services;
        let saved = caller.live_webhook(&self.webhook_id).await?;
        let mut wanted = Wanted::of(self.arguments, caller).await?;
        let destination = &mut wanted.webhook.settings.destination;
        check_same_kind(&saved.settings.destination, destination)?;
        if destination.url().is_none() && destination.view() == saved.settings.destination.view() {
            destination.clone_from(&saved.settings.destination);
        } else if self.dry_run != Some(true) {
            caller.admit_destination(destination).await?;
        }
        let wanted = &wanted;
        let (_, differences) = wanted.applied_to(saved, services).await?;

        if self.dry_run != Some(true) && !differences.is_empty() {
            let replace = |webhook| async move {
                let (changed, _) = wanted.applied_to(webhook, services).await?;
                Ok(changed)
            };
            let sealed = SealedChange::Any;
            caller
                .change_webhook(&self.webhook_id, sealed, replace)
                .await?;
        }
        Ok(Replaced { differences })
    }
}

impl Wanted {
    /// Checks the arguments as `createWebhook` does, but refuses those that set the status.
    async fn of(mut arguments: CreateWebhook, caller: &Caller<'_>) -> Result<Self> {
        for (name, given) in [("paused", arguments.paused), ("shadow", arguments.shadow)] {
            if given.is_some() {
                return Err(NotReplaced::Status.about(name).into());
            }
        }

        arguments.follow_company(caller).await?;

        let keeps_secret = arguments.secret.is_none();
        let mut kept_headers = Vec::new();
        for (name, value) in arguments.headers.iter().flatten() {
            if value.is_none() {
                kept_headers.push(name.trim().to_owned());
            }
        }

        // They are changes to what is saved, and are checked against that.
        let proofs = std::mem::replace(&mut arguments.proofs, ProofChanges::NONE);
        let edition = caller.services.catalogue().await?;
        let (webhook, credentials) =
            arguments.checked(caller.services, &edition.catalogue, &caller.company)?;
        Ok(Self {
            webhook,
            credentials,
            keeps_secret,
            kept_headers,
            proofs,
        })
    }

    /// The changed webhook, and the arguments in which it differs from the saved one.
    async fn applied_to(
        &self,
        saved: Webhook,
        services: &Services,
    ) -> Result<(Webhook, Vec<String>)> {
        let wanted = &self.webhook.settings;
        // A uid that is the webhook's own id passes: an export gives that to a webhook with none.
        let names_another = wanted
            .uid
            .as_ref()
            .is_some_and(|uid| uid.as_str() != saved.webhook_id.as_str());
        if names_another && wanted.svix_id.is_none() && wanted.uid != saved.settings.uid {
            return Err(NotReplaced::Uid.about("uid").into());
        }
        let mut changed = self.with_plain_settings(saved.clone());
        let mut credentials = services.keyring.open(&saved).await?;
        let settings = &mut changed.settings;
        self.proofs.apply_authority(settings, services)?;
        let has_new_proofs =
            self.proofs
                .apply_with_secrets(settings, &mut credentials, services)?;
        let mut differences = Difference::of_webhook(Some(&saved), &changed, "").into_fields();

        let has_new_secret = !self.keeps_secret
            && credentials.secret.expose_secret() != self.credentials.secret.expose_secret();
        if has_new_secret {
            credentials.replace_secret(self.credentials.secret.clone(), None, services.now())?;
            changed.settings.public_key.clone_from(&wanted.public_key);
            differences.push("secret".to_owned());
        } else if wanted.signing != saved.settings.signing {
            check_saved_secrets(services, &saved, wanted.signing, &credentials)
                .map_err(|cause| cause.about("signing"))?;
        }

        let has_new_headers = credentials
            .headers
            .replace(&self.credentials.headers, &self.kept_headers)
            .map_err(|cause| cause.about("headers"))?;
        if has_new_headers {
            differences.push("headers".to_owned());
        }

        if has_new_secret || has_new_headers || has_new_proofs {
            seal(services, &mut changed, &credentials).await?;
        }
        check_settings_suit(&changed.settings)?;
        Ok((changed, differences))
    }

    /// Gives the webhook each wanted setting that is not sealed.
    fn with_plain_settings(&self, mut webhook: Webhook) -> Webhook {
        let wanted = self.webhook.settings.clone();
        webhook.move_to(wanted.destination);
        let saved_types = &webhook.settings.event_types;
        if !saved_types.means_the_same_as(&wanted.event_types) {
            webhook.listen_to(wanted.event_types);
        }

        let settings = &mut webhook.settings;
        settings.name = wanted.name;
        settings.filter = wanted.filter;
        // Svix lists channels in no order, which is no difference.
        if settings.channels != wanted.channels {
            settings.channels = wanted.channels;
        }
        settings.metadata = wanted.metadata;
        // An endpoint is known by its id, so its uid may change.
        if wanted.svix_id.is_some() {
            settings.svix_id = wanted.svix_id;
            settings.uid = wanted.uid;
        }
        settings.signing = wanted.signing;
        settings.limits = wanted.limits;
        settings.catch_up = wanted.catch_up;
        settings.ordered = wanted.ordered;
        settings.latest_only = wanted.latest_only;
        settings.retry_schedule = wanted.retry_schedule;
        webhook
    }
}
