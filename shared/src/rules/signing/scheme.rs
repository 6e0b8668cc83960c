//! A signature scheme as data: what is signed, how, and in which headers it travels.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use sha1::Sha1;
use sha2::{Sha256, Sha512};
use strum::{Display, EnumString, VariantNames};

use super::{
    ed25519, secret,
    signable::Signable,
    template::{Slot, Template},
};
use crate::base::refusal::Refusal;

#[derive(Debug, Clone)]
pub struct Scheme {
    /// The text that is signed.
    pub signed: Template,
    pub headers: Vec<(String, Template)>,
    /// How one signature is written, as in `sha256={signature}`.
    pub each: Template,
    /// What stands between signatures. Without one, the scheme has room for only one.
    pub separator: Option<String>,
    pub algorithm: Algorithm,
    pub encoding: Encoding,
    pub key: KeyForm,
    pub timestamp: TimeUnit,
    /// Ed25519 takes the place of the HMAC, and of all that describes it.
    pub is_asymmetric: bool,
}

#[derive(Debug, Clone, Copy, Default, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Algorithm {
    #[default]
    Sha256,
    Sha512,
    Sha1,
}

#[derive(Debug, Clone, Copy, Default, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Encoding {
    #[default]
    Hex,
    Base64,
}

/// Whether the key is the secret's own text, or the bytes that its base64 stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum KeyForm {
    #[default]
    Text,
    Base64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum TimeUnit {
    #[default]
    Seconds,
    Milliseconds,
}

impl Scheme {
    /// Signs a message, and gives the scheme's headers. The newest secret comes first, and is the
    /// only one that signs where there is room for one signature.
    pub fn headers<'a>(
        &self,
        secrets: impl IntoIterator<Item = &'a SecretString>,
        message: &Signable,
    ) -> Result<Vec<(&str, String)>, Refusal> {
        let mut signatures = Vec::new();
        for secret in secrets {
            signatures.push(self.signature(secret, message)?);
            if self.separator.is_none() {
                break;
            }
        }

        let separator = self.separator.as_deref().unwrap_or_default();
        Ok(self.headers_with(&signatures.join(separator), message))
    }

    /// The scheme's headers, with this text in the place of the signatures.
    pub(crate) fn headers_with(&self, signatures: &str, message: &Signable) -> Vec<(&str, String)> {
        let timestamp = self.timestamp_of(message);
        let event_id = self.event_id_of(message);
        let message = Signable {
            event_id: &event_id,
            ..*message
        };
        let value = |slot| {
            if slot == Slot::Signatures {
                signatures
            } else {
                message.fact(slot, &timestamp)
            }
        };
        self.headers
            .iter()
            .map(|(name, template)| (name.as_str(), template.fill(value).collect()))
            .collect()
    }

    /// One signature, written as `each` says.
    pub fn signature(&self, secret: &SecretString, message: &Signable) -> Result<String, Refusal> {
        if self.is_asymmetric {
            return ed25519::signatures(secret, message);
        }

        let key = self.key_of(secret)?;
        let timestamp = self.timestamp_of(message);
        let event_id = self.event_id_of(message);
        let message = Signable {
            event_id: &event_id,
            ..*message
        };
        let parts = self.signed.fill(|slot| message.fact(slot, &timestamp));
        let bytes = match self.algorithm {
            Algorithm::Sha256 => mac::<Hmac<Sha256>>(&key, parts),
            Algorithm::Sha512 => mac::<Hmac<Sha512>>(&key, parts),
            Algorithm::Sha1 => mac::<Hmac<Sha1>>(&key, parts),
        };
        let encoded = match self.encoding {
            Encoding::Hex => hex::encode(bytes),
            Encoding::Base64 => BASE64_STANDARD.encode(bytes),
        };
        Ok(self.each.fill(|_| &encoded).collect())
    }

    pub(crate) fn key_of(&self, secret: &SecretString) -> Result<Vec<u8>, Refusal> {
        match self.key {
            KeyForm::Text => Ok(secret.expose_secret().into()),
            KeyForm::Base64 => secret::decoded(secret.expose_secret()),
        }
    }

    /// What fills `{eventId}`. If a header carries it, an id that no header can hold as it is gets
    /// percent-encoded, in the signed text too.
    fn event_id_of<'a>(&self, message: &Signable<'a>) -> Cow<'a, str> {
        const SPACE: &AsciiSet = &CONTROLS.add(b' ');
        let id = message.event_id;
        let is_in_a_header = || self.headers.iter().any(|(_, it)| it.holds(Slot::EventId));
        if (!id.is_ascii() || id.trim() != id) && is_in_a_header() {
            utf8_percent_encode(id, SPACE).into()
        } else {
            id.into()
        }
    }

    fn timestamp_of(&self, message: &Signable) -> String {
        match self.timestamp {
            TimeUnit::Seconds => message.at.seconds().to_string(),
            TimeUnit::Milliseconds => message.at.millis().to_string(),
        }
    }
}

/// The MAC of the parts, one after another.
pub(crate) fn mac<'a, Kind: Mac + KeyInit>(
    key: &[u8],
    parts: impl IntoIterator<Item = &'a str>,
) -> Vec<u8> {
    let mut mac = Kind::new_from_slice(key).expect("HMAC takes a key of any length");
    for part in parts {
        mac.update(part.as_bytes());
    }
    mac.finalize().into_bytes().to_vec()
}
