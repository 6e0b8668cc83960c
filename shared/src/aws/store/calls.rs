//! Writes to DynamoDB. A failed condition is an answer here, not an error.

use aws_sdk_dynamodb::{
    Error,
    operation::transact_write_items::TransactWriteItemsError,
    types::{CancellationReason, ReturnValue, ReturnValuesOnConditionCheckFailure::AllOld},
};
use futures::future::BoxFuture;

use super::{
    Store,
    expression::{Action, Write, conditional},
    item::Item,
    until_saved,
};
use crate::aws::fault::Fault;

pub(super) enum Written {
    /// After a single update, the item as it now is.
    Done(Option<Item>),
    /// The first write whose condition failed, and the item that it met.
    Refused {
        position: usize,
        found: Option<Item>,
    },
}

impl Written {
    pub(super) fn is_done(&self) -> bool {
        matches!(self, Self::Done(_))
    }
}

impl Store {
    // The SDK's futures are huge. Boxed here and in `reads`, they are compiled once instead of in every function.
    pub(super) fn write<'a>(&'a self, write: Write<'a>) -> BoxFuture<'a, Result<Written, Fault>> {
        Box::pin(async move { until_saved(|| self.try_write(&write)).await })
    }

    /// All of the writes or none. The SDK does not retry a cancelled transaction, so this does.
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
        let reasons = match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                cancelled.cancellation_reasons()
            }
            _ => &[],
        };
        match reasons
            .iter()
            .enumerate()
            .find(|(_, reason)| !matches!(reason.code(), None | Some("None")))
        {
            Some((position, reason)) if reason.code() == Some("ConditionalCheckFailed") => {
                Ok(Some(Written::Refused {
                    position,
                    found: reason.item.clone(),
                }))
            }
            Some((_, reason)) if will_pass(reason) => Ok(None),
            _ => Err(Fault::aws("TransactWriteItems", &error)),
        }
    }
}

fn will_pass(reason: &CancellationReason) -> bool {
    matches!(
        reason.code(),
        Some("TransactionConflict" | "ThrottlingError" | "ProvisionedThroughputExceeded")
    )
}
