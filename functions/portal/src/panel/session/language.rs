//! The language of someone who has none of their own.

use axum::http::{HeaderMap, header::ACCEPT_LANGUAGE};
use pombo_shared::{base::language::Language, services::Services};

use super::cookies::Cookies;

/// The language last picked in this browser, or else the browser's own, or else the stack's.
pub(crate) fn language_of_browser(
    services: &Services,
    headers: &HeaderMap,
    cookies: &Cookies,
) -> Language {
    cookies
        .language()
        .or_else(|| most_wanted(headers))
        .unwrap_or(services.settings.language)
}

/// Of the panel's languages, the one with the highest weight in `Accept-Language`.
fn most_wanted(headers: &HeaderMap) -> Option<Language> {
    let list = headers.get(ACCEPT_LANGUAGE)?.to_str().ok()?;
    let wanted = list.split(',').filter_map(weighted);
    // The first of equals wins.
    let (language, _) = wanted.min_by(|(_, one), (_, other)| other.total_cmp(one))?;
    Some(language)
}

/// Reads an entry such as `en-GB;q=0.8`. A weight of 0 means that the language is not wanted.
fn weighted(entry: &str) -> Option<(Language, f32)> {
    let (tag, weight) = entry.split_once(';').unwrap_or((entry, "q=1"));
    let weight: f32 = weight.trim().strip_prefix("q=")?.parse().ok()?;
    (weight > 0.0).then_some((tag.parse().ok()?, weight))
}
