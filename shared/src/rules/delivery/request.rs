//! The headers of an attempt.

use http::{HeaderMap, HeaderName, HeaderValue};
use indexmap::IndexMap;
use url::{Position, Url};

use super::Delivery;
use crate::{
    base::{refusal::Refusal, time::Time},
    invalid,
    rules::{
        signing::scheme::{Scheme, Signable},
        webhook::credentials::Credentials,
    },
};

/// What an attempt is made with.
#[derive(Clone, Copy)]
pub struct Sending<'a> {
    pub url: &'a Url,
    pub scheme: &'a Scheme,
    pub credentials: &'a Credentials,
    pub user_agent: &'a str,
    pub body: &'a str,
}

impl Delivery {
    /// For the next attempt, if it were made at `at`.
    pub fn request_headers(&self, sending: Sending, at: Time) -> Result<HeaderMap, Refusal> {
        let Sending { url, scheme, credentials, user_agent, body } = sending;
        let (delivery_id, event_id) = (self.delivery_id.as_str(), self.event_id.as_str());
        let webhook_id = self.delivery_id.webhook();
        let signable = Signable {
            webhook_id: webhook_id.as_str(),
            delivery_id,
            event_id,
            event_type: self.event_type.name(),
            body,
            at,
        };
        let (signed, number) =
            (scheme.headers(credentials.secrets_at(at), &signable)?, self.next_attempt_number().to_string());
        let length = body.len().to_string();
        let usual = [
            ("Host", &url[Position::BeforeHost..Position::AfterPort]),
            ("Content-Length", &length),
            ("Accept", "*/*"),
            // The log keeps the start of the reply, which nobody could read compressed.
            ("Accept-Encoding", "identity"),
            ("Content-Type", "application/json"),
            ("User-Agent", user_agent),
            ("Webhook-Id", delivery_id),
            ("Webhook-Attempt", &number),
        ];
        let all = (usual.into_iter().chain(self.test.then_some(("Webhook-Test", "true"))))
            .chain(credentials.headers.iter())
            .chain(signed.iter().map(|(name, value)| (*name, value.as_str())));
        let mut headers = HeaderMap::new();
        for (name, value) in all {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or_else(|| invalid!("cannot be sent in HTTP").about(name))?;
            // A later one replaces an earlier one of its name.
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

/// With each word of a name capitalised, as it goes on the wire.
pub fn as_sent(headers: &HeaderMap) -> IndexMap<String, String> {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    let spelled = |name: &HeaderName| name.as_str().split_inclusive('-').map(capitalised).collect();
    headers
        .iter()
        .map(|(name, value)| (spelled(name), String::from_utf8_lossy(value.as_bytes()).into_owned()))
        .collect()
}
