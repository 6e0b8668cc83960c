//! SDK clients.

use std::sync::OnceLock;

use aws_config::SdkConfig;

/// An SDK client that is made on first use, so a function pays at start-up only for what it calls.
pub(crate) struct LazyClient<Client> {
    config: SdkConfig,
    client: OnceLock<Client>,
}

impl<Client> LazyClient<Client> {
    pub(crate) fn new(config: SdkConfig) -> Self {
        Self {
            config,
            client: OnceLock::new(),
        }
    }

    /// The client, which `make` builds on the first call.
    pub(crate) fn get(&self, make: impl FnOnce(&SdkConfig) -> Client) -> &Client {
        self.client.get_or_init(|| make(&self.config))
    }
}
