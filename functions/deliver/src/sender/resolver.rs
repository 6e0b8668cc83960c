//! Name resolution that hands the HTTP client only addresses that the guard allows.

use std::{io, net::IpAddr, sync::Arc};

use futures::future::BoxFuture;
use pombo_shared::rules::webhook::{address::AddressPolicy, outcome::SendError};

use super::own_fault::{PostError, check_for_a_spare_socket, check_for_shortage};

pub type Lookup = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

pub fn system_lookup() -> Lookup {
    Arc::new(|host| {
        Box::pin(async {
            Ok(tokio::net::lookup_host((host, 0))
                .await?
                .map(|found| found.ip())
                .collect())
        })
    })
}

#[derive(Clone)]
pub struct GuardedResolver {
    pub policy: AddressPolicy,
    pub lookup: Lookup,
}

impl GuardedResolver {
    pub async fn dialable(&self, host: &str) -> Result<Vec<IpAddr>, PostError> {
        let mut addresses = self.resolve(host).await?;
        if addresses.is_empty() {
            return Err(SendError::Dns.into());
        }
        addresses.retain(|address| self.policy.allows(*address));
        if addresses.is_empty() {
            Err(SendError::Blocked.into())
        } else {
            Ok(addresses)
        }
    }

    /// Empty for a name that has no address.
    ///
    /// The system's resolver can say that of any name when it has no descriptor to ask with, so a spare one is looked
    /// for before the question, and again after a failure.
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, PostError> {
        check_for_a_spare_socket()?;
        (self.lookup)(host.to_owned()).await.or_else(|error| {
            check_for_shortage(&error)?;
            check_for_a_spare_socket()?;
            Ok(Vec::new())
        })
    }
}
