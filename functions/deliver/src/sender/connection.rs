//! Opens a connection to an address that the guard allows, with TLS for `https`.

use std::{cell::Cell, net::SocketAddr, time::Duration};

use futures::FutureExt;
use hyper_util::client::legacy::connect::HttpConnector;
use pombo_shared::{aws::tls::Tls, base::time::Time, rules::webhook::outcome::SendError};
use rustls::{ProtocolVersion, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite},
    net::TcpStream,
    task::coop::unconstrained,
};
use tokio_rustls::{TlsConnector, client::TlsStream};
use tower::{ServiceExt, service_fn};
use url::Host;

use super::{
    failure::{self, Handshake},
    own_fault::PostError,
    own_tls::{Configs, WANTS_CERTIFICATE},
    post::Post,
    resolver::GuardedResolver,
};

/// A plain stream or a TLS one.
pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {
    fn socket(&self) -> &TcpStream;
}

impl Stream for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Stream for TlsStream<TcpStream> {
    fn socket(&self) -> &TcpStream {
        self.get_ref().0
    }
}

pub(super) struct Connection {
    pub(super) stream: Box<dyn Stream>,
    pub(super) handshake: Handshake,
    pub(super) opened_at: Time,
}

impl Connection {
    /// Whether the server has neither closed it nor sent anything since its last reply.
    pub(super) fn is_quiet(&mut self) -> bool {
        let mut byte = [0];
        // Tokio would otherwise make a busy task's read wait, although there is something to read.
        let read = unconstrained(self.stream.read(&mut byte));
        read.now_or_never().is_none()
    }

    /// Has the system end the connection if what is sent on it goes unacknowledged for two seconds.
    /// So a gateway that has silently forgotten it does not hold a POST for its whole time-out. A
    /// server that is merely slow to answer still acknowledges at once.
    pub(super) fn expect_prompt_acknowledgements(&self) {
        let socket = socket2::SockRef::from(self.stream.socket());
        // Where this fails or is missing, the time-out finds such a connection.
        #[cfg(target_os = "linux")]
        drop(socket.set_tcp_user_timeout(Some(Duration::from_secs(2))));
        #[cfg(not(target_os = "linux"))]
        let _ = socket;
    }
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
    pub(super) async fn dial(&self, post: &Post, now: Time) -> Result<Connection, PostError> {
        let url = &post.url;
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
                opened_at: now,
            });
        }
        let name = name.ok_or(SendError::CertificateName)?;
        let connector = TlsConnector::from(self.configs.get(post.tls.as_ref())?);
        let (stream, handshake) = Self::start_tls(&connector, name, stream).await?;
        Ok(Connection {
            stream: Box::new(stream),
            handshake,
            opened_at: now,
        })
    }

    /// Makes the TLS handshake, and notes what may explain a later failure.
    async fn start_tls(
        connector: &TlsConnector,
        name: ServerName<'static>,
        stream: TcpStream,
    ) -> Result<(TlsStream<TcpStream>, Handshake), PostError> {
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
        let handshake = Handshake {
            wants_certificate,
            may_renegotiate,
        };
        Ok((stream, handshake))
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
