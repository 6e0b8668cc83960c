//! A batch of SQS records, which run side by side and fail one by one.

use std::{collections::HashMap, hash::Hash, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use aws_lambda_events::sqs::{SqsBatchResponse, SqsMessage};
use futures::{FutureExt, future::join_all};
use tokio::sync::{Mutex, OnceCell};

use crate::{
    aws::fault::Fault,
    services::{Services, metrics::Metric},
};

/// Keeps one record's panic or hang from failing its neighbours, whose work would then be repeated.
pub async fn isolated<T>(limit: Duration, record: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let finished = tokio::time::timeout(limit, AssertUnwindSafe(record).catch_unwind()).await;
    finished.map_err(|_| Fault::OutOfTime)?.map_err(|_| Fault::Unexpected("panicked".to_owned()))?
}

/// Tells Lambda which records to keep in the queue, and has them come back soon.
pub async fn respond(services: &Services, records: &[SqsMessage], results: Vec<Result<(), Fault>>) -> SqsBatchResponse {
    let mut response = SqsBatchResponse::default();
    let mut retries = Vec::new();
    for (record, result) in records.iter().zip(results) {
        let Err(fault) = result else { continue };
        let message_id = record.message_id.as_deref().unwrap_or_default();
        tracing::error!(messageId = message_id, %fault, "message goes back to its queue");
        services.metrics.count(Metric::Fault);
        response.add_failure(message_id);
        retries.push(services.queues.show_again(record, backoff(record)));
    }
    for fault in join_all(retries).await.into_iter().filter_map(Result::err) {
        tracing::warn!(%fault, "message waits for its whole visibility timeout");
    }
    response
}

/// Doubles from about 5 s up to 15 minutes, with jitter so that throttled work does not return all at once.
fn backoff(record: &SqsMessage) -> Duration {
    let receives: u32 =
        record.attributes.get("ApproximateReceiveCount").and_then(|count| count.parse().ok()).unwrap_or(1);
    let longest = (3 << receives.clamp(1, 9)).min(900);
    Duration::from_secs(fastrand::u64(longest / 2..=longest))
}

/// Lets the records of one batch share a read. Nothing outlives the batch, so nothing goes stale.
pub struct ReadOnce<Key, Value>(Mutex<HashMap<Key, Arc<OnceCell<Arc<Value>>>>>);

impl<Key, Value> Default for ReadOnce<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Hash + Eq, Value> ReadOnce<Key, Value> {
    pub async fn get(&self, key: Key, read: impl Future<Output = Result<Value, Fault>>) -> Result<Arc<Value>, Fault> {
        let cell = self.0.lock().await.entry(key).or_default().clone();
        cell.get_or_try_init(|| async { read.await.map(Arc::new) }).await.cloned()
    }
}
