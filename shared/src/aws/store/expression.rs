//! Conditions and updates, written once for a single write or a transaction.

use std::collections::HashMap;

use aws_sdk_dynamodb::{
    error::BuildError,
    types::{Delete, Put, ReturnValuesOnConditionCheckFailure::AllOld, TransactWriteItem, Update},
};
use serde::Serialize;

use super::item::{Item, attribute};
use crate::base::time::Time;

/// The values behind an expression's `:name` placeholders. `None` until there is one, since
/// DynamoDB refuses an empty map.
#[derive(Clone, Default)]
pub(super) struct Values(pub(super) Option<Item>);

impl Values {
    pub(super) fn set(&mut self, placeholder: &str, value: impl Serialize) {
        self.0
            .get_or_insert_default()
            .insert(placeholder.to_owned(), attribute(value));
    }
}

/// What a write does to its item.
#[derive(Clone)]
pub(super) enum Action {
    Put(Item),
    Update { key: Item, expression: String },
    Delete { key: Item },
}

/// A write to one item, which `Store::write` or `Store::transact` has yet to send.
#[derive(Clone)]
pub(super) struct Write<'a> {
    pub(super) table: &'a str,
    pub(super) action: Action,
    pub(super) condition: Option<String>,
    pub(super) values: Values,
}

impl<'a> Write<'a> {
    fn new(table: &'a str, action: Action) -> Self {
        Self {
            table,
            action,
            condition: None,
            values: Values::default(),
        }
    }

    pub(super) fn put(table: &'a str, item: Item) -> Self {
        Self::new(table, Action::Put(item))
    }

    /// A put that fails if the item exists, unless it has expired.
    pub(super) fn create(table: &'a str, item: Item, now: Time) -> Self {
        Self::put(table, item)
            .only_if("attribute_not_exists(#format) OR expiresAt <= :now")
            .with(":now", now.seconds())
    }

    pub(super) fn update(table: &'a str, key: Item, expression: impl Into<String>) -> Self {
        Self::new(
            table,
            Action::Update {
                key,
                expression: expression.into(),
            },
        )
    }

    pub(super) fn delete(table: &'a str, key: Item) -> Self {
        Self::new(table, Action::Delete { key })
    }

    /// Sets the condition, in place of any earlier one.
    pub(super) fn only_if(self, condition: impl Into<String>) -> Self {
        Self {
            condition: Some(condition.into()),
            ..self
        }
    }

    /// Adds to the condition that an attribute is still as it was read, or still absent.
    ///
    /// The condition so far must have no outer `OR`.
    pub(super) fn only_if_still(self, name: &str, read: Option<impl Serialize>) -> Self {
        let earlier = match &self.condition {
            Some(condition) => format!("{condition} AND "),
            None => String::new(),
        };
        match read {
            None => self.only_if(format!("{earlier}attribute_not_exists(#{name})")),
            Some(value) => self
                .only_if(format!("{earlier}#{name} = :{name}Read"))
                .with(&format!(":{name}Read"), value),
        }
    }

    /// Binds a value to a `:placeholder` of the condition or the update.
    pub(super) fn with(mut self, placeholder: &str, value: impl Serialize) -> Self {
        self.values.set(placeholder, value);
        self
    }

    /// The attribute names behind the `#name` placeholders of the update and the condition.
    pub(super) fn names(&self) -> Option<HashMap<String, String>> {
        let update = match &self.action {
            Action::Update { expression, .. } => expression,
            Action::Put(_) | Action::Delete { .. } => "",
        };
        let condition = self.condition.as_deref().unwrap_or_default();
        names(&format!("{update} {condition}"))
    }

    /// This write as one item of a transaction.
    pub(super) fn in_transaction(&self) -> Result<TransactWriteItem, BuildError> {
        let item = TransactWriteItem::builder();
        let item = match &self.action {
            Action::Put(new) => {
                let put = conditional!(Put::builder(), self).set_item(Some(new.clone()));
                item.put(put.build()?)
            }
            Action::Update { key, expression } => {
                let update = conditional!(Update::builder(), self)
                    .set_key(Some(key.clone()))
                    .update_expression(expression);
                item.update(update.build()?)
            }
            Action::Delete { key } => {
                let delete = conditional!(Delete::builder(), self).set_key(Some(key.clone()));
                item.delete(delete.build()?)
            }
        };
        Ok(item.build())
    }
}

/// Gives one of the SDK's builders a write's table, condition and placeholders.
///
/// It is a macro because the six builders have the same methods, but no trait in common.
///
/// ```text
/// conditional!(client.put_item(), write)
/// ```
///
/// expands to
///
/// ```text
/// client.put_item()
///     .table_name(write.table)
///     .set_condition_expression(write.condition.clone())
///     .set_expression_attribute_names(write.names())
///     .set_expression_attribute_values(write.values.0.clone())
///     .set_return_values_on_condition_check_failure(write.condition.as_ref().map(|_| AllOld))
/// ```
macro_rules! conditional {
    ($builder:expr, $write:expr) => {
        $builder
            .table_name($write.table)
            .set_condition_expression($write.condition.clone())
            .set_expression_attribute_names($write.names())
            .set_expression_attribute_values($write.values.0.clone())
            .set_return_values_on_condition_check_failure($write.condition.as_ref().map(|_| AllOld))
    };
}
pub(super) use conditional;

/// Maps each `#word` of an expression to `word`, which lets it name an attribute that is a reserved
/// word. `None` if there is none, since DynamoDB refuses an empty map.
pub(super) fn names(expression: &str) -> Option<HashMap<String, String>> {
    let mut names = HashMap::new();
    for after_hash in expression.split('#').skip(1) {
        let word: String = after_hash
            .chars()
            .take_while(|c| c.is_alphanumeric())
            .collect();
        names.insert(format!("#{word}"), word);
    }
    if names.is_empty() { None } else { Some(names) }
}
