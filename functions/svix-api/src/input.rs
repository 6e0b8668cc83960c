//! The fields of a request's query and body. A handler takes those that it knows, and any that is
//! left is refused by name.

use indexmap::IndexMap;
use pombo_shared::{
    base::{refusal::Refusal, text::quoted_name},
    invalid,
    operations::arguments::{Argument, BadArgument},
};
use serde_json::{Value, json, value::RawValue};

pub(crate) struct Input {
    pub(crate) query: Fields,
    pub(crate) body: Fields,
}

/// The fields of one JSON object, or of a query, that have yet to be read.
pub(crate) struct Fields {
    /// Where they lie, as in `["body", "application"]`.
    place: Vec<String>,
    /// Each stays text until it is taken, so that a payload's numbers and escapes are kept.
    unread: IndexMap<String, Box<RawValue>>,
}

impl Input {
    pub(crate) fn new(query: &str, body: &[u8]) -> Result<Self, Refusal> {
        let body = if body.trim_ascii().is_empty() {
            b"{}"
        } else {
            body
        };
        Ok(Self {
            query: Fields::of_query(query),
            body: Fields::of_object(body, vec!["body".to_owned()])?,
        })
    }

    /// Refuses any field that nobody has taken.
    pub(crate) fn end(self) -> Result<(), Refusal> {
        self.query.end()?;
        self.body.end()
    }
}

impl Fields {
    /// A name that is repeated has its values joined by commas, as a list in a query is.
    fn of_query(query: &str) -> Self {
        let mut values = IndexMap::<String, Vec<String>>::new();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()).into_owned() {
            if !value.is_empty() {
                values.entry(name).or_default().push(value);
            }
        }
        let as_json = |values: Vec<String>| {
            serde_json::value::to_raw_value(&values.join(",")).expect("any text is JSON")
        };
        Self {
            place: vec!["query".to_owned()],
            unread: values
                .into_iter()
                .map(|(name, all)| (name, as_json(all)))
                .collect(),
        }
    }

    fn of_object(json: &[u8], place: Vec<String>) -> Result<Self, Refusal> {
        match serde_json::from_slice(json) {
            Ok(unread) => Ok(Self { place, unread }),
            // The parser's own words could quote a secret.
            Err(cause) => Err(Refusal {
                field: place,
                ..invalid!(
                    "must be a JSON object; see line {}, column {}",
                    cause.line(),
                    cause.column()
                )
            }),
        }
    }

    /// Takes a field out, and reads it as an operation would read an argument of that type.
    pub(crate) fn take<T: Argument>(&mut self, name: &str) -> Result<T, Refusal> {
        let read = match self.take_value(name)? {
            None => T::when_absent().ok_or(BadArgument::Required.into()),
            Some(Value::Null) => T::when_null().ok_or(BadArgument::Required.into()),
            Some(value) => T::read(value),
        };
        read.map_err(|cause| self.refuse(name, cause))
    }

    /// Takes a field out as it is, for an operation to check. `None` if it is absent.
    pub(crate) fn take_value(&mut self, name: &str) -> Result<Option<Value>, Refusal> {
        let raw = self.unread.shift_remove(name);
        let value = raw.map(|raw| serde_json::from_str(raw.get())).transpose();
        value.map_err(|_| self.refuse(name, invalid!("is nested too deeply, or has a bad number")))
    }

    /// Takes out an optional number of seconds.
    pub(crate) fn take_seconds(&mut self, name: &str) -> Result<Option<u32>, Refusal> {
        let value = self.take_value(name)?.unwrap_or_default();
        serde_json::from_value(value)
            .map_err(|_| self.refuse(name, invalid!("must be a whole number of seconds")))
    }

    /// Takes out a field that must be an object, and keeps its text as it came.
    pub(crate) fn take_raw_object(&mut self, name: &str) -> Result<Box<RawValue>, Refusal> {
        match self.unread.shift_remove(name) {
            Some(raw) if raw.get().starts_with('{') => Ok(raw),
            Some(_) => Err(self.refuse(name, BadArgument::NotObject.into())),
            None => Err(self.refuse(name, BadArgument::Required.into())),
        }
    }

    /// Takes out an optional object that has fields of its own.
    pub(crate) fn take_fields(&mut self, name: &str) -> Result<Option<Self>, Refusal> {
        let raw = self
            .unread
            .shift_remove(name)
            .filter(|raw| raw.get() != "null");
        let place = [&self.place[..], &[name.to_owned()]].concat();
        raw.map(|raw| Self::of_object(raw.get().as_bytes(), place))
            .transpose()
    }

    /// Takes out a field that Pombo cannot vary. Clients send some that their user never set, so
    /// it passes if it is empty, or is one of the `harmless` values.
    pub(crate) fn unsupported(&mut self, name: &str, harmless: &[Value]) -> Result<(), Refusal> {
        match self.take_value(name)? {
            Some(value) if !is_empty(&value) && !harmless.contains(&value) => Err(self.refuse(
                name,
                invalid!("Pombo supports {name} only as one of {}", json!(harmless)),
            )),
            _ => Ok(()),
        }
    }

    /// Refuses a field that is left, unless it asks for nothing.
    pub(crate) fn end(mut self) -> Result<(), Refusal> {
        while let Some((name, raw)) = self.unread.pop() {
            if !serde_json::from_str(raw.get()).is_ok_and(|value| is_empty(&value)) {
                let shown = quoted_name(&name).to_string();
                let name = shown.trim_matches('"');
                return Err(self.refuse(name, invalid!("Pombo does not support {name} here")));
            }
        }
        Ok(())
    }

    /// A refusal of the field with this name.
    pub(crate) fn refuse(&self, name: &str, cause: Refusal) -> Refusal {
        Refusal {
            field: [&self.place[..], &[name.to_owned()], &cause.field[..]].concat(),
            ..cause
        }
    }
}

/// Whether a value is what a client sends for a field that was not set.
pub(crate) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        // A query has only text.
        Value::String(text) => text.is_empty() || text == "false",
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(true) | Value::Number(_) => false,
    }
}
