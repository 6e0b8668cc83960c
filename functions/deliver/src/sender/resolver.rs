//! Name resolution that hands the HTTP client only addresses that the guard allows.

use std::{io, net::IpAddr, sync::Arc};

use futures::future::BoxFuture;
use pombo_shared::rules::webhook::{address::AddressPolicy, outcome::SendError};

use super::own_fault::{PostError, check_for_a_spare_socket, check_for_shortage};

/// A function from a host name to its addresses.
pub type Lookup = Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<IpAddr>>> + Send + Sync>;

/// Asks the operating system's resolver.
pub fn system_lookup() -> Lookup {
    Arc::new(|host| {
        Box::pin(async {
            let found = tokio::net::lookup_host((host, 0)).await?;
            Ok(found.map(|address| address.ip()).collect())
        })
    })
}

/// A look-up, with the policy that says which of its answers may be dialled.
#[derive(Clone)]
pub struct GuardedResolver {
    pub policy: AddressPolicy,
    pub lookup: Lookup,
}

impl GuardedResolver {
    /// The host's addresses that the policy allows. Fails if there is none.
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

    /// All of the host's addresses, which is none for an unknown name.
    ///
    /// The system's resolver can call any name unknown when it has no descriptor to ask with. So
    /// this checks for a spare one before the question, and again after a failure.
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, PostError> {
        check_for_a_spare_socket()?;
        match (self.lookup)(host.to_owned()).await {
            Ok(addresses) => Ok(addresses),
            Err(error) => {
                check_for_shortage(&error)?;
                check_for_a_spare_socket()?;
                Ok(Vec::new())
            }
        }
    }
}
