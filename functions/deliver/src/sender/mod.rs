//! Sends one POST to a company's server, and says how it went.

mod connection;
mod early_reply;
mod failure;
mod own_fault;
mod own_tls;
mod reply;
pub mod resolver;
mod spelling;

use std::time::Duration;

use futures::future::BoxFuture;
use http::{HeaderName, HeaderValue, Request, Response};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use pombo_shared::{
    aws::tls::Tls,
    rules::{
        delivery::request::RequestHeaders,
        settings::Settings,
        webhook::{address::AddressPolicy, outcome::SendError},
    },
};
use tokio::{
    task::JoinSet,
    time::{Instant, timeout_at},
};
use url::{Position, Url};

use self::{
    connection::{Connection, Dialler},
    early_reply::EarlyReply,
    resolver::{GuardedResolver, Lookup},
    spelling::Spelling,
};
pub use self::{
    own_fault::PostError,
    own_tls::{OwnTls, TlsMaterial},
    reply::{LOGGED_REPLY_BYTES, ReceiverReply},
};

/// The most headers that a reply may have. Gateways and cookies add up, but only a server that
/// never stops sends this many.
const MAX_REPLY_HEADERS: usize = 1000;

/// A signed request, ready to send.
pub struct Post {
    pub url: Url,
    pub headers: RequestHeaders,
    pub body: String,
    /// The webhook's own TLS settings, if it has any.
    pub tls: Option<OwnTls>,
    /// When it has failed, if no status has come.
    pub deadline: Instant,
    /// How much of the reply's body to read.
    pub reply_bytes: usize,
}

/// Something that makes a POST: the [`Sender`], or a test's stand-in.
pub trait Transport: Send + Sync {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>>;
}

/// The transport that uses the network. It keeps no connection: one can die while Lambda is frozen,
/// and that would cost the company an attempt.
pub struct Sender {
    dialler: Dialler,
    http: http1::Builder,
}

impl Sender {
    /// `lookup` resolves host names, so that a test can give its own answers.
    pub fn new(settings: &Settings, tls: &Tls, lookup: Lookup) -> Self {
        let policy = settings.addresses.clone();
        Self::with_policy(policy, settings.request_timeout, tls, lookup)
    }

    /// A sender for a program that has no stack's settings.
    pub fn with_policy(
        policy: AddressPolicy,
        timeout: Duration,
        tls: &Tls,
        lookup: Lookup,
    ) -> Self {
        let mut http = http1::Builder::new();
        // The status decides the outcome, so a sloppy header must not hide it.
        http.allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_REPLY_HEADERS);
        let resolver = GuardedResolver { policy, lookup };
        Self {
            dialler: Dialler::new(resolver, tls, timeout),
            http,
        }
    }

    /// Dials, sends the request, and waits for the head of the reply. The connection is driven by a
    /// task in `driver`, and closes when that is dropped.
    async fn exchange(
        &self,
        post: Post,
        driver: &mut JoinSet<()>,
    ) -> Result<Response<Incoming>, PostError> {
        let Post {
            url,
            headers,
            body,
            tls,
            ..
        } = post;
        let Connection { stream, handshake } = self.dialler.dial(&url, tls.as_ref()).await?;

        let path_and_query = &url[Position::BeforePath..Position::AfterQuery];
        let mut request = Request::post(path_and_query)
            .body(body)
            .map_err(|_| SendError::Connection)?;
        for (name, value) in &headers.0 {
            let unsendable = || PostError::Own(format!("{name} cannot be sent in HTTP"));
            let value = HeaderValue::try_from(value).map_err(|_| unsendable())?;
            let name = HeaderName::try_from(name).map_err(|_| unsendable())?;
            request.headers_mut().insert(name, value);
        }
        let stream = Spelling::new(stream, headers.0.into_keys().collect());

        let explain = |error: hyper::Error| failure::in_exchange(&error, handshake);
        let (mut sender, connection) = self
            .http
            .handshake(TokioIo::new(EarlyReply::new(stream)))
            .await
            .map_err(explain)?;
        let response = sender.send_request(request);
        // The request's own future reports whatever ends the connection.
        driver.spawn(async { drop(connection.await) });
        Ok(response.await.map_err(explain)?)
    }
}

impl Transport for Sender {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>> {
        Box::pin(async move {
            let Post {
                deadline,
                reply_bytes,
                ..
            } = post;
            let mut driver = JoinSet::new();

            let exchange = self.exchange(post, &mut driver);
            let response = match timeout_at(deadline, exchange).await {
                Ok(response) => response?,
                Err(_) => return Err(SendError::Timeout.into()),
            };
            Ok(ReceiverReply::read(response, deadline, reply_bytes).await)
        })
    }
}
