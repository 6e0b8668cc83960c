//! Splits a file into its JSON objects without holding it in memory. It may be JSON Lines, one object, or an array.

use std::io::{BufRead, Bytes};

use anyhow::{Result, anyhow, bail};
use pombo_shared::rules::event::intake::MAX_MESSAGE_BYTES;

pub(super) struct Entry {
    pub(super) line: usize,
    /// As it stands in the file, less the spacing between tokens, which would count against the size limit.
    pub(super) text: String,
}

/// `serde_json` can stream values one after another, but neither an array's items nor the line that each starts on.
pub(super) struct JsonFile<Reader> {
    bytes: Bytes<Reader>,
    line: usize,
    is_in_array: bool,
    has_failed: bool,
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
        self.line += usize::from(byte == Some(b'\n'));
        Ok(byte)
    }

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

    fn rest_of_object(&mut self) -> Result<Entry> {
        let line = self.line;
        let mut text = vec![b'{'];
        let mut depth = 1_usize;
        let mut is_in_string = false;
        let mut is_escaped = false;
        let mut follows_space = false;
        while depth > 0 {
            let byte = self
                .next_byte()?
                .ok_or_else(|| anyhow!("line {line}: the object that starts here never ends"))?;
            match byte {
                b'\n' if is_in_string => {
                    bail!("line {}: a string is not closed on its line", self.line - 1)
                }
                _ if is_escaped => is_escaped = false,
                b'"' => is_in_string = !is_in_string,
                _ if is_in_string => is_escaped = byte == b'\\',
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ if byte.is_ascii_whitespace() => {
                    follows_space = true;
                    continue;
                }
                // `1 2` is a mistake, and must not become `12`.
                _ if follows_space
                    && is_word(byte)
                    && text.last().is_some_and(|last| is_word(*last)) =>
                {
                    text.push(b' ')
                }
                _ => {}
            }
            follows_space = false;
            text.push(byte);
            if text.len() > MAX_MESSAGE_BYTES {
                bail!("line {line}: the object is larger than 1 MiB, or lacks its closing brace");
            }
        }
        let text = String::from_utf8(text)
            .map_err(|_| anyhow!("line {line}: the text is not UTF-8; save the file as UTF-8"))?;
        Ok(Entry { line, text })
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)
}

impl<Reader: BufRead> Iterator for JsonFile<Reader> {
    type Item = Result<Entry>;

    /// Ends after an error, since where the next one starts is then a guess.
    fn next(&mut self) -> Option<Self::Item> {
        let entry = if self.has_failed {
            None
        } else {
            self.next_entry().transpose()
        };
        self.has_failed |= matches!(entry, Some(Err(_)));
        entry
    }
}
