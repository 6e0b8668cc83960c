//! Other people's text, made safe to show.

use std::{borrow::Cow, fmt};

use sha2::{Digest, Sha256};

use super::secret_parts::{before_any_secret, leading_name};

/// Someone's input inside an error: short, cut off before a secret, and with unprintable characters
/// escaped for SQS.
#[derive(Debug, Clone)]
pub struct Quoted(String);

impl fmt::Display for Quoted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Puts someone's input in quotes, for an error's sentence.
pub fn quoted(input: &str) -> Quoted {
    quoted_start(input, input)
}

/// Quotes what was given as the name of a header or an argument, and leaves out any value that came
/// with it.
pub fn quoted_name(input: &str) -> Quoted {
    quoted_start(input, leading_name(input))
}

/// Quotes the safe part of `start`, with an ellipsis if that is less than all of `input`.
fn quoted_start(input: &str, start: &str) -> Quoted {
    const SHOWN_BYTES: usize = 80;
    let shown = before_any_secret(&start[..start.floor_char_boundary(SHOWN_BYTES)]);
    let ellipsis = if shown.len() < input.len() { "…" } else { "" };
    Quoted(format!("{shown:?}{ellipsis}"))
}

/// Whether a character steers a terminal, breaks a line, or turns the text around it backwards.
fn disturbs_display(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether a character takes no room, so that it gets pasted along unseen.
pub(crate) fn is_invisible(character: char) -> bool {
    let has_no_width = matches!(
        character,
        '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}'
    );
    has_no_width || disturbs_display(character)
}

/// The text on one line, with each character that disturbs a display escaped as JSON would. So JSON
/// stays the same JSON.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaping(text, disturbs_display)
}

/// Like [`printable`], but line ends and tabs stay.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    let needs_escape = |character| disturbs_display(character) && !matches!(character, '\n' | '\t');
    match escaping(text, needs_escape) {
        // A Windows line end becomes a plain one.
        Cow::Owned(escaped) => escaped.replace("\\u000d\n", "\n").into(),
        untouched => untouched,
    }
}

fn escaping(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if needs_escape(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// Whether `typed` is `name` in any letter case, with or without underscores.
pub fn spelled_alike(typed: &str, name: &str) -> bool {
    let letters = typed
        .bytes()
        .filter(|byte| *byte != b'_')
        .map(|byte| byte.to_ascii_lowercase());
    letters.eq(name.bytes().map(|byte| byte.to_ascii_lowercase()))
}

/// The candidate that is the fewest typing mistakes away, and how many.
pub fn nearest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<(&'a str, usize)> {
    let typed: String = typed
        .chars()
        .take(128)
        .flat_map(char::to_lowercase)
        .collect();
    let mistakes = |candidate: &str| strsim::osa_distance(&typed, &candidate.to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (candidate, mistakes(candidate)))
        .min_by_key(|(_, mistakes)| *mistakes)
}

/// The candidate that `typed` is probably a misspelling of: one that is one or two mistakes away.
pub fn near_miss<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let of_like_length = candidates.filter(|it| it.len().abs_diff(typed.len()) <= 2);
    let (candidate, mistakes) = nearest(typed, of_like_length)?;
    (1..=2).contains(&mistakes).then_some(candidate)
}

/// The first `bytes` of a SHA-256, in hex.
pub fn digest(text: &str, bytes: usize) -> String {
    hex::encode(&Sha256::digest(text)[..bytes])
}

/// Writes the conversions behind `#[serde(into = "String", try_from = "String")]`, from a type's
/// `Display` and `FromStr`.
///
/// ```text
/// serde_as_text!(Email);
///
/// // expands to
/// impl From<Email> for String { .. value.to_string() }
/// impl TryFrom<String> for Email { type Error = Refusal; .. text.parse() }
/// ```
macro_rules! serde_as_text {
    ($name:ident) => {
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::base::refusal::Refusal;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    };
}
pub(crate) use serde_as_text;
