//! The signature schemes. Signing, reserved header names, `pombo listen`, the panel and the OpenAPI document all read
//! them here.

mod description;
pub mod header_names;
pub mod scheme;
pub mod secret;
pub mod template;

use std::{str::FromStr, sync::LazyLock};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::VariantArray;

use self::{scheme::Scheme, secret::BadSecret};
use super::event::EventType;
use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted},
    },
    reasons,
};

/// The name of a scheme.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, VariantArray, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Signing {
    Forsign,
    Xsign,
    Standard,
}

pub static BUILT_IN: LazyLock<[(Signing, Scheme); 3]> = LazyLock::new(|| {
    let forsign = json!({
        "signed": "{body}",
        "each": "sha256={signature}",
        "headers": {"X-ForSign-Signature": "{signatures}", "X-ForSign-Timestamp": "{timestamp}"},
    });
    let xsign = json!({
        "signed": "{timestamp}.{body}",
        "each": "sha256={signature}",
        "timestamp": "milliseconds",
        "headers": {"X-Sign-Event": "{type}", "X-Sign-Signature": "{signatures}", "X-Sign-Timestamp": "{timestamp}"},
    });
    let standard = json!({
        "signed": "{id}.{timestamp}.{body}",
        "each": "v1,{signature}",
        "separator": " ",
        "encoding": "base64",
        "key": "base64",
        "headers": {"Webhook-Signature": "{signatures}", "Webhook-Timestamp": "{timestamp}"},
    });
    [(Signing::Forsign, forsign), (Signing::Xsign, xsign), (Signing::Standard, standard)]
        .map(|(name, described)| (name, Scheme::read(&described).expect("the built-in schemes are well formed")))
});

reasons! {
    pub enum BadSigning {
        Unknown { name: Quoted, known: String }: Invalid =>
            "{name} deve ser um de {known}", "{name} must be one of {known}";
    }
}

impl Signing {
    pub(crate) fn default_for(event_type: &EventType) -> Self {
        if event_type.is_dotted() { Self::Xsign } else { Self::Forsign }
    }

    pub fn scheme(self) -> &'static Scheme {
        &BUILT_IN.iter().find(|(name, _)| *name == self).expect("every name has a scheme").1
    }

    /// Takes a secret that a receiver already has, less the spaces that pasting adds.
    pub(crate) fn import_secret(self, secret: &SecretString) -> Result<SecretString, Refusal> {
        let secret = secret::cleaned(secret)?;
        if self == Self::Standard && !secret.expose_secret().starts_with(secret::PREFIX) {
            return Err(BadSecret::NotBase64.into());
        }
        self.scheme().key_of(&secret).map(|_| secret)
    }
}

impl FromStr for Signing {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let names: Vec<String> = Self::VARIANTS.iter().map(Self::to_string).collect();
        let position = names.iter().position(|name| name.eq_ignore_ascii_case(text.trim()));
        Ok(Self::VARIANTS
            [position.ok_or_else(|| BadSigning::Unknown { name: quoted(text), known: names.join(", ") })?])
    }
}
