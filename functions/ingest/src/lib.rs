//! Turns published events into deliveries.
//!
//! Every step can run twice, and a repeat finishes what was left undone.
#![doc(hidden)]

mod accept;
mod no_delivery;
mod routing;

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::future::{join_all, try_join_all};
use pombo_shared::{
    aws::fault::Fault,
    base::time::Time,
    lambda::batch,
    rules::{
        delivery::{Delivery, DeliveryStatus, work::WorkWithBody},
        event::{AcceptedEvent, intake::Arrival},
    },
    services::{Services, catalogue::ReadEvent, metrics::Metric},
};

use self::{
    accept::Acceptance,
    no_delivery::{note_unmatched, refuse},
    routing::BatchRouter,
};

/// How long one record may take. It leaves the function time to queue the deliveries and to answer.
const RECORD_TIME_LIMIT: Duration = Duration::from_secs(35);

/// Ingests a batch of events, and names the records that must come back.
pub async fn handle(services: &Services, event: SqsEvent) -> SqsBatchResponse {
    let router = BatchRouter::default();
    let ingests = event
        .records
        .iter()
        .map(|record| batch::isolated(RECORD_TIME_LIMIT, ingest(services, &router, record)));
    let ingested = join_all(ingests).await;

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
) -> Result<Vec<WorkWithBody>, Fault> {
    let sent_at = sent_at(record).unwrap_or_else(|| services.now());
    let message_id = record.message_id.as_deref().unwrap_or_default();
    let arrival = Arrival {
        message_id,
        sent_at: sent_at.timestamp(),
    };
    let event = match services
        .read_event(record.body.as_deref().unwrap_or_default(), arrival)
        .await?
    {
        ReadEvent::Valid(event) => event,
        ReadEvent::Refused(reason) => return refuse(services, record, None, &reason).await,
    };
    let company = event.company_id.as_str();
    let id = event.event_id.as_str();
    let event_type = event.event_type.name();

    let routing = router.route(services, &event).await?;
    for webhook in &routing.too_costly {
        tracing::warn!(
            companyId = company,
            eventId = id,
            webhookId = %webhook,
            "filter too costly, so no delivery"
        );
    }

    let is_retry = batch::receives(record) > 1;
    match accept::accept(services, &event, &routing, is_retry).await? {
        Acceptance::New(accepted) => {
            services.metrics.count(Metric::Accepted);
            tracing::info!(
                companyId = company,
                eventId = id,
                eventType = event_type,
                "accepted"
            );
            fan_out(services, &accepted).await
        }
        Acceptance::Duplicate(first) => {
            services.metrics.count(Metric::Duplicate);
            tracing::info!(
                companyId = company,
                eventId = id,
                eventType = event_type,
                "duplicate"
            );
            // The first event's ingest may have died halfway, so this finishes it.
            match first {
                Some(first) => fan_out(services, &first).await,
                None => Ok(Vec::new()),
            }
        }
        Acceptance::Unmatched => {
            note_unmatched(services, &event, routing).await?;
            Ok(Vec::new())
        }
        Acceptance::Refused(reason) => refuse(services, record, Some(&event), &reason).await,
    }
}

/// When the producer sent the message, as SQS says.
fn sent_at(record: &SqsMessage) -> Option<Time> {
    let millis = record.attributes.get("SentTimestamp")?.parse().ok()?;
    Some(Time::from_millis(millis))
}

/// Creates each of the event's deliveries that is absent, and returns the work of those that are
/// still pending.
async fn fan_out(
    services: &Services,
    accepted: &AcceptedEvent,
) -> Result<Vec<WorkWithBody>, Fault> {
    let deliveries = services.store.deliveries();
    let creations = accepted
        .webhook_ids
        .iter()
        .map(|webhook| deliveries.add(Delivery::new(accepted, webhook)));
    let stored = try_join_all(creations).await?;

    let mut to_queue = Vec::new();
    for delivery in stored.iter().flatten() {
        if delivery.status == DeliveryStatus::Pending
            && let Some(work) = delivery.next_work()
        {
            to_queue.push(WorkWithBody::new(work, &accepted.event.body));
        }
    }
    Ok(to_queue)
}
