//! Where a long read stopped, so that a job or a page can go on from there.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The key at which a read of a table stopped. Only the store looks inside.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Position(pub(crate) BTreeMap<String, String>);

impl Position {
    /// Whether it has exactly these attributes, each of a size that DynamoDB takes in a key.
    pub(crate) fn has_keys(&self, sorted_names: &[&str]) -> bool {
        let fits_a_key = |value: &String| (1..=1024).contains(&value.len());
        self.0.keys().eq(sorted_names) && self.0.values().all(fits_a_key)
    }
}
