//! Starts the bulk resend of what a webhook missed, once it has recovered.

use pombo_shared::{
    aws::{fault::Fault, store::log::Search},
    base::time::Time,
    rules::{delivery::log_filter::LogFilter, job::Job, webhook::Webhook},
    services::Services,
};

/// In rows. Past this the job is started, and does the searching.
const PROBE_BUDGET: usize = 500;

/// False when the webhook has changed since it was read.
pub(crate) async fn catch_up(services: &Services, webhook: &Webhook) -> Result<bool, Fault> {
    let job = match webhook.missed_since().filter(|_| webhook.settings.catch_up) {
        Some(since) if may_have_missed(services, webhook, since).await? => {
            Some(Job::catching_up(webhook, since, None, services.now()))
        }
        _ => None,
    };
    let (company, id) = (&webhook.company_id, &webhook.webhook_id);
    match (services.store.end_outage(webhook, job.as_ref()).await?, job) {
        (Ok(true), Some(job)) => {
            tracing::info!(companyId = %company, webhookId = %id, jobId = %job.job_id, "catching up");
            services.wake_job(&job).await;
        }
        (Ok(is_saved), _) => return Ok(is_saved),
        // The mark stays, so a later sweep tries again.
        (Err(obstacle), _) => tracing::warn!(companyId = %company, webhookId = %id, ?obstacle, "catch-up must wait"),
    }
    Ok(true)
}

async fn may_have_missed(services: &Services, webhook: &Webhook, since: Time) -> Result<bool, Fault> {
    let filter = &LogFilter::missed_by(&webhook.webhook_id, since);
    let search = Search { company: &webhook.company_id, filter, newest_first: true, after: None, expected: 1 };
    let mut log = services.store.log(search).await?;
    for _ in 0..PROBE_BUDGET {
        let Some(step) = log.next().await? else { return Ok(false) };
        if step.delivery.is_some_and(|delivery| !delivery.test && filter.matches(&delivery)) {
            return Ok(true);
        }
    }
    Ok(true)
}
