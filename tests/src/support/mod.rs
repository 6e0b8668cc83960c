//! What the tests are built from.

mod app;
pub(crate) mod aws_account;
pub(crate) mod bad_server;
pub(crate) mod browser;
pub(crate) mod files;
pub(crate) mod imports;
mod inspection;
pub(crate) mod keys;
pub(crate) mod log_lines;
pub(crate) mod receiver;
pub(crate) mod rights;
mod shortcuts;
pub(crate) mod statements;
pub(crate) mod svix;
pub(crate) mod tap;
pub(crate) mod template;
pub(crate) mod tls_front;
pub(crate) mod token_server;

use std::time::Duration;

use pombo_shared::{
    base::refusal::Refusal,
    rules::event::{
        Event,
        built_in::Preset,
        catalogue::Catalogue,
        intake::{Arrival, Intake},
    },
};
use serde_json::{Value, json};

pub(crate) use self::app::{App, START, stack_in};

pub(crate) const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub(crate) const fn minutes(count: u64) -> Duration {
    Duration::from_mins(count)
}

pub(crate) const fn hours(count: u64) -> Duration {
    Duration::from_hours(count)
}

/// How long the whole default schedule takes, when failures are instant.
pub(crate) const SCHEDULE: Duration = seconds(750);

/// A small `DocumentSigned` event of company 42.
pub(crate) fn event(id: &str) -> Value {
    json!({"id": id, "companyId": 42, "type": "DocumentSigned", "data": {"Id": 7}})
}

/// `base` with the fields of `changes` set.
pub(crate) fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    base
}

/// One field of each item of a list.
pub(crate) fn pluck(items: &Value, field: &str) -> Value {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

pub(crate) fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Asserts that a reply is a refusal with this code, whose message contains `cause`.
#[track_caller]
pub(crate) fn assert_refused(reply: &Value, code: &str, cause: &str) {
    assert_eq!(reply["error"]["code"], code, "{reply}");
    assert_contains(text(&reply["error"]["message"]), cause);
}

/// Parses an event as a stack with no settings and no registered type would.
pub(crate) fn parse_event(text: &str) -> Result<Event, Refusal> {
    let arrival = Arrival {
        message_id: "message",
        sent_at: jiff::Timestamp::UNIX_EPOCH,
    };
    let catalogue = Catalogue::new(Vec::new(), Preset::On);
    Intake::default().parse(text, arrival, &|name| catalogue.resolve(name))
}

/// An event of company 42 with its own type and data.
pub(crate) fn event_of(id: &str, event_type: &str, data: Value) -> Value {
    with(event(id), json!({"type": event_type, "data": data}))
}

/// An `invoice.paid` event of company 42, whose external id is its id in capitals.
pub(crate) fn invoice(id: &str, currency: &str) -> Value {
    let event = event_of(id, "invoice.paid", json!({"currency": currency}));
    with(event, json!({"externalId": id.to_uppercase()}))
}
