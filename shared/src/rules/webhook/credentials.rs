//! A webhook's secret and header values, which are stored only sealed.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    XChaCha20Poly1305, XNonce,
    aead::{Aead, KeyInit, Payload},
};
use hmac::Hmac;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Sha256;

use super::{Webhook, headers::Headers};
use crate::{
    base::{refusal::Refusal, time::Time},
    reasons,
    rules::signing::scheme::mac,
};

const NONCE_BYTES: usize = 24;
/// Each adds a signature to every request.
const MAX_OLDER_SECRETS: usize = 3;

#[derive(Debug, Deserialize)]
pub struct Credentials {
    pub secret: SecretString,
    pub headers: Headers,
    /// Those that still sign beside it, newest first, each with its end.
    #[serde(default)]
    pub older: Vec<(SecretString, Time)>,
}

reasons! {
    pub enum BadOverlap {
        TooMany: Limit =>
            "{MAX_OLDER_SECRETS} secrets antigos ainda valem; espere um deles vencer, ou regenere sem sobreposição",
            "{MAX_OLDER_SECRETS} older secrets still sign; wait for one to end, or regenerate with no overlap";
    }
}

impl Credentials {
    /// Newest first.
    pub fn secrets_at(&self, at: Time) -> impl Iterator<Item = &SecretString> {
        std::iter::once(&self.secret).chain(
            self.older
                .iter()
                .filter(move |(_, end)| at < *end)
                .map(|(secret, _)| secret),
        )
    }

    /// With no overlap, every older secret ends at once. With one, each keeps the end that it was promised.
    pub(crate) fn replace_secret(
        &mut self,
        secret: SecretString,
        overlap: Option<Duration>,
        now: Time,
    ) -> Result<(), Refusal> {
        let replaced = std::mem::replace(&mut self.secret, secret);
        self.older
            .retain(|(_, end)| overlap.is_some() && now < *end);
        self.older
            .splice(..0, overlap.map(|overlap| (replaced, now + overlap)));
        if self.older.len() > MAX_OLDER_SECRETS {
            Err(BadOverlap::TooMany.into())
        } else {
            Ok(())
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sealed {
    pub key_version: u64,
    /// Base64 of the nonce and the ciphertext.
    sealed: String,
}

pub(crate) struct SealingKey {
    pub(crate) version: u64,
    cipher: XChaCha20Poly1305,
}

impl SealingKey {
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

    pub(crate) fn seal(
        &self,
        credentials: &Credentials,
        owner: &Webhook,
        nonce: [u8; NONCE_BYTES],
    ) -> Sealed {
        let headers: Vec<_> = credentials.headers.iter().collect();
        let older: Vec<_> = credentials
            .older
            .iter()
            .map(|(secret, end)| (secret.expose_secret(), end))
            .collect();
        let clear =
            json!({"secret": credentials.secret.expose_secret(), "headers": headers, "older": older}).to_string();
        let binding = binding(owner);
        let ciphertext = self
            .cipher
            .encrypt(
                &nonce.into(),
                Payload {
                    msg: clear.as_bytes(),
                    aad: binding.as_bytes(),
                },
            )
            .expect("credentials are far below the cipher's size limit");
        Sealed {
            key_version: self.version,
            sealed: BASE64_STANDARD.encode([&nonce[..], &ciphertext].concat()),
        }
    }

    pub(crate) fn open(&self, sealed: &Sealed, owner: &Webhook) -> Option<Credentials> {
        let bytes = BASE64_STANDARD.decode(&sealed.sealed).ok()?;
        let (nonce, ciphertext) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let binding = binding(owner);
        let payload = Payload {
            msg: ciphertext,
            aad: binding.as_bytes(),
        };
        serde_json::from_slice(&self.cipher.decrypt(&XNonce::from(*nonce), payload).ok()?).ok()
    }
}

/// Sealed text that is copied to another webhook does not open there.
fn binding(owner: &Webhook) -> String {
    format!("{}#{}", owner.company_id, owner.webhook_id)
}
