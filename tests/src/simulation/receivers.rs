//! Companies' servers, answered in process.

use std::time::Duration;

use futures::future::BoxFuture;
use pombo_deliver::sender::{Post, PostError, ReceiverReply, Transport};
use pombo_shared::rules::webhook::outcome::SendError;

use super::{
    request::Request,
    world::{INVOCATION, World},
};

/// How a receiver answers.
#[derive(Debug, Clone, Copy)]
pub(super) enum Behaviour {
    Up,
    Slow,
    Flaky,
    Down,
    Hanging,
    /// Succeeds after this many milliseconds.
    Taking(u64),
    /// Fails a tenth of first attempts.
    MostlyUp,
}

impl Behaviour {
    /// Draws how many milliseconds an answer takes, and its status. `None` is a time-out.
    fn answer(self, is_first_attempt: bool, rng: &mut fastrand::Rng) -> (u64, Option<u16>) {
        match self {
            Self::Up => (rng.u64(5..300), Some(200)),
            Self::Slow => (rng.u64(5_000..29_000), Some(200)),
            Self::Flaky => {
                let millis = rng.u64(5..20_000);
                let succeeds = rng.u8(..3) == 0;
                (millis, Some(if succeeds { 200 } else { 503 }))
            }
            Self::Down => (rng.u64(5..300), Some(500)),
            Self::Hanging => (30_000, None),
            Self::Taking(millis) => (millis, Some(200)),
            Self::MostlyUp => {
                let fails = is_first_attempt && rng.u8(..10) == 0;
                (20, Some(if fails { 500 } else { 200 }))
            }
        }
    }
}

/// Takes the place of deliver's HTTP sender, and tells the model of each POST.
pub(super) struct Receivers(pub(super) World);

impl Transport for Receivers {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>> {
        Box::pin(async move {
            let header = |name| post.headers.get(name).unwrap_or_default().to_owned();
            let (millis, status) = {
                let state = &mut *self.0.state();
                let behaviour = state.behaviours[post.url.host_str().unwrap()];
                let is_first_attempt = header("webhook-attempt") == "1";
                let (millis, status) = behaviour.answer(is_first_attempt, &mut state.rng);
                state.model.posted(Request {
                    invocation: INVOCATION.get(),
                    delivery: header("webhook-id"),
                    number: header("webhook-attempt").parse().unwrap(),
                    sequence: header("webhook-sequence").parse().ok(),
                    is_test: header("webhook-test") == "true",
                    signature: header("webhook-signature"),
                    url: post.url.to_string(),
                    body: post.body.clone(),
                    began: self.0.now(),
                    ended: self.0.now() + millis.cast_signed(),
                    succeeded: status == Some(200),
                });
                (millis, status)
            };

            tokio::time::sleep(Duration::from_millis(millis)).await;
            let Some(status) = status else {
                return Err(SendError::Timeout.into());
            };
            Ok(ReceiverReply {
                status,
                start: String::new(),
                is_whole: true,
                retry_after: None,
            })
        })
    }
}
