//! The model's account of which secrets sign.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use crate::{simulation::request::Request, support::text};

/// A webhook's secrets, oldest first.
#[derive(Debug, Clone, Default)]
pub(crate) struct Secrets(Vec<Secret>);

/// The end of an overlap is known only between two times, since its command took time.
#[derive(Debug, Clone)]
struct Secret {
    text: String,
    must_sign_until: i64,
    may_sign_until: i64,
}

impl Secrets {
    /// Takes a command's new secret. The earlier ones go at once, unless it asks for an overlap.
    pub(crate) fn replace(&mut self, command: &Value, asked_at: i64, now: i64) {
        match command["overlap"].as_str() {
            Some(overlap) => {
                let overlap: i64 = overlap.trim_end_matches("ms").parse().unwrap();
                let replaced = self.0.last_mut().unwrap();
                replaced.must_sign_until = asked_at + overlap;
                replaced.may_sign_until = now + overlap;
            }
            None => self.0.clear(),
        }
        self.0.push(Secret {
            text: text(&command["secret"]).to_owned(),
            must_sign_until: i64::MAX,
            may_sign_until: i64::MAX,
        });
    }

    /// Whether a POST has every signature that it must have, and none that it may not.
    pub(crate) fn fit(&self, post: &Request) -> bool {
        let mut must = BTreeSet::new();
        let mut may = BTreeSet::new();
        for secret in &self.0 {
            if post.began < secret.must_sign_until {
                must.insert(secret.sign(post));
            }
            if post.began < secret.may_sign_until {
                may.insert(secret.sign(post));
            }
        }

        let sent: BTreeSet<_> = post.signature.split(' ').map(str::to_owned).collect();
        must.is_subset(&sent) && sent.is_subset(&may)
    }
}

impl Secret {
    /// The Standard Webhooks signature.
    fn sign(&self, post: &Request) -> String {
        let key = BASE64_STANDARD
            .decode(self.text.trim_start_matches("whsec_"))
            .unwrap();
        let signed = format!("{}.{}.{}", post.delivery, post.began / 1000, post.body);
        let mac = Hmac::<Sha256>::new_from_slice(&key)
            .unwrap()
            .chain_update(signed)
            .finalize();
        format!("v1,{}", BASE64_STANDARD.encode(mac.into_bytes()))
    }
}

/// A valid secret that differs for each number.
pub(crate) fn secret_number(number: u32) -> String {
    format!(
        "whsec_{}",
        BASE64_STANDARD.encode(format!("secret {number}"))
    )
}
