//! Builds an update expression.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::AttributeValue;
use serde::Serialize;

use super::{
    expression::{Values, Write},
    item::{Item, attribute},
};

/// An update of attributes in place, which leaves alone those that it does not name.
#[derive(Default)]
pub(super) struct Changes {
    set: Vec<String>,
    removed: Vec<String>,
    added: Vec<String>,
    values: Item,
}

impl Changes {
    /// Null removes the attribute.
    pub(super) fn set(self, name: &str, value: impl Serialize) -> Self {
        self.set_attribute(name, attribute(value))
    }

    /// Sets each field of a struct.
    pub(super) fn set_all(self, fields: &impl Serialize) -> Self {
        let fields: BTreeMap<_, _> = attribute(fields)
            .as_m()
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .collect();
        fields.into_iter().fold(self, |changes, (name, value)| {
            changes.set_attribute(&name, value)
        })
    }

    pub(super) fn set_if_absent(mut self, name: &str, value: impl Serialize) -> Self {
        self.set
            .push(format!("#{name} = if_not_exists(#{name}, :{name})"));
        self.values.insert(format!(":{name}"), attribute(value));
        self
    }

    pub(super) fn remove(mut self, names: &[&str]) -> Self {
        self.removed
            .extend(names.iter().map(|name| format!("#{name}")));
        self
    }

    /// To a number or a set.
    pub(super) fn add(mut self, name: &str, value: impl Serialize) -> Self {
        self.added.push(format!("#{name} :{name}"));
        self.values.insert(format!(":{name}"), attribute(value));
        self
    }

    pub(super) fn to(self, table: &str, key: Item) -> Write<'_> {
        let clauses = [
            ("SET", self.set),
            ("REMOVE", self.removed),
            ("ADD", self.added),
        ]
        .into_iter();
        let clauses = clauses
            .filter(|(_, parts)| !parts.is_empty())
            .map(|(verb, parts)| format!("{verb} {}", parts.join(", ")));
        let values = Values(Some(self.values).filter(|values| !values.is_empty()));
        Write {
            values,
            ..Write::update(table, key, clauses.collect::<Vec<_>>().join(" "))
        }
    }

    fn set_attribute(mut self, name: &str, value: AttributeValue) -> Self {
        if value.is_null() {
            return self.remove(&[name]);
        }
        self.set.push(format!("#{name} = :{name}"));
        self.values.insert(format!(":{name}"), value);
        self
    }
}
