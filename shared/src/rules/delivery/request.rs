//! The headers of an attempt.

use http::{HeaderMap, HeaderName, HeaderValue};

use super::Delivery;
use crate::{
    base::{refusal::Refusal, time::Time},
    invalid,
    rules::{
        signing::scheme::{Scheme, Signable},
        webhook::credentials::Credentials,
    },
};

const USER_AGENT: &str = concat!("Pombo/", env!("CARGO_PKG_VERSION"));

impl Delivery {
    /// For the next attempt, if it were made at `at`.
    pub fn request_headers(
        &self,
        scheme: &Scheme,
        credentials: &Credentials,
        body: &str,
        at: Time,
    ) -> Result<HeaderMap, Refusal> {
        let (delivery_id, event_id) = (self.delivery_id.as_str(), self.event_id.as_str());
        let signable = Signable { delivery_id, event_id, event_type: self.event_type.name(), body, at };
        let (signed, number) =
            (scheme.headers(&credentials.secret, &signable)?, self.next_attempt_number().to_string());
        let usual = [
            ("Accept", "*/*"),
            // The log keeps the start of the reply, which nobody could read compressed.
            ("Accept-Encoding", "identity"),
            ("Content-Type", "application/json"),
            ("User-Agent", USER_AGENT),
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
