//! The fields of a published event, found by name however they are spelled.

use super::json::{self, Json};
use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, nearest, quoted, spelled_alike},
    },
    invalid,
};

const NAMES: [&str; 13] = [
    "id",
    "companyId",
    "type",
    "data",
    "createdAt",
    "externalId",
    "orderingKey",
    "channels",
    "operationId",
    "operationMemberId",
    "success",
    "message",
    "actionCode",
];

/// Whether a key spells `name`, in any letter case and with or without underscores.
pub(super) fn spells(key: &str, name: &str) -> bool {
    spelled_alike(&json::key_text(key), name)
}

pub(super) fn given_twice(name: &str, first: &str, second: &str) -> Refusal {
    invalid!("is given twice, as {} and {}", shown(first), shown(second)).about(name)
}

fn shown(key: &str) -> Quoted {
    quoted(key.trim_matches('"'))
}

/// The fields that have yet to be read. It holds no nulls, since a null field is an absent one.
pub(super) struct EventFields<'a>(json::Entries<'a>);

impl<'a> EventFields<'a> {
    /// Refuses a field that is unknown or given twice.
    pub(super) fn new(entries: json::Entries<'a>) -> Result<Self, Refusal> {
        let mut given: json::Entries = Vec::new();
        for (key, value) in entries {
            let name = NAMES
                .into_iter()
                .find(|name| spells(&key, name))
                .ok_or_else(|| unknown(&key))?;
            if value.is_null() {
                continue;
            }
            if let Some((first, _)) = given.iter().find(|(earlier, _)| spells(earlier, name)) {
                return Err(given_twice(name, first, &key));
            }
            given.push((key, value));
        }
        Ok(Self(given))
    }

    /// Takes a field out and reads it. A refusal names the field.
    pub(super) fn optional<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Json<'a>) -> Result<T, Refusal>,
    ) -> Result<Option<T>, Refusal> {
        let Some(position) = self.0.iter().position(|(key, _)| spells(key, name)) else {
            return Ok(None);
        };
        let (_, value) = self.0.remove(position);
        read(value).map(Some).map_err(|cause| cause.about(name))
    }

    pub(super) fn required<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Json<'a>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.optional(name, read)?
            .ok_or_else(|| invalid!("is required").about(name))
    }
}

fn unknown(key: &str) -> Refusal {
    let advice = match nearest(key.trim_matches('"'), NAMES) {
        Some((name, 1..=2)) => format!("did you mean {name}?"),
        _ => format!(
            "the fields are {}, and your own values go inside data",
            NAMES.join(", ")
        ),
    };
    invalid!("unknown field {}; {advice}", shown(key))
}
