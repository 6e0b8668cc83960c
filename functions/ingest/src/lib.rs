//! Turns published events into deliveries. Every step can run twice, and a repeat finishes what was left undone.
#![doc(hidden)]

mod accept;

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::future::{join_all, try_join_all};
use pombo_shared::{
    aws::fault::Fault,
    base::{refusal::Refusal, time::Time},
    lambda::batch,
    rules::{
        delivery::{Delivery, DeliveryStatus, work::Work},
        event::{AcceptedEvent, Event, intake::Arrival},
    },
    services::{Services, metrics::Metric},
};

use self::accept::{Acceptance, BatchRoutes};

/// Leaves the function time to queue the deliveries and to answer.
const RECORD_TIME_LIMIT: Duration = Duration::from_secs(35);

pub async fn handle(services: &Services, event: SqsEvent) -> SqsBatchResponse {
    let routes = BatchRoutes::default();
    let ingests =
        event.records.iter().map(|record| batch::isolated(RECORD_TIME_LIMIT, ingest(services, &routes, record)));
    let prepared = join_all(ingests).await;

    // The whole batch's deliveries are queued together, since SQS bills by the call.
    let all_work: Vec<Work> = prepared.iter().flatten().flatten().cloned().collect();
    let mut sent = services.queues.send_each(&all_work).await.into_iter();
    let results = prepared.into_iter().map(|work| sent.by_ref().take(work?.len()).fold(Ok(()), Result::and));
    batch::respond(services, &event.records, results.collect()).await
}

/// Stores all that follows from one message, and returns what is left to queue.
async fn ingest(services: &Services, routes: &BatchRoutes, record: &SqsMessage) -> Result<Vec<Work>, Fault> {
    let sent_at = record.attributes.get("SentTimestamp").and_then(|millis| millis.parse().ok());
    let sent_at = sent_at.map_or_else(|| services.now(), Time::from_millis);
    let message_id = record.message_id.as_deref().unwrap_or_default();
    let arrival = Arrival { message_id, sent_at: sent_at.timestamp() };
    let event = match services.read_event(record.body.as_deref().unwrap_or_default(), arrival).await? {
        Ok(event) => event,
        Err(reason) => return refuse(services, record, None, &reason).await,
    };
    let (company, id, event_type) = (event.company_id.as_str(), event.event_id.as_str(), event.event_type.name());
    match accept::accept(services, routes, &event, batch::receives(record) > 1).await? {
        Acceptance::New(accepted) => {
            services.metrics.count(Metric::Accepted);
            tracing::info!(companyId = company, eventId = id, eventType = event_type, "accepted");
            fan_out(services, &accepted).await
        }
        Acceptance::Duplicate(first) => {
            services.metrics.count(Metric::Duplicate);
            tracing::info!(companyId = company, eventId = id, eventType = event_type, "duplicate");
            match first {
                Some(first) => fan_out(services, &first).await,
                None => Ok(Vec::new()),
            }
        }
        Acceptance::Unmatched => {
            services.metrics.count(Metric::Unmatched);
            let edition =
                if event.event_type.named().is_some() { None } else { Some(services.recent_catalogue().await?) };
            match edition.as_ref().and_then(|edition| edition.catalogue.near_miss(&event.event_type)) {
                Some(known) => tracing::warn!(
                    companyId = company,
                    eventId = id,
                    eventType = event_type,
                    didYouMean = known,
                    "unmatched"
                ),
                None => tracing::info!(companyId = company, eventId = id, eventType = event_type, "unmatched"),
            }
            Ok(Vec::new())
        }
        Acceptance::Refused(reason) => refuse(services, record, Some(&event), &reason).await,
    }
}

async fn fan_out(services: &Services, accepted: &AcceptedEvent) -> Result<Vec<Work>, Fault> {
    let creations =
        accepted.webhook_ids.iter().map(|webhook| services.store.add_delivery(Delivery::new(accepted, webhook)));
    let stored = try_join_all(creations).await?;
    let pending = stored.iter().flatten().filter(|delivery| delivery.status == DeliveryStatus::Pending);
    Ok(pending.filter_map(Delivery::next_work).collect())
}

async fn refuse(
    services: &Services,
    record: &SqsMessage,
    event: Option<&Event>,
    reason: &Refusal,
) -> Result<Vec<Work>, Fault> {
    services.queues.reject(record.body.as_deref().unwrap_or_default(), reason).await?;
    services.metrics.count(Metric::Refused);
    tracing::warn!(
        messageId = record.message_id,
        companyId = event.map(|event| event.company_id.as_str()),
        eventId = event.map(|event| event.event_id.as_str()),
        %reason,
        "refused"
    );
    Ok(Vec::new())
}
