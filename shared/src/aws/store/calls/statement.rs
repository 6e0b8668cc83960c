//! Writes in PartiQL, the only form in which DynamoDB takes conditional writes in a batch.

use aws_sdk_dynamodb::types::AttributeValue;

use crate::aws::store::item::Item;

/// A write for the usual case alone. It must do just what its `Write` would, or else fail.
pub(in crate::aws::store) struct Statement {
    pub(super) text: String,
    pub(super) parameters: Vec<AttributeValue>,
    pub(super) table: String,
    pub(super) key: Item,
    /// Whether it asks for the item that it leaves.
    pub(super) returns_item: bool,
}

impl Statement {
    /// Stores an item, and fails if there is one under its `key`, even one that has expired.
    pub(in crate::aws::store) fn insert(table: &str, key: Item, item: &Item) -> Self {
        let (fields, parameters): (Vec<_>, _) = sorted(item)
            .map(|(name, value)| (format!("'{name}': ?"), value.clone()))
            .unzip();
        Self {
            text: format!("INSERT INTO \"{table}\" VALUE {{{}}}", fields.join(", ")),
            parameters,
            table: table.to_owned(),
            key,
            returns_item: false,
        }
    }

    /// Changes an item from `before` to `after`, and leaves alone any attribute that is in
    /// neither. It fails unless the item exists, has the attributes of `expected`, and has none of
    /// those that only `after` has.
    pub(in crate::aws::store) fn change(
        table: &str,
        key: Item,
        expected: &Item,
        before: &Item,
        after: &Item,
    ) -> Self {
        let mut parameters = Vec::new();
        let mut changes = Vec::new();
        for (name, value) in sorted(after).filter(|(name, it)| before.get(*name) != Some(it)) {
            changes.push(format!("SET \"{name}\" = ?"));
            parameters.push(value.clone());
        }
        changes.extend(only_in(before, after).map(|name| format!("REMOVE \"{name}\"")));

        let mut conditions = Vec::new();
        for (name, value) in sorted(&key).chain(sorted(expected)) {
            conditions.push(format!("\"{name}\" = ?"));
            parameters.push(value.clone());
        }
        conditions.extend(only_in(after, before).map(|name| format!("\"{name}\" IS MISSING")));

        let (changes, conditions) = (changes.join(" "), conditions.join(" AND "));
        Self {
            text: format!("UPDATE \"{table}\" {changes} WHERE {conditions}"),
            parameters,
            table: table.to_owned(),
            key,
            returns_item: false,
        }
    }

    /// Has a change return the item that it leaves.
    pub(in crate::aws::store) fn returning_item(mut self) -> Self {
        self.text += " RETURNING ALL NEW *";
        self.returns_item = true;
        self
    }

    pub(super) fn has_same_item_as(&self, other: &Self) -> bool {
        self.table == other.table && self.key == other.key
    }
}

/// The attributes by name, so that the same write always gives the same text. Their names are
/// Pombo's own, and every value goes as a parameter.
fn sorted(item: &Item) -> impl Iterator<Item = (&String, &AttributeValue)> {
    let mut attributes = Vec::from_iter(item);
    attributes.sort_unstable_by_key(|(name, _)| *name);
    attributes.into_iter()
}

/// The names of the attributes that `item` has and `other` lacks.
fn only_in<'a>(item: &'a Item, other: &Item) -> impl Iterator<Item = &'a String> {
    let names = sorted(item).map(|(name, _)| name);
    names.filter(|name| !other.contains_key(*name))
}
