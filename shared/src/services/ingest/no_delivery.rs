//! Accounts for the messages that make no delivery: those that are refused, and those that no
//! webhook wants.

use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, EventId},
        refusal::Refusal,
        time::Expiry,
    },
    rules::{
        event::{
            Event,
            identity::Identity,
            trace::{Trace, TraceOutcome},
        },
        settings::KeepUnmatched,
        webhook::routes::{Routes, Routing},
    },
    services::{Services, metrics::Metric},
};

/// Whether the event is kept even if no webhook wants it.
pub(super) async fn keeps_unmatched(
    services: &Services,
    event: &Event,
    routes: &Routes,
) -> Result<bool, Fault> {
    match services.settings.keep_unmatched {
        KeepUnmatched::Never => Ok(false),
        _ if !routes.is_empty() => Ok(true),
        // One with a request key must be found again by a repeat of its request.
        KeepUnmatched::Subscribed if event.request_key.is_none() => Ok(false),
        KeepUnmatched::Subscribed | KeepUnmatched::Always => {
            let companies = services.store.companies();
            Ok(!companies.is_erased(&event.company_id).await?)
        }
    }
}

/// Leaves a trace of an event that is not kept, if a filter gave no answer and so may have wanted
/// it.
pub(super) async fn trace_if_too_costly(
    services: &Services,
    event: &Event,
    routing: Routing,
) -> Result<(), Fault> {
    if routing.too_costly.is_empty() {
        return Ok(());
    }
    let fate = TraceOutcome::Unmatched {
        event_type: event.event_type.clone(),
        filtered_ids: routing.filtered,
        too_costly_ids: routing.too_costly,
        other_channel_ids: routing.other_channel,
    };
    leave_trace(services, &event.into(), fate).await
}

/// Counts and logs an event that no webhook wants.
pub(super) async fn note_unmatched(services: &Services, event: &Event) -> Result<(), Fault> {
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

/// Counts and logs a refused message, and leaves a trace if its ids can be made out.
pub(super) async fn note_refused(
    services: &Services,
    message_id: &str,
    identity: &Identity,
    reason: &Refusal,
) -> Result<(), Fault> {
    let fate = TraceOutcome::Refused {
        reason: reason.to_string(),
    };
    leave_trace(services, identity, fate).await?;

    services.metrics.count(Metric::Refused);
    tracing::warn!(
        messageId = message_id,
        companyId = identity.company_id.as_ref().map(CompanyId::as_str),
        eventId = identity.event_id.as_ref().map(EventId::as_str),
        %reason,
        "refused"
    );
    Ok(())
}

/// Stores why an event made no delivery, so that people can look it up.
async fn leave_trace(
    services: &Services,
    identity: &Identity,
    fate: TraceOutcome,
) -> Result<(), Fault> {
    let (Some(company), Some(id)) = (&identity.company_id, &identity.event_id) else {
        return Ok(());
    };
    let now = services.now();
    let trace = Trace {
        company_id: company.clone(),
        event_id: id.clone(),
        event_type: identity.event_type.clone(),
        external_id: identity.external_id.clone(),
        at: now,
        fate,
        expires_at: Expiry::at(now + services.settings.retention),
    };
    services.store.events().leave_trace(&trace).await
}
