//! Standard Webhooks' asymmetric signatures.

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::{secret::BadSecret, signable::Signable};
use crate::base::refusal::Refusal;

const PRIVATE: &str = "whsk_";
pub const PUBLIC: &str = "whpk_";

/// A private key's text, from a random seed.
pub(crate) fn private_key_from(random: [u8; 32]) -> SecretString {
    format!("{PRIVATE}{}", BASE64_STANDARD.encode(random)).into()
}

/// The text of the public key that goes with a private one.
pub(crate) fn public_key(private: &SecretString) -> Result<String, Refusal> {
    Ok(format!(
        "{PUBLIC}{}",
        BASE64_STANDARD.encode(key_pair(private)?.public_key())
    ))
}

/// Signs in both versions, `v2a` and `v1a`, since libraries know one or the other.
pub(super) fn signatures(private: &SecretString, message: &Signable) -> Result<String, Refusal> {
    let pair = key_pair(private)?;
    let entries = signed_bytes(message).map(|(version, bytes)| {
        let signature = BASE64_STANDARD.encode(pair.sign(&bytes));
        format!("{version},{signature}")
    });
    Ok(entries.join(" "))
}

/// Whether one entry of the header, of either version, is right.
pub fn verifies(public: &str, message: &Signable, entry: &str) -> bool {
    let decoded = |text: Option<&str>| {
        text.and_then(|text| BASE64_STANDARD.decode(text).ok())
            .unwrap_or_default()
    };
    let key = UnparsedPublicKey::new(&ED25519, decoded(public.strip_prefix(PUBLIC)));
    signed_bytes(message).iter().any(|(version, bytes)| {
        let signature = decoded(entry.strip_prefix(&format!("{version},")));
        key.verify(bytes, &signature).is_ok()
    })
}

/// Each version's name, and the bytes that it signs.
fn signed_bytes(message: &Signable) -> [(&'static str, Vec<u8>); 2] {
    let text = format!(
        "{}.{}.{}",
        message.delivery_id,
        message.at.seconds(),
        message.body
    );
    let digest = Sha256::new()
        .chain_update(message.webhook_id)
        .chain_update(".")
        .chain_update(&text)
        .finalize();
    [("v2a", digest.to_vec()), ("v1a", text.into())]
}

/// Reads a private key: a seed, after which some senders keep the public key.
fn key_pair(private: &SecretString) -> Result<Ed25519KeyPair, BadSecret> {
    let bytes = private
        .expose_secret()
        .strip_prefix(PRIVATE)
        .and_then(|text| BASE64_STANDARD.decode(text).ok());
    let pair = match bytes
        .as_deref()
        .and_then(|bytes| bytes.split_at_checked(32))
    {
        Some((seed, [])) => Ed25519KeyPair::from_seed_unchecked(seed).ok(),
        Some((seed, public)) => Ed25519KeyPair::from_seed_and_public_key(seed, public).ok(),
        None => None,
    };
    pair.ok_or(BadSecret::NotPrivateKey)
}
