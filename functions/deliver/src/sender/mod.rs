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

use std::{sync::Arc, time::Duration};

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
use tokio::time::{Instant, timeout_at};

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

/// What a server says before it closes a connection that was idle too long, or on which it took an
/// unread body for the start of the next request.
const COMPLAINTS: [u16; 4] = [400, 408, 414, 501];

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
    async fn send(&self, post: &Post, route: Option<&Route>) -> Result<Exchanged, PostError> {
        let mut deadline = post.deadline;
        // The guard judged this connection's address when it was dialled.
        if let Some(kept) = route.and_then(|route| self.pool.take(route)) {
            let began = Instant::now();
            kept.expect_prompt_acknowledgements();
            match exchange(kept, post, deadline).await {
                Ok(exchanged) if !is_about_the_connection(&exchanged) => return Ok(exchanged),
                _ => deadline += began.elapsed().min(TIME_TO_REDIAL),
            }
        }

        let dial = self.dialler.dial(post, self.pool.now());
        let connection = timeout_at(deadline, dial)
            .await
            .map_err(|_| SendError::Timeout)??;
        exchange(connection, post, deadline).await
    }
}

/// Whether a reply on a kept connection may be no answer to the POST at all.
fn is_about_the_connection(exchanged: &Exchanged) -> bool {
    exchanged.reusable.is_none() && COMPLAINTS.contains(&exchanged.reply.status)
}

impl Transport for Sender {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>> {
        Box::pin(async move {
            let route = Route::of(&post);
            let Exchanged { reply, reusable } = self.send(&post, route.as_ref()).await?;
            if let Some((route, connection)) = route.zip(reusable) {
                self.pool.keep(route, connection);
            }
            Ok(reply)
        })
    }
}
