//! The fields of a query string or a form.

use indexmap::IndexMap;
use serde_json::{Value, json};
use url::form_urlencoded;

#[derive(Clone, Default)]
pub(crate) struct UrlEncoded(pub(crate) Vec<(String, String)>);

impl UrlEncoded {
    pub(crate) fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// Empty when absent, as a form sends it.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.0
            .iter()
            .find(|(field, _)| field == name)
            .map_or("", |(_, value)| value)
    }

    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |(field, _)| field == name)
            .map(|(_, value)| value.as_str())
    }

    /// Those of these names that are filled in, less the spaces that pasting adds.
    pub(crate) fn only(&self, names: &[&str]) -> Self {
        let kept = self
            .0
            .iter()
            .filter(|(name, value)| names.contains(&name.as_str()) && !value.trim().is_empty());
        Self(
            kept.map(|(name, value)| (name.clone(), value.trim().to_owned()))
                .collect(),
        )
    }

    pub(crate) fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.0.retain(|(field, _)| field != name);
        self.0.push((name.to_owned(), value.to_string()));
        self
    }

    pub(crate) fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.0)
            .finish()
    }

    /// An empty field is absent, and a repeated one is a list.
    pub(crate) fn json(&self) -> Value {
        let mut grouped: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for (name, value) in self.0.iter().filter(|(_, value)| !value.is_empty()) {
            grouped.entry(name).or_default().push(value);
        }
        grouped
            .into_iter()
            .map(|(name, values)| {
                (
                    name,
                    if let [only] = values[..] {
                        json!(only)
                    } else {
                        json!(values)
                    },
                )
            })
            .collect()
    }
}
