//! Routes a batch's events, so that one company's filters do not hold up the rest.

use std::sync::Arc;

use pombo_shared::{
    aws::fault::Fault,
    base::ids::CompanyId,
    rules::{
        event::Event,
        webhook::routes::{Routes, Routing},
    },
    services::{Services, read_once::ReadOnce},
};
use tokio::{sync::Mutex, task::yield_now};

/// Routes the events of one batch, and reads each company's routes once.
#[derive(Default)]
pub(crate) struct BatchRouter {
    routes: ReadOnce<CompanyId, Arc<Routes>>,
    /// Held while an event is routed that may take much memory or time. The light ones never wait
    /// for it.
    heavy_lock: Mutex<()>,
}

impl BatchRouter {
    /// Finds which of its company's webhooks want the event.
    pub(crate) async fn route(&self, services: &Services, event: &Event) -> Result<Routing, Fault> {
        let company = &event.company_id;
        let routes = self
            .routes
            .get(company.clone(), services.routes(company))
            .await?;

        // Most events stay light to the end, and are routed without a pause.
        let mut router = routes.router(event);
        while !router.is_heavy() {
            if !router.advance() {
                return Ok(router.finish());
            }
        }

        let _guard = self.heavy_lock.lock().await;
        while router.advance() {
            // Lets the batch's other records go on, and this one's time limit take effect.
            yield_now().await;
        }
        Ok(router.finish())
    }
}
