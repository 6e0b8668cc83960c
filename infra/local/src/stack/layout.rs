//! The tables and queues that the template makes on AWS. A test holds the two together.

use std::collections::BTreeSet;

use anyhow::Result;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, CreateGlobalSecondaryIndexAction, GlobalSecondaryIndex,
    GlobalSecondaryIndexUpdate, KeySchemaElement, KeyType, Projection, ProjectionType,
    ScalarAttributeType, TimeToLiveSpecification,
};
use aws_sdk_sqs::types::QueueAttributeName;
use serde_json::json;

pub(super) const ACCOUNT: &str = "000000000000";
pub(super) const REGION: &str = "us-east-1";

pub(super) struct Table {
    pub(super) name: &'static str,
    /// The hash key, and then the range key if there is one.
    key: &'static [&'static str],
    indexes: &'static [Index],
}

struct Index {
    name: &'static str,
    key: [&'static str; 2],
    /// The attributes that it holds beside the keys.
    attributes: &'static [&'static str],
}

const fn keys_only(name: &'static str, key: [&'static str; 2]) -> Index {
    Index {
        name,
        key,
        attributes: &[],
    }
}

pub(super) const TABLES: [Table; 5] = [
    Table {
        name: "webhooks",
        key: &["companyId", "webhookId"],
        indexes: &[
            keys_only("due", ["troubled", "checkAt"]),
            keys_only("troubled", ["troubled", "status"]),
        ],
    },
    Table {
        name: "events",
        key: &["eventKey"],
        indexes: &[Index {
            name: "externalId",
            key: ["externalId", "eventKey"],
            attributes: &["eventId", "eventType", "acceptedAt", "at"],
        }],
    },
    Table {
        name: "deliveries",
        key: &["webhookKey", "deliveryId"],
        indexes: &[keys_only("failures", ["webhookKey", "failureId"])],
    },
    Table {
        name: "accounts",
        key: &["companyId", "itemId"],
        indexes: &[keys_only("owed", ["owed", "dueAt"])],
    },
    Table {
        name: "lines",
        key: &["lineKey", "place"],
        indexes: &[keys_only("due", ["waiting", "wakeAt"])],
    },
];

pub(super) struct Queue {
    pub(super) name: &'static str,
    /// Only a queue that feeds a function has one, and a dead-letter queue with it.
    visibility_seconds: Option<u32>,
}

/// The name of the FIFO queue of events.
pub const ORDERED_EVENTS: &str = "ordered-events.fifo";

pub(super) const QUEUES: [Queue; 7] = [
    Queue {
        name: ORDERED_EVENTS,
        visibility_seconds: Some(360),
    },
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

/// Creates the tables that do not exist yet, and adds the indexes that an earlier version's lack.
pub(super) async fn create_tables(dynamodb: &aws_sdk_dynamodb::Client) -> Result<()> {
    let existing = dynamodb.list_tables().send().await?;
    for table in &TABLES {
        let exists = existing.table_names().iter().any(|name| name == table.name);
        if exists {
            add_missing_indexes(dynamodb, table).await?;
        } else {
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
        .billing_mode(BillingMode::PayPerRequest)
        .set_key_schema(Some(key_schema(table.key)?))
        .set_attribute_definitions(Some(attribute_definitions(table)?));
    for index in table.indexes {
        let index = GlobalSecondaryIndex::builder()
            .index_name(index.name)
            .set_key_schema(Some(key_schema(&index.key)?))
            .projection(projection(index));
        request = request.global_secondary_indexes(index.build()?);
    }
    request.send().await?;
    Ok(())
}

async fn add_missing_indexes(dynamodb: &aws_sdk_dynamodb::Client, table: &Table) -> Result<()> {
    let described = dynamodb
        .describe_table()
        .table_name(table.name)
        .send()
        .await?;
    let existing: Vec<&str> = described
        .table()
        .into_iter()
        .flat_map(|table| table.global_secondary_indexes())
        .filter_map(|index| index.index_name())
        .collect();

    for index in table.indexes {
        if existing.contains(&index.name) {
            continue;
        }
        let create = CreateGlobalSecondaryIndexAction::builder()
            .index_name(index.name)
            .set_key_schema(Some(key_schema(&index.key)?))
            .projection(projection(index));
        let update = GlobalSecondaryIndexUpdate::builder().create(create.build()?);
        dynamodb
            .update_table()
            .table_name(table.name)
            .set_attribute_definitions(Some(attribute_definitions(table)?))
            .global_secondary_index_updates(update.build())
            .send()
            .await?;
    }
    Ok(())
}

/// Defines each attribute of any key, once.
fn attribute_definitions(table: &Table) -> Result<Vec<AttributeDefinition>> {
    let index_keys = table.indexes.iter().flat_map(|index| &index.key);
    let attributes: BTreeSet<_> = index_keys.chain(table.key).collect();

    let mut definitions = Vec::new();
    for attribute in attributes {
        let definition = AttributeDefinition::builder()
            .attribute_name(*attribute)
            .attribute_type(ScalarAttributeType::S);
        definitions.push(definition.build()?);
    }
    Ok(definitions)
}

fn projection(index: &Index) -> Projection {
    let mut projection = Projection::builder().projection_type(ProjectionType::KeysOnly);
    for attribute in index.attributes {
        projection = projection
            .projection_type(ProjectionType::Include)
            .non_key_attributes(*attribute);
    }
    projection.build()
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
        let mut request = sqs.create_queue().queue_name(name);
        if name.ends_with(".fifo") {
            request = request
                .attributes(QueueAttributeName::FifoQueue, "true")
                .attributes(QueueAttributeName::DeduplicationScope, "messageGroup")
                .attributes(QueueAttributeName::FifoThroughputLimit, "perMessageGroupId");
        }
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

        let dead_letters = match name.strip_suffix(".fifo") {
            Some(name) => format!("{name}-dead-letter.fifo"),
            None => format!("{name}-dead-letter"),
        };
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
