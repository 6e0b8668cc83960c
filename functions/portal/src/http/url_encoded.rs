//! The fields of a query string or a form.

use indexmap::IndexMap;
use serde_json::{Value, json};
use url::form_urlencoded;

/// Names and values, in their order. A name may repeat.
#[derive(Clone, Default)]
pub(crate) struct UrlEncoded(pub(crate) Vec<(String, String)>);

impl UrlEncoded {
    pub(crate) fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// The first value of this name. An absent field is empty, like one that was not filled in.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.0
            .iter()
            .find(|(field, _)| field == name)
            .map_or("", |(_, value)| value)
    }

    /// Every value of this name.
    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(field, _)| field == name)
            .map(|(_, value)| value.as_str())
    }

    /// Keeps the fields of these names that are filled in, and trims the spaces that pasting adds.
    pub(crate) fn only(&self, names: &[&str]) -> Self {
        let mut kept = Self::default();
        for (name, value) in &self.0 {
            let value = value.trim();
            if names.contains(&name.as_str()) && !value.is_empty() {
                kept.push(name, value);
            }
        }
        kept
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the field is there, and not empty.
    pub(crate) fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    /// Adds a value, after any that the name already has.
    pub(crate) fn push(&mut self, name: &str, value: impl ToString) {
        self.0.push((name.to_owned(), value.to_string()));
    }

    /// Sets a field, in place of any values that it had.
    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.retain(|(field, _)| field != name);
        self.push(name, value);
        self
    }

    pub(crate) fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.0)
            .finish()
    }

    /// The fields as an operation's arguments. An empty field is left out, and a repeated one
    /// becomes a list.
    pub(crate) fn json(&self) -> Value {
        let mut grouped: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for (name, value) in self.0.iter().filter(|(_, value)| !value.is_empty()) {
            grouped.entry(name).or_default().push(value);
        }

        let mut arguments = json!({});
        for (name, values) in grouped {
            arguments[name] = match values[..] {
                [only] => json!(only),
                _ => json!(values),
            };
        }
        arguments
    }
}
