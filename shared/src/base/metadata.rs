//! A caller's own notes on a company or a webhook. Pombo keeps them, and never acts on them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use crate::reasons;

/// Of all names and values together.
const MAX_BYTES: usize = 4096;

reasons! {
    enum BadMetadata {
        EmptyName: Invalid => "tem um nome vazio", "has an empty name";
        TooLarge { bytes: usize }: Invalid =>
            "nomes e valores somam {bytes} bytes, e o limite é {MAX_BYTES}",
            "its names and values take {bytes} bytes, and the limit is {MAX_BYTES}";
    }
}

/// Texts by name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Metadata(BTreeMap<String, String>);

impl Metadata {
    pub fn new(texts: BTreeMap<String, String>) -> Result<Self, Refusal> {
        if texts.contains_key("") {
            return Err(BadMetadata::EmptyName.into());
        }
        let sizes = texts.iter().map(|(name, value)| name.len() + value.len());
        let bytes = sizes.sum();
        if bytes > MAX_BYTES {
            return Err(BadMetadata::TooLarge { bytes }.into());
        }
        Ok(Self(texts))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
