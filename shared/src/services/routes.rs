//! Each company's routes, kept between batches for as long as its item says that they hold.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::{Mutex, Semaphore};

use super::Services;
use crate::{
    aws::{fault::Fault, store::companies::RoutesVersion},
    base::ids::CompanyId,
    rules::webhook::{Webhook, routes::Routes},
};

/// Fewer webhooks than this cost one read unit, as the version alone would, so they are simply read.
const WORTH_KEEPING: usize = 6;
/// Past this, the cache starts afresh.
const MAX_BYTES: usize = 32 << 20;
/// A company's webhooks are read whole, which can take far more memory than the routes that are kept of them.
const MAX_READS_AT_ONCE: usize = 2;

pub(super) struct RoutesCache {
    kept: Mutex<Kept>,
    reads: Semaphore,
}

impl Default for RoutesCache {
    fn default() -> Self {
        Self {
            kept: Mutex::default(),
            reads: Semaphore::new(MAX_READS_AT_ONCE),
        }
    }
}

#[derive(Default)]
struct Kept {
    companies: HashMap<CompanyId, (RoutesVersion, Arc<Routes>)>,
    bytes: usize,
}

impl Services {
    /// As of now: a change that has returned is always seen.
    pub async fn routes(&self, company: &CompanyId) -> Result<Arc<Routes>, Fault> {
        let kept = self
            .routes
            .kept
            .lock()
            .await
            .companies
            .get(company)
            .cloned();
        if kept.is_none()
            && let Some(few) = self
                .store
                .webhooks()
                .few_of_company(company, WORTH_KEEPING)
                .await?
        {
            return routes_of(few);
        }
        // The version is read first, so the routes are at least as new as it.
        let Some(version) = self.store.companies().routes_version(company).await? else {
            return Ok(Arc::default());
        };
        if let Some((_, routes)) = kept.filter(|(known, _)| *known == version) {
            return Ok(routes);
        }
        let _permit = self.routes.reads.acquire().await;
        let routes = routes_of(self.store.webhooks().of_company(company).await?)?;
        let mut kept = self.routes.kept.lock().await;
        if kept.bytes + routes.bytes() > MAX_BYTES {
            *kept = Kept::default();
        }
        let replaced = kept
            .companies
            .insert(company.clone(), (version, routes.clone()));
        kept.bytes = kept.bytes + routes.bytes() - replaced.map_or(0, |(_, old)| old.bytes());
        Ok(routes)
    }
}

fn routes_of(webhooks: Vec<Webhook>) -> Result<Arc<Routes>, Fault> {
    Routes::of(webhooks)
        .map(Arc::new)
        .map_err(|cause| Fault::unreadable("a webhook's filter", cause))
}
