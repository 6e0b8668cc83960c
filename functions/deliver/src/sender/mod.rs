//! Sends one POST to a company's server, and says how it went.

mod connection;
mod early_reply;
mod failure;
mod own_fault;
mod reply;
pub mod resolver;

use std::time::Duration;

use futures::future::BoxFuture;
use http::{HeaderMap, Request, Response};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use pombo_shared::{
    aws::tls::Tls,
    rules::{settings::Settings, webhook::outcome::SendError},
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
};
pub use self::{own_fault::PostError, reply::ReceiverReply};

/// Gateways and cookies add up. Only a server that never stops sends this many.
const MAX_REPLY_HEADERS: usize = 1000;

pub struct Post {
    pub url: Url,
    pub headers: HeaderMap,
    pub body: String,
}

pub trait Transport: Send + Sync {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>>;
}

/// Keeps no connection: one can die while Lambda is frozen, and that would cost the company an attempt.
pub struct Sender {
    dialler: Dialler,
    http: http1::Builder,
    timeout: Duration,
}

impl Sender {
    pub fn new(settings: &Settings, tls: &Tls, lookup: Lookup) -> Self {
        let mut http = http1::Builder::new();
        // The status is the verdict, so a sloppy header must not hide it.
        http.title_case_headers(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_REPLY_HEADERS);
        let resolver = GuardedResolver {
            policy: settings.addresses.clone(),
            lookup,
        };
        Self {
            dialler: Dialler::new(resolver, tls, settings.request_timeout),
            http,
            timeout: settings.request_timeout,
        }
    }

    /// The connection lives for as long as `driver` does.
    async fn exchange(
        &self,
        post: Post,
        driver: &mut JoinSet<()>,
    ) -> Result<Response<Incoming>, PostError> {
        let Post { url, headers, body } = post;
        let Connection { stream, handshake } = self.dialler.dial(&url).await?;
        let request = Request::post(&url[Position::BeforePath..Position::AfterQuery]).body(body);
        let mut request = request.map_err(|_| SendError::Connection)?;
        *request.headers_mut() = headers;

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
            let (deadline, mut driver) = (Instant::now() + self.timeout, JoinSet::new());
            let response = timeout_at(deadline, self.exchange(post, &mut driver))
                .await
                .map_err(|_| SendError::Timeout)??;
            Ok(ReceiverReply::read(response, deadline).await)
        })
    }
}
