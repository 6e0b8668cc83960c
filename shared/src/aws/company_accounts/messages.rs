//! Sends one delivery to a queue, a topic or a bus.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{
    CHECK_TIMEOUT, CompanyAccounts,
    call::{Answer, Call, CallError},
};
use crate::rules::{
    delivery::request::RequestHeaders,
    webhook::{
        aws_target::{AwsTarget, Resource, Service},
        outcome::SendError,
    },
};

/// SQS takes no more. SNS does, and then drops the message for a queue that subscribes to it.
const MAX_ATTRIBUTES: usize = 10;
/// What a rule on a bus matches as `source`.
const SOURCE: &str = "webhooks";

/// One delivery, for any of the three services.
pub struct AwsMessage<'a> {
    pub body: &'a str,
    pub attributes: &'a RequestHeaders,
    pub event_type: &'a str,
    /// For a FIFO target.
    pub group_id: &'a str,
    /// For a FIFO target, which drops a message if it has had this id in the last five minutes.
    pub deduplication_id: &'a str,
    /// A test checks the role and the bus afresh, since someone has just mended them.
    pub is_test: bool,
}

impl CompanyAccounts {
    pub async fn send(
        &self,
        target: &AwsTarget,
        message: &AwsMessage<'_>,
        timeout: Duration,
    ) -> Result<(), CallError> {
        if message.is_test {
            self.check(target).await?;
        }
        let resource = &target.resource;
        if resource.service != Service::Events && message.attributes.0.len() > MAX_ATTRIBUTES {
            return Err(failure("TooManyAttributes", ""));
        }

        let call = match resource.service {
            Service::Sqs => self.to_queue(resource, message),
            Service::Sns => to_topic(resource, message),
            Service::Events => to_bus(resource, message),
        };
        let reply = self.call_as(target, call, timeout).await?;

        // A bus answers 200 even when it has not taken the entry.
        let reply: Value = reply.parse().unwrap_or_default();
        let entry = &reply["Entries"][0];
        match entry["ErrorCode"].as_str() {
            Some(code) => Err(failure(
                code,
                entry["ErrorMessage"].as_str().unwrap_or_default(),
            )),
            None => Ok(()),
        }
    }

    /// Checks that the role can be assumed now, and that a bus exists. A bus that does not would
    /// take events and lose them.
    pub(crate) async fn check(&self, target: &AwsTarget) -> Result<(), CallError> {
        self.session(target, true).await?;
        let bus = &target.resource;
        if bus.service == Service::Events {
            let call = bus_call(
                bus,
                "AWSEvents.DescribeEventBus",
                &json!({"Name": bus.name}),
            );
            self.call_as(target, call, CHECK_TIMEOUT).await?;
        }
        Ok(())
    }

    /// Makes a call as the target's role, and returns the body of its reply.
    async fn call_as(
        &self,
        target: &AwsTarget,
        call: Call<'_>,
        timeout: Duration,
    ) -> Result<String, CallError> {
        let session = self.session(target, false).await?;
        let error = match self.caller.call(call, session, timeout).await? {
            Answer::Success(body) => return Ok(body),
            Answer::Error { code, message } => return Err(failure(&code, &message)),
            Answer::None { timed_out: true } => SendError::Timeout,
            Answer::None { timed_out: false } => SendError::Connection,
        };
        Err(CallError::Company { error, code: None })
    }

    fn to_queue<'a>(&self, queue: &'a Resource, message: &AwsMessage) -> Call<'a> {
        let attribute = |(name, value): (&String, &String)| {
            (
                name.clone(),
                json!({"DataType": "String", "StringValue": value}),
            )
        };
        let attributes: Map<_, _> = message.attributes.0.iter().map(attribute).collect();
        let origin = self.caller.origin("sqs", &queue.region);
        let mut request = json!({
            "QueueUrl": format!("{origin}/{}/{}", queue.account, queue.name),
            "MessageBody": message.body,
            "MessageAttributes": attributes,
        });
        for (name, value) in fifo_fields(queue, message) {
            request[name] = value.into();
        }

        Call {
            service: "sqs",
            region: &queue.region,
            headers: vec![
                ("content-type", "application/x-amz-json-1.0"),
                ("x-amz-target", "AmazonSQS.SendMessage"),
            ],
            body: request.to_string(),
        }
    }
}

fn to_topic<'a>(topic: &'a Resource, message: &AwsMessage) -> Call<'a> {
    let mut attributes = Vec::new();
    for (number, (name, value)) in (1..).zip(&message.attributes.0) {
        let entry = format!("MessageAttributes.entry.{number}");
        attributes.push((format!("{entry}.Name"), name.as_str()));
        attributes.push((format!("{entry}.Value.DataType"), "String"));
        attributes.push((format!("{entry}.Value.StringValue"), value));
    }

    let arn = topic.to_string();
    let mut fields = vec![
        ("Action", "Publish"),
        ("Version", "2010-03-31"),
        ("TopicArn", &arn),
        ("Message", message.body),
    ];
    fields.extend(
        attributes
            .iter()
            .map(|(name, value)| (name.as_str(), *value)),
    );
    fields.extend(fifo_fields(topic, message));
    Call::form("sns", &topic.region, &fields)
}

/// A bus has no attributes, so the delivery's id becomes the first field of the body.
fn to_bus<'a>(bus: &'a Resource, message: &AwsMessage) -> Call<'a> {
    let id = json!(message.attributes.get("Webhook-Id"));
    let detail = match message.body.strip_prefix('{') {
        Some("}") | None => format!(r#"{{"Webhook-Id":{id}}}"#),
        Some(fields) => format!(r#"{{"Webhook-Id":{id},{fields}"#),
    };
    let entry = json!({
        "EventBusName": bus.name,
        "Source": SOURCE,
        "DetailType": message.event_type,
        "Detail": detail,
    });
    bus_call(bus, "AWSEvents.PutEvents", &json!({"Entries": [entry]}))
}

fn bus_call<'a>(bus: &'a Resource, action: &'static str, request: &Value) -> Call<'a> {
    Call {
        service: "events",
        region: &bus.region,
        headers: vec![
            ("content-type", "application/x-amz-json-1.1"),
            ("x-amz-target", action),
        ],
        body: request.to_string(),
    }
}

fn fifo_fields<'a>(resource: &Resource, message: &AwsMessage<'a>) -> Vec<(&'a str, &'a str)> {
    if !resource.is_fifo() {
        return Vec::new();
    }
    vec![
        ("MessageGroupId", message.group_id),
        ("MessageDeduplicationId", message.deduplication_id),
    ]
}

/// Sorts an error of the three services by what the company must mend.
fn failure(code: &str, message: &str) -> CallError {
    let code_has = |parts: &[&str]| parts.iter().any(|part| code.contains(part));
    let message = message.to_lowercase();
    let message_has = |parts: &[&str]| parts.iter().any(|part| message.contains(part));

    let error = if code.to_lowercase().starts_with("kms") {
        SendError::AwsKey
    } else if code_has(&["AccessDenied", "Authoriz"]) {
        SendError::AwsDenied
    } else if code_has(&["NotFound", "DoesNotExist", "NonExistent"]) {
        SendError::AwsMissing
    } else if code_has(&["413", "TooLarge"]) || message_has(&["too long", "shorter than", "size"]) {
        SendError::AwsTooLarge
    } else {
        SendError::AwsOther
    };
    CallError::Company {
        error,
        code: Some(code.chars().take(80).collect()),
    }
}
