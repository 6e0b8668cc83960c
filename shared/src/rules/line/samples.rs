//! Values for this folder's unit tests.

use serde_json::json;

use crate::{
    base::{
        ids::{DeliveryId, EventId, WebhookId},
        time::Time,
    },
    rules::{
        delivery::work::{ResendId, Task, Work},
        webhook::Webhook,
    },
};

/// A moment this many milliseconds after a fixed one, which is a whole minute.
pub(super) fn at(millis: i64) -> Time {
    Time::from_millis(1_800_000_000_000 + millis)
}

pub(super) fn webhook(name: &str) -> WebhookId {
    format!("wh_{name}").parse().unwrap()
}

/// An active webhook with no limits, which is not slow.
pub(super) fn healthy_webhook() -> Webhook {
    let stored = json!({
        "companyId": "acme",
        "webhookId": "wh_a",
        "createdAt": at(0),
        "revision": 0,
        "eventType": "invoice.*",
        "url": "https://receiver.test/",
        "signing": "standard",
        "status": "active",
        "headerNames": [],
    });
    serde_json::from_value(stored).unwrap()
}

/// The first attempt of an event that was accepted at the given time.
pub(super) fn first_attempt(webhook: &WebhookId, accepted_at: Time) -> Work {
    let event_id: EventId = "event".parse().unwrap();
    Work {
        company_id: "acme".parse().unwrap(),
        delivery_id: DeliveryId::derive(accepted_at, &event_id, webhook),
        event_id,
        task: Task::Step(0),
        due_at: None,
        on_retries_queue: false,
        test: false,
        job_pace: None,
        backfill_id: None,
        chain: None,
    }
}

/// One resend of a job that makes `per_second` of them.
pub(super) fn bulk_resend(webhook: &WebhookId, per_second: u32) -> Work {
    Work {
        task: Task::Resend(ResendId::Job("job_1".parse().unwrap())),
        job_pace: Some(per_second),
        ..first_attempt(webhook, at(0))
    }
}
