//! A webhook's own request headers.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::Webhook;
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
/// Of all names and values. With Pombo's own headers, that fits the 16 KiB that a Node.js server
/// takes.
const MAX_TOTAL_BYTES: usize = 12 * 1024;

const OF_EVERY_REQUEST: [&str; 4] = [
    "webhook-attempt",
    "webhook-id",
    "webhook-sequence",
    "webhook-test",
];

reasons! {
    pub enum BadHeaders {
        TooMany { count: usize }: Invalid =>
            "um webhook tem no máximo {MAX_HEADERS}, e assim seriam {count}",
            "a webhook has at most {MAX_HEADERS}, and this makes {count}";
        Value { name: String }: Invalid =>
            "o valor de {name} deve ser uma linha de ASCII imprimível, de até {MAX_VALUE_BYTES} \
             bytes",
            "the value of {name} must be one line of printable ASCII, up to {MAX_VALUE_BYTES} \
             bytes";
        TooLarge { bytes: usize }: Invalid =>
            "nomes e valores somam no máximo {MAX_TOTAL_BYTES} bytes, e assim seriam {bytes}",
            "names and values take at most {MAX_TOTAL_BYTES} bytes in all, and this makes {bytes}";
        NoValue { name: String }: Invalid =>
            "{name} não tem valor, e o webhook não tem esse cabeçalho",
            "{name} has no value, and the webhook has no such header";
        LeftBehind { names: String }: Invalid =>
            "a URL passa a ter outro servidor, porta ou esquema; informe de novo ou remova: \
             {names}",
            "the URL moves to another host, port or scheme, so give each of these again or remove \
             it: {names}";
    }
}

/// Names and their secret values, in the order in which they were set.
#[derive(Debug, Default, Deserialize)]
pub struct Headers(Vec<(String, SecretString)>);

/// A string sets a header, and null removes it.
pub type HeaderChanges = IndexMap<String, Option<SecretString>>;

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(name, value)| (name.as_str(), value.expose_secret()))
    }

    /// The same names, each with `MASK` for its value.
    pub(crate) fn masked(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|(name, _)| (name.clone(), MASK.into()))
                .collect(),
        )
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The `user:password` inside each value of the Basic scheme.
    pub fn basic_logins(&self) -> Vec<SecretString> {
        self.iter()
            .filter_map(|(_, value)| basic_login(value))
            .collect()
    }

    fn total_bytes(&self) -> usize {
        self.iter()
            .map(|(name, value)| name.len() + value.len())
            .sum()
    }

    /// Leaves only `wanted`, and the saved headers that `kept` names. True if that changes a value
    /// or a name.
    pub(crate) fn replace(&mut self, wanted: &Self, kept: &[String]) -> Result<bool, Refusal> {
        if let Some(name) = kept.iter().find(|name| self.value_of(name).is_none()) {
            return Err(BadHeaders::NoValue { name: name.clone() }.into());
        }
        let stays = |name: &str| {
            wanted.value_of(name).is_some() || kept.iter().any(|it| it.eq_ignore_ascii_case(name))
        };

        let mut changes = HeaderChanges::new();
        for (name, _) in self.iter() {
            if !stays(name) {
                changes.insert(name.to_owned(), None);
            }
        }
        for (name, value) in wanted.iter() {
            if self.value_of(name) != Some(value) {
                changes.insert(name.to_owned(), Some(value.into()));
            }
        }

        self.merge(&changes)?;
        Ok(!changes.is_empty())
    }

    pub(crate) fn value_of(&self, name: &str) -> Option<&str> {
        self.iter()
            .find(|(saved, _)| saved.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// Sets and removes the headers that `changes` names, and checks the limits on the result.
    pub(crate) fn merge(&mut self, changes: &HeaderChanges) -> Result<(), Refusal> {
        // Headers that were saved before there was a total limit may be over it. They can change,
        // but not grow.
        let most_bytes = MAX_TOTAL_BYTES.max(self.total_bytes());
        let mut changed = HashSet::new();
        let mut set = Vec::new();
        for (name, value) in changes {
            let name = checked_name(name, reserved_names())?;
            if !changed.insert(name.to_ascii_lowercase()) {
                return Err(BadHeaderName::Repeated { name: quoted(name) }.into());
            }
            if let Some(value) = value {
                set.push((name.to_owned(), checked_value(name, value)?));
            }
        }
        self.0
            .retain(|(name, _)| !changed.contains(&name.to_ascii_lowercase()));
        self.0.extend(set);

        if self.0.len() > MAX_HEADERS {
            return Err(BadHeaders::TooMany {
                count: self.0.len(),
            }
            .into());
        }
        if self.total_bytes() > most_bytes {
            return Err(BadHeaders::TooLarge {
                bytes: self.total_bytes(),
            }
            .into());
        }
        Ok(())
    }
}

impl Webhook {
    /// Whether this URL has another host, port or scheme than the saved one.
    pub(crate) fn would_change_origin(&self, url: &Url) -> bool {
        self.settings.destination.url().map(Url::origin) != Some(url.origin())
    }

    /// Refuses a move to another origin that would take a saved header along, since whoever answers
    /// there reads it.
    pub(crate) fn check_headers_stay(
        &self,
        url: &Url,
        changes: Option<&HeaderChanges>,
    ) -> Result<(), Refusal> {
        if !self.would_change_origin(url) {
            return Ok(());
        }
        let mut left: Vec<&str> = self
            .settings
            .header_names
            .iter()
            .map(String::as_str)
            .collect();
        for given in changes.into_iter().flat_map(HeaderChanges::keys) {
            left.retain(|saved| !saved.eq_ignore_ascii_case(given.trim()));
        }
        if left.is_empty() {
            Ok(())
        } else {
            Err(BadHeaders::LeftBehind {
                names: left.join(", "),
            }
            .into())
        }
    }
}

/// Trims a value, and checks that it can be sent.
fn checked_value(name: &str, value: &SecretString) -> Result<SecretString, Refusal> {
    let value = value.expose_secret().trim();
    let is_printable = |byte: u8| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\t');
    if value.len() > MAX_VALUE_BYTES || !value.bytes().all(is_printable) {
        return Err(BadHeaders::Value {
            name: name.to_owned(),
        }
        .into());
    }
    Ok(value.into())
}

/// The headers that Pombo itself sets, on every request or under a built-in scheme.
fn reserved_names() -> impl Iterator<Item = &'static str> {
    let of_schemes = BUILT_IN
        .iter()
        .flat_map(|(_, scheme)| &scheme.headers)
        .map(|(name, _)| name.as_str());
    of_schemes.chain(OF_EVERY_REQUEST)
}

/// The `user:password` in a header's value, if that is of the Basic scheme.
fn basic_login(value: &str) -> Option<SecretString> {
    let (scheme, encoded) = value.split_once([' ', '\t'])?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }

    let encoded = encoded.trim().trim_end_matches('=');
    let bytes = BASE64_STANDARD_NO_PAD.decode(encoded).ok()?;
    let login: String = match str::from_utf8(&bytes) {
        Ok(login) => login.to_owned(),
        // Older clients encode a login as Latin-1.
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    };
    Some(login.into())
}
