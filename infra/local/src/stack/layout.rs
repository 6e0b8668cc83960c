//! The tables and queues that the template makes on AWS. A test holds the two together.

use std::collections::BTreeSet;

use anyhow::Result;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType, Projection,
    ProjectionType, ScalarAttributeType, TimeToLiveSpecification,
};
use aws_sdk_sqs::types::QueueAttributeName;
use serde_json::json;

pub(super) const ACCOUNT: &str = "000000000000";
pub(super) const REGION: &str = "us-east-1";

pub(super) struct Table {
    pub(super) name: &'static str,
    /// The hash key, and then the range key if there is one.
    key: &'static [&'static str],
    /// Each index's name and key.
    indexes: &'static [(&'static str, [&'static str; 2])],
}

pub(super) const TABLES: [Table; 5] = [
    Table {
        name: "webhooks",
        key: &["companyId", "webhookId"],
        indexes: &[
            ("due", ["troubled", "checkAt"]),
            ("troubled", ["troubled", "status"]),
        ],
    },
    Table {
        name: "events",
        key: &["eventKey"],
        indexes: &[],
    },
    Table {
        name: "deliveries",
        key: &["webhookKey", "deliveryId"],
        indexes: &[("failures", ["webhookKey", "failureId"])],
    },
    Table {
        name: "accounts",
        key: &["companyId", "itemId"],
        indexes: &[("owed", ["owed", "dueAt"])],
    },
    Table {
        name: "lines",
        key: &["lineKey", "place"],
        indexes: &[("due", ["waiting", "wakeAt"])],
    },
];

pub(super) struct Queue {
    pub(super) name: &'static str,
    /// Only a queue that feeds a function has one, and a dead-letter queue with it.
    visibility_seconds: Option<u32>,
}

pub(super) const QUEUES: [Queue; 6] = [
    Queue {
        name: "events",
        visibility_seconds: Some(360),
    },
    Queue {
        name: "rejected",
        visibility_seconds: None,
    },
    Queue {
        name: "deliveries",
        visibility_seconds: Some(720),
    },
    Queue {
        name: "retries",
        visibility_seconds: Some(720),
    },
    Queue {
        name: "jobs",
        visibility_seconds: Some(360),
    },
    Queue {
        name: "lines",
        visibility_seconds: Some(720),
    },
];

const MAX_RECEIVES: u32 = 12;
const DAY_SECONDS: u32 = 86_400;

pub(super) fn queue_arn(name: &str) -> String {
    format!("arn:aws:sqs:{REGION}:{ACCOUNT}:{name}")
}

/// Creates the tables that do not exist yet.
pub(super) async fn create_tables(dynamodb: &aws_sdk_dynamodb::Client) -> Result<()> {
    let existing = dynamodb.list_tables().send().await?;
    for table in &TABLES {
        let exists = existing.table_names().iter().any(|name| name == table.name);
        if !exists {
            create_table(dynamodb, table).await?;
            enable_expiry(dynamodb, table).await?;
        }
    }
    Ok(())
}

async fn create_table(dynamodb: &aws_sdk_dynamodb::Client, table: &Table) -> Result<()> {
    let mut request = dynamodb
        .create_table()
        .table_name(table.name)
        .billing_mode(BillingMode::PayPerRequest);

    // Each attribute of any key is defined once.
    let index_keys = table.indexes.iter().flat_map(|(_, key)| key);
    let attributes: BTreeSet<_> = index_keys.chain(table.key).collect();
    for attribute in attributes {
        let definition = AttributeDefinition::builder()
            .attribute_name(*attribute)
            .attribute_type(ScalarAttributeType::S);
        request = request.attribute_definitions(definition.build()?);
    }

    for (name, key) in table.indexes {
        let keys_only = Projection::builder()
            .projection_type(ProjectionType::KeysOnly)
            .build();
        let index = GlobalSecondaryIndex::builder()
            .index_name(*name)
            .set_key_schema(Some(key_schema(key)?));
        request = request.global_secondary_indexes(index.projection(keys_only).build()?);
    }

    request
        .set_key_schema(Some(key_schema(table.key)?))
        .send()
        .await?;
    Ok(())
}

async fn enable_expiry(dynamodb: &aws_sdk_dynamodb::Client, table: &Table) -> Result<()> {
    let ttl = TimeToLiveSpecification::builder()
        .attribute_name("expiresAt")
        .enabled(true)
        .build()?;
    dynamodb
        .update_time_to_live()
        .table_name(table.name)
        .time_to_live_specification(ttl)
        .send()
        .await?;
    Ok(())
}

/// The schema of a key whose first attribute is the hash key.
fn key_schema(key: &[&str]) -> Result<Vec<KeySchemaElement>> {
    let parts = key.iter().zip([KeyType::Hash, KeyType::Range]);
    parts
        .map(|(name, role)| {
            Ok(KeySchemaElement::builder()
                .attribute_name(*name)
                .key_type(role)
                .build()?)
        })
        .collect()
}

/// Creates every queue, and a dead-letter queue for each that feeds a function.
pub(super) async fn create_queues(sqs: &aws_sdk_sqs::Client) -> Result<()> {
    let create = |name: &str, days: u32| {
        let request = sqs.create_queue().queue_name(name);
        request.attributes(
            QueueAttributeName::MessageRetentionPeriod,
            (days * DAY_SECONDS).to_string(),
        )
    };

    for queue in QUEUES {
        let name = queue.name;
        let Some(visibility_seconds) = queue.visibility_seconds else {
            create(name, 14).send().await?;
            continue;
        };

        let dead_letters = format!("{name}-dead-letter");
        create(&dead_letters, 14).send().await?;
        let redrive = json!({
            "deadLetterTargetArn": queue_arn(&dead_letters),
            "maxReceiveCount": MAX_RECEIVES,
        });
        create(name, 10)
            .attributes(
                QueueAttributeName::VisibilityTimeout,
                visibility_seconds.to_string(),
            )
            .attributes(QueueAttributeName::RedrivePolicy, redrive.to_string())
            .send()
            .await?;
    }
    Ok(())
}
