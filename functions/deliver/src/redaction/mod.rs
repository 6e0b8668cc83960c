//! Takes a webhook's secrets out of its receiver's reply, in time linear in the two.

mod unescape;

use std::{cell::LazyCell, collections::BTreeSet};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use pombo_shared::{
    base::time::Time,
    rules::{
        delivery::attempt::KEPT_REPLY_BYTES,
        webhook::{credentials::Credentials, headers::MASK},
    },
};
use secrecy::{ExposeSecret, SecretString};

use self::unescape::{READINGS, Unescaped, plus_as_space};

/// The shortest header value that is hidden. A shorter one is a version or a switch, and would
/// match ordinary text.
const SHORTEST_VALUE: usize = 8;
/// The shortest text that is hidden when it is known to be secret: the signing secret, a password,
/// or the start of a value where a reply breaks off.
const SHORTEST_SECRET: usize = 4;
/// Secrets are sought in pieces of this size. That bounds how many can end at one place, and how
/// far past the cut one must read.
const PIECE_BYTES: usize = 32;

/// The start of a reply, fit to store: short, and with a mask for each echo of the credentials or
/// of the `tokens` that were sent with them.
pub(crate) fn excerpt(
    reply: &str,
    is_whole: bool,
    credentials: &Credentials,
    tokens: &[SecretString],
) -> String {
    let is_hidden = find_secret_bytes(reply, is_whole, credentials, tokens);

    let mut kept = String::new();
    for (position, character) in reply.char_indices() {
        if position >= KEPT_REPLY_BYTES {
            break;
        }
        if !is_hidden[position] {
            kept.push(character);
        } else if position == 0 || !is_hidden[position - 1] {
            // One mask stands for a whole run of hidden bytes.
            kept.push_str(MASK);
        }
    }
    kept.truncate(kept.floor_char_boundary(KEPT_REPLY_BYTES));
    kept
}

/// For each byte of the reply, whether it is part of a secret.
fn find_secret_bytes(
    reply: &str,
    is_whole: bool,
    credentials: &Credentials,
    tokens: &[SecretString],
) -> Vec<bool> {
    let mut is_hidden = vec![false; reply.len()];
    if reply.len() < SHORTEST_SECRET {
        return is_hidden;
    }

    let pieces = secret_pieces(credentials, tokens);
    // The other kinds search faster, but take longer to build than a reply takes to search.
    let finder = LazyCell::new(|| {
        AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .build(&pieces)
            .expect("credentials are far below the automaton's size limit")
    });
    let shortest_piece = pieces.iter().map(Vec::len).min().unwrap_or(usize::MAX);

    for escapes in READINGS {
        let reading = Unescaped::new(reply, escapes);
        // Many replies are a word or two, and need no finder.
        if reading.bytes.len() >= shortest_piece {
            for found in finder.find_overlapping_iter(&reading.bytes) {
                is_hidden[reading.source_of(found.range())].fill(true);
            }
        }
        if !is_whole && let Some(start) = start_of_broken_piece(&reading.bytes, &pieces) {
            is_hidden[reading.source_of(start..reading.bytes.len())].fill(true);
        }
    }
    is_hidden
}

/// The pieces of everything that must be hidden. It is a set, since the automaton would report
/// every copy of a piece at every place.
fn secret_pieces(credentials: &Credentials, tokens: &[SecretString]) -> BTreeSet<Vec<u8>> {
    let mut pieces = BTreeSet::new();
    let mut add = |text: &str, shortest: usize| {
        if text.len() >= shortest {
            pieces.extend(split_into_pieces(text));
        }
    };

    // At time zero none of the older secrets has expired.
    for secret in credentials.secrets_at(Time::from_millis(0)) {
        let secret = secret.expose_secret();
        let bare = secret.trim_start_matches("whsec_").trim_end_matches('=');
        add(secret, SHORTEST_SECRET);
        add(bare, SHORTEST_SECRET);
    }

    for (_, value) in credentials.headers.iter() {
        add(value, SHORTEST_VALUE);
        // A receiver may echo the token of "Bearer <token>" alone.
        for part in value.split([' ', ';', ',', '=']) {
            add(part, SHORTEST_VALUE);
        }
    }

    for token in tokens {
        let token = token.expose_secret();
        add(token.trim_start_matches("Basic "), SHORTEST_SECRET);
    }
    if let Some(oauth) = &credentials.oauth {
        add(oauth.client_secret.expose_secret(), SHORTEST_SECRET);
        for value in oauth.params.values() {
            add(value.expose_secret(), SHORTEST_VALUE);
        }
    }

    // A receiver may echo what it decoded from a Basic header.
    for login in &credentials.headers.basic_logins() {
        let login = login.expose_secret();
        let (user, password) = login.split_once(':').unwrap_or_default();
        add(login, SHORTEST_SECRET);
        add(password, SHORTEST_SECRET);
        // Some services take their key as the user.
        add(user, SHORTEST_VALUE);
    }
    pieces
}

/// Cuts a secret into pieces of [`PIECE_BYTES`]. The last overlaps the one before, so that none is
/// short enough to match by chance.
fn split_into_pieces(secret: &str) -> impl Iterator<Item = Vec<u8>> {
    let bytes = secret.as_bytes();
    let last = &bytes[bytes.len().saturating_sub(PIECE_BYTES)..];
    bytes
        .chunks_exact(PIECE_BYTES)
        .chain([last])
        .map(|piece| piece.iter().copied().map(plus_as_space).collect())
}

/// Where a piece starts that the end of `text` cuts short, if one does.
fn start_of_broken_piece(text: &[u8], pieces: &BTreeSet<Vec<u8>>) -> Option<usize> {
    let earliest = text.len().saturating_sub(PIECE_BYTES);
    let latest = text.len().checked_sub(SHORTEST_SECRET)?;
    (earliest..=latest).find(|start| {
        let tail = &text[*start..];
        pieces.iter().any(|piece| piece.starts_with(tail))
    })
}
