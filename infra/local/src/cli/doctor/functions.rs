//! Checks the functions, and the triggers and the schedule that invoke them.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{deployed::Deployed, findings::finding_if};
use crate::cli::aws_api::{lambda::Lambda, scheduler};

/// Each function, and a queue that must trigger it.
const TRIGGERS: [(&str, &str); 5] = [
    ("IngestFunction", "EventsQueue"),
    ("DeliverFunction", "DeliveriesQueue"),
    ("DeliverFunction", "RetriesQueue"),
    ("DeliverFunction", "LinesQueue"),
    ("JobsFunction", "JobsQueue"),
];

/// The trigger that only a stack with `OrderedEvents=true` has.
const ORDERED_TRIGGER: (&str, &str) = ("IngestFunction", "OrderedEventsQueue");

/// An event that asks for no work, or for none that the function would not do within a minute
/// anyway.
fn harmless_event(function: &str) -> Value {
    match function {
        "AdminFunction" => json!({"command": "listSuspended", "limit": 1}),
        "PortalFunction" | "SvixApiFunction" => json!({
            "version": "2.0",
            "rawPath": "/",
            "rawQueryString": "",
            "headers": {},
            "isBase64Encoded": false,
            "requestContext": {"http": {"method": "GET", "path": "/"}, "timeEpoch": 0},
        }),
        _ => json!({"Records": []}),
    }
}

/// Checks that each function starts, by invoking it with a harmless event.
pub(super) async fn start(stack: &Deployed) -> Result<Vec<String>> {
    let lambda = Lambda::new(&stack.aws)?;
    let mut findings = Vec::new();
    for (name, function) in stack.all("AWS::Lambda::Function") {
        // It runs only during a deployment.
        if name == "CheckFunction" {
            continue;
        }

        let configuration = lambda.configuration(function).await?;
        if let Some(state @ ("Failed" | "Inactive")) = configuration.state.as_deref() {
            let reason = configuration.state_reason.unwrap_or_default();
            findings.push(format!(
                "{name} is {state}: {reason} Invoking it wakes an inactive one; \
                 otherwise check its subnets, and deploy again."
            ));
        } else if let Some(cause) = invocation_failure(&lambda, name, function).await {
            findings.push(format!(
                "{name} fails: {cause}. The saved query \"What is going wrong in Pombo?\" \
                 names the setting or the permission."
            ));
        }
    }
    Ok(findings)
}

/// Invokes a function, and returns why it failed, if it did.
async fn invocation_failure(lambda: &Lambda, name: &str, function: &str) -> Option<String> {
    match lambda.invoke(function, &harmless_event(name)).await {
        Ok(answer) if answer.has_failed => {
            let error = String::from_utf8_lossy(&answer.payload);
            Some(error.chars().take(300).collect())
        }
        Ok(_) => None,
        Err(error) => Some(format!("{error:#}")),
    }
}

/// Checks that each queue's trigger exists and is enabled.
pub(super) async fn triggers(stack: &Deployed) -> Result<Vec<String>> {
    let lambda = Lambda::new(&stack.aws)?;
    let mut findings = Vec::new();
    let ordered = (stack.parameter("OrderedEvents") == "true").then_some(ORDERED_TRIGGER);
    for (function, queue) in TRIGGERS.into_iter().chain(ordered) {
        let name = stack.resource(queue)?.rsplit('/').next();
        let triggers = lambda.triggers(stack.resource(function)?).await?;
        let trigger = triggers.iter().find(|trigger| {
            let queue_arn = trigger.event_source_arn.as_deref().unwrap_or_default();
            queue_arn.rsplit(':').next() == name
        });

        let is_paused = function == "DeliverFunction" && stack.parameter("SendingPaused") == "true";
        let advice = match (
            trigger.and_then(|trigger| trigger.state.as_deref()),
            is_paused,
        ) {
            (Some("Enabled"), _) => continue,
            (_, true) => "Set SendingPaused to false.",
            (Some(_), false) => "Enable it under the function's Configuration, Triggers.",
            (None, false) => {
                "It was deleted: add it again there, with Report batch item failures on."
            }
        };
        findings.push(format!("{queue} does not trigger {function}. {advice}"));
    }
    Ok(findings)
}

/// Checks that the sweep's schedule is enabled.
pub(super) async fn schedule(stack: &Deployed) -> Result<Vec<String>> {
    let (_, name) = stack
        .all("AWS::Scheduler::Schedule")
        .next()
        .context("the stack has no schedule")?;
    let is_enabled = scheduler::is_enabled(&stack.aws, name).await?;
    let finding =
        format!("Nothing is being suspended or mailed. In EventBridge Scheduler, enable {name}.");
    finding_if(!is_enabled, finding)
}
