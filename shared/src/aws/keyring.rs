//! The versioned key that seals webhooks' credentials.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use aws_config::SdkConfig;
use aws_sdk_secretsmanager::Client;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;

use super::{clients::LazyClient, fault::Fault};
use crate::{
    base::{refusal::Refusal, time::Time, variables::Variables},
    invalid,
    rules::webhook::{
        Webhook,
        credentials::{Credentials, Sealed, SealingKey, binding},
    },
};

/// The secret's JSON: key material by version. The highest version seals.
type Versions = BTreeMap<u64, SecretString>;

/// Gives the sealing key of any version.
pub struct Keyring {
    source: Source,
    /// The versions that were last fetched from Secrets Manager.
    fetched: Mutex<Versions>,
}

/// Where the keys come from.
enum Source {
    SecretsManager {
        client: Box<LazyClient<Client>>,
        secret_id: String,
    },
    /// For local runs. Every version derives from this one text.
    Local {
        material: SecretString,
        newest: AtomicU64,
    },
}

impl Keyring {
    pub(crate) fn new(variables: &Variables, aws: SdkConfig) -> Result<Self, Refusal> {
        let source = match variables.get("POMBO_SEALING_KEY") {
            Some(key) if key.len() < 32 => {
                return Err(invalid!("must have at least 32 characters").about("POMBO_SEALING_KEY"));
            }
            Some(key) => Source::Local {
                material: key.into(),
                newest: AtomicU64::new(1),
            },
            None => Source::SecretsManager {
                client: Box::new(LazyClient::new(aws)),
                secret_id: variables.required("POMBO_SEALING_SECRET")?,
            },
        };
        Ok(Self {
            source,
            fetched: Mutex::default(),
        })
    }

    /// Decrypts a webhook's credentials, with the version of the key that sealed them.
    pub async fn open(&self, webhook: &Webhook) -> Result<Credentials, Fault> {
        let Some(sealed) = &webhook.settings.credentials else {
            return Err(Fault::unreadable("a webhook", "it has no secret"));
        };
        let key = self.key(sealed.key_version).await?;
        key.open(sealed, webhook)
            .ok_or(Fault::WrongKey(sealed.key_version))
    }

    /// Encrypts a webhook's OAuth token, under the key of its credentials. It opens only while the
    /// webhook has these very OAuth settings.
    pub(crate) async fn seal_token(
        &self,
        webhook: &Webhook,
        token: &SecretString,
    ) -> Result<Sealed, Fault> {
        let sealed = webhook.settings.credentials.as_ref();
        let key = self.key(sealed.map_or(1, |it| it.key_version)).await?;
        Ok(key.seal_text(token.expose_secret(), &token_binding(webhook), random()?))
    }

    /// Decrypts a token. `None` if it is of other settings, or of a key that has been rotated away.
    pub(crate) async fn open_token(
        &self,
        webhook: &Webhook,
        token: &Sealed,
    ) -> Result<Option<SecretString>, Fault> {
        let sealed = webhook.settings.credentials.as_ref();
        let key = self.key(sealed.map_or(1, |it| it.key_version)).await?;
        Ok(key
            .open_text(token, &token_binding(webhook))
            .map(Into::into))
    }

    /// Encrypts text under the newest key, so that it opens only with the same `binding`.
    pub(crate) async fn seal_text(&self, text: &str, binding: &str) -> Result<Sealed, Fault> {
        let Sealer(key) = self.newest().await?;
        Ok(key.seal_text(text, binding, random()?))
    }

    pub(crate) async fn open_text(&self, sealed: &Sealed, binding: &str) -> Result<String, Fault> {
        let key = self.key(sealed.key_version).await?;
        let text = key.open_text(sealed, binding);
        text.ok_or(Fault::WrongKey(sealed.key_version))
    }

    /// The key of one version. The secret is fetched again only for a version that is not known.
    async fn key(&self, version: u64) -> Result<SealingKey, Fault> {
        match &self.source {
            Source::Local { material, .. } => Ok(SealingKey::derive(version, material)),
            Source::SecretsManager { client, secret_id } => {
                let mut versions = self.fetched.lock().await;
                if !versions.contains_key(&version) {
                    *versions = fetch(client, secret_id).await?;
                }
                let material = versions.get(&version).ok_or(Fault::WrongKey(version))?;
                Ok(SealingKey::derive(version, material))
            }
        }
    }

    /// A sealer for one version of the key.
    pub async fn sealer(&self, version: u64) -> Result<Sealer, Fault> {
        self.key(version).await.map(Sealer)
    }

    /// A sealer for the newest key. It fetches the secret every time, so that nothing is sealed
    /// under a key that has been rotated away.
    pub(crate) async fn newest(&self) -> Result<Sealer, Fault> {
        let key = match &self.source {
            Source::Local { material, newest } => {
                SealingKey::derive(newest.load(Relaxed), material)
            }
            Source::SecretsManager { client, secret_id } => {
                let versions = fetch(client, secret_id).await?;
                let (version, material) = versions.last_key_value().ok_or(Fault::WrongKey(1))?;
                SealingKey::derive(*version, material)
            }
        };
        Ok(Sealer(key))
    }

    /// Adds a key. The old ones stay, for attempts under way and for tables restored from a backup.
    pub(crate) async fn rotate(&self, now: Time) -> Result<Sealer, Fault> {
        let (client, secret_id) = match &self.source {
            Source::SecretsManager { client, secret_id } => (client, secret_id),
            Source::Local { newest, .. } => {
                // The count does not outlive the process, so the time keeps versions from
                // repeating.
                let next = newest.load(Relaxed) + 1;
                newest.store(next.max(now.seconds().unsigned_abs()), Relaxed);
                return self.newest().await;
            }
        };

        let mut versions = fetch(client, secret_id).await?;
        let version = versions.keys().max().map_or(1, |newest| newest + 1);
        let material: SecretString = hex::encode(random::<32>()?).into();
        let key = SealingKey::derive(version, &material);
        versions.insert(version, material);

        let in_clear: BTreeMap<_, _> = versions
            .iter()
            .map(|(version, key)| (version, key.expose_secret()))
            .collect();
        // Two rotations at once would make two keys of one version. With one token, AWS refuses the
        // second.
        let token = format!("pombo-sealing-key-version-{version:010}");
        client
            .get(Client::new)
            .put_secret_value()
            .secret_id(secret_id)
            .secret_string(serde_json::json!(in_clear).to_string())
            .client_request_token(token)
            .send()
            .await
            .map_err(|error| Fault::aws("PutSecretValue", &error))?;
        Ok(Sealer(key))
    }
}

/// Encrypts credentials under one version of the key.
pub struct Sealer(SealingKey);

impl Sealer {
    pub(crate) fn version(&self) -> u64 {
        self.0.version
    }

    /// Whether the webhook's credentials are sealed under an older version than this.
    pub(crate) fn is_newer_than_that_of(&self, webhook: &Webhook) -> bool {
        webhook
            .settings
            .credentials
            .as_ref()
            .is_some_and(|sealed| sealed.key_version < self.0.version)
    }

    /// Puts the credentials on the webhook, encrypted, with the facts about them that may be shown.
    pub(crate) fn seal(
        &self,
        webhook: &mut Webhook,
        credentials: &Credentials,
    ) -> Result<(), Fault> {
        webhook.settings.header_names = credentials.headers.names();
        webhook.settings.previous_secret_expires_at =
            credentials.older.iter().map(|(_, end)| *end).max();
        webhook.settings.credentials = Some(self.0.seal(credentials, webhook, random()?));
        Ok(())
    }
}

fn token_binding(webhook: &Webhook) -> String {
    let version = webhook
        .settings
        .oauth
        .as_ref()
        .map(|client| client.version.as_str());
    format!("{}#token#{}", binding(webhook), version.unwrap_or_default())
}

/// Reads every version of the key from Secrets Manager.
async fn fetch(client: &LazyClient<Client>, secret_id: &str) -> Result<Versions, Fault> {
    let secret = client
        .get(Client::new)
        .get_secret_value()
        .secret_id(secret_id)
        .send()
        .await;
    let secret = secret.map_err(|error| Fault::aws("GetSecretValue", &error))?;
    // The parser's own error could quote the key.
    serde_json::from_str(secret.secret_string().unwrap_or_default()).map_err(|_| {
        Fault::unreadable(
            "the sealing secret",
            "it must be a JSON object of keys by version",
        )
    })
}

/// Makes random bytes that are fit for a secret.
pub fn random<const BYTES: usize>() -> Result<[u8; BYTES], Fault> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Fault::Unexpected(format!("no random bytes: {cause}")))?;
    Ok(bytes)
}
