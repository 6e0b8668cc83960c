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
    pub fn read(described: &Value) -> Result<Self, Refusal> {
        let keys = described
            .as_object()
            .ok_or_else(|| invalid!("must be a JSON object"))?
            .keys();
        if let Some(unknown) = keys.into_iter().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(invalid!(
                "unknown key {}; the keys are {}",
                quoted(unknown),
                KEYS.join(", ")
            ));
        }
        let holding = |text: &str, needed: Slot, others: &[Slot]| {
            let template = Template::parse(text, &[&[needed], others].concat())?;
            if template.holds(needed) {
                Ok(template)
            } else {
                Err(invalid!("must hold {{{needed}}}"))
            }
        };
        let signed = text_of(described, "signed", |text| {
            holding(text, Slot::Body, &FACTS)
        })?;
        let each = text_of(described, "each", |text| {
            holding(header_text(text)?, Slot::Signature, &[])
        })?;
        let separator = text_of(described, "separator", |text| {
            header_text(text).map(str::to_owned)
        })?;
        let scheme = Self {
            signed: signed.ok_or_else(|| invalid!("is required").about("signed"))?,
            headers: headers(&described["headers"]).map_err(|cause| cause.about("headers"))?,
            each: each.map_or_else(|| holding("{signature}", Slot::Signature, &[]), Ok)?,
            separator: separator.filter(|separator| !separator.is_empty()),
            algorithm: choice(described, "algorithm")?,
            encoding: choice(described, "encoding")?,
            key: choice(described, "key")?,
            timestamp: choice(described, "timestamp")?,
            is_asymmetric: false,
        };
        if scheme.signed.holds(Slot::Timestamp)
            && !scheme
                .headers
                .iter()
                .any(|(_, value)| value.holds(Slot::Timestamp))
        {
            return Err(invalid!(
                "one of them must hold {{timestamp}}, or nobody could check what is signed"
            )
            .about("headers"));
        }
        Ok(scheme)
    }
}

fn headers(described: &Value) -> Result<Vec<(String, Template)>, Refusal> {
    let mut headers: Vec<(String, Template)> = Vec::new();
    for given in described
        .as_object()
        .ok_or_else(|| invalid!("is required, as an object of names and values"))?
        .keys()
    {
        let name = checked_name(given, ["webhook-attempt", "webhook-test"])?;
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
        headers.push((
            name.to_owned(),
            value.ok_or_else(|| invalid!("must be a string").about(name))?,
        ));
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

fn choice<T: FromStr + VariantNames + Default>(object: &Value, key: &str) -> Result<T, Refusal> {
    let read = |text: &str| {
        text.parse()
            .map_err(|_| invalid!("{} is not one of {}", quoted(text), T::VARIANTS.join(", ")))
    };
    text_of(object, key, read).map(Option::unwrap_or_default)
}
