//! Reads a scheme from its description in JSON.

use std::str::FromStr;

use serde_json::Value;
use strum::VariantNames;

use super::{
    header_names::{BadHeaderName, checked_name},
    scheme::Scheme,
    template::{Slot, Template},
};
use crate::{
    base::{refusal::Refusal, text::quoted},
    invalid,
};

const KEYS: [&str; 8] = [
    "signed",
    "headers",
    "each",
    "separator",
    "algorithm",
    "encoding",
    "key",
    "timestamp",
];
/// What both the signed text and the headers may hold.
const FACTS: [Slot; 4] = [Slot::Timestamp, Slot::Id, Slot::EventId, Slot::Type];

impl Scheme {
    /// Reads and checks a description, such as the value of `POMBO_SIGNING_SCHEME`.
    pub fn read(described: &Value) -> Result<Self, Refusal> {
        check_keys(described)?;

        let signed = text_of(described, "signed", |text| {
            template_holding(text, Slot::Body, &FACTS)
        })?;
        let each = text_of(described, "each", |text| {
            template_holding(header_text(text)?, Slot::Signature, &[])
        })?;
        let separator = text_of(described, "separator", |text| {
            header_text(text).map(str::to_owned)
        })?;
        let scheme = Self {
            signed: signed.ok_or_else(|| invalid!("is required").about("signed"))?,
            headers: headers(&described["headers"]).map_err(|cause| cause.about("headers"))?,
            each: match each {
                Some(each) => each,
                None => template_holding("{signature}", Slot::Signature, &[])?,
            },
            separator: separator.filter(|separator| !separator.is_empty()),
            algorithm: choice(described, "algorithm")?,
            encoding: choice(described, "encoding")?,
            key: choice(described, "key")?,
            timestamp: choice(described, "timestamp")?,
            is_asymmetric: false,
        };

        let sends_timestamp = scheme
            .headers
            .iter()
            .any(|(_, value)| value.holds(Slot::Timestamp));
        if scheme.signed.holds(Slot::Timestamp) && !sends_timestamp {
            return Err(invalid!(
                "one of them must hold {{timestamp}}, or nobody could check what is signed"
            )
            .about("headers"));
        }
        Ok(scheme)
    }
}

/// Refuses anything but an object of `KEYS`.
fn check_keys(described: &Value) -> Result<(), Refusal> {
    let object = described
        .as_object()
        .ok_or_else(|| invalid!("must be a JSON object"))?;
    match object.keys().find(|key| !KEYS.contains(&key.as_str())) {
        Some(unknown) => Err(invalid!(
            "unknown key {}; the keys are {}",
            quoted(unknown),
            KEYS.join(", ")
        )),
        None => Ok(()),
    }
}

/// Reads a template that must hold the slot `needed`, and may hold `others`.
fn template_holding(text: &str, needed: Slot, others: &[Slot]) -> Result<Template, Refusal> {
    let template = Template::parse(text, &[&[needed], others].concat())?;
    if template.holds(needed) {
        Ok(template)
    } else {
        Err(invalid!("must hold {{{needed}}}"))
    }
}

/// Reads the headers' names and templates, of which one must carry the signatures.
fn headers(described: &Value) -> Result<Vec<(String, Template)>, Refusal> {
    let object = described
        .as_object()
        .ok_or_else(|| invalid!("is required, as an object of names and values"))?;

    let mut headers: Vec<(String, Template)> = Vec::new();
    for given in object.keys() {
        let name = checked_name(
            given,
            ["webhook-attempt", "webhook-sequence", "webhook-test"],
        )?;
        if headers
            .iter()
            .any(|(earlier, _)| earlier.eq_ignore_ascii_case(name))
        {
            return Err(BadHeaderName::Repeated { name: quoted(name) }.into());
        }
        let slots = [&[Slot::Signatures], &FACTS[..]].concat();
        let value = text_of(described, given, |text| {
            Template::parse(header_text(text)?, &slots)
        })?;
        let value = value.ok_or_else(|| invalid!("must be a string").about(name))?;
        headers.push((name.to_owned(), value));
    }
    let is_signed = headers
        .iter()
        .any(|(_, value)| value.holds(Slot::Signatures));
    if is_signed {
        Ok(headers)
    } else {
        Err(invalid!("one of them must hold {{signatures}}"))
    }
}

fn header_text(text: &str) -> Result<&str, Refusal> {
    let is_fit = text
        .bytes()
        .all(|byte| byte.is_ascii_graphic() || byte == b' ');
    if is_fit {
        Ok(text)
    } else {
        Err(invalid!(
            "must be printable ASCII, since it goes in a header"
        ))
    }
}

/// Reads the string under a key, if there is one. A refusal names the key.
fn text_of<T>(
    object: &Value,
    key: &str,
    read: impl FnOnce(&str) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    let value = match &object[key] {
        Value::Null => Ok(None),
        Value::String(text) => read(text).map(Some),
        _ => Err(invalid!("must be a string")),
    };
    value.map_err(|cause| cause.about(key))
}

/// Reads the name of one of an enum's variants, or gives its default.
fn choice<T: FromStr + VariantNames + Default>(object: &Value, key: &str) -> Result<T, Refusal> {
    let read = |text: &str| {
        text.parse()
            .map_err(|_| invalid!("{} is not one of {}", quoted(text), T::VARIANTS.join(", ")))
    };
    text_of(object, key, read).map(Option::unwrap_or_default)
}
