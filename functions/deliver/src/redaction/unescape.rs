//! Undoes JSON, HTML and URL escapes, and remembers where in the source each byte came from.

use std::ops::Range;

/// The characters that start an escape, in each way to read a reply. A secret may itself look like an escape, so each
/// kind is also undone alone.
pub(super) const READINGS: [&[u8]; 5] = [b"", b"\\", b"&", b"%", b"\\&%"];

const ENTITIES: [(&str, char); 5] = [
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&quot;", '"'),
    ("&apos;", '\''),
];
/// As in `&#x0010ffff;`.
const LONGEST_ESCAPE: usize = 12;

pub(super) struct Unescaped {
    pub(super) bytes: Vec<u8>,
    /// Where each byte's spelling starts, and then where the last one ends.
    starts: Vec<usize>,
}

impl Unescaped {
    pub(super) fn new(source: &str, escapes: &[u8]) -> Self {
        let (mut bytes, mut starts, mut position) = (Vec::new(), Vec::new(), 0);
        while let Some(byte) = source.as_bytes().get(position) {
            let escape = if escapes.contains(byte) {
                escape_at(&source[position..])
            } else {
                None
            };
            let length = match escape {
                Some((meaning, length)) => {
                    bytes.extend(meaning.into_iter().map(folded));
                    length
                }
                None => {
                    bytes.push(folded(*byte));
                    1
                }
            };
            starts.resize(bytes.len(), position);
            position += length;
        }
        starts.push(position);
        Self { bytes, starts }
    }

    pub(super) fn source_of(&self, range: Range<usize>) -> Range<usize> {
        self.starts[range.start]..self.starts[range.end]
    }
}

/// A form writes a space as `+`, so the two count as one.
pub(super) fn folded(byte: u8) -> u8 {
    if byte == b'+' { b' ' } else { byte }
}

/// The bytes that the escape at the start of `text` stands for, and its length.
fn escape_at(text: &str) -> Option<(Vec<u8>, usize)> {
    let text = &text[..text.floor_char_boundary(LONGEST_ESCAPE)];
    let character = |digits: &str, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
    let (meaning, length) = match text.as_bytes() {
        [b'%', ..] => return Some((vec![u8::from_str_radix(text.get(1..3)?, 16).ok()?], 3)),
        [b'\\', b'u', ..] => (character(text.get(2..6)?, 16)?, 6),
        [b'\\', b't', ..] => ('\t', 2),
        [b'\\', byte, ..] if byte.is_ascii_punctuation() => (char::from(*byte), 2),
        [b'&', b'#', b'x' | b'X', ..] => text
            .find(';')
            .and_then(|end| Some((character(&text[3..end], 16)?, end + 1)))?,
        [b'&', b'#', ..] => text
            .find(';')
            .and_then(|end| Some((character(&text[2..end], 10)?, end + 1)))?,
        _ => ENTITIES
            .iter()
            .find(|(name, _)| text.starts_with(name))
            .map(|(name, meaning)| (*meaning, name.len()))?,
    };
    Some((meaning.to_string().into_bytes(), length))
}
