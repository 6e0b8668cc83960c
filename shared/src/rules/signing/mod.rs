//! The signature schemes. Signing, reserved header names, `pombo listen`, the panel and the OpenAPI
//! document all read them here.

mod description;
pub mod ed25519;
pub mod header_names;
pub mod scheme;
pub mod secret;
pub mod signable;
pub mod template;

use std::{str::FromStr, sync::LazyLock};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;
use strum::VariantArray;

use self::{scheme::Scheme, secret::BadSecret};
use super::event::{built_in::Preset, type_pattern::TypePattern};
use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted},
    },
    reasons,
};

/// The name of a scheme.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    VariantArray,
    utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Signing {
    Forsign,
    Xsign,
    Standard,
    /// The one that the operator describes.
    Custom,
    Ed25519,
    Svix,
}

/// The schemes that come with Pombo, described as an operator would describe one.
pub(crate) static BUILT_IN: LazyLock<[(Signing, Scheme); 5]> = LazyLock::new(|| {
    let forsign = json!({
        "signed": "{body}",
        "each": "sha256={signature}",
        "headers": {"X-ForSign-Signature": "{signatures}", "X-ForSign-Timestamp": "{timestamp}"},
    });
    let xsign = json!({
        "signed": "{timestamp}.{body}",
        "each": "sha256={signature}",
        "timestamp": "milliseconds",
        "headers": {
            "X-Sign-Event": "{type}",
            "X-Sign-Signature": "{signatures}",
            "X-Sign-Timestamp": "{timestamp}",
        },
    });
    let standard = json!({
        "signed": "{id}.{timestamp}.{body}",
        "each": "v1,{signature}",
        "separator": " ",
        "encoding": "base64",
        "key": "base64",
        "headers": {"Webhook-Signature": "{signatures}", "Webhook-Timestamp": "{timestamp}"},
    });
    // Its id is the event's, as Svix sends a message's id to every endpoint.
    let svix = json!({
        "signed": "{eventId}.{timestamp}.{body}",
        "each": "v1,{signature}",
        "separator": " ",
        "encoding": "base64",
        "key": "base64",
        "headers": {
            "Svix-Id": "{eventId}",
            "Svix-Timestamp": "{timestamp}",
            "Svix-Signature": "{signatures}",
        },
    });

    let read = |described| Scheme::read(described).expect("the built-in schemes are well formed");
    let ed25519 = Scheme {
        is_asymmetric: true,
        ..read(&standard)
    };
    [
        (Signing::Forsign, read(&forsign)),
        (Signing::Xsign, read(&xsign)),
        (Signing::Standard, read(&standard)),
        (Signing::Ed25519, ed25519),
        (Signing::Svix, read(&svix)),
    ]
});

reasons! {
    pub enum BadSigning {
        Unknown { name: Quoted, known: String }: Invalid =>
            "{name} deve ser um de {known}",
            "{name} must be one of {known}";
        NotSetUp { name: Signing }: Invalid =>
            "o esquema {name} não está configurado",
            "the scheme {name} is not set up";
    }
}

/// The schemes of one stack.
#[derive(Debug, Clone, Default)]
pub struct Schemes {
    pub custom: Option<Scheme>,
    pub default: Option<Signing>,
    pub preset: Preset,
}

impl Schemes {
    /// Every scheme that is set up, the operator's first.
    pub fn all(&self) -> impl Iterator<Item = (Signing, &Scheme)> {
        let built_in = BUILT_IN.iter().map(|(name, scheme)| (*name, scheme));
        self.custom
            .iter()
            .map(|scheme| (Signing::Custom, scheme))
            .chain(built_in)
    }

    /// Those that a company may choose. `forsign` comes with the preset, or where the operator
    /// makes it the default.
    pub fn offered(&self) -> impl Iterator<Item = (Signing, &Scheme)> {
        let offers_forsign = self.preset == Preset::On || self.default == Some(Signing::Forsign);
        self.all()
            .filter(move |(name, _)| offers_forsign || *name != Signing::Forsign)
    }

    pub fn offers(&self, name: Signing) -> bool {
        self.offered().any(|(offered, _)| offered == name)
    }

    /// Refuses a company's choice, and lists what it may choose.
    pub fn not_offered(&self, name: Quoted) -> BadSigning {
        let names: Vec<String> = self.offered().map(|(name, _)| name.to_string()).collect();
        BadSigning::Unknown {
            name,
            known: names.join(", "),
        }
    }

    /// The scheme of this name. Only `custom` can be missing.
    pub fn get(&self, name: Signing) -> Result<&Scheme, Refusal> {
        match self.all().find(|(known, _)| *known == name) {
            Some((_, scheme)) => Ok(scheme),
            None => Err(BadSigning::NotSetUp { name }.into()),
        }
    }

    /// The scheme of a new webhook that names none: the operator's default, or else by its first
    /// type.
    pub fn default_for(&self, first_type: &TypePattern) -> Signing {
        let is_named = first_type
            .exactly()
            .is_some_and(|name| self.preset.named(name).is_some());
        self.default.unwrap_or(if is_named {
            Signing::Forsign
        } else {
            Signing::Xsign
        })
    }

    /// The scheme, if it is set up and the secret can be its key.
    pub fn for_secret(&self, name: Signing, secret: &SecretString) -> Result<&Scheme, Refusal> {
        let scheme = self.get(name)?;
        let needs_prefix = matches!(name, Signing::Standard | Signing::Svix);
        if needs_prefix && !secret.expose_secret().starts_with(secret::PREFIX) {
            return Err(BadSecret::NotBase64.into());
        }
        if scheme.is_asymmetric {
            ed25519::public_key(secret)?;
        } else {
            scheme.key_of(secret)?;
        }
        Ok(scheme)
    }
}

impl Signing {
    /// A secret of the form that this scheme needs.
    pub(crate) fn new_secret(self, random: [u8; 32]) -> SecretString {
        if self == Self::Ed25519 {
            ed25519::private_key_from(random)
        } else {
            secret::secret_from(random)
        }
    }
}

impl FromStr for Signing {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let names: Vec<String> = Self::VARIANTS.iter().map(Self::to_string).collect();
        let position = names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(text.trim()));
        match position {
            Some(position) => Ok(Self::VARIANTS[position]),
            None => Err(BadSigning::Unknown {
                name: quoted(text),
                known: names.join(", "),
            }
            .into()),
        }
    }
}
