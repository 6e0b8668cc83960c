//! Sends the writes that a batch's records make at about the same time in one call. A call takes
//! much more CPU than one more write in it.
//!
//! The shared call is only a first try, and no transaction. A write that it does not confirm is
//! made again by itself, which every write must bear anyway, since the SDK repeats calls. So only
//! the plain write ever decides that something is a duplicate, a lost claim or a fault.

use std::{future::pending, time::Duration};

use aws_sdk_dynamodb::types::{
    BatchStatementErrorCodeEnum::{AccessDenied, ValidationError},
    BatchStatementRequest, BatchStatementResponse,
};
use futures::{
    FutureExt, StreamExt,
    channel::{mpsc, oneshot},
    stream,
};

use super::statement::Statement;
use crate::aws::{
    fault::Fault,
    store::{Store, item::Item},
};

/// The most statements that DynamoDB takes in one call.
const MAX_STATEMENTS: usize = 25;
/// How long a write waits for those of the batch's other records. It is about as long as one call
/// takes.
const LONGEST_WAIT: Duration = Duration::from_millis(5);

tokio::task_local! {
    /// Where the writes of the invocation under way gather.
    static GATHERED: mpsc::UnboundedSender<Waiting>;
}

/// A write that took effect, with the item that it left if it asked for that.
pub(super) struct Confirmed(pub(super) Option<Item>);

struct Waiting {
    statement: Statement,
    /// Dropping this tells the writer to go on by itself.
    confirm: oneshot::Sender<Confirmed>,
}

/// Offers a write for a shared call. `None` if it must be made by itself.
pub(super) async fn try_with_others(statement: impl FnOnce() -> Statement) -> Option<Confirmed> {
    let gathered = GATHERED.try_with(Clone::clone).ok()?;
    let (confirm, confirmed) = oneshot::channel();
    let waiting = Waiting {
        statement: statement(),
        confirm,
    };
    gathered.unbounded_send(waiting).ok()?;
    confirmed.await.ok()
}

/// The writes for one call. The first waits a moment, or until there is one for each record.
async fn next_group(
    waiting: &mut mpsc::UnboundedReceiver<Waiting>,
    records: usize,
) -> Option<Vec<Waiting>> {
    let mut group = vec![waiting.next().await?];
    let deadline = tokio::time::Instant::now() + LONGEST_WAIT;
    while group.len() < MAX_STATEMENTS {
        let next = if group.len() < records {
            tokio::time::timeout_at(deadline, waiting.next()).await.ok()
        } else {
            waiting.next().now_or_never()
        };
        let Some(Some(write)) = next else { break };
        group.push(write);
    }
    Some(group)
}

impl Store {
    /// Runs `work`, in which this many `records` go side by side, and lets their writes share
    /// calls. The caller's role needs the rights for PartiQL.
    pub async fn gathering_writes<T>(&self, records: usize, work: impl Future<Output = T>) -> T {
        let (gathered, waiting) = mpsc::unbounded();
        let groups = stream::unfold(waiting, |mut waiting| async move {
            let group = next_group(&mut waiting, records).await?;
            Some((group, waiting))
        });
        let send = groups.for_each_concurrent(None, |writes| self.send_together(writes).boxed());
        tokio::select! {
            // Each record goes as far as it can before its write is sent.
            biased;
            output = GATHERED.scope(gathered, work) => output,
            never = send.then(|()| pending()) => never,
        }
    }

    async fn send_together(&self, writes: Vec<Waiting>) {
        // DynamoDB refuses a call that names an item twice. The later write goes on afterwards.
        let mut distinct: Vec<Waiting> = Vec::new();
        let mut repeats = Vec::new();
        for write in writes {
            let is_same = |other: &Waiting| other.statement.has_same_item_as(&write.statement);
            if distinct.iter().any(is_same) {
                repeats.push(write);
            } else {
                distinct.push(write);
            }
        }
        if distinct.len() < 2 {
            return;
        }

        let statements = distinct.iter_mut().map(|write| &mut write.statement);
        let responses = match self.execute(statements.collect()).await {
            Ok(responses) => responses,
            Err(fault) => return tracing::warn!(%fault, "writes go one by one"),
        };
        // These two would come again with every batch. Their messages could quote an item.
        let mut codes = responses.iter().filter_map(|it| it.error()?.code());
        if let Some(code) = codes.find(|code| matches!(code, AccessDenied | ValidationError)) {
            tracing::warn!(fault = %code, "writes go one by one");
        }

        for (write, response) in distinct.into_iter().zip(responses) {
            let is_whole = response.item.is_some() || !write.statement.returns_item;
            if response.error.is_none() && is_whole {
                // Its record may have run out of time, and be gone.
                write.confirm.send(Confirmed(response.item)).ok();
            }
        }
    }

    /// Makes the call, and gives each statement's own response, in order.
    async fn execute(
        &self,
        statements: Vec<&mut Statement>,
    ) -> Result<Vec<BatchStatementResponse>, Fault> {
        const CALL: &str = "BatchExecuteStatement";
        let count = statements.len();
        let mut request = self.client().batch_execute_statement();
        for statement in statements {
            let statement = BatchStatementRequest::builder()
                .statement(std::mem::take(&mut statement.text))
                .set_parameters(Some(std::mem::take(&mut statement.parameters)))
                .build();
            request = request.statements(statement.map_err(|error| Fault::aws(CALL, &error))?);
        }

        let _permit = self.calls.acquire().await;
        let reply = request.send().await;
        let reply = reply.map_err(|error| Fault::aws(CALL, &error))?;
        // Only its position says which statement a response is for.
        let responses = reply.responses.filter(|all| all.len() == count);
        responses.ok_or_else(|| Fault::unreadable("a batch's reply", "it lacks responses"))
    }
}
