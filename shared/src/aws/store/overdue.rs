//! Finds what is due in the sweep's sparse indexes.
//!
//! One key of an index takes 1,000 writes a second, and past that DynamoDB throttles the table. So
//! each entry's key names its own webhook or company, and the sweep scans the index, which holds
//! only what awaits it. A scan also finds the entries of formats 1 and 2, which share their keys.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, de::DeserializeOwned};

use super::{Slice, Store, reads::Query};
use crate::{
    aws::fault::Fault,
    base::{position::Position, time::Time},
};

/// The most pages that one search reads. Each is 1 MB, which is thousands of entries.
const MAX_PAGES: usize = 32;
/// A search reads no further page once it has found this many, which is more than a sweep handles.
const ENOUGH: usize = 5000;

/// Where each list's last search stopped, if that was short of the end of its index.
#[derive(Default)]
pub(super) struct UnfinishedScans(Mutex<BTreeMap<&'static str, Position>>);

impl UnfinishedScans {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<&'static str, Position>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An entry of any of these indexes.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<Key> {
    #[serde(alias = "checkAt", alias = "wakeAt")]
    due_at: Time,
    #[serde(flatten)]
    key: Key,
}

impl Store {
    /// Lists the keys of the entries that pass `is_due`, longest overdue first. If it runs out of
    /// budget, this process's next search for the same `list` goes on from there.
    pub(super) async fn overdue<Key: DeserializeOwned>(
        &self,
        list: &'static str,
        is_due: &Query<'_>,
    ) -> Result<Vec<Key>, Fault> {
        let mut start = self.unfinished_scans.lock().remove(list);
        let mut found = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: Slice<Entry<Key>> = self.scan(is_due, start).await?;
            found.extend(page.items);
            start = page.next;
            if start.is_none() || found.len() >= ENOUGH {
                break;
            }
        }
        if let Some(position) = start {
            tracing::warn!(list, "the rest of an index waits for the next sweep");
            self.unfinished_scans.lock().insert(list, position);
        }

        found.sort_by_key(|entry| entry.due_at);
        Ok(found.into_iter().map(|entry| entry.key).collect())
    }
}
