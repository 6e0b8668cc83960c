//! The template's tables on the embedded engine, called in process so that no real time passes.

use std::sync::LazyLock;

use dynoxide::Database;
use serde_json::{Value, json};

use crate::support::template::resources;

static DEFINITIONS: LazyLock<Vec<(String, Value)>> =
    LazyLock::new(|| resources("AWS::DynamoDB::Table"));

pub(super) struct Tables(Database);

impl Tables {
    pub(super) fn new() -> Self {
        let tables = Self(Database::memory().unwrap());
        for (id, table) in DEFINITIONS.iter() {
            let mut request = json!({"TableName": id.trim_end_matches("Table").to_lowercase()});
            for part in [
                "BillingMode",
                "AttributeDefinitions",
                "KeySchema",
                "GlobalSecondaryIndexes",
            ] {
                request[part] = table["Properties"][part].clone();
            }
            tables
                .0
                .create_table(serde_json::from_value(request).unwrap())
                .unwrap();
        }
        tables
    }

    /// Carries out one DynamoDB call, and returns its status and body.
    pub(super) fn call(&self, operation: &str, request: &str) -> (u16, String) {
        /// Parses the request, hands it to one of the engine's methods, and writes its reply as
        /// JSON.
        ///
        /// ```text
        /// run!(get_item)
        /// // becomes
        /// self.0
        ///     .get_item(serde_json::from_str(request).unwrap())
        ///     .map(|reply| serde_json::to_string(&reply).unwrap())
        /// ```
        macro_rules! run {
            ($method:ident) => {
                self.0
                    .$method(serde_json::from_str(request).unwrap())
                    .map(|reply| serde_json::to_string(&reply).unwrap())
            };
        }
        let reply = match operation {
            "GetItem" => run!(get_item),
            "PutItem" => run!(put_item),
            "UpdateItem" => run!(update_item),
            "DeleteItem" => run!(delete_item),
            "Query" => run!(query),
            "BatchGetItem" => run!(batch_get_item),
            "BatchWriteItem" => run!(batch_write_item),
            "Scan" => run!(scan),
            "TransactWriteItems" => run!(transact_write_items),
            "BatchExecuteStatement" => run!(batch_execute_statement),
            other => panic!("{other} is not simulated"),
        };
        match reply {
            Ok(reply) => (200, reply),
            Err(error) => (error.status_code(), error.to_json()),
        }
    }

    /// The item that a put, update or delete has just left, as plain JSON. Null if there is none.
    pub(super) fn after(&self, write: &Value) -> Value {
        if write["Item"].is_object() {
            return plain_item(&write["Item"]);
        }
        let request = json!({"TableName": write["TableName"], "Key": write["Key"]});
        let (_, reply) = self.call("GetItem", &request.to_string());
        plain_item(&reply.parse::<Value>().unwrap()["Item"])
    }

    /// Every item of a table, as plain JSON.
    pub(super) fn all(&self, table: &str) -> Vec<Value> {
        let (_, reply) = self.call("Scan", &json!({"TableName": table}).to_string());
        let reply: Value = reply.parse().unwrap();
        assert!(reply["LastEvaluatedKey"].is_null());
        reply["Items"]
            .as_array()
            .unwrap()
            .iter()
            .map(plain_item)
            .collect()
    }
}

fn plain_item(item: &Value) -> Value {
    item.as_object().map_or(Value::Null, |item| {
        item.iter()
            .map(|(name, value)| (name, plain(value)))
            .collect()
    })
}

/// A DynamoDB attribute value, such as `{"N": "1"}`, as plain JSON.
fn plain(typed: &Value) -> Value {
    let (kind, value) = typed.as_object().unwrap().iter().next().unwrap();
    match kind.as_str() {
        "M" => plain_item(value),
        "L" => value.as_array().unwrap().iter().map(plain).collect(),
        "N" => value.as_str().unwrap().parse().unwrap(),
        "NULL" => Value::Null,
        _ => value.clone(),
    }
}

/// A time as tables and replies write it, in Unix milliseconds.
pub(super) fn millis(time: &Value) -> Option<i64> {
    time.as_str()
        .map(|time| time.parse::<jiff::Timestamp>().unwrap().as_millisecond())
}

/// Whether an item of the deliveries table is a delivery. The table also holds pointers to events,
/// and marks on hours whose counts are void.
pub(super) fn is_delivery(item: &Value) -> bool {
    item["status"].is_string()
}
