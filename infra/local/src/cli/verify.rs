//! Checks a request's signature as a receiver would, and says which of the usual mistakes explains
//! a mismatch.

use std::time::Duration;

use axum::http::HeaderMap;
use pombo_shared::{
    base::time::Time,
    rules::signing::{
        Schemes, Signing, ed25519,
        scheme::{Scheme, TimeUnit},
        signable::Signable,
        template::Slot,
    },
};
use serde_json::Value;
use subtle::ConstantTimeEq;

/// How far a signed timestamp may be from this clock.
const WINDOW: Duration = Duration::from_mins(5);
/// A timestamp from here up is taken for milliseconds. Seconds reach this in the year 5138, and
/// milliseconds passed it in 1973.
const LEAST_MILLIS: i64 = 100_000_000_000;

/// Why a request does not verify.
#[derive(Debug, thiserror::Error)]
pub(super) enum Mismatch {
    #[error("no signature: the request has none of {0}")]
    Unsigned(String),
    #[error("no timestamp: {0} is missing or is not a whole number")]
    NoTimestamp(String),
    #[error("seconds for milliseconds: {0} must be in Unix milliseconds")]
    Seconds(String),
    #[error("milliseconds for seconds: {0} must be in Unix seconds")]
    Milliseconds(String),
    #[error(
        "re-serialised body: the signature fits this JSON in other bytes; verify the raw body, \
         before any parsing"
    )]
    Reserialised,
    #[error(
        "wrong secret: check that it is this webhook's latest, with its whsec_ prefix; \
         otherwise the body was changed"
    )]
    WrongSecret,
    #[error(
        "stale timestamp: the signature is right, but is {0} s from this clock; a replay, \
         or one of the clocks is wrong"
    )]
    Stale(u64),
}

/// Verifies a request with a secret or a public key, and returns the scheme that it is signed in.
pub(super) fn verify(
    schemes: &Schemes,
    secret: &str,
    headers: &HeaderMap,
    body: &str,
    now: Time,
) -> Result<Signing, Mismatch> {
    let is_public = secret.starts_with(ed25519::PUBLIC);
    let (signing, scheme, signatures) = find_signatures(schemes, is_public, headers)?;
    let at = signed_at(scheme, headers)?.unwrap_or(now);

    // What no header carries, a receiver takes from the body.
    let json = body.parse::<Value>().unwrap_or_default();
    let header_or_body = |slot, key: &str| {
        read(scheme, slot, headers)
            .or(json[key].as_str())
            .unwrap_or_default()
    };
    let delivery_id = read(scheme, Slot::Id, headers)
        .or_else(|| headers.get("webhook-id")?.to_str().ok())
        .unwrap_or_default();
    let given: Vec<&str> = match &scheme.separator {
        Some(separator) => signatures.split(separator).collect(),
        None => vec![signatures],
    };

    let is_signed = |body: &str| {
        let signable = Signable {
            // A receiver must be told this for `v2a`, so `v1a` is what verifies here.
            webhook_id: "",
            delivery_id,
            event_id: header_or_body(Slot::EventId, "id"),
            event_type: header_or_body(Slot::Type, "type"),
            body,
            at,
        };
        if is_public {
            return given
                .iter()
                .any(|entry| ed25519::verifies(secret, &signable, entry));
        }
        let expected = scheme.signature(&secret.into(), &signable);
        expected.is_ok_and(|expected| {
            given
                .iter()
                .any(|given| given.as_bytes().ct_eq(expected.as_bytes()).into())
        })
    };
    if !is_signed(body) {
        if other_spellings(body).iter().any(|body| is_signed(body)) {
            return Err(Mismatch::Reserialised);
        }
        return Err(Mismatch::WrongSecret);
    }

    let distance = now.since(at).max(at.since(now));
    if distance > WINDOW {
        return Err(Mismatch::Stale(distance.as_secs()));
    }
    Ok(signing)
}

/// Finds the first scheme for this kind of key whose signatures are in the headers.
fn find_signatures<'a>(
    schemes: &'a Schemes,
    is_public: bool,
    headers: &'a HeaderMap,
) -> Result<(Signing, &'a Scheme, &'a str), Mismatch> {
    let mut absent_headers = Vec::new();
    for (signing, scheme) in schemes.all() {
        if scheme.is_asymmetric != is_public {
            continue;
        }
        if let Some(signatures) = read(scheme, Slot::Signatures, headers) {
            return Ok((signing, scheme, signatures));
        }
        absent_headers.extend(carrier(scheme, Slot::Signatures));
    }
    Err(Mismatch::Unsigned(absent_headers.join(", ")))
}

/// The same JSON in other bytes: compact, indented and trimmed. Empty if the body is not JSON.
fn other_spellings(body: &str) -> Vec<String> {
    let Ok(json) = body.parse::<Value>() else {
        return Vec::new();
    };
    vec![
        json.to_string(),
        format!("{json:#}"),
        body.trim().to_owned(),
    ]
}

/// Reads the time of signing from the headers. Returns `None` for a scheme that sends none.
fn signed_at(scheme: &Scheme, headers: &HeaderMap) -> Result<Option<Time>, Mismatch> {
    let Some(name) = carrier(scheme, Slot::Timestamp) else {
        return Ok(None);
    };
    let number = read(scheme, Slot::Timestamp, headers).and_then(|text| text.parse::<i64>().ok());
    let number = number.ok_or_else(|| Mismatch::NoTimestamp(name.clone()))?;
    match (scheme.timestamp, number >= LEAST_MILLIS) {
        (TimeUnit::Milliseconds, true) => Ok(Some(Time::from_millis(number))),
        (TimeUnit::Seconds, false) => Ok(Some(Time::from_millis(number.saturating_mul(1000)))),
        (TimeUnit::Milliseconds, false) => Err(Mismatch::Seconds(name)),
        (TimeUnit::Seconds, true) => Err(Mismatch::Milliseconds(name)),
    }
}

/// The name of the header that carries a slot.
fn carrier(scheme: &Scheme, slot: Slot) -> Option<String> {
    scheme
        .headers
        .iter()
        .find(|(_, value)| value.holds(slot))
        .map(|(name, _)| name.clone())
}

/// Reads a slot's value from whichever of the scheme's headers carries it.
fn read<'a>(scheme: &Scheme, slot: Slot, headers: &'a HeaderMap) -> Option<&'a str> {
    scheme.headers.iter().find_map(|(name, value)| {
        let text = str::from_utf8(headers.get(name)?.as_bytes()).ok()?;
        value.find(slot, text)
    })
}
