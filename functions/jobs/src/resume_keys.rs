//! Gets an ordered webhook's keys going, after a reactivation or when order is turned off.

use pombo_shared::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, JobId, WebhookId},
        position::Position,
    },
    services::{Services, repairs::Repaired},
};

/// Queues the head of each chain of one slice. Deliver does the rest.
pub(crate) async fn queue_heads(
    services: &Services,
    job: &JobId,
    company: &CompanyId,
    webhook: &WebhookId,
    start: Option<Position>,
) -> Result<Repaired, Fault> {
    // A later job starts from the first chain again, so a webhook keeps only one busy.
    let read = services.store.webhooks().get(company, webhook).await?;
    let latest_job = read.and_then(|webhook| webhook.settings.resuming_job);
    if latest_job.as_ref() != Some(job) {
        return Ok(Repaired {
            count: 0,
            next: None,
        });
    }

    let slice = services
        .store
        .chains()
        .of_webhook(company, webhook, start)
        .await?;
    let heads: Vec<_> = slice
        .items
        .into_iter()
        .filter_map(|chain| chain.head)
        .collect();
    // Queued before the job is saved, since a repeat does no harm and a loss would.
    services.queues.send_all(&heads).await?;
    Ok(Repaired {
        count: heads.len(),
        next: slice.next,
    })
}
