//! Turns published events into deliveries. Every step can run twice, and a repeat finishes what was left undone.
#![doc(hidden)]

mod accept;
mod routing;

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::future::{join_all, try_join_all};
use pombo_shared::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, EventId},
        refusal::Refusal,
        time::{Expiry, Time},
    },
    lambda::batch,
    rules::{
        delivery::{Delivery, DeliveryStatus, work::WorkWithBody},
        event::{
            AcceptedEvent, Event,
            intake::Arrival,
            trace::{Fate, Trace},
        },
    },
    services::{Services, metrics::Metric},
};

use self::{accept::Acceptance, routing::BatchRouter};

/// Leaves the function time to queue the deliveries and to answer.
const RECORD_TIME_LIMIT: Duration = Duration::from_secs(35);

pub async fn handle(services: &Services, event: SqsEvent) -> SqsBatchResponse {
    let router = BatchRouter::default();
    let ingests = event
        .records
        .iter()
        .map(|record| batch::isolated(RECORD_TIME_LIMIT, ingest(services, &router, record)));
    let prepared = join_all(ingests).await;

    // The whole batch's deliveries are queued together, since SQS bills by the call.
    let all_work: Vec<WorkWithBody> = prepared.iter().flatten().flatten().cloned().collect();
    let mut sent = services.queues.send_each(&all_work).await.into_iter();
    let results = prepared
        .into_iter()
        .map(|work| sent.by_ref().take(work?.len()).fold(Ok(()), Result::and));
    batch::respond(services, &event.records, results.collect()).await
}

/// Stores all that follows from one message, and returns what is left to queue.
async fn ingest(
    services: &Services,
    router: &BatchRouter,
    record: &SqsMessage,
) -> Result<Vec<WorkWithBody>, Fault> {
    let sent_at = record
        .attributes
        .get("SentTimestamp")
        .and_then(|millis| millis.parse().ok());
    let sent_at = sent_at.map_or_else(|| services.now(), Time::from_millis);
    let message_id = record.message_id.as_deref().unwrap_or_default();
    let arrival = Arrival {
        message_id,
        sent_at: sent_at.timestamp(),
    };
    let event = match services
        .read_event(record.body.as_deref().unwrap_or_default(), arrival)
        .await?
    {
        Ok(event) => event,
        Err(reason) => return refuse(services, record, None, &reason).await,
    };
    let (company, id, event_type) = (
        event.company_id.as_str(),
        event.event_id.as_str(),
        event.event_type.name(),
    );
    let routing = router.route(services, &event).await?;
    for webhook in &routing.too_costly {
        tracing::warn!(companyId = company, eventId = id, webhookId = %webhook, "filter too costly, so no delivery");
    }
    match accept::accept(services, &event, &routing, batch::receives(record) > 1).await? {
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
            match first {
                Some(first) => fan_out(services, &first).await,
                None => Ok(Vec::new()),
            }
        }
        Acceptance::Unmatched => {
            // A filter that gave no answer may have wanted the event, so that always leaves a trace.
            if services.settings.keeps_unmatched || !routing.too_costly.is_empty() {
                let fate = Fate::Unmatched {
                    event_type: event.event_type.clone(),
                    filtered_ids: routing.filtered,
                    too_costly_ids: routing.too_costly,
                };
                leave_trace(services, &event.company_id, &event.event_id, fate).await?;
            }
            services.metrics.count(Metric::Unmatched);
            let is_of_the_nine = services
                .settings
                .intake
                .preset
                .named(&event.event_type)
                .is_some();
            let edition = if is_of_the_nine {
                None
            } else {
                Some(services.recent_catalogue().await?)
            };
            match edition
                .as_ref()
                .and_then(|edition| edition.catalogue.near_miss(&event.event_type))
            {
                Some(known) => tracing::warn!(
                    companyId = company,
                    eventId = id,
                    eventType = event_type,
                    didYouMean = known,
                    "unmatched"
                ),
                None => tracing::info!(
                    companyId = company,
                    eventId = id,
                    eventType = event_type,
                    "unmatched"
                ),
            }
            Ok(Vec::new())
        }
        Acceptance::Refused(reason) => refuse(services, record, Some(&event), &reason).await,
    }
}

async fn fan_out(
    services: &Services,
    accepted: &AcceptedEvent,
) -> Result<Vec<WorkWithBody>, Fault> {
    let creations = accepted.webhook_ids.iter().map(|webhook| {
        services
            .store
            .deliveries()
            .add(Delivery::new(accepted, webhook))
    });
    let stored = try_join_all(creations).await?;
    let pending = stored
        .iter()
        .flatten()
        .filter(|delivery| delivery.status == DeliveryStatus::Pending);
    Ok(pending
        .filter_map(Delivery::next_work)
        .map(|work| WorkWithBody::new(work, &accepted.event.body))
        .collect())
}

async fn refuse(
    services: &Services,
    record: &SqsMessage,
    event: Option<&Event>,
    reason: &Refusal,
) -> Result<Vec<WorkWithBody>, Fault> {
    let (text, message_id) = (
        record.body.as_deref().unwrap_or_default(),
        record.message_id.as_deref().unwrap_or_default(),
    );
    let (company, id) = match event {
        Some(event) => (Some(event.company_id.clone()), Some(event.event_id.clone())),
        None => services.settings.intake.identify(text, message_id),
    };
    // First, since a repeat of this does no harm and a repeat of the next leaves a second copy.
    if let Some((company, id)) = company.as_ref().zip(id.as_ref()) {
        leave_trace(
            services,
            company,
            id,
            Fate::Refused {
                reason: reason.to_string(),
            },
        )
        .await?;
    }
    services.queues.reject(text, reason).await?;
    services.metrics.count(Metric::Refused);
    tracing::warn!(
        messageId = record.message_id,
        companyId = company.as_ref().map(CompanyId::as_str),
        eventId = id.as_ref().map(EventId::as_str),
        %reason,
        "refused"
    );
    Ok(Vec::new())
}

async fn leave_trace(
    services: &Services,
    company: &CompanyId,
    id: &EventId,
    fate: Fate,
) -> Result<(), Fault> {
    let (at, company_id, event_id) = (services.now(), company.clone(), id.clone());
    let expires_at = Expiry::at(at + services.settings.retention);
    services
        .store
        .events()
        .leave_trace(&Trace {
            company_id,
            event_id,
            at,
            fate,
            expires_at,
        })
        .await
}
