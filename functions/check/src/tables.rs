//! Whether a restored or a kept table can stand in for the stack's own.

use aws_sdk_dynamodb::{
    Client,
    types::{IndexStatus, KeySchemaElement, TableDescription, TableStatus},
};

pub(crate) struct Shape {
    /// What its parameters' names start with.
    pub(crate) kind: &'static str,
    key: &'static [&'static str],
    /// Each one's name and key.
    indexes: &'static [(&'static str, [&'static str; 2])],
}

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
        indexes: &[],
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

pub(crate) async fn check(dynamodb: &Client, name: &str, shape: &Shape) -> Result<(), String> {
    let table = describe(dynamodb, name).await?;
    if !is_key(table.key_schema(), shape.key) {
        return Err(format!("{name} is another kind of table"));
    }
    if table
        .restore_summary()
        .is_some_and(|restore| restore.restore_in_progress())
    {
        return Err(format!(
            "{name} is still being restored; deploy again when it is active"
        ));
    }
    if let Some(status) = table
        .table_status()
        .filter(|it| !matches!(it, TableStatus::Active | TableStatus::Updating))
    {
        return Err(format!(
            "{name} is {status}; deploy again when it is active"
        ));
    }
    for (index_name, key) in shape.indexes {
        let index = table
            .global_secondary_indexes()
            .iter()
            .find(|index| index.index_name() == Some(index_name));
        let Some(index) = index.filter(|index| is_key(index.key_schema(), key)) else {
            let key = key.join(" and ");
            return Err(format!(
                "{name} lacks the index {index_name}, on {key}; restore it with all its indexes"
            ));
        };
        let is_usable =
            |status: &&IndexStatus| matches!(status, IndexStatus::Active | IndexStatus::Updating);
        if let Some(status) = index.index_status().filter(|status| !is_usable(status)) {
            return Err(format!(
                "the index {index_name} of {name} is {status}; deploy again when it is active"
            ));
        }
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

fn is_key(found: &[KeySchemaElement], wanted: &[&str]) -> bool {
    found
        .iter()
        .map(KeySchemaElement::attribute_name)
        .eq(wanted.iter().copied())
}
