//! Reads the PartiQL statements that Pombo sends in a `BatchExecuteStatement`.

use serde_json::{Map, Value, json};

use super::text;

/// The IAM action that a statement takes, and its table.
pub(crate) fn action_and_table(statement: &Value) -> (&'static str, &str) {
    let words = text(&statement["Statement"]);
    let action = match words.split(' ').next() {
        Some("INSERT") => "dynamodb:PartiQLInsert",
        Some("UPDATE") => "dynamodb:PartiQLUpdate",
        _ => panic!("the tests do not know {words}"),
    };
    (action, words.split('"').nth(1).unwrap())
}

/// The statement as a plain write would name its item: the `Item` of an insert, or the `Key` of an
/// update to a delivery.
pub(crate) fn as_plain_write(statement: &Value) -> Value {
    let (action, table) = action_and_table(statement);
    // Each parameter follows the quoted name of its attribute.
    let names = text(&statement["Statement"])
        .split('?')
        .filter_map(|before| before.rsplit(['\'', '"']).nth(1));
    let values = statement["Parameters"].as_array().unwrap().iter().cloned();
    let named: Map<_, _> = names.map(str::to_owned).zip(values).collect();

    match (action, table) {
        ("dynamodb:PartiQLInsert", "deliveries") => json!({
            "TableName": table,
            "Item": named,
            "ConditionExpression": "attribute_not_exists(deliveryId)",
        }),
        ("dynamodb:PartiQLInsert", _) => json!({"TableName": table, "Item": named}),
        _ => json!({
            "TableName": table,
            "Key": {"webhookKey": named["webhookKey"], "deliveryId": named["deliveryId"]},
        }),
    }
}
