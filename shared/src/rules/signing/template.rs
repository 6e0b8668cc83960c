//! Text with `{placeholders}`, which a sender fills in and a receiver reads back.

use std::fmt;

use crate::{
    base::{refusal::Refusal, text::quoted},
    invalid,
};

/// A placeholder's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum Slot {
    Body,
    Timestamp,
    Id,
    EventId,
    Type,
    Signature,
    Signatures,
}

#[derive(Debug, Clone)]
pub struct Template {
    start: String,
    /// Each slot, and the text after it.
    slots: Vec<(Slot, String)>,
}

impl Template {
    pub(super) fn parse(text: &str, allowed: &[Slot]) -> Result<Self, Refusal> {
        let mut pieces = text.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        let slot = |piece: &str| {
            let (name, after) = piece
                .split_once('}')
                .ok_or_else(|| invalid!("has a {{ that is never closed"))?;
            let known: Vec<String> = allowed.iter().map(|slot| format!("{{{slot}}}")).collect();
            let slot = name.parse().ok().filter(|slot| allowed.contains(slot));
            let slot = slot
                .ok_or_else(|| invalid!("{} is not one of {}", quoted(name), known.join(", ")))?;
            Ok((slot, after.to_owned()))
        };
        Ok(Self {
            start,
            slots: pieces.map(slot).collect::<Result<_, Refusal>>()?,
        })
    }

    pub fn holds(&self, wanted: Slot) -> bool {
        self.slots.iter().any(|(slot, _)| *slot == wanted)
    }

    /// The pieces of the text with each slot filled. They are not joined, which would copy the
    /// body.
    pub(super) fn fill<'a>(
        &'a self,
        value: impl Fn(Slot) -> &'a str,
    ) -> impl Iterator<Item = &'a str> {
        let rest = self
            .slots
            .iter()
            .flat_map(move |(slot, after)| [value(*slot), after]);
        std::iter::once(self.start.as_str()).chain(rest)
    }

    /// What stands for a slot in a text that was made from this template.
    pub fn find<'a>(&self, wanted: Slot, text: &'a str) -> Option<&'a str> {
        let mut rest = text.strip_prefix(&self.start)?;
        for (position, (slot, after)) in self.slots.iter().enumerate() {
            let is_last = position + 1 == self.slots.len();
            let (value, remainder) = if is_last {
                (rest.strip_suffix(after)?, "")
            } else {
                rest.split_once(after)?
            };
            if *slot == wanted {
                return Some(value);
            }
            rest = remainder;
        }
        None
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.start)?;
        self.slots
            .iter()
            .try_for_each(|(slot, after)| write!(f, "{{{slot}}}{after}"))
    }
}
