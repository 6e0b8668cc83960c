//! The name of an event's type.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::catalogue::{CATALOGUE, CatalogueEntry};
use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, nearest, quoted, serde_as_text},
    },
    reasons,
};

const MAX_BYTES: usize = 128;

reasons! {
    pub(crate) enum BadType {
        Number: Invalid =>
            "deve ser um nome, como DocumentSigned; um número vai em actionCode",
            "must be a name, such as DocumentSigned; a number goes in actionCode";
        Unknown { name: Quoted, nearest: &'static str }: Invalid =>
            "{name} não é um tipo conhecido nem um nome com pontos de até {MAX_BYTES} caracteres; o tipo mais próximo é {nearest}",
            "{name} is neither a known type nor a dotted name of up to {MAX_BYTES} characters; the nearest known type is {nearest}";
    }
}

/// One of the nine names in its proper case, or a dotted name in lower case.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(into = "String", try_from = "String")]
#[schema(examples("DocumentSigned", "envelope.completed"))]
pub struct EventType(String);

impl EventType {
    pub fn name(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_dotted(&self) -> bool {
        self.0.contains('.')
    }

    pub fn entry(&self) -> Option<&'static CatalogueEntry> {
        CATALOGUE.iter().find(|entry| entry.name == self.0)
    }

    /// The catalogue's name that this one is probably a misspelling of.
    pub fn near_miss(&self) -> Option<&'static str> {
        nearest_known(&self.0).filter(|(_, mistakes)| (1..=2).contains(mistakes)).map(|(name, _)| name)
    }
}

fn nearest_known(name: &str) -> Option<(&'static str, usize)> {
    nearest(name, CATALOGUE.iter().map(|entry| entry.name))
}

impl FromStr for EventType {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        if let Some(entry) = CATALOGUE.iter().find(|entry| entry.name.eq_ignore_ascii_case(text)) {
            return Ok(Self(entry.name.to_owned()));
        }
        if text.contains(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() {
            return Err(BadType::Number.into());
        }
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if text.contains('.') && text.len() <= MAX_BYTES && text.split('.').all(is_word) {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        Err(BadType::Unknown { name: quoted(text), nearest: nearest_known(text).unwrap_or_default().0 }.into())
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(EventType);
