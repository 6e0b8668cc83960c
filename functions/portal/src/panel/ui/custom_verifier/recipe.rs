//! What code must do to verify a scheme, in no particular language.

use pombo_shared::rules::signing::{
    scheme::{Algorithm, Encoding, Scheme},
    template::{Slot, Template},
};

/// The placeholders that a receiver must fill in to rebuild the signed text, but for the body.
const FACTS: [Slot; 4] = [Slot::Timestamp, Slot::Id, Slot::EventId, Slot::Type];
/// Comments in the code.
pub(super) const NOT_SIGNED: &str =
    "This timestamp is not signed, so it does not stop a replay. Drop repeats as well.";
pub(super) const NOT_SENT: &str = "No header has these, so take them from the event:";

pub(super) struct Recipe<'a> {
    pub(super) scheme: &'a Scheme,
    /// The facts that it reads from headers.
    pub(super) readings: Vec<Reading<'a>>,
    /// The signed facts that no header has. The code takes them as arguments.
    pub(super) arguments: Vec<Slot>,
    pub(super) signatures_header: &'a str,
    /// A regular expression whose group is one signature.
    pub(super) signature_pattern: String,
}

/// A fact in a header.
pub(super) struct Reading<'a> {
    pub(super) slot: Slot,
    pub(super) header: &'a str,
    /// A regular expression for the header's whole value, whose group is the fact.
    pub(super) pattern: String,
}

/// A part of a template.
pub(super) enum Piece {
    Text(String),
    Slot(Slot),
}

impl<'a> Recipe<'a> {
    pub(super) fn of(scheme: &'a Scheme) -> Self {
        let mut readings = Vec::new();
        let mut arguments = Vec::new();
        for slot in FACTS {
            let is_signed = scheme.signed.holds(slot);
            match Reading::of(scheme, slot) {
                Some(reading) if is_signed || slot == Slot::Timestamp => readings.push(reading),
                None if is_signed => arguments.push(slot),
                _ => {}
            }
        }

        let signature = signature_pattern(scheme);
        Self {
            scheme,
            readings,
            arguments,
            signatures_header: header_with(scheme, Slot::Signatures).map_or("", |(name, _)| name),
            signature_pattern: pattern_of(&scheme.each, |_| format!("({signature})")),
        }
    }

    pub(super) fn has_timestamp(&self) -> bool {
        self.readings.iter().any(|it| it.slot == Slot::Timestamp)
    }
}

impl<'a> Reading<'a> {
    /// Where a request has this fact, if it has it anywhere.
    fn of(scheme: &'a Scheme, slot: Slot) -> Option<Self> {
        let Some((header, template)) = header_with(scheme, slot) else {
            // Every request has its delivery's id.
            let pattern = "(.+)".to_owned();
            return (slot == Slot::Id).then_some(Self {
                slot,
                header: "Webhook-Id",
                pattern,
            });
        };

        let pattern = pattern_of(template, |other| {
            let any = match other {
                Slot::Timestamp => "[0-9]+",
                // These may hold the character that parts them from the rest, so they are greedy.
                Slot::EventId | Slot::Type => ".+",
                _ => ".+?",
            };
            if other == slot {
                format!("({any})")
            } else {
                any.to_owned()
            }
        });
        Some(Self {
            slot,
            header,
            pattern,
        })
    }
}

/// Of the headers that hold a slot, the one with the least around it.
fn header_with(scheme: &Scheme, slot: Slot) -> Option<(&str, &Template)> {
    let holders = scheme.headers.iter().filter(|(_, value)| value.holds(slot));
    let (name, template) = holders.min_by_key(|(_, value)| pieces(value).len())?;
    Some((name, template))
}

/// A regular expression for a bare signature. It takes only the right length, which a comparison in
/// constant time needs.
fn signature_pattern(scheme: &Scheme) -> String {
    let bytes: usize = match scheme.algorithm {
        Algorithm::Sha1 => 20,
        Algorithm::Sha256 => 32,
        Algorithm::Sha512 => 64,
    };
    match scheme.encoding {
        Encoding::Hex => format!("[0-9a-f]{{{}}}", 2 * bytes),
        Encoding::Base64 => {
            let letters = (4 * bytes).div_ceil(3);
            let padding = "=".repeat(letters.next_multiple_of(4) - letters);
            format!("[A-Za-z0-9+/]{{{letters}}}{padding}")
        }
    }
}

/// A regular expression for a template's text, with `for_slot` in the place of each slot. It can
/// stand both between JavaScript's slashes and in Python's raw string.
fn pattern_of(template: &Template, for_slot: impl Fn(Slot) -> String) -> String {
    let mut pattern = String::new();
    for piece in pieces(template) {
        match piece {
            Piece::Slot(slot) => pattern += &for_slot(slot),
            Piece::Text(text) => {
                for character in text.chars() {
                    if r#"\^$.|?*+()[]{}/""#.contains(character) {
                        pattern.push('\\');
                    }
                    pattern.push(character);
                }
            }
        }
    }
    pattern
}

/// A template's slots and the texts between them. In a template, every `{` starts a slot.
pub(super) fn pieces(template: &Template) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (position, part) in template.to_string().split('{').enumerate() {
        let mut text = part;
        if position > 0
            && let Some((name, after)) = part.split_once('}')
        {
            pieces.extend(name.parse().map(Piece::Slot));
            text = after;
        }
        if !text.is_empty() {
            pieces.push(Piece::Text(text.to_owned()));
        }
    }
    pieces
}
