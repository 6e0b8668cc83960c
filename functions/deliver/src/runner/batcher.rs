//! Lets the tickets of a shift share calls to DynamoDB.
//!
//! No request waits for a batch to fill. Those that come while earlier calls are open go together
//! in the next. So batches grow as the runner gets busy, which is when it needs the CPU.

use std::time::Duration;

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use pombo_shared::{aws::fault::Fault, lambda::batch};

const MAX_BATCH: usize = 25;
/// With two, one slow call does not hold up every ticket.
const CALLS_AT_ONCE: usize = 2;

type Waiting<Request, Reply> = (Request, oneshot::Sender<Result<Reply, Fault>>);

/// Where tickets hand in one kind of request.
pub(super) struct Batcher<Request, Reply>(mpsc::UnboundedSender<Waiting<Request, Reply>>);

/// The requests that have been handed in.
pub(super) struct Batches<Request, Reply>(mpsc::UnboundedReceiver<Waiting<Request, Reply>>);

pub(super) fn channel<Request, Reply>() -> (Batcher<Request, Reply>, Batches<Request, Reply>) {
    let (sender, receiver) = mpsc::unbounded();
    (Batcher(sender), Batches(receiver))
}

impl<Request, Reply> Batcher<Request, Reply> {
    pub(super) async fn ask(&self, request: Request) -> Result<Reply, Fault> {
        let (sender, reply) = oneshot::channel();
        self.0
            .unbounded_send((request, sender))
            .map_err(|_| Fault::OutOfTime)?;
        reply.await.map_err(|_| Fault::OutOfTime)?
    }

    /// Takes no more requests.
    pub(super) fn close(&self) {
        self.0.close_channel();
    }
}

impl<Request, Reply> Batches<Request, Reply> {
    /// Makes a `call` for each batch, until the batcher is closed. A call gives a reply to each
    /// request, in order. Its own fault or panic is the reply to all of them.
    pub(super) async fn serve<Call>(self, call: impl Fn(Vec<Request>) -> Call)
    where
        Call: Future<Output = Result<Vec<Result<Reply, Fault>>, Fault>>,
    {
        let serve_one = |waiting: Vec<Waiting<Request, Reply>>| {
            let (requests, askers): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
            let replies = batch::isolated(Duration::MAX, call(requests));
            async move {
                let replies = match replies.await {
                    Ok(replies) => replies,
                    Err(fault) => askers.iter().map(|_| Err(fault.clone())).collect(),
                };
                for (asker, reply) in askers.into_iter().zip(replies) {
                    // Its ticket may have run out of time, and be gone.
                    asker.send(reply).ok();
                }
            }
        };
        let batches = self.0.ready_chunks(MAX_BATCH);
        batches.for_each_concurrent(CALLS_AT_ONCE, serve_one).await;
    }
}
