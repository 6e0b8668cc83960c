//! Undoes JSON, HTML and URL escapes, and remembers where in the source each byte came from.

use std::ops::Range;

/// The ways to read a reply, each given as the characters that start an escape. A secret may itself
/// look like an escape, so each kind is also undone alone.
pub(super) const READINGS: [&[u8]; 5] = [b"", b"\\", b"&", b"%", b"\\&%"];

const ENTITIES: [(&str, char); 5] = [
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&quot;", '"'),
    ("&apos;", '\''),
];
/// The length of the longest escape, such as `&#x0010ffff;`.
const LONGEST_ESCAPE: usize = 12;

/// A text with its escapes undone.
pub(super) struct Unescaped {
    pub(super) bytes: Vec<u8>,
    /// Where in the source each byte's spelling starts, and then where the last one ends.
    starts: Vec<usize>,
}

impl Unescaped {
    /// Undoes the escapes that start with one of the characters in `escapes`.
    pub(super) fn new(source: &str, escapes: &[u8]) -> Self {
        let mut bytes = Vec::new();
        let mut starts = Vec::new();
        let mut position = 0;
        while let Some(byte) = source.as_bytes().get(position) {
            let escape = if escapes.contains(byte) {
                escape_at(&source[position..])
            } else {
                None
            };
            let length = match escape {
                Some((meaning, length)) => {
                    bytes.extend(meaning.into_iter().map(plus_as_space));
                    length
                }
                None => {
                    bytes.push(plus_as_space(*byte));
                    1
                }
            };
            starts.resize(bytes.len(), position);
            position += length;
        }
        starts.push(position);
        Self { bytes, starts }
    }

    /// The part of the source that spells this range of `bytes`.
    pub(super) fn source_of(&self, range: Range<usize>) -> Range<usize> {
        self.starts[range.start]..self.starts[range.end]
    }
}

/// Turns `+` into a space. A form writes a space as `+`, so the two must count as one.
pub(super) fn plus_as_space(byte: u8) -> u8 {
    if byte == b'+' { b' ' } else { byte }
}

/// The bytes that the escape at the start of `text` stands for, and its length.
fn escape_at(text: &str) -> Option<(Vec<u8>, usize)> {
    let text = &text[..text.floor_char_boundary(LONGEST_ESCAPE)];
    let (meaning, length) = match text.as_bytes() {
        // A URL escapes single bytes, where the others escape whole characters.
        [b'%', ..] => {
            let byte = u8::from_str_radix(text.get(1..3)?, 16).ok()?;
            return Some((vec![byte], 3));
        }
        [b'\\', b'u', ..] => (character(text.get(2..6)?, 16)?, 6),
        [b'\\', b't', ..] => ('\t', 2),
        [b'\\', byte, ..] if byte.is_ascii_punctuation() => (char::from(*byte), 2),
        [b'&', b'#', b'x' | b'X', ..] => {
            let end = text.find(';')?;
            (character(&text[3..end], 16)?, end + 1)
        }
        [b'&', b'#', ..] => {
            let end = text.find(';')?;
            (character(&text[2..end], 10)?, end + 1)
        }
        _ => {
            let (name, meaning) = ENTITIES.iter().find(|(name, _)| text.starts_with(name))?;
            (*meaning, name.len())
        }
    };
    Some((meaning.to_string().into_bytes(), length))
}

/// The character whose code point `digits` spell.
fn character(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}
