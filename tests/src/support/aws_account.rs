//! A stand-in for STS and for a company's queue, topic and bus. The deployed tests have an emulator
//! that enforces IAM.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{
    App,
    receiver::{Receiver, Request},
    text, with,
};

pub(crate) const ROLE: &str = "arn:aws:iam::111122223333:role/pombo-sender";
pub(crate) const QUEUE: &str = "arn:aws:sqs:eu-west-1:111122223333:orders";
pub(crate) const TOPIC: &str = "arn:aws:sns:eu-west-1:111122223333:orders";
pub(crate) const BUS: &str = "arn:aws:events:eu-west-1:111122223333:event-bus/orders";

pub(crate) struct AwsAccount {
    pub(crate) server: Receiver,
    pub(crate) state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    /// The external id that the role asks for. With `*`, it takes any.
    pub(crate) trusted_id: String,
    /// The answer to calls of this action, in place of success.
    pub(crate) failure: Option<(&'static str, u16, String)>,
}

/// One call, whether it came as a form or as JSON.
pub(crate) struct AwsCall {
    pub(crate) action: String,
    pub(crate) fields: Value,
    pub(crate) authorization: String,
}

impl AwsCall {
    fn of(request: &Request) -> Self {
        let fields = request.body.parse().unwrap_or_else(|_| {
            let form = url::form_urlencoded::parse(request.body.as_bytes());
            json!(form.collect::<BTreeMap<_, _>>())
        });
        let action = match fields["Action"].as_str() {
            Some(action) => action,
            None => request.header("x-amz-target").rsplit('.').next().unwrap(),
        };
        Self {
            action: action.to_owned(),
            authorization: request.header("authorization").to_owned(),
            fields,
        }
    }

    /// The body and the attributes that it sends, if it sends any.
    pub(crate) fn message(&self) -> Option<(String, Value)> {
        let fields = &self.fields;
        let mut attributes = json!({});
        let body = match self.action.as_str() {
            "SendMessage" => {
                for (name, value) in fields["MessageAttributes"].as_object().unwrap() {
                    attributes[name] = value["StringValue"].clone();
                }
                &fields["MessageBody"]
            }
            "Publish" => {
                for number in 1..=10 {
                    let part = |part| &fields[format!("MessageAttributes.entry.{number}.{part}")];
                    if let Some(name) = part("Name").as_str() {
                        attributes[name] = part("Value.StringValue").clone();
                    }
                }
                &fields["Message"]
            }
            "PutEvents" => {
                let detail = &fields["Entries"][0]["Detail"];
                attributes["Webhook-Id"] =
                    text(detail).parse::<Value>().unwrap()["Webhook-Id"].take();
                detail
            }
            _ => return None,
        };
        Some((text(body).to_owned(), attributes))
    }
}

impl AwsAccount {
    /// An app with AWS destinations on, and an account whose role trusts company 42.
    pub(crate) async fn with_app() -> (App, Self) {
        let account = Self {
            server: Receiver::start().await,
            state: Arc::default(),
        };
        let state = account.state.clone();
        account.server.answer_with(move |request| {
            let (status, body) = answer(&AwsCall::of(request), &state.lock().unwrap());
            (StatusCode::from_u16(status).unwrap(), body)
        });

        let endpoint = account.server.url("");
        let settings = [
            ("POMBO_AWS_DESTINATIONS", "true"),
            ("POMBO_AWS_ENDPOINT", &endpoint),
        ];
        let app = App::with(&settings).await;
        let setup = app.command("getAwsSetup", json!({"arn": QUEUE})).await;
        account.trust(text(&setup["externalId"]));
        (app, account)
    }

    pub(crate) fn trust(&self, external_id: &str) {
        external_id.clone_into(&mut self.state.lock().unwrap().trusted_id);
    }

    /// Answers each call of this action with an error. Its text names the stack's own role.
    pub(crate) fn fail(&self, action: &'static str, code: &str, message: &str) {
        let message = format!("{message} for arn:aws:sts::000000000000:assumed-role/DeliverRole");
        let body = match action {
            "AssumeRole" | "Publish" => xml_error(code, &message),
            _ => json!({"__type": format!("com.amazonaws#{code}"), "message": message}).to_string(),
        };
        self.state.lock().unwrap().failure = Some((action, 400, body));
    }

    pub(crate) fn mend(&self) {
        self.state.lock().unwrap().failure = None;
    }

    pub(crate) fn calls(&self) -> Vec<AwsCall> {
        self.server.requests().iter().map(AwsCall::of).collect()
    }

    pub(crate) fn calls_of(&self, action: &str) -> Vec<AwsCall> {
        self.calls()
            .into_iter()
            .filter(|call| call.action == action)
            .collect()
    }
}

/// The arguments of a webhook for all types that sends to this resource.
pub(crate) fn sending_to(arn: &str) -> Value {
    let destination = json!({"type": "aws", "arn": arn, "roleArn": ROLE});
    with(
        json!({"url": null, "eventTypes": ["*"]}),
        json!({"destination": destination}),
    )
}

fn answer(call: &AwsCall, state: &State) -> (u16, String) {
    if let Some((action, status, body)) = &state.failure
        && *action == call.action
    {
        return (*status, body.clone());
    }
    if call.action != "AssumeRole" {
        return (200, "{}".to_owned());
    }
    if state.trusted_id != "*" && call.fields["ExternalId"] != state.trusted_id {
        return (403, xml_error("AccessDenied", "not authorized"));
    }
    let session = "<AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
        <SessionToken>t</SessionToken>";
    (200, format!("<Credentials>{session}</Credentials>"))
}

fn xml_error(code: &str, message: &str) -> String {
    format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>")
}
