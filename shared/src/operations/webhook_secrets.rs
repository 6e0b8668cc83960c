//! Choosing and replacing a webhook's secret.

use secrecy::{ExposeSecret, SecretString};

use super::{
    caller::Caller,
    error::Result,
    webhooks::{RegenerateSecret, SecretReply},
};
use crate::{
    aws::keyring::random,
    base::refusal::Reason,
    reasons,
    rules::{
        signing::{Schemes, Signing, ed25519, secret::imported_secret},
        webhook::{Webhook, credentials::Credentials},
    },
    services::Services,
};

reasons! {
    pub(super) enum NoRoom {
        ForOverlap { signing: Signing }: Invalid =>
            "{signing} tem lugar para uma só assinatura, e uma sobreposição precisa de duas",
            "{signing} has room for only one signature, and an overlap needs two";
    }
}

/// The one that is given, or else a new one. It also sets the webhook's public key.
pub(super) fn secret_for(
    webhook: &mut Webhook,
    given: Option<&SecretString>,
    schemes: &Schemes,
) -> Result<SecretString> {
    let signing = webhook.settings.signing;
    let secret = match given {
        Some(given) => imported_secret(given)
            .and_then(|secret| schemes.suiting(signing, &secret).map(|_| secret))
            .map_err(|cause| cause.about("secret"))?,
        None => signing.new_secret(random()?),
    };
    webhook.settings.public_key = (signing == Signing::Ed25519)
        .then(|| ed25519::public_key(&secret))
        .transpose()?;
    Ok(secret)
}

impl RegenerateSecret {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<SecretReply> {
        let webhook = caller
            .change_webhook(&self.webhook_id, |webhook| {
                self.apply(caller.services, webhook)
            })
            .await?;
        let credentials = caller.services.keyring.open(&webhook).await?;
        Ok(caller.reply_with_secret(webhook, &credentials).await)
    }

    async fn apply(&self, services: &Services, mut webhook: Webhook) -> Result<Webhook> {
        let (schemes, signing) = (&services.settings.schemes, webhook.settings.signing);
        let overlap = self
            .overlap
            .map(|overlap| overlap.0)
            .filter(|overlap| !overlap.is_zero());
        if overlap.is_some() && schemes.get(signing)?.separator.is_none() {
            return Err(NoRoom::ForOverlap { signing }.about("overlap").into());
        }
        let mut credentials = services.keyring.open(&webhook).await?;
        let secret = secret_for(&mut webhook, self.secret.as_ref(), schemes)?;
        credentials
            .replace_secret(secret, overlap, services.now())
            .map_err(|cause| cause.about("overlap"))?;
        services
            .keyring
            .newest()
            .await?
            .seal(&mut webhook, &credentials)?;
        Ok(webhook)
    }
}

impl Caller<'_> {
    /// A private key is never shown.
    pub(super) async fn reply_with_secret(
        &self,
        webhook: Webhook,
        credentials: &Credentials,
    ) -> SecretReply {
        let secret = webhook
            .settings
            .public_key
            .is_none()
            .then(|| credentials.secret.expose_secret().to_owned());
        SecretReply {
            webhook: self.reply(webhook).await.webhook,
            secret,
        }
    }
}
