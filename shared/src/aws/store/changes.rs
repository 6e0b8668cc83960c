//! Builds an update expression.

use std::collections::BTreeMap;

use aws_sdk_dynamodb::types::AttributeValue;
use serde::Serialize;

use super::{
    expression::{Values, Write},
    item::{Item, attribute},
};

/// An update of attributes in place, which leaves alone those that it does not name.
///
/// The value given for the attribute `name` is bound to `:name`, so a condition can use it too.
#[derive(Default)]
pub(super) struct Changes {
    set: Vec<String>,
    removed: Vec<String>,
    added: Vec<String>,
    values: Item,
}

impl Changes {
    /// Sets an attribute, or removes it if the value is null.
    pub(super) fn set(self, name: &str, value: impl Serialize) -> Self {
        self.set_attribute(name, attribute(value))
    }

    /// Sets each field of a struct.
    pub(super) fn set_all(mut self, fields: &impl Serialize) -> Self {
        let AttributeValue::M(fields) = attribute(fields) else {
            return self;
        };
        // Sorted, so that the same changes always give the same expression.
        for (name, value) in BTreeMap::from_iter(fields) {
            self = self.set_attribute(&name, value);
        }
        self
    }

    /// Sets an attribute unless the item has it already.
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

    /// Adds to a number or to a set. An absent attribute counts as zero, or as empty.
    pub(super) fn add(mut self, name: &str, value: impl Serialize) -> Self {
        self.added.push(format!("#{name} :{name}"));
        self.values.insert(format!(":{name}"), attribute(value));
        self
    }

    /// The write that makes these changes to one item. It creates the item, unless a condition
    /// forbids that.
    pub(super) fn to(self, table: &str, key: Item) -> Write<'_> {
        let mut clauses = Vec::new();
        for (verb, parts) in [
            ("SET", self.set),
            ("REMOVE", self.removed),
            ("ADD", self.added),
        ] {
            if !parts.is_empty() {
                clauses.push(format!("{verb} {}", parts.join(", ")));
            }
        }

        let mut write = Write::update(table, key, clauses.join(" "));
        if !self.values.is_empty() {
            write.values = Values(Some(self.values));
        }
        write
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
