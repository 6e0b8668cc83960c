//! The sweep: suspends the webhooks that are due, tells their companies and the producer, starts catch-ups, and wakes
//! what has stalled.
#![doc(hidden)]

mod announce;
mod catch_up;
mod mail;

use std::time::Duration;

use futures::{StreamExt, stream};
use pombo_shared::{
    aws::{
        fault::Fault,
        store::{health::WebhookKey, notices::OwedKey, until_saved},
    },
    lambda::batch,
    rules::notice::{OwedReport, ReportKind},
    services::{Services, metrics::Metric},
};
use serde::Serialize;

const JUDGED_AT_ONCE: usize = 16;
/// SES starts an account at one mail a second, and more at once would only be throttled.
const ANNOUNCED_AT_ONCE: usize = 4;
/// Shorter than the claim on a report, and than the function's time-out. The next sweep does the rest.
const TIME_LIMIT: Duration = Duration::from_secs(50);
/// A job this late has lost its message: longer than the jobs queue hides one that a dead worker held.
const JOB_STALLED_AFTER: Duration = Duration::from_mins(7);

/// A spare call does no harm, so this only keeps them rare.
const LINE_STALLED_AFTER: Duration = Duration::from_secs(5);

#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    warned: usize,
    suspended: usize,
}

pub async fn handle(services: &Services) -> Result<Sweep, Fault> {
    batch::isolated(TIME_LIMIT, sweep(services)).await
}

/// One webhook's fault stops no other, and fails the sweep only at its end.
async fn sweep(services: &Services) -> Result<Sweep, Fault> {
    let due = services.store.webhooks_to_judge(services.now()).await?;
    let verdicts: Vec<_> =
        stream::iter(due).map(|key| judge(services, key)).buffer_unordered(JUDGED_AT_ONCE).collect().await;

    let owed = services.store.reports_due(services.now()).await?;
    let reports = stream::iter(owed).map(|key| announce::announce(services, key));
    let announced: Vec<_> = reports.buffer_unordered(ANNOUNCED_AT_ONCE).collect().await;

    services.call_missing_runners(services.now() - LINE_STALLED_AFTER).await?;
    services.wake_jobs(services.now() - JOB_STALLED_AFTER).await?;

    let events =
        if services.settings.operator_company.is_some() { services.store.events_owed().await? } else { Vec::new() };
    let published: Vec<_> =
        stream::iter(events).map(|key| publish(services, key)).buffer_unordered(JUDGED_AT_ONCE).collect().await;

    let verdicts = verdicts.into_iter().collect::<Result<Vec<_>, _>>()?;
    announced.into_iter().chain(published).collect::<Result<(), _>>()?;
    services.metrics.count(Metric::Sweep);
    let count = |kind| verdicts.iter().filter(|verdict| **verdict == Some(kind)).count();
    Ok(Sweep { warned: count(ReportKind::Warning), suspended: count(ReportKind::Suspended) })
}

/// Forgets the event last, so a fault leaves a second copy and never none.
async fn publish(services: &Services, key: OwedKey) -> Result<(), Fault> {
    let Some(event) = services.store.owed_event(&key).await? else { return Ok(()) };
    services.queues.send(&event).await?;
    services.store.finish_event(&event).await
}

/// The judgement is stored only if the streak is still the one that was judged, so a success in between wins.
async fn judge(services: &Services, key: WebhookKey) -> Result<Option<ReportKind>, Fault> {
    let Services { store, settings, .. } = services;
    let kind = until_saved(|| async {
        let (webhook, now) = (store.webhook(&key.company_id, &key.webhook_id).await?, services.now());
        let Some(webhook) = webhook.filter(|webhook| webhook.health.check_at.is_some_and(|at| at <= now)) else {
            return Ok::<_, Fault>(Some(None));
        };
        if webhook.has_recovered() {
            return Ok(catch_up::catch_up(services, &webhook).await?.then_some(None));
        }
        let judgement = webhook.judge(&settings.suspension, now);
        let owed = OwedReport::of(judgement, &webhook, now, settings.retention);
        let event = owed.as_ref().and_then(|owed| settings.audience().judged(owed));
        Ok(store
            .pass_judgement(&webhook, judgement, owed.as_ref(), event.as_ref())
            .await?
            .then(|| owed.map(|owed| owed.report.kind)))
    })
    .await?;
    if kind == Some(ReportKind::Suspended) {
        services.metrics.count(Metric::Suspended);
        tracing::warn!(companyId = %key.company_id, webhookId = %key.webhook_id, "suspended");
    }
    Ok(kind)
}
