//! An event whose first ingest stored it, and then died before it made any delivery.
//!
//! Until its message comes back, such an event is not in the log, and a back-fill passes it by. So
//! the repeat gives it to the webhooks that have come to want it.

use futures::future::try_join_all;

use crate::{
    aws::fault::Fault, base::ids::WebhookId, rules::event::AcceptedEvent, services::Services,
};

/// Adds to the event those of the present `targets` that it lacks, if it is not in the log yet.
pub(super) async fn add_late_targets(
    services: &Services,
    accepted: &mut AcceptedEvent,
    targets: &[WebhookId],
) -> Result<(), Fault> {
    let store = &services.store;
    let company = &accepted.event.company_id;
    let mut late = targets.to_vec();
    late.retain(|target| accepted.recipients().all(|id| id != target));
    // An unmatched event is in the log by its pointer.
    if late.is_empty() || accepted.is_unmatched() {
        return Ok(());
    }

    let ids: Vec<_> = accepted.delivery_ids().collect();
    let reads = ids.iter().map(|id| store.deliveries().get(company, id));
    let is_in_the_log = try_join_all(reads).await?.iter().any(Option::is_some);
    // A back-filled event was found in the log, though its delivery may be yet to come.
    if is_in_the_log || !accepted.backfilled_ids.is_empty() {
        return Ok(());
    }

    // A newer webhook gets it only if a back-fill has asked for that time.
    let mut webhooks = store.webhooks().of_company(company).await?;
    webhooks.retain(|webhook| webhook.log_starts_at() <= accepted.accepted_at);
    late.retain(|target| webhooks.iter().any(|it| it.webhook_id == *target));
    if late.is_empty() {
        return Ok(());
    }
    store.events().add_first_recipients(accepted, late).await
}
