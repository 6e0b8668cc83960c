//! The webhook that a worker sends to.

use pombo_shared::{
    aws::fault::Fault,
    base::ids::{CompanyId, WebhookId},
    rules::{
        delivery::request::Sending,
        settings::Settings,
        webhook::{Webhook, credentials::Credentials},
    },
    services::Services,
};
use tokio::sync::Mutex;

/// A webhook as it was read, with its credentials unsealed. Many attempts may share one.
pub(crate) struct Target {
    pub(crate) webhook: Webhook,
    /// A deleted webhook has none.
    credentials: Option<Credentials>,
    /// Held while an attempt's record writes to the webhook. Transactions on one item cancel each
    /// other, so the attempts that share this target write one at a time.
    pub(super) streak_lock: Mutex<()>,
}

impl Target {
    /// Reads the webhook and unseals its credentials. `None` once it is erased.
    pub(crate) async fn read(
        services: &Services,
        company: &CompanyId,
        id: &WebhookId,
    ) -> Result<Option<Self>, Fault> {
        let Some(webhook) = services.store.webhooks().get(company, id).await? else {
            return Ok(None);
        };
        let credentials = if webhook.is_deleted() {
            None
        } else {
            Some(services.keyring.open(&webhook).await?)
        };
        Ok(Some(Self {
            webhook,
            credentials,
            streak_lock: Mutex::default(),
        }))
    }

    /// Gathers what a signed request needs. `None` if the webhook has no credentials, or its secret
    /// does not suit the signature scheme.
    pub(super) fn sending<'a>(
        &'a self,
        settings: &'a Settings,
        body: &'a str,
    ) -> Option<Sending<'a>> {
        let credentials = self.credentials.as_ref()?;
        let signing = self.webhook.settings.signing;
        let scheme = settings
            .schemes
            .for_secret(signing, &credentials.secret)
            .ok()?;
        Some(Sending {
            url: &self.webhook.settings.url,
            scheme,
            credentials,
            user_agent: &settings.user_agent,
            body,
        })
    }
}
