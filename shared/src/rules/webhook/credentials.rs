//! A webhook's secret, header values and other secrets, which are stored only sealed.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, KeyInit, Payload},
};
use hmac::Hmac;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use sha2::Sha256;

use super::{
    Webhook,
    headers::Headers,
    oauth::{OAuthSecrets, expose_oauth},
};
use crate::{
    base::{refusal::Refusal, time::Time},
    reasons,
    rules::signing::scheme::mac,
};

const NONCE_BYTES: usize = 24;
/// How many replaced secrets may still sign. Each adds a signature to every request.
const MAX_OLDER_SECRETS: usize = 3;

/// All that is secret about a webhook. Sealing serialises the whole struct, so a new field is
/// sealed with no further change.
///
/// `remote = "Self"` derives plain functions in place of serde's traits. So credentials cannot end
/// up in a reply, a log line or an item as part of something else.
#[derive(Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Credentials {
    #[serde(serialize_with = "expose_secret")]
    pub secret: SecretString,
    #[serde(serialize_with = "expose_headers")]
    pub headers: Headers,
    /// The secrets that still sign beside `secret`, newest first, each with its end.
    #[serde(default, serialize_with = "expose_older")]
    pub older: Vec<(SecretString, Time)>,
    #[serde(
        default,
        serialize_with = "expose_oauth",
        skip_serializing_if = "Option::is_none"
    )]
    pub oauth: Option<OAuthSecrets>,
    /// The key of its client certificate, in PEM.
    #[serde(
        default,
        serialize_with = "expose_key",
        skip_serializing_if = "Option::is_none"
    )]
    pub private_key: Option<SecretString>,
}

fn expose_key<S: Serializer>(key: &Option<SecretString>, output: S) -> Result<S::Ok, S::Error> {
    key.as_ref()
        .map(ExposeSecret::expose_secret)
        .serialize(output)
}

fn expose_secret<S: Serializer>(secret: &SecretString, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_str(secret.expose_secret())
}

fn expose_headers<S: Serializer>(headers: &Headers, output: S) -> Result<S::Ok, S::Error> {
    output.collect_seq(headers.iter())
}

fn expose_older<S: Serializer>(
    older: &[(SecretString, Time)],
    output: S,
) -> Result<S::Ok, S::Error> {
    output.collect_seq(
        older
            .iter()
            .map(|(secret, end)| (secret.expose_secret(), end)),
    )
}

reasons! {
    pub enum BadOverlap {
        TooMany: Limit =>
            "{MAX_OLDER_SECRETS} secrets antigos ainda valem; espere um deles vencer, ou regenere \
             sem sobreposição",
            "{MAX_OLDER_SECRETS} older secrets still sign; wait for one to end, or regenerate with \
             no overlap";
    }
}

impl Credentials {
    pub(crate) fn new(secret: SecretString, headers: Headers) -> Self {
        Self {
            secret,
            headers,
            older: Vec::new(),
            oauth: None,
            private_key: None,
        }
    }

    /// The secrets that sign at this time, newest first.
    pub fn secrets_at(&self, at: Time) -> impl Iterator<Item = &SecretString> {
        let still_signing = self.older.iter().filter(move |(_, end)| at < *end);
        std::iter::once(&self.secret).chain(still_signing.map(|(secret, _)| secret))
    }

    /// Puts in a new secret. With no overlap, every older one ends at once. With one, the replaced
    /// secret signs for that long, and each older one keeps the end that it was promised.
    pub(crate) fn replace_secret(
        &mut self,
        secret: SecretString,
        overlap: Option<Duration>,
        now: Time,
    ) -> Result<(), Refusal> {
        let replaced = std::mem::replace(&mut self.secret, secret);
        match overlap {
            Some(overlap) => {
                self.older.retain(|(_, end)| now < *end);
                self.older.insert(0, (replaced, now + overlap));
            }
            None => self.older.clear(),
        }
        if self.older.len() > MAX_OLDER_SECRETS {
            Err(BadOverlap::TooMany.into())
        } else {
            Ok(())
        }
    }
}

/// Credentials as they are stored: encrypted, under one version of the key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sealed {
    pub key_version: u64,
    /// Base64 of the nonce and the ciphertext.
    sealed: String,
}

/// One version of the key that seals credentials.
pub(crate) struct SealingKey {
    pub(crate) version: u64,
    cipher: XChaCha20Poly1305,
}

impl SealingKey {
    /// Makes the key from what Secrets Manager holds for this version.
    pub(crate) fn derive(version: u64, material: &SecretString) -> Self {
        let key = mac::<Hmac<Sha256>>(
            material.expose_secret().as_bytes(),
            ["pombo sealing key ", &version.to_string()],
        );
        Self {
            version,
            cipher: XChaCha20Poly1305::new_from_slice(&key)
                .expect("SHA-256 gives the 32 bytes of a key"),
        }
    }

    /// Encrypts credentials so that they open only for `owner`. `nonce` must be random.
    pub(crate) fn seal(
        &self,
        credentials: &Credentials,
        owner: &Webhook,
        nonce: [u8; NONCE_BYTES],
    ) -> Sealed {
        let clear = Credentials::serialize(credentials, serde_json::value::Serializer)
            .expect("credentials are texts and times")
            .to_string();
        self.seal_text(&clear, &binding(owner), nonce)
    }

    /// Encrypts text so that it opens only with the same `binding`.
    pub(crate) fn seal_text(&self, clear: &str, binding: &str, nonce: [u8; NONCE_BYTES]) -> Sealed {
        let payload = Payload {
            msg: clear.as_bytes(),
            aad: binding.as_bytes(),
        };
        let ciphertext = self
            .cipher
            .encrypt(&nonce.into(), payload)
            .expect("credentials are far below the cipher's size limit");
        Sealed {
            key_version: self.version,
            sealed: BASE64_STANDARD.encode([&nonce[..], &ciphertext].concat()),
        }
    }

    /// Decrypts credentials. `None` if they are damaged, or of another key or webhook.
    pub(crate) fn open(&self, sealed: &Sealed, owner: &Webhook) -> Option<Credentials> {
        let clear = self.open_text(sealed, &binding(owner))?;
        Credentials::deserialize(&mut serde_json::Deserializer::from_str(&clear)).ok()
    }

    pub(crate) fn open_text(&self, sealed: &Sealed, binding: &str) -> Option<String> {
        let bytes = BASE64_STANDARD.decode(&sealed.sealed).ok()?;
        let (nonce, ciphertext) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload {
            msg: ciphertext,
            aad: binding.as_bytes(),
        };
        let clear = self.cipher.decrypt(&XNonce::from(*nonce), payload).ok()?;
        String::from_utf8(clear).ok()
    }
}

/// The associated data that ties sealed text to its webhook, so that a copy opens nowhere else.
pub(crate) fn binding(owner: &Webhook) -> String {
    format!("{}#{}", owner.company_id, owner.webhook_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAR: &str = concat!(
        r#"{"secret":"new","headers":[["X-Token","a\"b"]],"#,
        r#""older":[["old","1970-01-01T00:00:01.000Z"]]}"#,
    );

    fn credentials() -> Credentials {
        Credentials::deserialize(&mut serde_json::Deserializer::from_str(CLEAR)).unwrap()
    }

    fn key() -> SealingKey {
        SealingKey::derive(1, &"material".into())
    }

    fn secrets_at(credentials: &Credentials, millis: i64) -> Vec<&str> {
        let secrets = credentials.secrets_at(Time::from_millis(millis));
        secrets.map(ExposeSecret::expose_secret).collect()
    }

    #[test]
    fn the_sealed_text_has_every_field_in_its_stored_form() {
        let sealed = key().seal(&credentials(), &Webhook::example(), [7; NONCE_BYTES]);

        let bytes = BASE64_STANDARD.decode(sealed.sealed).unwrap();
        let payload = Payload {
            msg: &bytes[NONCE_BYTES..],
            aad: b"acme#wh_1",
        };
        let clear = key().cipher.decrypt(&[7; NONCE_BYTES].into(), payload);
        assert_eq!(String::from_utf8(clear.unwrap()).unwrap(), CLEAR);
    }

    #[test]
    fn sealed_credentials_open_only_for_their_webhook() {
        let owner = Webhook::example();
        let mut other = Webhook::example();
        other.webhook_id = "wh_2".parse().unwrap();

        let sealed = key().seal(&credentials(), &owner, [7; NONCE_BYTES]);

        let opened = key().open(&sealed, &owner).unwrap();
        assert_eq!(secrets_at(&opened, 0), ["new", "old"]);
        assert!(key().open(&sealed, &other).is_none());
    }

    #[test]
    fn with_an_overlap_each_older_secret_signs_until_its_own_end() {
        let mut credentials = credentials();
        let overlap = Some(Duration::from_secs(2));

        credentials
            .replace_secret("newest".into(), overlap, Time::from_millis(0))
            .unwrap();

        assert_eq!(secrets_at(&credentials, 999), ["newest", "new", "old"]);
        assert_eq!(secrets_at(&credentials, 1000), ["newest", "new"]);
        assert_eq!(secrets_at(&credentials, 2000), ["newest"]);
    }

    #[test]
    fn with_no_overlap_every_older_secret_ends_at_once() {
        let mut credentials = credentials();

        credentials
            .replace_secret("newest".into(), None, Time::from_millis(0))
            .unwrap();

        assert_eq!(secrets_at(&credentials, 0), ["newest"]);
    }
}
