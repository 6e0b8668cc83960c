//! A batch of SQS records, which run side by side and fail one by one.

use std::{panic::AssertUnwindSafe, time::Duration};

use aws_lambda_events::sqs::{SqsBatchResponse, SqsMessage};
use futures::{FutureExt, future::join_all};

use crate::{
    aws::fault::Fault,
    services::{Services, metrics::Metric},
};

/// Runs one record's work, and turns a panic or a hang into a fault. Either would otherwise fail
/// the whole batch, whose work would then be repeated.
pub async fn isolated<T>(
    limit: Duration,
    record: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    let caught = AssertUnwindSafe(record).catch_unwind();
    let Ok(finished) = tokio::time::timeout(limit, caught).await else {
        return Err(Fault::OutOfTime);
    };
    match finished {
        Ok(result) => result,
        Err(_panic) => Err(Fault::Unexpected("panicked".to_owned())),
    }
}

/// Tells Lambda which records to keep in the queue, and has them come back soon.
pub async fn respond(
    services: &Services,
    records: &[SqsMessage],
    results: Vec<Result<(), Fault>>,
) -> SqsBatchResponse {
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

    for result in join_all(retries).await {
        if let Err(fault) = result {
            tracing::warn!(%fault, "message waits for its whole visibility timeout");
        }
    }
    response
}

/// How often SQS has handed the record out, this time included.
pub fn receives(record: &SqsMessage) -> u32 {
    record
        .attributes
        .get("ApproximateReceiveCount")
        .and_then(|count| count.parse().ok())
        .unwrap_or(1)
}

/// How long a failed record waits. It doubles from about 5 s up to 15 minutes, with jitter so that
/// throttled work does not return all at once.
fn backoff(record: &SqsMessage) -> Duration {
    let longest = (3 << receives(record).clamp(1, 9)).min(900);
    Duration::from_secs(fastrand::u64(longest / 2..=longest))
}
