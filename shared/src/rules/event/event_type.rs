//! The name of an event's type, by its syntax alone. The catalogue says whether it may be used.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::built_in::BuiltInType;
use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted, serde_as_text},
    },
    reasons,
};

pub(super) const MAX_NAME_BYTES: usize = 128;

reasons! {
    pub enum BadType {
        Number: Invalid =>
            "deve ser um nome, como invoice.paid, e não um número",
            "must be a name, such as invoice.paid, and not a number";
        Spelling { name: Quoted }: Invalid =>
            "{name} deve ter de 1 a {MAX_NAME_BYTES} letras, dígitos ou caracteres de _-.:/",
            "{name} must be 1 to {MAX_NAME_BYTES} letters, digits or characters of _-.:/";
        Pattern { name: Quoted }: Invalid =>
            "{name} é um padrão, e aqui cabe o nome de um só tipo",
            "{name} is a pattern, and this takes the name of one type";
        Unknown { name: Quoted }: Invalid =>
            "{name} não é um tipo conhecido nem um nome com pontos, como invoice.paid",
            "{name} is neither a known type nor a dotted name such as invoice.paid";
        Misspelled { name: Quoted, nearest: String }: Invalid =>
            "{name} não é um tipo conhecido nem um nome com pontos; o tipo mais próximo é \
             {nearest}",
            "{name} is neither a known type nor a dotted name; the nearest known type is {nearest}";
    }
}

/// Spelled as it is sent, and equal in any letter case.
#[derive(Debug, Clone, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(into = "String", try_from = "String")]
#[schema(examples("invoice.paid"))]
pub struct EventType(String);

impl EventType {
    pub fn name(&self) -> &str {
        &self.0
    }

    pub fn lower_case(&self) -> Self {
        Self(self.0.to_ascii_lowercase())
    }

    /// Whether it is like `invoice.paid`. Such a name may be used without being registered.
    pub(super) fn is_dotted(&self) -> bool {
        self.0.contains('.')
            && !self.0.contains([':', '/'])
            && !self.0.split('.').any(str::is_empty)
    }
}

impl PartialEq for EventType {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

/// Whether a name, or the start of one, has only allowed characters and is not too long.
pub(super) fn is_well_spelled(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c))
}

impl FromStr for EventType {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        if text.contains(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() {
            return Err(BadType::Number.into());
        }
        if text.ends_with('*') {
            return Err(BadType::Pattern { name: quoted(text) }.into());
        }
        if text.is_empty() || !is_well_spelled(text) {
            return Err(BadType::Spelling { name: quoted(text) }.into());
        }
        Ok(Self(text.to_owned()))
    }
}

impl From<&BuiltInType> for EventType {
    fn from(entry: &BuiltInType) -> Self {
        Self(entry.name.to_owned())
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(EventType);
