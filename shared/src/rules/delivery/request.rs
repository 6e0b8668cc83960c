//! The headers of an attempt.

use http::{HeaderMap, HeaderName, HeaderValue};
use indexmap::IndexMap;
use url::{Position, Url};

use super::{Delivery, attempt::Attempt};
use crate::{
    base::{refusal::Refusal, time::Time},
    invalid,
    rules::{
        signing::{Schemes, scheme::Scheme, signable::Signable},
        webhook::{credentials::Credentials, headers::MASK},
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
    /// The signed headers of the next attempt, if it were made at `at`.
    pub fn request_headers(&self, sending: Sending, at: Time) -> Result<HeaderMap, Refusal> {
        let Sending {
            url,
            scheme,
            credentials,
            user_agent,
            body,
        } = sending;
        let signed = self.with_signable(body, at, |message| {
            scheme.headers(credentials.secrets_at(at), message)
        })?;
        let more = credentials
            .headers
            .iter()
            .chain(signed.iter().map(|(name, value)| (*name, value.as_str())));
        self.with_usual_headers(url, user_agent, body, self.next_attempt_number(), more)
    }

    /// The headers that an earlier attempt sent, with the webhook's own values masked. Signatures
    /// are masked too, since whoever has one can send the request again.
    pub(crate) fn past_headers(
        &self,
        attempt: &Attempt,
        body: &str,
        schemes: &Schemes,
        user_agent: &str,
    ) -> Option<HeaderMap> {
        let scheme = schemes.get(attempt.signing?).ok()?;
        let url = attempt.url.parse().ok()?;
        let signed = self.with_signable(body, attempt.started_at, |message| {
            scheme.headers_with(MASK, message)
        });
        let own = attempt
            .header_names
            .iter()
            .map(|name| (name.as_str(), MASK));
        let more = own.chain(signed.iter().map(|(name, value)| (*name, value.as_str())));
        self.with_usual_headers(&url, user_agent, body, attempt.number, more)
            .ok()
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

    /// The headers of every request, and then `more`.
    fn with_usual_headers<'a>(
        &self,
        url: &Url,
        user_agent: &str,
        body: &str,
        number: u32,
        more: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<HeaderMap, Refusal> {
        let number = number.to_string();
        let length = body.len().to_string();
        let usual = [
            ("Host", &url[Position::BeforeHost..Position::AfterPort]),
            ("Content-Length", &length),
            ("Accept", "*/*"),
            // The log keeps the start of the reply, which nobody could read compressed.
            ("Accept-Encoding", "identity"),
            ("Content-Type", "application/json"),
            ("User-Agent", user_agent),
            ("Webhook-Id", self.delivery_id.as_str()),
            ("Webhook-Attempt", &number),
        ];
        let mut all = Vec::from(usual);
        if self.test {
            all.push(("Webhook-Test", "true"));
        }
        for header in more {
            all.push(header);
        }

        let mut headers = HeaderMap::new();
        for (name, value) in all {
            let refusal = || invalid!("cannot be sent in HTTP").about(name);
            let name = HeaderName::try_from(name).map_err(|_| refusal())?;
            let value = HeaderValue::try_from(value).map_err(|_| refusal())?;
            // A later one replaces an earlier one of its name.
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

/// The headers as text, with each word of a name capitalised as it is on the wire.
pub fn as_sent(headers: &HeaderMap) -> IndexMap<String, String> {
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    let spelled = |name: &HeaderName| {
        name.as_str()
            .split_inclusive('-')
            .map(capitalised)
            .collect()
    };
    headers
        .iter()
        .map(|(name, value)| {
            let value = String::from_utf8_lossy(value.as_bytes());
            (spelled(name), value.into_owned())
        })
        .collect()
}
