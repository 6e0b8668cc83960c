//! A filter as text, which is how it is stored.
//!
//! `serde_json::Value` rounds a whole number of more than 64 bits. So wherever a filter with such a
//! number travels in a `Value`, it is a string that holds the filter's JSON.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::leaf::Number;
use crate::{
    base::refusal::Refusal,
    reasons,
    rules::event::json::{Json, is_number, tokens},
};

const MAX_BYTES: usize = 4096;
/// Levels of JSON, of which each `$or` takes two. It is serde_json's limit.
const MAX_NESTING: usize = 128;

reasons! {
    enum BadPatternText {
        TooLarge: Invalid => "tem mais de 4 KiB", "is larger than 4 KiB";
        TooNested: Invalid =>
            "tem mais de {MAX_NESTING} níveis de JSON",
            "has more than {MAX_NESTING} levels of JSON";
        NotJson { line: usize, column: usize }: Invalid =>
            "não é JSON, a partir da linha {line}, coluna {column}",
            "is not JSON, from line {line}, column {column}";
    }
}

/// The text to store for a filter that was given as an object, or as a string of JSON.
pub(crate) fn from_value(given: Value) -> Result<String, Refusal> {
    match given {
        Value::String(text) => Ok(shown(&json_of(&text)?)),
        other => Ok(other.to_string()),
    }
}

/// Reads a filter that someone typed, as `to_value` gives it.
pub fn json_of(typed: &str) -> Result<Value, Refusal> {
    Ok(to_value(&parsed(typed)?.to_string()))
}

/// The filter as an object, or else as a string if an object would round one of its numbers.
pub fn to_value(text: &str) -> Value {
    exact_value(text).unwrap_or_else(|| text.into())
}

/// The JSON text of what `to_value` gave.
pub fn shown(filter: &Value) -> String {
    filter
        .as_str()
        .map_or_else(|| filter.to_string(), str::to_owned)
}

/// Reads a filter's text as JSON, within the limits on size and depth.
pub(super) fn parsed(text: &str) -> Result<Json<'_>, Refusal> {
    if let Err(cause) = serde_json::from_str::<IgnoredAny>(text) {
        return Err(BadPatternText::NotJson {
            line: cause.line(),
            column: cause.column(),
        }
        .into());
    }
    // Spacing does not count. The sum leaves out commas and colons too, and only keeps a huge text
    // from being built.
    if tokens(text).map(str::len).sum::<usize>() > MAX_BYTES {
        return Err(BadPatternText::TooLarge.into());
    }
    let json = Json::of_valid(text, MAX_NESTING).ok_or(BadPatternText::TooNested)?;
    if text.len() > MAX_BYTES && json.to_string().len() > MAX_BYTES {
        return Err(BadPatternText::TooLarge.into());
    }
    Ok(json)
}

/// The text as a `Value`, unless that would round one of its numbers.
fn exact_value(text: &str) -> Option<Value> {
    let value = serde_json::from_str(text).ok()?;
    let mut numbers = tokens(text).filter(|token| is_number(token));
    if numbers.all(keeps_its_value) {
        Some(value)
    } else {
        None
    }
}

fn keeps_its_value(number: &str) -> bool {
    let kept = number.parse::<serde_json::Number>();
    kept.is_ok_and(|kept| Number::of_text(&kept.to_string()) == Number::of_text(number))
}
