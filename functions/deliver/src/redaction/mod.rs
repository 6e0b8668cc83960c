//! Takes a webhook's secrets out of its receiver's reply, in time linear in the two.

mod unescape;

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use pombo_shared::{
    base::time::Time,
    rules::{
        delivery::attempt::KEPT_REPLY_BYTES,
        webhook::{credentials::Credentials, headers::MASK},
    },
};
use secrecy::ExposeSecret;

use self::unescape::{READINGS, Unescaped, folded};

/// A shorter header value is a version or a switch, and would match ordinary text.
const SHORTEST_VALUE: usize = 8;
/// For what is known to be secret: the signing secret, or the start of a value where a reply breaks off.
const SHORTEST_SECRET: usize = 4;
/// Secrets are sought in pieces, which bounds how many can end at one place and how far past the cut one must read.
const PIECE_BYTES: usize = 32;

/// The start of a reply, fit to store: short, and without anything that it echoed of the credentials.
pub(crate) fn excerpt(reply: &str, is_whole: bool, credentials: &Credentials) -> String {
    let is_hidden = echoes(reply, is_whole, credentials);
    let mut kept = String::new();
    for (position, character) in reply
        .char_indices()
        .take_while(|(position, _)| *position < KEPT_REPLY_BYTES)
    {
        if !is_hidden[position] {
            kept.push(character);
        } else if position == 0 || !is_hidden[position - 1] {
            kept.push_str(MASK);
        }
    }
    kept.truncate(kept.floor_char_boundary(KEPT_REPLY_BYTES));
    kept
}

/// For each byte of the reply, whether it is part of a secret.
fn echoes(reply: &str, is_whole: bool, credentials: &Credentials) -> Vec<bool> {
    let mut is_hidden = vec![false; reply.len()];
    if reply.len() < SHORTEST_SECRET {
        return is_hidden;
    }
    let logins = credentials.headers.basic_logins();
    let secrets = secrets(credentials).chain(
        logins
            .iter()
            .flat_map(|login| secrets_of_login(login.expose_secret())),
    );
    // A set, since the automaton would report every copy of a piece at every place.
    let pieces: BTreeSet<Vec<u8>> = secrets.flat_map(pieces).collect();
    // The other kinds search faster, but take longer to build than a reply takes to search.
    let finder = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .prefilter(false)
        .build(&pieces);
    let finder = finder.expect("credentials are far below the automaton's size limit");
    for escapes in READINGS {
        let reading = Unescaped::new(reply, escapes);
        let whole = finder
            .find_overlapping_iter(&reading.bytes)
            .map(|found| found.range());
        let broken_off = if is_whole {
            None
        } else {
            start_of_broken_piece(&reading.bytes, &pieces)
        };
        for range in whole.chain(broken_off.map(|start| start..reading.bytes.len())) {
            is_hidden[reading.source_of(range)].fill(true);
        }
    }
    is_hidden
}

fn secrets(credentials: &Credentials) -> impl Iterator<Item = &str> {
    let signing = credentials
        .secrets_at(Time::from_millis(0))
        .map(ExposeSecret::expose_secret);
    let signing = signing.flat_map(|secret| {
        [
            secret,
            secret.trim_start_matches("whsec_").trim_end_matches('='),
        ]
    });
    // A receiver may echo the token of "Bearer <token>" alone.
    let values = credentials
        .headers
        .iter()
        .flat_map(|(_, value)| value.split([' ', ';', ',', '=']).chain([value]));
    let signing = signing.filter(|secret| secret.len() >= SHORTEST_SECRET);
    signing.chain(values.filter(|value| value.len() >= SHORTEST_VALUE))
}

/// A receiver may echo what it decoded from a Basic header. Some services take their key as the user.
fn secrets_of_login(login: &str) -> impl Iterator<Item = &str> {
    let (user, password) = login.split_once(':').unwrap_or_default();
    let known_secrets = [login, password]
        .into_iter()
        .filter(|secret| secret.len() >= SHORTEST_SECRET);
    known_secrets.chain(Some(user).filter(|user| user.len() >= SHORTEST_VALUE))
}

/// The last piece overlaps the one before, so that none is short enough to match by chance.
fn pieces(secret: &str) -> impl Iterator<Item = Vec<u8>> {
    let bytes = secret.as_bytes();
    let last = &bytes[bytes.len().saturating_sub(PIECE_BYTES)..];
    bytes
        .chunks_exact(PIECE_BYTES)
        .chain([last])
        .map(|piece| piece.iter().copied().map(folded).collect())
}

fn start_of_broken_piece(text: &[u8], pieces: &BTreeSet<Vec<u8>>) -> Option<usize> {
    let mut starts =
        text.len().saturating_sub(PIECE_BYTES)..=text.len().checked_sub(SHORTEST_SECRET)?;
    starts.find(|start| {
        pieces
            .iter()
            .any(|piece| piece.starts_with(&text[*start..]))
    })
}
