//! Sends one POST to a company's server, and says how it went.

mod connection;
mod early_reply;
mod exchange;
mod failure;
mod own_fault;
mod own_tls;
mod pool;
mod post;
mod reply;
pub mod resolver;
mod spelling;

use std::{pin::pin, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use pombo_shared::{
    aws::tls::Tls,
    base::time::Clock,
    rules::{
        delivery::attempt::TIME_TO_REDIAL,
        settings::Settings,
        webhook::{address::AddressPolicy, outcome::SendError},
    },
    services::system_clock,
};
use tokio::time::{Instant, timeout, timeout_at};

use self::{
    connection::Dialler,
    exchange::{Exchanged, exchange},
    pool::{Pool, Route},
    resolver::{GuardedResolver, Lookup},
};
pub use self::{
    own_fault::PostError,
    own_tls::{OwnTls, TlsMaterial},
    pool::MAX_KEPT_CONNECTIONS,
    post::Post,
    reply::{LOGGED_REPLY_BYTES, ReceiverReply},
};

/// What a server says before it closes a connection that was idle too long.
const IDLE_TOO_LONG: u16 = 408;
/// What a server says before it closes a connection on which it took an unread body for the start
/// of the next request.
const COMPLAINTS: [u16; 3] = [400, 414, 501];
/// A new connection that has no reply by then may be waiting for a kept one to close, as at a
/// server that serves one at a time. A server that is merely so slow gains little by a kept one.
const MAY_BE_SHUT_OUT_AFTER: Duration = Duration::from_secs(1);

/// Something that makes a POST: the [`Sender`], or a test's stand-in.
pub trait Transport: Send + Sync {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>>;
}

/// The transport that uses the network. It keeps connections, but only a new one can fail a POST.
pub struct Sender {
    dialler: Dialler,
    pool: Arc<Pool>,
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
        let resolver = GuardedResolver { policy, lookup };
        Self {
            dialler: Dialler::new(resolver, tls, timeout),
            pool: Pool::new(system_clock()),
        }
    }

    /// Ages its connections by a test's clock.
    pub fn on_clock(self, clock: Clock) -> Self {
        Self {
            pool: Pool::new(clock),
            ..self
        }
    }

    /// Tries a kept connection if there is one, and then a new one if that got no answer.
    async fn send_on_route(&self, post: &Post, route: &Route) -> Result<Exchanged, PostError> {
        let mut deadline = post.deadline;
        // The guard judged this connection's address when it was dialled.
        if let Some(kept) = self.pool.take(route) {
            let began = Instant::now();
            kept.expect_prompt_acknowledgements();
            match exchange(kept, post, deadline).await {
                Ok(exchanged) if !is_about_the_connection(&exchanged) => return Ok(exchanged),
                _ => deadline += began.elapsed().min(TIME_TO_REDIAL),
            }
            // A server that always does this would otherwise get every other request twice.
            self.pool.shun(route);
        }

        let mut sending = pin!(self.send_on_new_connection(post, deadline));
        if let Ok(result) = timeout(MAY_BE_SHUT_OUT_AFTER, &mut sending).await {
            return result;
        }
        self.pool.shun(route);
        sending.await
    }

    async fn send_on_new_connection(
        &self,
        post: &Post,
        deadline: Instant,
    ) -> Result<Exchanged, PostError> {
        let dial = self.dialler.dial(post, self.pool.now());
        let connection = timeout_at(deadline, dial)
            .await
            .map_err(|_| SendError::Timeout)??;
        exchange(connection, post, deadline).await
    }
}

/// Whether a reply on a kept connection may be no answer to the POST at all.
fn is_about_the_connection(exchanged: &Exchanged) -> bool {
    let status = exchanged.reply.status;
    let is_complaint = exchanged.reusable.is_none() && COMPLAINTS.contains(&status);
    status == IDLE_TOO_LONG || is_complaint
}

impl Transport for Sender {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>> {
        Box::pin(async move {
            let Some(route) = Route::of(&post) else {
                let exchanged = self.send_on_new_connection(&post, post.deadline).await?;
                return Ok(exchanged.reply);
            };
            let Exchanged { reply, reusable } = self.send_on_route(&post, &route).await?;
            if let Some(connection) = reusable {
                self.pool.keep(route, connection);
            }
            Ok(reply)
        })
    }
}
