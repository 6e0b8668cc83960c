//! The limiter as the parts of one shift share it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pombo_shared::rules::line::limiter::Limiter;
use tokio::sync::{Notify, futures::Notified};

/// A limiter that wakes those who wait for it to change.
///
/// A `watch` channel would wake them in a random order, and a simulated run could not be replayed.
pub(super) struct SharedLimiter {
    limiter: Mutex<Limiter>,
    changes: Notify,
}

impl SharedLimiter {
    pub(super) fn new(limiter: Limiter) -> Self {
        Self {
            limiter: Mutex::new(limiter),
            changes: Notify::new(),
        }
    }

    /// The limiter, for a look or for a change that need wake nobody.
    pub(super) fn lock(&self) -> MutexGuard<'_, Limiter> {
        self.limiter.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes a change that may let a line go on.
    pub(super) fn change(&self, change: impl FnOnce(&mut Limiter)) {
        change(&mut self.lock());
        self.changes.notify_waiters();
    }

    /// Ends at the first change after this call.
    pub(super) fn next_change(&self) -> Notified<'_> {
        self.changes.notified()
    }

    pub(super) async fn wait_until(&self, holds: impl Fn(&Limiter) -> bool) {
        loop {
            let change = self.next_change();
            if holds(&self.lock()) {
                return;
            }
            change.await;
        }
    }
}
