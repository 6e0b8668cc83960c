//! Splits a file into its JSON objects without holding it in memory. It may be JSON Lines, one
//! object, or an array.

use std::io::{BufRead, Bytes};

use anyhow::{Result, anyhow, bail};
use pombo_shared::rules::event::MAX_EVENT_BYTES;

/// One object of the file.
pub(super) struct Entry {
    /// The line that it starts on.
    pub(super) line: usize,
    /// Its text as it stands in the file, less the spacing between tokens, which would count
    /// against the size limit.
    pub(super) text: String,
}

/// An iterator over a file's objects. `serde_json` can stream values one after another, but gives
/// neither an array's items nor the line that each starts on.
pub(super) struct JsonFile<Reader> {
    bytes: Bytes<Reader>,
    line: usize,
    is_in_array: bool,
    has_failed: bool,
}

/// Where the next byte of an object lies. Braces and spacing count only outside strings.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    OutsideStrings,
    InString,
    AfterBackslash,
}

impl<Reader: BufRead> JsonFile<Reader> {
    pub(super) fn new(reader: Reader) -> Self {
        Self {
            bytes: reader.bytes(),
            line: 1,
            is_in_array: false,
            has_failed: false,
        }
    }

    fn next_byte(&mut self) -> Result<Option<u8>> {
        let byte = self
            .bytes
            .next()
            .transpose()
            .map_err(|cause| anyhow!("line {}: {cause}", self.line))?;
        if byte == Some(b'\n') {
            self.line += 1;
        }
        Ok(byte)
    }

    /// Skips spacing and an array's punctuation, and reads the next object.
    fn next_entry(&mut self) -> Result<Option<Entry>> {
        loop {
            match self.next_byte()? {
                Some(b'{') => return self.rest_of_object().map(Some),
                Some(b'[') if !self.is_in_array => self.is_in_array = true,
                Some(b']') if self.is_in_array => self.is_in_array = false,
                Some(b',') if self.is_in_array => {}
                Some(byte) if byte.is_ascii_whitespace() => {}
                Some(_) => bail!("line {}: expected a JSON object", self.line),
                None if self.is_in_array => {
                    bail!("line {}: the file ends before its array does", self.line)
                }
                None => return Ok(None),
            }
        }
    }

    /// Reads an object whose `{` has just been read, up to the `}` that closes it.
    fn rest_of_object(&mut self) -> Result<Entry> {
        let line = self.line;
        let mut text = vec![b'{'];
        let mut depth = 1_usize;
        let mut place = Place::OutsideStrings;
        let mut follows_space = false;
        while depth > 0 {
            let byte = self
                .next_byte()?
                .ok_or_else(|| anyhow!("line {line}: the object that starts here never ends"))?;
            if byte == b'\n' && place != Place::OutsideStrings {
                bail!("line {}: a string is not closed on its line", self.line - 1);
            }

            match (place, byte) {
                (Place::AfterBackslash, _) => place = Place::InString,
                (Place::InString, b'\\') => place = Place::AfterBackslash,
                (Place::InString, b'"') => place = Place::OutsideStrings,
                (Place::InString, _) => {}
                (Place::OutsideStrings, b'"') => place = Place::InString,
                (Place::OutsideStrings, b'{') => depth += 1,
                (Place::OutsideStrings, b'}') => depth -= 1,
                (Place::OutsideStrings, _) => {
                    if byte.is_ascii_whitespace() {
                        follows_space = true;
                        continue;
                    }
                    // Keep a space between words: `1 2` is a mistake, and must not become `12`.
                    let follows_word = text.last().is_some_and(|last| is_word(*last));
                    if follows_space && follows_word && is_word(byte) {
                        text.push(b' ');
                    }
                }
            }

            follows_space = false;
            text.push(byte);
            if text.len() > MAX_EVENT_BYTES {
                bail!(
                    "line {line}: the object is larger than 1 MiB ({MAX_EVENT_BYTES} bytes), or \
                     lacks its closing brace"
                );
            }
        }
        let text = String::from_utf8(text)
            .map_err(|_| anyhow!("line {line}: the text is not UTF-8; save the file as UTF-8"))?;
        Ok(Entry { line, text })
    }
}

/// Whether a byte can be part of a number or of a word such as `true`.
fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)
}

impl<Reader: BufRead> Iterator for JsonFile<Reader> {
    type Item = Result<Entry>;

    /// Ends after an error, since where the next one starts is then a guess.
    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let entry = self.next_entry();
        self.has_failed = entry.is_err();
        entry.transpose()
    }
}
