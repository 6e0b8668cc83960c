//! The TLS settings of a webhook that has a client certificate or its own authority.

use std::{cell::Cell, sync::Arc};

use pombo_shared::aws::tls::Tls;
use quick_cache::sync::Cache;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        ResolvesClientCert, Resumption, WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
    sign::CertifiedKey,
};

use super::own_fault::PostError;

/// How many webhooks' settings one process keeps.
const KEPT: usize = 256;
/// How many sessions each of them can resume. It talks to one or two servers.
const KEPT_SESSIONS: usize = 32;

tokio::task_local! {
    /// Whether the server has asked for a client certificate in the handshake under way. Many
    /// connections share one [`ClientCertificate`], which has no other way to tell them apart.
    pub(super) static WANTS_CERTIFICATE: Cell<bool>;
}

/// A webhook's certificates, as they were read.
pub struct TlsMaterial {
    /// Names the webhook and these very certificates.
    pub name: String,
    pub client: Option<Arc<CertifiedKey>>,
    pub authorities: Option<Vec<CertificateDer<'static>>>,
}

/// The TLS settings for one POST.
#[derive(Clone)]
pub struct OwnTls {
    pub material: Arc<TlsMaterial>,
    /// Trusts the public authorities beside the webhook's own. A private receiver often has a
    /// public token server.
    pub also_public: bool,
}

impl OwnTls {
    /// Differs between any two settings that must share no connection and no session.
    pub(super) fn identity(&self) -> (String, bool) {
        (self.material.name.clone(), self.also_public)
    }
}

/// Makes and keeps the configuration of each connection.
pub(super) struct Configs {
    tls: Tls,
    usual: Arc<ClientConfig>,
    own: Cache<(String, bool), Arc<ClientConfig>>,
}

impl Configs {
    pub(super) fn new(tls: &Tls) -> Self {
        Self {
            usual: Arc::new(config_with(tls, None)),
            tls: tls.clone(),
            own: Cache::new(KEPT),
        }
    }

    pub(super) fn get(&self, own: Option<&OwnTls>) -> Result<Arc<ClientConfig>, PostError> {
        let Some(own) = own else {
            return Ok(self.usual.clone());
        };
        self.own
            .get_or_insert_with(&own.identity(), || self.make(own).map(Arc::new))
    }

    fn make(&self, own: &OwnTls) -> Result<ClientConfig, PostError> {
        let mut config = config_with(&self.tls, own.material.client.clone());
        // A resumed session skips both certificates, so no other webhook may resume these.
        config.resumption = Resumption::in_memory_sessions(KEPT_SESSIONS);

        if let Some(authorities) = &own.material.authorities {
            let mut roots = if own.also_public {
                self.tls.roots().clone()
            } else {
                RootCertStore::empty()
            };
            roots.add_parsable_certificates(authorities.clone());
            let provider = config.crypto_provider().clone();
            let by_chain = WebPkiServerVerifier::builder_with_provider(roots.into(), provider)
                .build()
                .map_err(|error| PostError::Own(error.to_string()))?;
            let verifier = OwnAuthorities {
                by_chain,
                authorities: authorities.clone(),
            };
            config
                .dangerous()
                .set_certificate_verifier(Arc::new(verifier));
        }
        Ok(config)
    }
}

fn config_with(tls: &Tls, client: Option<Arc<CertifiedKey>>) -> ClientConfig {
    let mut config = tls.config();
    config.client_auth_cert_resolver = Arc::new(ClientCertificate(client));
    // A server that has only HTTP/2 then says so in the handshake.
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config
}

/// Gives the client certificate, if there is one, and notes that the server asked for it.
#[derive(Debug)]
struct ClientCertificate(Option<Arc<CertifiedKey>>);

impl ResolvesClientCert for ClientCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        WANTS_CERTIFICATE.try_with(|wants| wants.set(true)).ok();
        self.0.clone()
    }

    fn has_certs(&self) -> bool {
        self.0.is_some()
    }
}

/// Checks a server against a webhook's authorities. It also takes a server whose certificate is
/// itself one of them, as a self-signed one is.
#[derive(Debug)]
struct OwnAuthorities {
    by_chain: Arc<WebPkiServerVerifier>,
    authorities: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for OwnAuthorities {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .by_chain
            .verify_server_cert(own, chain, name, ocsp, now)
        {
            // Version 1, which a plain `openssl x509 -req` makes, has no place for a host's name.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.to_string() == "UnsupportedCertVersion" =>
            {
                Err(CertificateError::NotValidForName.into())
            }
            // These come after the check of its dates: it has no known issuer, or is an authority.
            Err(Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) if self.authorities.iter().any(|authority| authority == own) => {
                verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_chain
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_chain
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_chain.supported_verify_schemes()
    }
}
