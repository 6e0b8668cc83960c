//! Name resolution that hands the HTTP client only addresses that the guard allows.

use std::{io, net::IpAddr, sync::Arc};

use futures::future::BoxFuture;
use pombo_shared::rules::webhook::{address::AddressPolicy, outcome::SendError};

pub type Lookup = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

pub fn system_lookup() -> Lookup {
    Arc::new(|host| Box::pin(async { Ok(tokio::net::lookup_host((host, 0)).await?.map(|found| found.ip()).collect()) }))
}

#[derive(Clone)]
pub struct GuardedResolver {
    pub policy: AddressPolicy,
    pub lookup: Lookup,
}

impl GuardedResolver {
    pub async fn dialable(&self, host: &str) -> Result<Vec<IpAddr>, SendError> {
        let mut addresses = (self.lookup)(host.to_owned()).await.unwrap_or_default();
        if addresses.is_empty() {
            return Err(SendError::Dns);
        }
        addresses.retain(|address| self.policy.allows(*address));
        if addresses.is_empty() { Err(SendError::Blocked) } else { Ok(addresses) }
    }
}
