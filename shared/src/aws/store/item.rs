//! Converts between Pombo's types and DynamoDB's items.

use std::{collections::HashMap, fmt::Display};

use aws_sdk_dynamodb::types::AttributeValue;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{ids::CompanyId, time::Time},
};

pub(super) type Item = HashMap<String, AttributeValue>;

/// Makes an item of text attributes. Keys, and the other attributes that exist only for an index,
/// are all text.
pub(super) fn texts<const COUNT: usize>(attributes: [(&str, &dyn Display); COUNT]) -> Item {
    attributes
        .into_iter()
        .map(|(name, value)| (name.to_owned(), AttributeValue::S(value.to_string())))
        .collect()
}

pub(super) fn attribute(value: impl Serialize) -> AttributeValue {
    serde_dynamo::to_attribute_value(value).expect("Pombo's types are all storable")
}

/// Where what belongs to no company is kept in the accounts table. No company can have this id.
pub(super) const EVERYONE: &str = "*";

/// The partition of the accounts table for a company's items, or for those of no company.
pub(super) fn owner_or_everyone(owner: Option<&CompanyId>) -> &str {
    owner.map_or(EVERYONE, CompanyId::as_str)
}

/// A key in the accounts table, whose sort key is `kind#id`.
pub(super) fn account_key(company: &impl Display, kind: &str, id: impl Display) -> Item {
    texts([
        ("companyId", company),
        ("itemId", &format_args!("{kind}#{id}")),
    ])
}

/// Makes the item that stores `value` under `key`, in the latest format.
pub(super) fn encode(value: &impl Serialize, key: Item) -> Result<Item, Fault> {
    let mut item: Item =
        serde_dynamo::to_item(value).map_err(|cause| Fault::Unexpected(cause.to_string()))?;
    // Absent attributes keep items small and sparse indexes sparse.
    item.retain(|_, value| !value.is_null());
    item.extend(key);
    item.insert("format".to_owned(), attribute(LATEST_FORMAT));
    Ok(item)
}

/// Reads an item. `None` if it has expired, since it then counts as absent however long TTL takes
/// to delete it.
pub(super) fn decode<T: DeserializeOwned>(item: Item, now: Time) -> Result<Option<T>, Fault> {
    let number = |name| item.get(name)?.as_n().ok()?.parse::<i64>().ok();
    let format = number("format").and_then(|format| u32::try_from(format).ok());
    if let Some(format) = format
        && format > LATEST_FORMAT
    {
        return Err(Fault::LaterFormat(format));
    }
    if number("expiresAt").is_some_and(|expires_at| expires_at <= now.seconds()) {
        return Ok(None);
    }
    serde_dynamo::from_item(item)
        .map(Some)
        .map_err(|cause| Fault::unreadable("a stored item", cause))
}

/// Reads an item as of a time before anything had expired.
pub(super) fn decode_even_if_expired<T: DeserializeOwned>(item: Item) -> Result<Option<T>, Fault> {
    decode(item, Time::from_millis(0))
}

/// Reads those of the items that have not expired.
pub(super) fn decode_all<T: DeserializeOwned>(
    items: Vec<Item>,
    now: Time,
) -> Result<Vec<T>, Fault> {
    items
        .into_iter()
        .filter_map(|item| decode(item, now).transpose())
        .collect()
}
