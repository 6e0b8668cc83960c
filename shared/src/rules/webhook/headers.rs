//! A webhook's own request headers.

use std::collections::HashSet;

use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use crate::{
    base::{refusal::Refusal, text::quoted},
    reasons,
    rules::signing::{
        BUILT_IN,
        header_names::{BadHeaderName, checked_name},
    },
};

/// Stands for a secret wherever one would be shown.
pub const MASK: &str = "[redacted]";
pub(crate) const MAX_HEADERS: usize = 20;
/// Room for a long token. Common servers refuse a header line over 8 KiB.
const MAX_VALUE_BYTES: usize = 4096;

const OF_EVERY_REQUEST: [&str; 3] = ["webhook-attempt", "webhook-id", "webhook-test"];

reasons! {
    pub enum BadHeaders {
        TooMany { count: usize }: Invalid =>
            "um webhook tem no máximo {MAX_HEADERS}, e assim seriam {count}",
            "a webhook has at most {MAX_HEADERS}, and this makes {count}";
        Value { name: String }: Invalid =>
            "o valor de {name} deve ser uma linha de ASCII imprimível, de até {MAX_VALUE_BYTES} bytes",
            "the value of {name} must be one line of printable ASCII, up to {MAX_VALUE_BYTES} bytes";
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Headers(Vec<(String, SecretString)>);

/// A string sets a header, and null removes it.
pub type HeaderChanges = IndexMap<String, Option<SecretString>>;

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.expose_secret()))
    }

    pub(crate) fn masked(&self) -> Self {
        Self(self.0.iter().map(|(name, _)| (name.clone(), MASK.into())).collect())
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn merge(&mut self, changes: &HeaderChanges) -> Result<(), Refusal> {
        let (mut changed, mut set) = (HashSet::new(), Vec::new());
        for (name, value) in changes {
            let of_schemes = BUILT_IN.iter().flat_map(|(_, scheme)| &scheme.headers).map(|(name, _)| name.as_str());
            let name = checked_name(name, of_schemes.chain(OF_EVERY_REQUEST))?;
            if !changed.insert(name.to_ascii_lowercase()) {
                return Err(BadHeaderName::Repeated { name: quoted(name) }.into());
            }
            if let Some(value) = value {
                set.push((name.to_owned(), checked_value(name, value)?));
            }
        }
        self.0.retain(|(name, _)| !changed.contains(&name.to_ascii_lowercase()));
        self.0.extend(set);
        if self.0.len() > MAX_HEADERS { Err(BadHeaders::TooMany { count: self.0.len() }.into()) } else { Ok(()) }
    }
}

fn checked_value(name: &str, value: &SecretString) -> Result<SecretString, Refusal> {
    let value = value.expose_secret().trim();
    if value.len() > MAX_VALUE_BYTES || !value.bytes().all(|byte| byte.is_ascii_graphic() || b" \t".contains(&byte)) {
        return Err(BadHeaders::Value { name: name.to_owned() }.into());
    }
    Ok(value.into())
}
