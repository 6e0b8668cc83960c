//! Conditions and updates, written once for a single write or a transaction.

use std::collections::HashMap;

use aws_sdk_dynamodb::{
    error::BuildError,
    types::{Delete, Put, ReturnValuesOnConditionCheckFailure::AllOld, TransactWriteItem, Update},
};
use serde::Serialize;

use super::item::{Item, attribute};
use crate::base::time::Time;

/// The values behind an expression's `:name` placeholders.
#[derive(Clone, Default)]
pub(super) struct Values(pub(super) Option<Item>);

impl Values {
    pub(super) fn set(&mut self, placeholder: &str, value: impl Serialize) {
        self.0
            .get_or_insert_default()
            .insert(placeholder.to_owned(), attribute(value));
    }
}

#[derive(Clone)]
pub(super) enum Action {
    Put(Item),
    Update { key: Item, expression: String },
    Delete { key: Item },
}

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

    /// A put that replaces only an item that has expired.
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

    pub(super) fn only_if(self, condition: impl Into<String>) -> Self {
        Self {
            condition: Some(condition.into()),
            ..self
        }
    }

    /// Adds to the condition that an attribute is as it was read, be that absent. The condition so far has no outer `OR`.
    pub(super) fn only_if_still(self, name: &str, read: Option<impl Serialize>) -> Self {
        let earlier = self
            .condition
            .as_ref()
            .map(|condition| format!("{condition} AND "))
            .unwrap_or_default();
        match read {
            None => self.only_if(format!("{earlier}attribute_not_exists(#{name})")),
            Some(value) => self
                .only_if(format!("{earlier}#{name} = :{name}Read"))
                .with(&format!(":{name}Read"), value),
        }
    }

    pub(super) fn with(mut self, placeholder: &str, value: impl Serialize) -> Self {
        self.values.set(placeholder, value);
        self
    }

    pub(super) fn names(&self) -> Option<HashMap<String, String>> {
        let update = if let Action::Update { expression, .. } = &self.action {
            expression
        } else {
            ""
        };
        names(&format!(
            "{update} {}",
            self.condition.as_deref().unwrap_or_default()
        ))
    }

    pub(super) fn in_transaction(&self) -> Result<TransactWriteItem, BuildError> {
        let item = TransactWriteItem::builder();
        let item = match &self.action {
            Action::Put(new) => item.put(
                conditional!(Put::builder(), self)
                    .set_item(Some(new.clone()))
                    .build()?,
            ),
            Action::Update { key, expression } => item.update(
                conditional!(Update::builder(), self)
                    .set_key(Some(key.clone()))
                    .update_expression(expression)
                    .build()?,
            ),
            Action::Delete { key } => item.delete(
                conditional!(Delete::builder(), self)
                    .set_key(Some(key.clone()))
                    .build()?,
            ),
        };
        Ok(item.build())
    }
}

/// The SDK's six builders for a write have the same methods, but no trait in common.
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

/// Lets an expression write a reserved word as `#word`.
pub(super) fn names(expression: &str) -> Option<HashMap<String, String>> {
    let words = expression
        .split('#')
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
    let names: HashMap<_, _> = words
        .map(|word| (format!("#{word}"), word.to_owned()))
        .collect();
    (!names.is_empty()).then_some(names)
}
