//! Companies' servers, answered in process.

use std::time::Duration;

use futures::future::BoxFuture;
use pombo_deliver::sender::{Post, PostError, ReceiverReply, Transport};
use pombo_shared::rules::webhook::outcome::SendError;

use super::{
    request::Request,
    world::{INVOCATION, World},
};

#[derive(Debug, Clone, Copy)]
pub(super) enum Mood {
    Up,
    Slow,
    Flaky,
    Down,
    Hanging,
    /// Succeeds after this many milliseconds.
    Taking(u64),
    /// Fails a tenth of first attempts.
    Hiccuping,
}

pub(super) struct Receivers(pub(super) World);

impl Transport for Receivers {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>> {
        Box::pin(async move {
            let header = |name| {
                post.headers
                    .get(name)
                    .map_or("", |value| value.to_str().unwrap())
                    .to_owned()
            };
            let (millis, status) = {
                let state = &mut *self.0.state();
                let (millis, status) = match state.moods[post.url.host_str().unwrap()] {
                    Mood::Up => (state.dice.u64(5..300), Some(200)),
                    Mood::Slow => (state.dice.u64(5_000..29_000), Some(200)),
                    Mood::Flaky => (
                        state.dice.u64(5..20_000),
                        Some(if state.dice.u8(..3) == 0 { 200 } else { 503 }),
                    ),
                    Mood::Down => (state.dice.u64(5..300), Some(500)),
                    Mood::Taking(millis) => (millis, Some(200)),
                    Mood::Hiccuping => (
                        20,
                        Some(
                            if header("webhook-attempt") == "1" && state.dice.u8(..10) == 0 {
                                500
                            } else {
                                200
                            },
                        ),
                    ),
                    Mood::Hanging => (30_000, None),
                };
                state.model.posted(Request {
                    invocation: INVOCATION.get(),
                    delivery: header("webhook-id"),
                    number: header("webhook-attempt").parse().unwrap(),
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
            status
                .map(|status| ReceiverReply {
                    status,
                    start: String::new(),
                    is_whole: true,
                    retry_after: None,
                })
                .ok_or(SendError::Timeout.into())
        })
    }
}
