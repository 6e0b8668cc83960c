//! JSON that keeps its key order, number text and escapes, which `serde_json::Value` would change.

use std::{borrow::Cow, fmt};

use serde::de::IgnoredAny;

use crate::{base::refusal::Refusal, invalid};

const MAX_DEPTH: usize = 64;

/// A JSON value whose keys and scalars are their source text.
#[derive(Clone)]
pub(super) enum Json<'a> {
    /// Each key is its source text, quotes included.
    Object(Entries<'a>),
    Array(Vec<Json<'a>>),
    Scalar(Cow<'a, str>),
}

pub(super) type Entries<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

impl<'a> Json<'a> {
    pub(super) const NULL: Self = Self::Scalar(Cow::Borrowed("null"));
    pub(super) const EMPTY_LIST: Self = Self::Array(Vec::new());

    pub(super) fn parse(text: &'a str) -> Result<Self, Refusal> {
        serde_json::from_str::<IgnoredAny>(text)
            .map_err(|cause| invalid!("the event is not valid JSON: {cause}"))?;
        Self::of_valid(text, MAX_DEPTH)
            .ok_or_else(|| invalid!("the event is more than {MAX_DEPTH} levels deep"))
    }

    /// Reads text that is known to be JSON. `None` if it is more than `max_depth` levels deep.
    pub(super) fn of_valid(text: &'a str, max_depth: usize) -> Option<Self> {
        let mut tokens = tokens(text);
        Self::starting_with(tokens.next()?, &mut tokens, max_depth)
    }

    /// Reads the value whose first token is `first`, and takes its other tokens from `rest`.
    fn starting_with(
        first: &'a str,
        rest: &mut impl Iterator<Item = &'a str>,
        levels_left: usize,
    ) -> Option<Self> {
        if !matches!(first, "{" | "[") {
            return Some(Self::Scalar(first.into()));
        }
        let levels_left = levels_left.checked_sub(1)?;
        // A vector left to itself starts with room for four, which multiplies the memory of many
        // small containers.
        if first == "[" {
            let mut items = Vec::with_capacity(1);
            while let Some(token) = rest.next().filter(|token| *token != "]") {
                items.push(Self::starting_with(token, rest, levels_left)?);
            }
            return Some(Self::Array(items));
        }
        let mut entries = Vec::with_capacity(1);
        while let Some(key) = rest.next().filter(|token| *token != "}") {
            let value = Self::starting_with(rest.next()?, rest, levels_left)?;
            entries.push((key.into(), value));
        }
        Some(Self::Object(entries))
    }

    pub(super) fn string(text: &str) -> Self {
        Self::Scalar(serde_json::Value::from(text).to_string().into())
    }

    pub(super) fn object(entries: impl IntoIterator<Item = (&'static str, Self)>) -> Self {
        Self::Object(
            entries
                .into_iter()
                .map(|(name, value)| (key(name), value))
                .collect(),
        )
    }

    pub(super) fn scalar(&self) -> Option<&str> {
        if let Self::Scalar(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub(super) fn is_null(&self) -> bool {
        self.scalar() == Some("null")
    }

    pub(super) fn as_string(&self) -> Option<String> {
        decoded(self.scalar()?)
    }

    pub(super) fn as_number(&self) -> Option<&str> {
        self.scalar().filter(|text| is_number(text))
    }

    pub(super) fn as_integer(&self) -> Option<&str> {
        self.scalar().filter(|text| {
            text.trim_start_matches('-')
                .bytes()
                .all(|byte| byte.is_ascii_digit())
        })
    }

    /// The text of a string or an integer, so `42` and `"42"` both give `42`.
    pub(super) fn as_id(&self) -> Option<String> {
        self.as_integer()
            .map(str::to_owned)
            .or_else(|| self.as_string())
    }

    /// One spelling for all values that are equal as JSON. It is written without a second tree,
    /// which would take some tens of times the size of the text.
    pub(super) fn canonical(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write_canonical(f))
    }

    fn write_canonical(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(entries) => write_canonical_object(entries, f),
            Self::Array(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    f.write_str(comma_before(index))?;
                    item.write_canonical(f)?;
                }
                f.write_str("]")
            }
            Self::Scalar(text) => f.write_str(&canonical_scalar(text)),
        }
    }
}

/// The same as [`Json::canonical`], for the object with these entries.
pub(super) fn canonical_object(entries: &Entries) -> impl fmt::Display {
    fmt::from_fn(|f| write_canonical_object(entries, f))
}

fn write_canonical_object(entries: &Entries, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut sorted: Vec<_> = entries
        .iter()
        .map(|(key, value)| (canonical_scalar(key), value))
        .collect();
    sorted.sort_by(|left, right| left.0.cmp(&right.0));

    f.write_str("{")?;
    for (index, (key, value)) in sorted.iter().enumerate() {
        write!(f, "{}{key}:", comma_before(index))?;
        value.write_canonical(f)?;
    }
    f.write_str("}")
}

/// A name as a key, in quotes. It must need no escapes.
pub(super) fn key(plain_name: &str) -> Cow<'static, str> {
    format!("\"{plain_name}\"").into()
}

/// A key without its quotes and escapes.
pub(super) fn key_text(key: &str) -> Cow<'_, str> {
    let plain = &key[1..key.len() - 1];
    if plain.contains('\\') {
        decoded(key).map_or(plain.into(), Cow::from)
    } else {
        plain.into()
    }
}

/// The same for a key or a string that is given away, which is copied only if it must be.
pub(super) fn unquoted(literal: Cow<'_, str>) -> Cow<'_, str> {
    match literal {
        Cow::Borrowed(literal) => key_text(literal),
        Cow::Owned(literal) => key_text(&literal).into_owned().into(),
    }
}

pub(super) fn is_number(token: &str) -> bool {
    matches!(token.as_bytes(), [b'-' | b'0'..=b'9', ..])
}

pub(super) fn decoded(string_literal: &str) -> Option<String> {
    serde_json::from_str(string_literal).ok()
}

fn canonical_scalar(text: &str) -> Cow<'_, str> {
    let respelled = match text.as_bytes() {
        [b'"', ..] if text.contains('\\') => {
            decoded(text).map(|text| Json::string(&text).to_string())
        }
        [b'-' | b'0'..=b'9', ..] => canonical_number(text),
        _ => None,
    };
    respelled.map_or(text.into(), Cow::from)
}

/// One spelling for a number, so that `1.50` and `15e-1` are equal. A float would also merge long
/// ids that differ in their last digits.
fn canonical_number(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let digits = digits.trim_start_matches(['-', '0']);
    if digits.is_empty() {
        return Some("0".to_owned());
    }
    let shift = i64::try_from(digits.len()).ok()? - i64::try_from(fraction.len()).ok()?;
    let sign = if whole.starts_with('-') { "-" } else { "" };
    let exponent = exponent.parse::<i64>().ok()?.checked_add(shift)?;
    let digits = digits.trim_end_matches('0');
    Some(format!("{sign}0.{digits}e{exponent}"))
}

/// The brackets, keys and scalars of text that is known to be JSON.
pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    const BETWEEN: [char; 6] = [' ', '\t', '\r', '\n', ',', ':'];
    std::iter::from_fn(move || {
        text = text.trim_start_matches(BETWEEN);
        let length = match text.as_bytes().first()? {
            b'{' | b'}' | b'[' | b']' => 1,
            b'"' => string_length(text)?,
            _ => text
                .find(|c| BETWEEN.contains(&c) || matches!(c, '}' | ']'))
                .unwrap_or(text.len()),
        };
        let (token, rest) = text.split_at(length);
        text = rest;
        Some(token)
    })
}

/// The bytes of the string that `text` starts with, both quotes included.
fn string_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut position = 1;
    loop {
        match bytes.get(position)? {
            b'"' => return Some(position + 1),
            b'\\' => position += 2,
            _ => position += 1,
        }
    }
}

fn comma_before(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(entries) => {
                f.write_str("{")?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(f, "{}{key}:{value}", comma_before(index))?;
                }
                f.write_str("}")
            }
            Self::Array(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma_before(index))?;
                }
                f.write_str("]")
            }
            Self::Scalar(text) => f.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_spacing_changes_on_the_way_through() {
        let json = Json::parse(r#"{ "z\"": "a\\", "a": [1.50, "", "\\\"]"] }"#).unwrap();

        assert_eq!(json.to_string(), r#"{"z\"":"a\\","a":[1.50,"","\\\"]"]}"#);
    }

    #[test]
    fn equal_values_have_one_canonical_spelling() {
        for text in [r#"{"b": 1.50, "a": "\u0041"}"#, r#"{"a": "A", "b": 15e-1}"#] {
            let json = Json::parse(text).unwrap();
            assert_eq!(json.canonical().to_string(), r#"{"a":"A","b":0.15e1}"#);
        }
    }
}
