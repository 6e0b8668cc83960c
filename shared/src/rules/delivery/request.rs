//! The headers of an attempt.

use indexmap::IndexMap;
use serde::Serialize;
use url::{Position, Url};

use super::{Delivery, attempt::Attempt};
use crate::{
    base::{refusal::Refusal, time::Time},
    rules::{
        signing::{Schemes, scheme::Scheme, signable::Signable},
        webhook::{credentials::Credentials, destination::Destination, headers::MASK},
    },
};

/// What an attempt is made with.
#[derive(Clone, Copy)]
pub struct Sending<'a> {
    pub destination: &'a Destination,
    pub scheme: &'a Scheme,
    pub credentials: &'a Credentials,
    pub user_agent: &'a str,
    pub body: &'a str,
}

/// A request's headers, in order. Each name is spelled as it is sent.
#[derive(Clone, Default, Serialize)]
pub struct RequestHeaders(pub IndexMap<String, String>);

impl RequestHeaders {
    /// The headers that frame a POST of `body`.
    pub fn of_post(url: &Url, content_type: &str, body: &str) -> Self {
        let mut headers = Self::default();
        headers.set("Host", &url[Position::BeforeHost..Position::AfterPort]);
        headers.set("Content-Length", &body.len().to_string());
        headers.set("Accept", "*/*");
        // The log keeps the start of the reply, which nobody could read compressed.
        headers.set("Accept-Encoding", "identity");
        headers.set("Content-Type", content_type);
        headers
    }

    /// Sets a header, in place of any that has its name in another letter case.
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.retain(|other, _| !other.eq_ignore_ascii_case(name));
        self.0.insert(name.to_owned(), value.to_owned());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self
            .0
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

impl Delivery {
    /// The signed headers of the next attempt, if it were made at `at`. For an AWS destination they
    /// are the message's attributes.
    pub fn request_headers(&self, sending: Sending, at: Time) -> Result<RequestHeaders, Refusal> {
        let Sending {
            destination,
            scheme,
            credentials,
            user_agent,
            body,
        } = sending;
        let signed = self.with_signable(body, at, |message| {
            scheme.headers(credentials.secrets_at(at), message)
        })?;

        let number = self.next_attempt_number();
        let mut headers = self.usual_headers(destination, user_agent, body, number);
        for (name, value) in credentials.headers.iter() {
            headers.set(name, value);
        }
        for (name, value) in &signed {
            headers.set(name, value);
        }
        Ok(headers)
    }

    /// The headers that an earlier attempt sent, with the webhook's own values masked. Signatures
    /// are masked too, since whoever has one can send the request again.
    pub(crate) fn past_headers(
        &self,
        attempt: &Attempt,
        destination: &Destination,
        body: &str,
        schemes: &Schemes,
        user_agent: &str,
    ) -> Option<RequestHeaders> {
        let scheme = schemes.get(attempt.signing?).ok()?;
        let signed = self.with_signable(body, attempt.started_at, |message| {
            scheme.headers_with(MASK, message)
        });
        // The webhook may have another URL by now.
        let destination = match destination {
            Destination::Url(_) => &Destination::Url(attempt.url.parse().ok()?),
            other => other,
        };

        let mut headers = self.usual_headers(destination, user_agent, body, attempt.number);
        for name in &attempt.header_names {
            headers.set(name, MASK);
        }
        for (name, value) in &signed {
            headers.set(name, value);
        }
        Some(headers)
    }

    /// Calls `sign` with all that a signature of this delivery may cover.
    fn with_signable<T>(&self, body: &str, at: Time, sign: impl FnOnce(&Signable) -> T) -> T {
        sign(&Signable {
            webhook_id: self.delivery_id.webhook().as_str(),
            delivery_id: self.delivery_id.as_str(),
            event_id: self.event_id.as_str(),
            event_type: self.event_type.name(),
            body,
            at,
        })
    }

    /// The headers of every request to this kind of destination.
    fn usual_headers(
        &self,
        destination: &Destination,
        user_agent: &str,
        body: &str,
        number: u32,
    ) -> RequestHeaders {
        let mut headers = RequestHeaders::default();
        match destination {
            Destination::Url(url) => {
                headers = RequestHeaders::of_post(url, "application/json", body);
                headers.set("User-Agent", user_agent);
            }
            Destination::Poll => {
                headers.set("Content-Type", "application/json");
                headers.set("User-Agent", user_agent);
            }
            // A subscription can filter by it.
            Destination::Aws(_) => headers.set("Webhook-Type", self.event_type.name()),
        }

        headers.set("Webhook-Id", self.delivery_id.as_str());
        headers.set("Webhook-Attempt", &number.to_string());
        if let Some(order) = self.order {
            headers.set("Webhook-Sequence", &order.sequence.to_string());
        }
        if self.test {
            headers.set("Webhook-Test", "true");
        }
        headers
    }
}
