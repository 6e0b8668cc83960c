//! Sets of prefixes and of suffixes, in which one search finds whether any fits a text.

/// Prefixes that are sorted, of which none starts with another. So only the last one that sorts
/// before a text can fit it.
#[derive(Debug, Default)]
pub(super) struct Prefixes(Box<[String]>);

/// The same, read from the end.
#[derive(Debug, Default)]
pub(super) struct Suffixes(Box<[String]>);

impl Prefixes {
    pub(super) fn new(mut prefixes: Vec<String>) -> Self {
        prefixes.sort();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        Self(prefixes.into())
    }

    pub(super) fn fit(&self, text: &str) -> bool {
        let before = self.0.partition_point(|prefix| prefix.as_str() <= text);
        self.0[..before]
            .last()
            .is_some_and(|prefix| text.starts_with(prefix))
    }
}

impl Suffixes {
    pub(super) fn new(mut suffixes: Vec<String>) -> Self {
        suffixes.sort_by(|left, right| left.bytes().rev().cmp(right.bytes().rev()));
        suffixes.dedup_by(|longer, shorter| longer.ends_with(shorter.as_str()));
        Self(suffixes.into())
    }

    pub(super) fn fit(&self, text: &str) -> bool {
        let before = self
            .0
            .partition_point(|suffix| suffix.bytes().rev().le(text.bytes().rev()));
        self.0[..before]
            .last()
            .is_some_and(|suffix| text.ends_with(suffix))
    }
}
