//! Opens a connection to an address that the guard allows, with TLS for `https`.

use std::{cell::Cell, net::SocketAddr, sync::Arc, time::Duration};

use hyper_util::client::legacy::connect::HttpConnector;
use pombo_shared::{aws::tls::Tls, rules::webhook::outcome::SendError};
use rustls::{
    ProtocolVersion, SignatureScheme, client::ResolvesClientCert, pki_types::ServerName,
    sign::CertifiedKey,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use tower::{ServiceExt, service_fn};
use url::{Host, Url};

use super::{
    failure::{self, Handshake},
    own_fault::PostError,
    resolver::GuardedResolver,
};

/// A plain stream or a TLS one.
pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Connection {
    pub(super) stream: Box<dyn Stream>,
    pub(super) handshake: Handshake,
}

/// Opens connections to receivers.
pub(super) struct Dialler {
    resolver: GuardedResolver,
    tls: TlsConnector,
    timeout: Duration,
}

impl Dialler {
    pub(super) fn new(resolver: GuardedResolver, tls: &Tls, timeout: Duration) -> Self {
        let mut config = tls.config();
        config.client_auth_cert_resolver = Arc::new(NoCertificate);
        // A server that has only HTTP/2 then says so in the handshake.
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Self {
            resolver,
            tls: Arc::new(config).into(),
            timeout,
        }
    }

    /// Connects to the URL's host. Only addresses that the guard has checked are dialled, so a name
    /// cannot resolve to another in between.
    pub(super) async fn dial(&self, url: &Url) -> Result<Connection, PostError> {
        self.resolver
            .policy
            .check_url(url)
            .map_err(|_| SendError::Blocked)?;

        let (name, addresses) = match url.host().ok_or(SendError::Dns)? {
            Host::Domain(name) => (
                ServerName::try_from(name.to_owned()).ok(),
                self.resolver.dialable(name).await?,
            ),
            Host::Ipv4(address) => (Some(address.into()), vec![address.into()]),
            Host::Ipv6(address) => (Some(address.into()), vec![address.into()]),
        };
        let port = url.port_or_known_default().unwrap_or_default();
        let addresses = addresses
            .into_iter()
            .map(|address| SocketAddr::new(address, port))
            .collect();

        let stream = connect(addresses, self.timeout).await?;
        if url.scheme() != "https" {
            return Ok(Connection {
                stream: Box::new(stream),
                handshake: Handshake::default(),
            });
        }
        let name = name.ok_or(SendError::CertificateName)?;
        self.start_tls(name, stream).await
    }

    /// Makes the TLS handshake, and notes what may explain a later failure.
    async fn start_tls(
        &self,
        name: ServerName<'static>,
        stream: TcpStream,
    ) -> Result<Connection, PostError> {
        let handshake = self.tls.connect(name, stream);
        let (stream, wants_certificate) = WANTS_CERTIFICATE
            .scope(Cell::new(false), async {
                let stream = handshake.await;
                (stream, WANTS_CERTIFICATE.with(Cell::get))
            })
            .await;
        let stream = stream.map_err(|error| failure::in_handshake(&error, wants_certificate))?;

        let (_, session) = stream.get_ref();
        let may_renegotiate = session.protocol_version() == Some(ProtocolVersion::TLSv1_2);
        Ok(Connection {
            stream: Box::new(stream),
            handshake: Handshake {
                wants_certificate,
                may_renegotiate,
            },
        })
    }
}

/// Tries the addresses one after another, and those of the other IP version alongside. Those of one
/// version get equal shares of `timeout`, so that a silent one leaves time for the next.
async fn connect(addresses: Vec<SocketAddr>, timeout: Duration) -> Result<TcpStream, PostError> {
    let has_ipv6 = addresses.iter().any(SocketAddr::is_ipv6);
    // The connector insists on resolving a name. It gets a dummy, and a resolver that answers with
    // the checked addresses.
    let checked =
        service_fn(move |_| std::future::ready(Ok::<_, SendError>(addresses.clone().into_iter())));
    let mut connector = HttpConnector::new_with_resolver(checked);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(timeout));

    let stream = connector
        .oneshot(http::Uri::from_static("http://resolved.invalid"))
        .await
        .map_err(|error| failure::in_connecting(&error, has_ipv6))?;
    Ok(stream.into_inner())
}

tokio::task_local! {
    /// Whether the server has asked for a client certificate in the handshake under way. All
    /// connections share one [`NoCertificate`], which has no other way to tell them apart.
    static WANTS_CERTIFICATE: Cell<bool>;
}

/// Has no client certificate, and notes that the server asked for one.
#[derive(Debug)]
struct NoCertificate;

impl ResolvesClientCert for NoCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        WANTS_CERTIFICATE.try_with(|wants| wants.set(true)).ok();
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}
