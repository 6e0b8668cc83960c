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

    pub(super) fn call(&self, operation: &str, request: &str) -> (u16, String) {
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
            "Scan" => run!(scan),
            "TransactWriteItems" => run!(transact_write_items),
            other => panic!("{other} is not simulated"),
        };
        reply.map_or_else(
            |error| (error.status_code(), error.to_json()),
            |reply| (200, reply),
        )
    }

    /// The item that a put, update or delete has just left, as plain JSON. Null if there is none.
    pub(super) fn after(&self, write: &Value) -> Value {
        if write["Item"].is_object() {
            return plain_item(&write["Item"]);
        }
        let (_, reply) = self.call(
            "GetItem",
            &json!({"TableName": write["TableName"], "Key": write["Key"]}).to_string(),
        );
        plain_item(&reply.parse::<Value>().unwrap()["Item"])
    }

    pub(super) fn all(&self, table: &str) -> Vec<Value> {
        let reply: Value = self
            .call("Scan", &json!({"TableName": table}).to_string())
            .1
            .parse()
            .unwrap();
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

fn plain(typed: &Value) -> Value {
    match typed
        .as_object()
        .unwrap()
        .iter()
        .next()
        .map(|(kind, value)| (kind.as_str(), value))
        .unwrap()
    {
        ("M", item) => plain_item(item),
        ("L", list) => list.as_array().unwrap().iter().map(plain).collect(),
        ("N", number) => number.as_str().unwrap().parse().unwrap(),
        ("NULL", _) => Value::Null,
        (_, value) => value.clone(),
    }
}

/// A time as tables and replies write it, in Unix milliseconds.
pub(super) fn millis(time: &Value) -> Option<i64> {
    time.as_str()
        .map(|time| time.parse::<jiff::Timestamp>().unwrap().as_millisecond())
}
