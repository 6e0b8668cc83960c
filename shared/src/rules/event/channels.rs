//! Channels, which divide a company's events among its webhooks by something other than type, such
//! as a project.

use std::fmt;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted},
    },
    reasons,
};

const MAX_CHANNELS: usize = 10;
const MAX_NAME_BYTES: usize = 128;
const PUNCTUATION: &str = "_-.:+@/#";

reasons! {
    enum BadChannels {
        TooMany: Invalid =>
            "são no máximo {MAX_CHANNELS} canais", "there are at most {MAX_CHANNELS} channels";
        Spelling { name: Quoted }: Invalid =>
            "{name} deve ter de 1 a {MAX_NAME_BYTES} letras, dígitos ou caracteres de \
             {PUNCTUATION}",
            "{name} must be 1 to {MAX_NAME_BYTES} letters, digits or characters of {PUNCTUATION}";
    }
}

/// The channels of an event or a webhook. Letter case counts, and their order does not.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(value_type = Vec<String>)]
pub struct Channels(IndexSet<String>);

impl Channels {
    /// Checks the names. A repeated one counts once.
    pub fn new(names: impl IntoIterator<Item = String>) -> Result<Self, Refusal> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || PUNCTUATION.contains(c);
        let mut channels = IndexSet::new();
        for name in names {
            let name = name.trim();
            if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.chars().all(is_allowed) {
                return Err(BadChannels::Spelling { name: quoted(name) }.into());
            }
            channels.insert(name.to_owned());
            if channels.len() > MAX_CHANNELS {
                return Err(BadChannels::TooMany.into());
            }
        }
        Ok(Self(channels))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a webhook with these channels gets an event with those. One with none gets all.
    pub fn admits(&self, of_event: &Self) -> bool {
        self.is_empty() || !self.0.is_disjoint(&of_event.0)
    }

    /// Whether they admit some event that `earlier` did not.
    pub fn is_wider_than(&self, earlier: &Self) -> bool {
        !earlier.is_empty() && (self.is_empty() || !self.0.is_subset(&earlier.0))
    }

    /// The names in one order, however they were given.
    pub(super) fn sorted(&self) -> impl Iterator<Item = String> {
        self.0.clone().sorted_by(Ord::cmp)
    }
}

impl fmt::Display for Channels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.0.iter().map(String::as_str).collect();
        f.write_str(&names.join(", "))
    }
}
