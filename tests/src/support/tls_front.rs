//! A private authority, and a TLS server that stands in front of a test's receiver.

use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::{
    RootCertStore, ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

use super::{receiver::Receiver, text};

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A server that passes each request on to a receiver.
pub(crate) struct TlsFront {
    pub(crate) url: String,
    /// For each handshake that succeeded, whether its client had a certificate.
    pub(crate) clients: Arc<Mutex<Vec<bool>>>,
}

/// The parameters of a certificate for this name.
pub(crate) fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

/// The same for an authority.
pub(crate) fn authority_named(name: &str) -> CertificateParams {
    let mut params = named(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
}

impl Authority {
    pub(crate) fn new() -> Self {
        let key = KeyPair::generate().unwrap();
        Self(CertifiedIssuer::self_signed(authority_named("authority.test"), key).unwrap())
    }

    pub(crate) fn pem(&self) -> String {
        self.0.pem()
    }

    pub(crate) fn der(&self) -> &[u8] {
        self.0.der()
    }

    /// A new certificate and its key, as the argument `clientCertificate` takes them.
    pub(crate) fn issue(&self, params: &CertificateParams) -> Value {
        let key = KeyPair::generate().unwrap();
        let certificate = params.signed_by(&key, &self.0).unwrap();
        json!({"certificate": certificate.pem(), "privateKey": key.serialize_pem()})
    }
}

impl TlsFront {
    /// Starts a server for `receiver.test`. With `clients_of`, it lets in only those who have a
    /// certificate from that authority.
    pub(crate) async fn start(
        receiver: &Receiver,
        identity: &Value,
        clients_of: Option<&Authority>,
    ) -> Self {
        let acceptor = TlsAcceptor::from(Arc::new(config(identity, clients_of)));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let front = Self {
            url: format!(
                "https://receiver.test:{}/hook",
                listener.local_addr().unwrap().port()
            ),
            clients: Arc::default(),
        };

        let behind = ("127.0.0.1", receiver.port);
        let clients = front.clients.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let Ok(mut stream) = acceptor.accept(stream).await else {
                    continue;
                };
                let has_certificate = stream.get_ref().1.peer_certificates().is_some();
                clients.lock().unwrap().push(has_certificate);
                let mut inner = TcpStream::connect(behind).await.unwrap();
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut stream, &mut inner).await
                });
            }
        });
        front
    }
}

fn config(identity: &Value, clients_of: Option<&Authority>) -> ServerConfig {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = match clients_of {
        Some(authority) => {
            let mut roots = RootCertStore::empty();
            roots.add(authority.der().to_vec().into()).unwrap();
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                .build()
                .unwrap()
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let pem = |part: &str| text(&identity[part]).as_bytes();
    let chain = vec![CertificateDer::from_pem_slice(pem("certificate")).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(pem("privateKey")).unwrap();
    ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)
        .unwrap()
}
