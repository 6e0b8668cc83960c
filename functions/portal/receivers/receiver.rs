//! A webhook receiver. Run it as:
//! `SECRET=whsec_... SIGNING=forsign cargo run --bin example-receiver`

use std::{collections::HashSet, env, error::Error};

use axum::{Router, body::Bytes, http::StatusCode, routing::post};
use tokio::{net::TcpListener, sync::mpsc};
// snippet: imports
use {
    axum::http::HeaderMap,
    base64::{
        Engine,
        prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
    },
    hmac::{Hmac, KeyInit, Mac},
    sha2::Sha256,
    std::time::UNIX_EPOCH,
};

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Compares in constant time, and allows five minutes of difference between the clocks.
fn check(key: &[u8], prefix: &str, raw_body: &[u8], signature: &[u8], seconds: u64) -> Option<()> {
    Hmac::<Sha256>::new_from_slice(key)
        .ok()?
        .chain_update(prefix)
        .chain_update(raw_body)
        .verify_slice(signature)
        .ok()?;
    (UNIX_EPOCH.elapsed().ok()?.as_secs().abs_diff(seconds) <= 300).then_some(())
}
// end

// snippet: forsign
fn verify_forsign(secret: &str, headers: &HeaderMap, raw_body: &[u8]) -> Option<()> {
    let signature =
        hex::decode(header(headers, "X-ForSign-Signature")?.strip_prefix("sha256=")?).ok()?;
    // This timestamp is not signed, so it does not stop a replay. Drop repeats as well.
    check(
        secret.as_bytes(),
        "",
        raw_body,
        &signature,
        header(headers, "X-ForSign-Timestamp")?.parse().ok()?,
    )
}
// end

// snippet: xsign
fn verify_xsign(secret: &str, headers: &HeaderMap, raw_body: &[u8]) -> Option<()> {
    let signature =
        hex::decode(header(headers, "X-Sign-Signature")?.strip_prefix("sha256=")?).ok()?;
    let millis: u64 = header(headers, "X-Sign-Timestamp")?.parse().ok()?;
    check(
        secret.as_bytes(),
        &format!("{millis}."),
        raw_body,
        &signature,
        millis / 1000,
    )
}
// end

// snippet: standard
fn verify_standard(secret: &str, headers: &HeaderMap, raw_body: &[u8]) -> Option<()> {
    let key = BASE64_STANDARD_NO_PAD
        .decode(secret.strip_prefix("whsec_")?.trim_end_matches('='))
        .ok()?;

    let seconds: u64 = header(headers, "Webhook-Timestamp")?.parse().ok()?;
    let prefix = format!("{}.{seconds}.", header(headers, "Webhook-Id")?);
    // There are several while a secret is being replaced.
    header(headers, "Webhook-Signature")?
        .split(' ')
        .find_map(|entry| {
            check(
                &key,
                &prefix,
                raw_body,
                &BASE64_STANDARD.decode(entry.strip_prefix("v1,")?).ok()?,
                seconds,
            )
        })
}
// end

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let secret = env::var("SECRET")?;
    let verify = match env::var("SIGNING")?.as_str() {
        "forsign" => verify_forsign,
        "xsign" => verify_xsign,
        "standard" => verify_standard,
        _ => return Err("SIGNING must be forsign, xsign or standard".into()),
    };

    // In production, keep the inbox and the ids in your database: Pombo does not send again after a
    // 2xx.
    let (inbox, mut arrivals) = mpsc::unbounded_channel::<(String, Bytes)>();
    tokio::spawn(async move {
        let mut seen = HashSet::new();
        while let Some((delivery_id, raw_body)) = arrivals.recv().await {
            if seen.insert(delivery_id.clone()) {
                println!(
                    "handled {delivery_id} {}",
                    String::from_utf8_lossy(&raw_body)
                );
            }
        }
    });

    let receive = async move |headers: HeaderMap, raw_body: Bytes| {
        let Some(delivery_id) =
            verify(&secret, &headers, &raw_body).and(header(&headers, "Webhook-Id"))
        else {
            return StatusCode::UNAUTHORIZED;
        };
        inbox
            .send((delivery_id.to_owned(), raw_body))
            .map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::NO_CONTENT)
    };
    let listener = TcpListener::bind(format!(
        "127.0.0.1:{}",
        env::var("PORT").as_deref().unwrap_or("8000")
    ))
    .await?;
    Ok(axum::serve(listener, Router::new().fallback(post(receive))).await?)
}
