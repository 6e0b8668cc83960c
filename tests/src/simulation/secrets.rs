//! The model's account of which secrets sign.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::request::Request;
use crate::support::text;

/// Each signs surely until one moment, and at most until another, since the command took time.
#[derive(Debug, Clone, Default)]
pub(super) struct Secrets(Vec<(String, i64, i64)>);

impl Secrets {
    pub(super) fn replace(&mut self, command: &Value, asked_at: i64, now: i64) {
        match command["overlap"]
            .as_str()
            .map(|overlap| overlap.trim_end_matches("ms").parse::<i64>().unwrap())
        {
            Some(overlap) => {
                let replaced = self.0.last_mut().unwrap();
                replaced.1 = asked_at + overlap;
                replaced.2 = now + overlap;
            }
            None => self.0.clear(),
        }
        self.0
            .push((text(&command["secret"]).to_owned(), i64::MAX, i64::MAX));
    }

    pub(super) fn fit(&self, post: &Request) -> bool {
        let signature = |secret: &str| {
            let key = BASE64_STANDARD
                .decode(secret.trim_start_matches("whsec_"))
                .unwrap();
            let signed = format!("{}.{}.{}", post.delivery, post.began / 1000, post.body);
            let mac = Hmac::<Sha256>::new_from_slice(&key)
                .unwrap()
                .chain_update(signed)
                .finalize();
            format!("v1,{}", BASE64_STANDARD.encode(mac.into_bytes()))
        };
        let must: BTreeSet<_> = self
            .0
            .iter()
            .filter(|it| post.began < it.1)
            .map(|it| signature(&it.0))
            .collect();
        let may: BTreeSet<_> = self
            .0
            .iter()
            .filter(|it| post.began < it.2)
            .map(|it| signature(&it.0))
            .collect();
        let sent: BTreeSet<_> = post.signature.split(' ').map(str::to_owned).collect();
        must.is_subset(&sent) && sent.is_subset(&may)
    }
}

pub(super) fn secret_number(number: u32) -> String {
    format!(
        "whsec_{}",
        BASE64_STANDARD.encode(format!("secret {number}"))
    )
}
