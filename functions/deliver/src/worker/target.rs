//! The webhook that a worker sends to.

use std::sync::Arc;

use pombo_shared::{
    aws::fault::Fault,
    aws::store::certificates::Purpose,
    base::ids::{CompanyId, WebhookId},
    rules::webhook::certificates::certified_key,
    rules::{
        delivery::request::Sending,
        settings::Settings,
        webhook::{Webhook, credentials::Credentials},
    },
    services::Services,
};
use tokio::sync::Mutex;

use crate::sender::TlsMaterial;

/// A webhook as it was read, with its credentials unsealed. Many attempts may share one.
pub(crate) struct Target {
    pub(crate) webhook: Webhook,
    /// A deleted webhook has none.
    credentials: Option<Credentials>,
    /// Its client certificate and its authorities, if it has either.
    pub(super) tls: Option<Arc<TlsMaterial>>,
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
            tls: read_tls(services, &webhook, credentials.as_ref()).await?,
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
            destination: &self.webhook.settings.destination,
            scheme,
            credentials,
            user_agent: &settings.user_agent,
            body,
        })
    }
}

/// Reads a webhook's certificates. For one that has none, this makes no call.
async fn read_tls(
    services: &Services,
    webhook: &Webhook,
    credentials: Option<&Credentials>,
) -> Result<Option<Arc<TlsMaterial>>, Fault> {
    let store = services.store.webhooks();
    let (chain, authorities) = futures::try_join!(
        store.certificates(webhook, Purpose::ClientCertificate),
        store.certificates(webhook, Purpose::TrustedAuthority)
    )?;
    if chain.is_none() && authorities.is_none() {
        return Ok(None);
    }

    let key = credentials.and_then(|credentials| credentials.private_key.as_ref());
    let client = chain
        .zip(key)
        .map(|(chain, key)| certified_key(chain, key).map(Arc::new))
        .transpose()
        .map_err(|cause| Fault::unreadable("a client certificate", cause))?;
    Ok(Some(Arc::new(TlsMaterial {
        name: format!(
            "{}#{}#{}",
            webhook.company_id, webhook.webhook_id, webhook.revision
        ),
        client,
        authorities,
    })))
}
