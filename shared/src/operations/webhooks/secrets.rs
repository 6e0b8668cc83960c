//! Choosing, checking, sealing and replacing a webhook's secret.

use secrecy::SecretString;

use super::{replies::SecretReply, requests::RegenerateSecret, save::SealedChange};
use crate::{
    aws::keyring::random,
    base::refusal::{Reason, Refusal},
    operations::{caller::Caller, error::Result},
    reasons,
    rules::{
        signing::{Schemes, Signing, ed25519, secret::imported_secret},
        webhook::{Webhook, credentials::Credentials},
    },
    services::Services,
};

reasons! {
    enum NoRoom {
        ForOverlap { signing: Signing }: Invalid =>
            "{signing} tem lugar para uma só assinatura, e uma sobreposição precisa de duas",
            "{signing} has room for only one signature, and an overlap needs two";
    }
}

reasons! {
    enum UnsuitedSecret {
        OtherKind: Invalid =>
            "ed25519 usa um par de chaves, e os outros esquemas um secret; para trocar, crie outro \
             webhook",
            "ed25519 has a key pair and the other schemes a secret; to change, create another \
             webhook";
        Saved { signing: Signing }: Invalid =>
            "{signing} precisa de um secret em base64, e o deste webhook não é; regenere o secret \
             antes",
            "{signing} needs a secret in base64, and this webhook's is not; regenerate the secret \
             first";
    }
}

/// Returns the given secret if it suits the webhook's scheme, or a new one if none is given. It
/// also sets the webhook's public key to match.
pub(super) fn secret_for(
    webhook: &mut Webhook,
    given: Option<&SecretString>,
    schemes: &Schemes,
) -> Result<SecretString> {
    let signing = webhook.settings.signing;
    let secret = match given {
        Some(given) => {
            let secret = imported_secret(given).map_err(|cause| cause.about("secret"))?;
            schemes
                .for_secret(signing, &secret)
                .map_err(|cause| cause.about("secret"))?;
            secret
        }
        None => signing.new_secret(random()?),
    };
    webhook.settings.public_key = if signing == Signing::Ed25519 {
        Some(ed25519::public_key(&secret)?)
    } else {
        None
    };
    Ok(secret)
}

/// Checks that the webhook can change to the scheme `signing` and keep each secret that still
/// signs.
pub(super) fn check_saved_secrets(
    services: &Services,
    webhook: &Webhook,
    signing: Signing,
    saved: &Credentials,
) -> Result<(), Refusal> {
    if signing == Signing::Ed25519 || webhook.settings.signing == Signing::Ed25519 {
        return Err(UnsuitedSecret::OtherKind.into());
    }

    let schemes = &services.settings.schemes;
    for (position, secret) in saved.secrets_at(services.now()).enumerate() {
        let scheme = schemes
            .for_secret(signing, secret)
            .map_err(|_| UnsuitedSecret::Saved { signing })?;
        // A second secret means a second signature, which needs a separator.
        if position > 0 && scheme.separator.is_none() {
            return Err(NoRoom::ForOverlap { signing }.into());
        }
    }
    Ok(())
}

/// Seals the credentials into the webhook, under the newest key.
pub(super) async fn seal(
    services: &Services,
    webhook: &mut Webhook,
    credentials: &Credentials,
) -> Result<()> {
    let sealer = services.keyring.newest().await?;
    sealer.seal(webhook, credentials)?;
    Ok(())
}

impl RegenerateSecret {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<SecretReply> {
        let regenerate = |webhook| self.apply(caller.services, webhook);
        let webhook = caller
            .change_webhook(&self.webhook_id, SealedChange::Secret, regenerate)
            .await?;
        let credentials = caller.services.keyring.open(&webhook).await?;
        Ok(caller.reply_with_secret(webhook, &credentials).await)
    }

    async fn apply(&self, services: &Services, mut webhook: Webhook) -> Result<Webhook> {
        let schemes = &services.settings.schemes;
        let signing = webhook.settings.signing;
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
        seal(services, &mut webhook, &credentials).await?;
        Ok(webhook)
    }
}
