//! Reads a command's arguments from JSON text, without rounding a number in a filter or event.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, value::RawValue};

use crate::{base::text::spelled_alike, rules::event::filter};

/// A command's JSON, with its filter and its event intact. The admin function, the API and the
/// command line all read this, since a plain `Value` would lose digits before any check.
pub struct Payload(pub Value);

impl Payload {
    pub fn from_slice(json: &[u8]) -> serde_json::Result<Self> {
        // Text that has a flaw is read again as a whole, so that the error gives its line and
        // column.
        arguments_of(json)
            .or_else(|_| serde_json::from_slice(json))
            .map(Self)
    }
}

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<Source: Deserializer<'de>>(source: Source) -> Result<Self, Source::Error> {
        let json = Box::<RawValue>::deserialize(source)?;
        Self::from_slice(json.get().as_bytes()).map_err(Source::Error::custom)
    }
}

/// Reads a JSON object, and takes its `filter` and its `event` from the raw text.
fn arguments_of(json: &[u8]) -> serde_json::Result<Value> {
    let members: IndexMap<String, &RawValue> = serde_json::from_slice(json)?;
    let read = |(name, json): (String, &RawValue)| {
        let value = if spelled_alike(&name, "filter") {
            filter::text::to_value(json.get())
        } else if name == "event" && json.get().starts_with('{') {
            Value::from(json.get())
        } else {
            serde_json::from_str(json.get())?
        };
        Ok((name, value))
    };
    members.into_iter().map(read).collect()
}
