//! Opens a connection to an address that the guard allows, with TLS for `https`.

use std::{cell::Cell, net::SocketAddr, time::Duration};

use hyper_util::client::legacy::connect::HttpConnector;
use pombo_shared::{aws::tls::Tls, rules::webhook::outcome::SendError};
use rustls::{ProtocolVersion, pki_types::ServerName};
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
    own_tls::{Configs, OwnTls, WANTS_CERTIFICATE},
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
    configs: Configs,
    timeout: Duration,
}

impl Dialler {
    pub(super) fn new(resolver: GuardedResolver, tls: &Tls, timeout: Duration) -> Self {
        Self {
            resolver,
            configs: Configs::new(tls),
            timeout,
        }
    }

    /// Connects to the URL's host. Only addresses that the guard has checked are dialled, so a name
    /// cannot resolve to another in between.
    pub(super) async fn dial(
        &self,
        url: &Url,
        tls: Option<&OwnTls>,
    ) -> Result<Connection, PostError> {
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
        let connector = TlsConnector::from(self.configs.get(tls)?);
        Self::start_tls(&connector, name, stream).await
    }

    /// Makes the TLS handshake, and notes what may explain a later failure.
    async fn start_tls(
        connector: &TlsConnector,
        name: ServerName<'static>,
        stream: TcpStream,
    ) -> Result<Connection, PostError> {
        let handshake = connector.connect(name, stream);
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
