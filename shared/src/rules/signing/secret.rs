//! The text of a signing secret.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
    prelude::BASE64_STANDARD,
};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    base::{refusal::Refusal, text::is_invisible},
    reasons,
};

pub(super) const PREFIX: &str = "whsec_";
const MAX_BYTES: usize = 512;

/// A lenient base64. Other senders make secrets of random letters, with no padding and with bits
/// left over.
const ANY_PADDING: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

reasons! {
    pub enum BadSecret {
        NotOneLine: Invalid =>
            "deve ser uma linha de 1 a {MAX_BYTES} bytes, sem caracteres invisíveis",
            "must be one line of 1 to {MAX_BYTES} bytes, with no invisible character";
        NotPrivateKey: Invalid =>
            "deve ser whsk_ seguido de uma chave privada Ed25519 em base64",
            "must be whsk_ followed by an Ed25519 private key in base64";
        NotBase64: Invalid =>
            "deve ser {PREFIX} seguido de base64 neste esquema de assinatura",
            "must be {PREFIX} followed by base64 for this signature scheme";
    }
}

pub(crate) fn secret_from(random: [u8; 32]) -> SecretString {
    format!("{PREFIX}{}", BASE64_STANDARD.encode(random)).into()
}

/// Checks a secret that a receiver already has, and trims the spaces that pasting adds.
pub(crate) fn imported_secret(secret: &SecretString) -> Result<SecretString, Refusal> {
    let secret = secret.expose_secret().trim();
    let is_fit = (1..=MAX_BYTES).contains(&secret.len()) && !secret.contains(is_invisible);
    if is_fit {
        Ok(secret.into())
    } else {
        Err(BadSecret::NotOneLine.into())
    }
}

/// The key that a secret's base64 stands for, with or without its prefix.
pub(super) fn decoded(secret: &str) -> Result<Vec<u8>, Refusal> {
    let encoded = secret.strip_prefix(PREFIX).unwrap_or(secret);
    match ANY_PADDING.decode(encoded) {
        Ok(key) if !key.is_empty() => Ok(key),
        _ => Err(BadSecret::NotBase64.into()),
    }
}
