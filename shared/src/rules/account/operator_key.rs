//! The operator's tokens for Svix's API. Only their digests are stored.

use serde::{Deserialize, Serialize};

use crate::base::{ids::KeyId, names::Name, text::digest, time::Time};

/// They are stored in one item, which every request reads.
pub(crate) const MAX_OPERATOR_KEYS: usize = 20;

/// No company's credential starts with this.
pub(crate) const TOKEN_START: &str = "pombooperator_";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OperatorKey {
    pub(crate) key_id: KeyId,
    digest: String,
    pub(crate) name: Name,
    pub(crate) created_at: Time,
}

impl OperatorKey {
    /// A key, and the token that it stands for.
    pub(crate) fn new(name: Name, random: [u8; 32], now: Time) -> (Self, String) {
        let token = format!("{TOKEN_START}{}", hex::encode(random));
        let digest = digest(&token, 32);
        let key = Self {
            key_id: KeyId::of_digest(&digest),
            digest,
            name,
            created_at: now,
        };
        (key, token)
    }

    /// Digests are compared, so the time taken tells nothing of the token.
    pub(crate) fn is_opened_by(&self, token: &str) -> bool {
        self.digest == digest(token, 32)
    }
}
