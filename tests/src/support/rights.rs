//! Holds each function's DynamoDB and SQS calls, in every test, to what the template's role for it
//! allows.

use std::{collections::BTreeSet, sync::LazyLock};

use serde_json::Value;

use super::{
    statements::action_and_table,
    tap::Call,
    template::{local_name, resources},
    text,
};

tokio::task_local!(static ROLE: &'static str);

/// A role, an action, and the local name of a queue, a table or an index.
type Right = (String, String, String);

/// Every right that the template's roles have.
static GRANTED: LazyLock<BTreeSet<Right>> = LazyLock::new(|| {
    let mut granted = BTreeSet::new();
    for (role, resource) in resources("AWS::IAM::Role") {
        let policy = &resource["Properties"]["Policies"][0]["PolicyDocument"];
        for statement in list(&policy["Statement"]) {
            // One with a condition counts as granted.
            let statement = statement.get("!If").map_or(statement, |choice| &choice[1]);
            for action in list(&statement["Action"]) {
                let action = text(action).trim_end_matches('*');
                let targets = list(&statement["Resource"]).iter().filter_map(target_of);
                granted.extend(targets.map(|target| (role.clone(), action.to_owned(), target)));
            }
        }
    }
    granted
});

/// Runs a handler under the role with this logical id.
pub(crate) async fn under_role<T>(role: &'static str, handler: impl Future<Output = T>) -> T {
    ROLE.scope(role, handler).await
}

/// Panics if AWS would deny the call. One that a test makes itself is under no role.
pub(super) fn assert_allowed(call: &Call) {
    // Only the portal's server makes calls from a task of its own.
    let of_the_portal = tokio::task::try_id().map(|_| "PortalRole");
    let Some(role) = ROLE.try_get().ok().or(of_the_portal) else {
        return;
    };
    for (action, target) in needs(&call.operation, &call.request) {
        let right = (role.to_owned(), action, target);
        assert!(
            GRANTED.contains(&right),
            "the template lacks the right {right:?}"
        );
    }
}

/// The actions that a call takes, each with its target.
fn needs(operation: &str, request: &Value) -> Vec<(String, String)> {
    if let Some(url) = request["QueueUrl"].as_str() {
        let action = format!("sqs:{}", operation.trim_end_matches("Batch"));
        return vec![(action, url.rsplit('/').next().unwrap().to_owned())];
    }
    if let Some(steps) = request["TransactItems"].as_array() {
        let steps = steps.iter().flat_map(|step| step.as_object().unwrap());
        return steps
            .flat_map(|(kind, request)| needs(&format!("{kind}Item"), request))
            .collect();
    }
    if let Some(statements) = request["Statements"].as_array() {
        let rights = statements.iter().map(action_and_table);
        return rights
            .map(|(action, table)| (action.to_owned(), table.to_owned()))
            .collect();
    }
    let action = format!("dynamodb:{operation}");
    if let Some(tables) = request["RequestItems"].as_object() {
        return tables
            .keys()
            .map(|table| (action.clone(), table.clone()))
            .collect();
    }
    match (request["TableName"].as_str(), request["IndexName"].as_str()) {
        (Some(table), Some(index)) => vec![(action, format!("{table}/index/{index}"))],
        (Some(table), None) => vec![(action, table.to_owned())],
        (None, _) => Vec::new(),
    }
}

/// The local name of a statement's resource. It is `None` for one that is no queue, table or index
/// of the stack's own.
fn target_of(resource: &Value) -> Option<String> {
    if let Some(choice) = resource.get("!If") {
        return target_of(&choice[2]).or_else(|| target_of(&choice[1]));
    }
    if let Some(attribute) = resource["!GetAtt"].as_str() {
        return Some(local_name(attribute));
    }
    let (_, path) = resource["!Sub"].as_str()?.split_once(":table/${")?;
    let table = path.split('}').next()?;
    let index = path.rsplit('}').next()?;
    Some(local_name(table) + index)
}

/// A value as a list, since IAM takes one value in place of a list.
fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}
