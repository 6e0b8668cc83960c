//! Cuts text off before the part that may be a secret, for what is shown or kept outside the seal.

use serde::{Deserialize, Deserializer};

/// What stands just before a secret, in lower case.
const MARKERS: [&str; 7] = [
    "whsec_",
    "whsk_",
    "pombokey_",
    "pombooperator_",
    "authorization:",
    "bearer ",
    "basic ",
];
/// The longest name of a header or an argument that is in common use has about this many.
const LONGEST_NAME_BYTES: usize = 40;

/// The URL up to its query, where a receiver's token often travels.
pub fn without_query(url: &str) -> &str {
    url.split_once('?').map_or(url, |(start, _)| start)
}

/// Reads a stored URL as it may be shown.
pub(crate) fn read_without_query<'de, Stored: Deserializer<'de>>(
    stored: Stored,
) -> Result<String, Stored::Error> {
    String::deserialize(stored).map(|url| without_query(&url).to_owned())
}

/// All that comes before a secret of a known form, or before a URL's login or query.
pub(super) fn before_any_secret(text: &str) -> &str {
    let lower_case = text.to_ascii_lowercase();
    let after = |marker: &str| lower_case.find(marker).map(|start| start + marker.len());
    let in_url = after("://").and_then(|host_start| secret_in_url(text, host_start));

    let end = MARKERS.into_iter().filter_map(after).chain(in_url).min();
    &text[..end.unwrap_or(text.len())]
}

/// Where a URL's login starts if it has one, or else its query.
fn secret_in_url(text: &str, host_start: usize) -> Option<usize> {
    let authority = text[host_start..].split('/').next().unwrap_or_default();
    if authority.contains('@') {
        Some(host_start)
    } else {
        text.find('?')
    }
}

/// The part of a name that is surely a name. People paste a whole header line, or a value, where a
/// name belongs.
pub(super) fn leading_name(text: &str) -> &str {
    let first = text.split([':', '=', ' ', '\t']).next().unwrap_or_default();
    let has_few_digits = first.bytes().filter(u8::is_ascii_digit).count() <= 3;
    let has_letters_of_a_token = first.contains(['+', '/']);
    if first.len() <= LONGEST_NAME_BYTES && has_few_digits && !has_letters_of_a_token {
        first
    } else {
        ""
    }
}
