//! Lets concurrent callers share a read.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use tokio::sync::{Mutex, OnceCell};

use crate::aws::fault::Fault;

/// A cache in which each key is read once. It keeps each value for as long as it lives itself,
/// which is one batch or one version of the catalogue.
pub struct ReadOnce<Key, Value>(Mutex<HashMap<Key, Arc<OnceCell<Arc<Value>>>>>);

impl<Key, Value> Default for ReadOnce<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Hash + Eq, Value> ReadOnce<Key, Value> {
    /// Gives the key's value, and runs `read` only if nobody has read it yet. A fault is not kept,
    /// so the next caller tries again.
    pub async fn get(
        &self,
        key: Key,
        read: impl Future<Output = Result<Value, Fault>>,
    ) -> Result<Arc<Value>, Fault> {
        let cell = self.0.lock().await.entry(key).or_default().clone();
        cell.get_or_try_init(|| async { read.await.map(Arc::new) })
            .await
            .cloned()
    }

    pub(crate) async fn forget_all(&self) {
        self.0.lock().await.clear();
    }
}
