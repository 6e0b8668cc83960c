//! Writes to DynamoDB. A failed condition is an answer here, not an error.

mod gathering;
mod statement;

use aws_sdk_dynamodb::{
    Error,
    operation::transact_write_items::TransactWriteItemsError,
    types::{CancellationReason, ReturnValue, ReturnValuesOnConditionCheckFailure::AllOld},
};
use futures::future::BoxFuture;

use self::gathering::{Confirmed, try_with_others};
pub(super) use self::statement::Statement;
use super::{
    Store,
    expression::{Action, Write, conditional},
    item::Item,
    until_saved,
};
use crate::aws::fault::Fault;

/// What DynamoDB answered to a write or a transaction.
pub(super) enum Written {
    /// It took effect. After a single update, this has the item as it now is.
    Done(Option<Item>),
    /// A condition failed, and nothing was written.
    Refused {
        /// The index of the first write whose condition failed.
        position: usize,
        /// The item that this write met, if there was one.
        found: Option<Item>,
    },
}

impl Written {
    pub(super) fn is_done(&self) -> bool {
        matches!(self, Self::Done(_))
    }
}

impl Store {
    /// Makes one write, and tries again if it conflicts with a transaction.
    ///
    /// The SDK's futures are huge. Boxed here and in `reads`, they are compiled once instead of in
    /// every function.
    pub(super) fn write<'a>(&'a self, write: Write<'a>) -> BoxFuture<'a, Result<Written, Fault>> {
        Box::pin(async move { until_saved(|| self.try_write(&write)).await })
    }

    /// The same as `write`, but under `gathering_writes` it first tries `usual_case` in a call that
    /// it shares with others.
    pub(super) async fn write_with_others(
        &self,
        write: &Write<'_>,
        usual_case: impl FnOnce() -> Statement,
    ) -> Result<Written, Fault> {
        match try_with_others(usual_case).await {
            Some(Confirmed(item)) => Ok(Written::Done(item)),
            None => self.transact(std::slice::from_ref(write)).await,
        }
    }

    /// Makes a put whose condition holds where there is no item under `key`, with others if it can.
    pub(super) async fn create_with_others(
        &self,
        put: &Write<'_>,
        key: Item,
    ) -> Result<Written, Fault> {
        let Action::Put(item) = &put.action else {
            return Err(Fault::Unexpected("only a put creates an item".to_owned()));
        };
        self.write_with_others(put, || Statement::insert(put.table, key, item))
            .await
    }

    /// Makes all of the writes or none. The SDK does not retry a cancelled transaction, so this
    /// does.
    ///
    /// A single write is sent as a plain one, which costs half as much.
    pub(super) fn transact<'a>(
        &'a self,
        writes: &'a [Write<'a>],
    ) -> BoxFuture<'a, Result<Written, Fault>> {
        Box::pin(async move {
            match writes {
                [only] => until_saved(|| self.try_write(only)).await,
                _ => until_saved(|| self.try_transaction(writes)).await,
            }
        })
    }

    /// One try at a write. `None` means that it met a conflict, and should be tried again.
    async fn try_write(&self, write: &Write<'_>) -> Result<Option<Written>, Fault> {
        match self.write_once(write).await.map_err(|error| *error) {
            Ok(item) => Ok(Some(Written::Done(item))),
            Err(Error::ConditionalCheckFailedException(met)) => Ok(Some(Written::Refused {
                position: 0,
                found: met.item,
            })),
            Err(Error::TransactionConflictException(_)) => Ok(None),
            Err(error) => Err(Fault::aws("a write to DynamoDB", &error)),
        }
    }

    async fn write_once(&self, write: &Write<'_>) -> Result<Option<Item>, Box<Error>> {
        let _permit = self.calls.acquire().await;
        let client = self.client();
        let written = match &write.action {
            Action::Put(item) => {
                let request = conditional!(client.put_item(), write).set_item(Some(item.clone()));
                request.send().await.map(|_| None).map_err(Error::from)
            }
            Action::Update { key, expression } => {
                let request = conditional!(client.update_item(), write).set_key(Some(key.clone()));
                let request = request
                    .update_expression(expression)
                    .return_values(ReturnValue::AllNew);
                request
                    .send()
                    .await
                    .map(|reply| reply.attributes)
                    .map_err(Error::from)
            }
            Action::Delete { key } => {
                let request = conditional!(client.delete_item(), write).set_key(Some(key.clone()));
                request.send().await.map(|_| None).map_err(Error::from)
            }
        };
        written.map_err(Box::new)
    }

    /// One try at a transaction. `None` means that it should be tried again.
    async fn try_transaction(&self, writes: &[Write<'_>]) -> Result<Option<Written>, Fault> {
        let items: Result<Vec<_>, _> = writes.iter().map(Write::in_transaction).collect();
        let items = items.map_err(|error| Fault::aws("TransactWriteItems", &error))?;

        let _permit = self.calls.acquire().await;
        let request = self
            .client()
            .transact_write_items()
            .set_transact_items(Some(items));
        let Err(error) = request.send().await else {
            return Ok(Some(Written::Done(None)));
        };

        // A cancellation has one reason for each write, which is "None" for those not at fault.
        let reasons = match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                cancelled.cancellation_reasons()
            }
            _ => &[],
        };
        let first_at_fault = reasons
            .iter()
            .enumerate()
            .find(|(_, reason)| !matches!(reason.code(), None | Some("None")));
        match first_at_fault {
            Some((position, reason)) if reason.code() == Some("ConditionalCheckFailed") => {
                let found = reason.item.clone();
                Ok(Some(Written::Refused { position, found }))
            }
            Some((_, reason)) if is_transient(reason) => Ok(None),
            _ => Err(Fault::aws("TransactWriteItems", &error)),
        }
    }
}

fn is_transient(reason: &CancellationReason) -> bool {
    matches!(
        reason.code(),
        Some("TransactionConflict" | "ThrottlingError" | "ProvisionedThroughputExceeded")
    )
}
