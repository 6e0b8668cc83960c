//! One TLS configuration for AWS and for receivers, because reading the root certificates is most
//! of a cold start.

use std::sync::Arc;

use rustls::{
    ClientConfig, RootCertStore,
    crypto::{
        CryptoProvider,
        aws_lc_rs::{self, kx_group},
    },
    pki_types::CertificateDer,
};

use super::fault::Fault;

/// The settings and the trusted authorities for every TLS connection that Pombo makes.
#[derive(Clone)]
pub struct Tls {
    config: ClientConfig,
    roots: Arc<RootCertStore>,
}

impl Tls {
    /// Trusts the system's authorities, or those in the file that `SSL_CERT_FILE` names.
    pub fn system() -> Result<Self, Fault> {
        let authorities = rustls_native_certs::load_native_certs().certs;
        // Going on would fail every https attempt, and count that against the companies.
        if authorities.is_empty() {
            return Err(Fault::Unexpected(
                "found no root certificates; install ca-certificates or set SSL_CERT_FILE"
                    .to_owned(),
            ));
        }
        Self::trusting(authorities)
    }

    /// Trusts these authorities alone.
    pub fn trusting(authorities: Vec<CertificateDer<'static>>) -> Result<Self, Fault> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities);
        let roots = Arc::new(roots);
        // The default order puts P-384 second, which is slow and takes an extra round trip. X25519
        // rides along with the first.
        let kx_groups = vec![
            kx_group::X25519MLKEM768,
            kx_group::X25519,
            kx_group::SECP256R1,
            kx_group::SECP384R1,
        ];
        let provider = CryptoProvider {
            kx_groups,
            ..aws_lc_rs::default_provider()
        };

        let config = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(|error| Fault::aws("setting up TLS", &error))?
            .with_root_certificates(roots.clone())
            .with_no_client_auth();
        Ok(Self { config, roots })
    }

    pub fn config(&self) -> ClientConfig {
        self.config.clone()
    }

    /// The authorities that it trusts.
    pub fn roots(&self) -> &RootCertStore {
        &self.roots
    }

    /// Starts an HTTP client for calls to AWS. It follows no redirect, repeats no request and uses
    /// no proxy.
    pub fn client(&self) -> reqwest::ClientBuilder {
        reqwest::Client::builder()
            .tls_backend_preconfigured(self.config.clone())
            .http1_only()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .no_proxy()
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
    }
}
