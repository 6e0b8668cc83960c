//! Turns a batch of published events into deliveries. `services::ingest` does the work for each.
#![doc(hidden)]

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use pombo_shared::{
    aws::fault::Fault,
    base::time::Time,
    lambda::batch,
    rules::{delivery::work::WorkWithBody, event::intake::Arrival},
    services::{
        Services,
        in_series::in_series_by_key,
        ingest::{BatchRouter, Incoming, Ingested, PublishOptions},
    },
};
use tokio::time::Instant;

/// How long a batch's records may take. It leaves the function time to queue the deliveries and to
/// answer.
const TIME_LIMIT: Duration = Duration::from_secs(35);

/// Ingests a batch of events, and names the records that must come back.
///
/// The records of one group of the FIFO queue go one after another, and all come back from the
/// first that fails.
pub async fn handle(services: &Services, event: SqsEvent) -> SqsBatchResponse {
    let router = &BatchRouter::default();
    let deadline = Instant::now() + TIME_LIMIT;
    let mut ingests = Vec::new();
    for record in &event.records {
        let group = services.queues.fifo_group(record);
        let step = async move {
            let time_left = deadline.duration_since(Instant::now());
            batch::isolated(time_left, ingest(services, router, record, group)).await
        };
        ingests.push((group, step));
    }
    // The records of a group go one at a time, so no write should wait for theirs.
    let side_by_side = ingests.iter().filter(|(group, _)| group.is_none()).count();
    let ingests = in_series_by_key(ingests);
    let ingested = services.store.gathering_writes(side_by_side, ingests).await;

    let results = queue_work(services, ingested).await;
    batch::respond(services, &event.records, results).await
}

/// Queues the work of all the records together, since SQS bills by the call.
///
/// Gives each record's result, in order. A record fails if its ingest did, or if any of its own
/// work could not be queued.
async fn queue_work(
    services: &Services,
    ingested: Vec<Result<Vec<WorkWithBody>, Fault>>,
) -> Vec<Result<(), Fault>> {
    let mut all_work = Vec::new();
    // For each record that was ingested, where its work lies in `all_work`.
    let mut ranges = Vec::new();
    for record in ingested {
        match record {
            Ok(work) => {
                let start = all_work.len();
                all_work.extend(work);
                ranges.push(Ok(start..all_work.len()));
            }
            Err(fault) => ranges.push(Err(fault)),
        }
    }

    let sent = services.queues.send_each(&all_work).await;

    let mut results = Vec::new();
    for range in ranges {
        let result = match range {
            Ok(range) => sent[range].iter().cloned().collect(),
            Err(fault) => Err(fault),
        };
        results.push(result);
    }
    results
}

/// Stores all that follows from one message, and returns what is left to queue.
async fn ingest(
    services: &Services,
    router: &BatchRouter,
    record: &SqsMessage,
    group: Option<&str>,
) -> Result<Vec<WorkWithBody>, Fault> {
    let sent_at = sent_at(record).unwrap_or_else(|| services.now());
    let text = record.body.as_deref().unwrap_or_default();
    let incoming = Incoming {
        options: PublishOptions::default(),
        text,
        arrival: Arrival {
            message_id: record.message_id.as_deref().unwrap_or_default(),
            sent_at: sent_at.timestamp(),
        },
        is_retry: batch::receives(record) > 1,
        group,
    };

    match services.ingest(router, incoming).await? {
        // Queued at once, so that a fault here stops the rest of its group too.
        Ingested::Taken(taken) if group.is_some() => {
            services.queues.send_all(&taken.work).await?;
            Ok(Vec::new())
        }
        Ingested::Taken(taken) => Ok(taken.work),
        // This comes last, since a repeat would leave two copies.
        Ingested::Refused(reason) => {
            services.queues.reject(text, group, &reason).await?;
            Ok(Vec::new())
        }
    }
}

/// When the producer sent the message, as SQS says.
fn sent_at(record: &SqsMessage) -> Option<Time> {
    let millis = record.attributes.get("SentTimestamp")?.parse().ok()?;
    Some(Time::from_millis(millis))
}
