//! The part of an attempt that waits for its destination, and what comes of it.

use futures::future::BoxFuture;
use pombo_shared::{
    aws::fault::Fault,
    rules::webhook::outcome::{AttemptOutcome, SendError},
};

/// What a destination answered.
pub(crate) struct Sent {
    pub(super) outcome: AttemptOutcome,
    /// The start of the reply, with secrets taken out.
    pub(super) response: Option<String>,
    /// The reply's `Retry-After` header.
    pub(super) retry_after: Option<String>,
}

/// All that one attempt waits for: its request, and any token or session that this needs.
pub(crate) type Exchange<'a> = BoxFuture<'a, Result<Sent, Fault>>;

/// Something that times an attempt's exchange.
pub(crate) trait Timer: Send + Sync {
    fn time<'a>(&'a self, exchange: Exchange<'a>) -> Exchange<'a>;
}

impl Sent {
    pub(super) fn failure(error: SendError, response: Option<String>) -> Self {
        Self {
            outcome: AttemptOutcome::Error(error),
            response,
            retry_after: None,
        }
    }
}
