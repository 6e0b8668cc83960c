//! What the tests of order do again and again.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{App, event_of, seconds, text, with};

/// An event whose key is the first letter of its id.
pub(crate) fn keyed(id: &str) -> Value {
    let event = event_of(id, "invoice.updated", json!({}));
    with(event, json!({"orderingKey": &id[..1]}))
}

impl App {
    /// An ordered webhook for invoices, unless `details` differ.
    pub(crate) async fn ordered_webhook(&self, details: Value) -> Value {
        let defaults = json!({"eventTypes": ["invoice.*"], "ordered": true});
        self.webhook_with(with(defaults, details)).await
    }

    /// Publishes and handles an event for each id, a second after the last.
    pub(crate) async fn send_keyed(&self, ids: &str) {
        for id in ids.split(' ') {
            self.send(keyed(id)).await;
            self.advance(seconds(1)).await;
        }
    }

    /// Has the receiver fail this event, and take all others.
    pub(crate) fn fail_only(&self, id: &'static str) {
        self.receiver
            .answer_with(move |request| match request.json()["id"] == id {
                true => StatusCode::INTERNAL_SERVER_ERROR,
                false => StatusCode::OK,
            });
    }

    /// Each request so far, as its event's id and any `Webhook-Sequence`: `a1#1 b1#1`.
    pub(crate) fn arrivals(&self) -> String {
        let mut arrivals = Vec::new();
        for request in self.receiver.requests() {
            let mut arrival = text(&request.json()["id"]).to_owned();
            if request.headers.contains_key("webhook-sequence") {
                arrival += &format!("#{}", request.header("webhook-sequence"));
            }
            arrivals.push(arrival);
        }
        arrivals.join(" ")
    }

    /// The status of each of these events' deliveries.
    pub(crate) async fn statuses(&self, ids: &str) -> String {
        let mut statuses = Vec::new();
        for id in ids.split(' ') {
            statuses.push(text(&self.delivery(id).await["status"]).to_owned());
        }
        statuses.join(" ")
    }
}
