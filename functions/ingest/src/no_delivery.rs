//! Accounts for the messages that make no delivery: those that are refused, and those that no
//! webhook wants.

use aws_lambda_events::sqs::SqsMessage;
use pombo_shared::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, EventId},
        refusal::Refusal,
        time::Expiry,
    },
    rules::{
        delivery::work::WorkWithBody,
        event::{
            Event,
            trace::{Trace, TraceOutcome},
        },
        webhook::routes::Routing,
    },
    services::{Services, metrics::Metric},
};

/// Counts and logs an event that no webhook wants, and leaves a trace of it if one is kept.
pub(crate) async fn note_unmatched(
    services: &Services,
    event: &Event,
    routing: Routing,
) -> Result<(), Fault> {
    // A filter that gave no answer may have wanted the event, so that always leaves a trace.
    if services.settings.keeps_unmatched || !routing.too_costly.is_empty() {
        let fate = TraceOutcome::Unmatched {
            event_type: event.event_type.clone(),
            filtered_ids: routing.filtered,
            too_costly_ids: routing.too_costly,
        };
        leave_trace(services, &event.company_id, &event.event_id, fate).await?;
    }
    services.metrics.count(Metric::Unmatched);

    // The type may be a misspelling of one in the catalogue, unless the preset itself names it.
    let preset = services.settings.intake.preset;
    let edition;
    let near_miss = if preset.named(&event.event_type).is_some() {
        None
    } else {
        edition = services.recent_catalogue().await?;
        edition.catalogue.near_miss(&event.event_type)
    };

    let company = event.company_id.as_str();
    let id = event.event_id.as_str();
    let event_type = event.event_type.name();
    match near_miss {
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
    Ok(())
}

/// Sends a message to the rejected queue, and leaves a trace if its ids can be made out. `event` is
/// `None` if the message could not be read as one. There is never any work to queue.
pub(crate) async fn refuse(
    services: &Services,
    record: &SqsMessage,
    event: Option<&Event>,
    reason: &Refusal,
) -> Result<Vec<WorkWithBody>, Fault> {
    let text = record.body.as_deref().unwrap_or_default();
    let message_id = record.message_id.as_deref().unwrap_or_default();
    let (company, id) = match event {
        Some(event) => (Some(event.company_id.clone()), Some(event.event_id.clone())),
        None => services.settings.intake.identify(text, message_id),
    };

    // The trace comes first: repeating it does no harm, but a repeated rejection leaves two copies.
    if let (Some(company), Some(id)) = (&company, &id) {
        let fate = TraceOutcome::Refused {
            reason: reason.to_string(),
        };
        leave_trace(services, company, id, fate).await?;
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

/// Stores why an event made no delivery, so that people can look it up.
async fn leave_trace(
    services: &Services,
    company: &CompanyId,
    id: &EventId,
    fate: TraceOutcome,
) -> Result<(), Fault> {
    let now = services.now();
    let trace = Trace {
        company_id: company.clone(),
        event_id: id.clone(),
        at: now,
        fate,
        expires_at: Expiry::at(now + services.settings.retention),
    };
    services.store.events().leave_trace(&trace).await
}
