//! Routes a batch's events, so that one company's filters do not hold up the rest.

use std::{collections::HashMap, sync::Arc};

use tokio::{
    sync::{Mutex, MutexGuard, OwnedMutexGuard},
    task::yield_now,
};

use crate::{
    aws::fault::Fault,
    base::ids::CompanyId,
    rules::{
        event::{Event, OrderingKey},
        webhook::routes::{Routes, Routing},
    },
    services::{Services, read_once::ReadOnce},
};

/// From this size up, ingesting an event can take ten megabytes.
const LARGE_EVENT_BYTES: usize = 128 * 1024;

type KeyLock = Arc<Mutex<()>>;

/// Routes the events of one batch, and reads each company's routes once.
#[derive(Default)]
pub struct BatchRouter {
    routes: ReadOnce<CompanyId, Arc<Routes>>,
    /// Held while an event is routed that may take much memory or time. The light ones never wait
    /// for it.
    heavy_lock: Mutex<()>,
    /// Held for the whole ingest of a large event.
    large_lock: Mutex<()>,
    /// Each is held while an event of that company and key is stored.
    key_locks: Mutex<HashMap<(CompanyId, OrderingKey), KeyLock>>,
}

impl BatchRouter {
    /// Makes the large events of a batch take turns, so that their memory does not add up. A small
    /// one never waits here.
    pub(super) async fn turn_of(&self, text: &str) -> Option<MutexGuard<'_, ()>> {
        if text.len() < LARGE_EVENT_BYTES {
            return None;
        }
        Some(self.large_lock.lock().await)
    }

    /// Makes the events of one key take turns if a webhook wants them in order. Otherwise their
    /// transactions on the key's chain would cancel each other.
    pub(super) async fn lock_key(
        &self,
        event: &Event,
        is_ordered: bool,
    ) -> Option<OwnedMutexGuard<()>> {
        let key = event.ordering_key.clone().filter(|_| is_ordered)?;
        let mut locks = self.key_locks.lock().await;
        let lock = locks
            .entry((event.company_id.clone(), key))
            .or_default()
            .clone();
        drop(locks);
        Some(lock.lock_owned().await)
    }

    /// The company's routes, as the batch first read them.
    pub(super) async fn routes(
        &self,
        services: &Services,
        company: &CompanyId,
    ) -> Result<Arc<Routes>, Fault> {
        let read = services.routes(company);
        let routes = self.routes.get(company.clone(), read).await?;
        Ok(Arc::clone(&routes))
    }

    /// Finds which of these webhooks want the event.
    pub(super) async fn route(&self, routes: &Routes, event: &Event) -> Routing {
        // Most events stay light to the end, and are routed without a pause.
        let mut router = routes.router(event);
        while !router.is_heavy() {
            if !router.advance() {
                return router.finish();
            }
        }

        let _guard = self.heavy_lock.lock().await;
        while router.advance() {
            // Lets the batch's other records go on, and this one's time limit take effect.
            yield_now().await;
        }
        router.finish()
    }
}
