//! Each company's routes, kept between batches for as long as its item says that they hold.

use std::sync::Arc;

use quick_cache::{Weighter, unsync::Cache};
use tokio::sync::{Mutex, Semaphore};

use super::Services;
use crate::{
    aws::{fault::Fault, store::companies::RoutesVersion},
    base::ids::CompanyId,
    rules::webhook::{Webhook, routes::Routes},
};

/// Fewer webhooks than this cost one read unit, as the version alone would, so they are simply
/// read.
const WORTH_KEEPING: usize = 6;
/// Past this, the routes that were used least are dropped.
const MAX_BYTES: u64 = 32 << 20;
/// A hint for the cache's bookkeeping, and no limit.
const USUAL_COMPANIES: usize = 1000;
/// A company's webhooks are read whole, which can take far more memory than the routes that are
/// kept of them.
const MAX_READS_AT_ONCE: usize = 2;

pub(super) struct RoutesCache {
    kept: Mutex<Cache<CompanyId, KeptRoutes, ByBytes>>,
    reads: Semaphore,
}

#[derive(Clone)]
struct KeptRoutes {
    version: RoutesVersion,
    routes: Arc<Routes>,
}

/// Has the cache measure itself by memory, and not by its count of companies.
struct ByBytes;

impl Weighter<CompanyId, KeptRoutes> for ByBytes {
    fn weight(&self, _: &CompanyId, kept: &KeptRoutes) -> u64 {
        // The cache never drops what weighs nothing, as a company with no live webhook would.
        (size_of::<Routes>() + kept.routes.bytes()) as u64
    }
}

impl Default for RoutesCache {
    fn default() -> Self {
        Self {
            kept: Mutex::new(Cache::with_weighter(USUAL_COMPANIES, MAX_BYTES, ByBytes)),
            reads: Semaphore::new(MAX_READS_AT_ONCE),
        }
    }
}

impl Services {
    /// The company's routes as of now: a change that has returned is always seen.
    pub async fn routes(&self, company: &CompanyId) -> Result<Arc<Routes>, Fault> {
        let webhooks = self.store.webhooks();
        let kept = self.routes.kept.lock().await.get(company).cloned();
        if kept.is_none()
            && let Some(few) = webhooks.few_of_company(company, WORTH_KEEPING).await?
        {
            return routes_of(few);
        }

        // The version is read first, so the routes are at least as new as it.
        let Some(version) = self.store.companies().routes_version(company).await? else {
            // The company is being erased.
            return Ok(Arc::default());
        };
        if let Some(kept) = kept.filter(|kept| kept.version == version) {
            return Ok(kept.routes);
        }

        let _permit = self.routes.reads.acquire().await;
        let routes = routes_of(webhooks.of_company(company).await?)?;
        let fresh = KeptRoutes {
            version,
            routes: routes.clone(),
        };
        self.routes.kept.lock().await.insert(company.clone(), fresh);
        Ok(routes)
    }
}

fn routes_of(webhooks: Vec<Webhook>) -> Result<Arc<Routes>, Fault> {
    Routes::of(webhooks)
        .map(Arc::new)
        .map_err(|cause| Fault::unreadable("a webhook's filter", cause))
}
