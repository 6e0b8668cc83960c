//! The tables and queues that the template makes on AWS. A test holds the two together.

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
    key: &'static [&'static str],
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

pub(super) async fn create_tables(dynamodb: &aws_sdk_dynamodb::Client) -> Result<()> {
    let existing = dynamodb.list_tables().send().await?;
    for table in TABLES
        .iter()
        .filter(|table| !existing.table_names().iter().any(|name| name == table.name))
    {
        let mut request = dynamodb
            .create_table()
            .table_name(table.name)
            .billing_mode(BillingMode::PayPerRequest);
        let attributes = table
            .indexes
            .iter()
            .flat_map(|(_, key)| key)
            .chain(table.key);
        for attribute in attributes.collect::<std::collections::BTreeSet<_>>() {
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
    }
    Ok(())
}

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

pub(super) async fn create_queues(sqs: &aws_sdk_sqs::Client) -> Result<()> {
    let create = |name: &str, days: u32| {
        let request = sqs.create_queue().queue_name(name);
        request.attributes(
            QueueAttributeName::MessageRetentionPeriod,
            (days * DAY_SECONDS).to_string(),
        )
    };
    for Queue {
        name,
        visibility_seconds,
    } in QUEUES
    {
        let Some(visibility_seconds) = visibility_seconds else {
            create(name, 14).send().await?;
            continue;
        };
        let dead_letters = format!("{name}-dead-letter");
        create(&dead_letters, 14).send().await?;
        let redrive = json!({"deadLetterTargetArn": queue_arn(&dead_letters), "maxReceiveCount": MAX_RECEIVES});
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
