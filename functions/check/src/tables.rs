//! Whether a restored or a kept table can stand in for the stack's own.

use aws_sdk_dynamodb::{
    Client,
    types::{IndexStatus, KeySchemaElement, TableDescription, TableStatus},
};

/// The key and the indexes that one kind of table must have.
pub(crate) struct Shape {
    /// What its parameters' names start with.
    pub(crate) kind: &'static str,
    key: &'static [&'static str],
    /// The name and the key of each index.
    indexes: &'static [(&'static str, [&'static str; 2])],
}

/// The kinds of table that can be restored or kept.
pub(crate) const SHAPES: [Shape; 4] = [
    Shape {
        kind: "Webhooks",
        key: &["companyId", "webhookId"],
        indexes: &[
            ("due", ["troubled", "checkAt"]),
            ("troubled", ["troubled", "status"]),
        ],
    },
    Shape {
        kind: "Events",
        key: &["eventKey"],
        indexes: &[("externalId", ["externalId", "eventKey"])],
    },
    Shape {
        kind: "Deliveries",
        key: &["webhookKey", "deliveryId"],
        indexes: &[("failures", ["webhookKey", "failureId"])],
    },
    Shape {
        kind: "Accounts",
        key: &["companyId", "itemId"],
        indexes: &[("owed", ["owed", "dueAt"])],
    },
];

/// Fails, with a reason for the operator, unless the table has this shape and is ready for use.
pub(crate) async fn check(dynamodb: &Client, name: &str, shape: &Shape) -> Result<(), String> {
    let table = describe(dynamodb, name).await?;
    if !is_key(table.key_schema(), shape.key) {
        return Err(format!("{name} is another kind of table"));
    }

    let restore = table.restore_summary();
    if restore.is_some_and(|restore| restore.restore_in_progress()) {
        return Err(format!(
            "{name} is still being restored; deploy again when it is active"
        ));
    }
    if let Some(status) = table.table_status()
        && !matches!(status, TableStatus::Active | TableStatus::Updating)
    {
        return Err(format!(
            "{name} is {status}; deploy again when it is active"
        ));
    }

    for (index_name, key) in shape.indexes {
        check_index(&table, name, index_name, key)?;
    }
    Ok(())
}

/// Fails unless the table called `name` has this index, ready for use.
fn check_index(
    table: &TableDescription,
    name: &str,
    index_name: &str,
    key: &[&str],
) -> Result<(), String> {
    let index = table
        .global_secondary_indexes()
        .iter()
        .find(|index| index.index_name() == Some(index_name))
        .filter(|index| is_key(index.key_schema(), key));
    let Some(index) = index else {
        let key = key.join(" and ");
        return Err(format!(
            "{name} lacks the index {index_name}, on {key}; restore it with all its indexes, or \
             add a new one as docs/deploying.md says"
        ));
    };

    if let Some(status) = index.index_status()
        && !matches!(status, IndexStatus::Active | IndexStatus::Updating)
    {
        return Err(format!(
            "the index {index_name} of {name} is {status}; deploy again when it is active"
        ));
    }
    Ok(())
}

async fn describe(dynamodb: &Client, name: &str) -> Result<TableDescription, String> {
    let described = dynamodb.describe_table().table_name(name).send().await;
    let described = described.map_err(|error| match error.as_service_error() {
        Some(refusal) if refusal.is_resource_not_found_exception() => {
            format!("there is no table {name}")
        }
        _ => format!(
            "cannot describe {name}: {}",
            aws_sdk_dynamodb::Error::from(error)
        ),
    })?;
    described
        .table
        .ok_or_else(|| format!("DynamoDB gave no description of {name}"))
}

/// Whether the key is made of just the `wanted` attributes, in that order.
fn is_key(found: &[KeySchemaElement], wanted: &[&str]) -> bool {
    found
        .iter()
        .map(KeySchemaElement::attribute_name)
        .eq(wanted.iter().copied())
}
