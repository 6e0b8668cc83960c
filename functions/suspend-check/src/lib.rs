//! The sweep: suspends the webhooks that are due, tells their companies and the producer, follows up on missed
//! deliveries, and wakes what has stalled.
#![doc(hidden)]

mod announce;
mod follow_up;
mod mail;

use std::time::Duration;

use futures::{StreamExt, stream};
use pombo_shared::{
    aws::{
        fault::Fault,
        store::{health::WebhookKey, notices::OwedKey, until_saved},
    },
    lambda::batch,
    rules::{
        notice::{OwedReport, ReportKind},
        webhook::follow_up::{FollowUp, FollowUpAction},
    },
    services::{Services, metrics::Metric},
};
use serde::Serialize;

const HANDLED_AT_ONCE: usize = 16;
/// SES starts an account at one mail a second, and more at once would only be throttled.
const ANNOUNCED_AT_ONCE: usize = 4;
/// Shorter than the claim on a report, and than the function's time-out. The next sweep does the rest.
const TIME_LIMIT: Duration = Duration::from_secs(50);
/// The part of that for judgements and follow-ups, which leaves time to tell of them.
const TIME_TO_DECIDE: Duration = Duration::from_secs(30);
/// A job this late has lost its message: longer than the jobs queue hides one that a dead worker held.
const JOB_STALLED_AFTER: Duration = Duration::from_mins(7);

/// A spare call does no harm, so this only keeps them rare.
const LINE_STALLED_AFTER: Duration = Duration::from_secs(5);

#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    warned: usize,
    suspended: usize,
}

/// Its parts run side by side, so one that hangs or fails stops no other. The sweep fails only at its end.
pub async fn handle(services: &Services) -> Result<Sweep, Fault> {
    let now = services.now();
    let (runners, jobs, sweep) = futures::join!(
        batch::isolated(
            TIME_LIMIT,
            services.call_missing_runners(now - LINE_STALLED_AFTER)
        ),
        batch::isolated(TIME_LIMIT, services.wake_jobs(now - JOB_STALLED_AFTER)),
        batch::isolated(TIME_LIMIT, decide_and_tell(services)),
    );
    runners?;
    jobs?;
    let sweep = sweep?;
    services.metrics.count(Metric::Sweep);
    Ok(sweep)
}

/// Decides first, so that what it decides is told in the same sweep.
async fn decide_and_tell(services: &Services) -> Result<Sweep, Fault> {
    let (sweep, followed_up) = futures::join!(
        batch::isolated(TIME_TO_DECIDE, judge_all(services)),
        batch::isolated(TIME_TO_DECIDE, follow_up_all(services)),
    );
    let (announced, published) = futures::join!(announce_all(services), publish_all(services));
    followed_up.and(announced).and(published).and(sweep)
}

async fn judge_all(services: &Services) -> Result<Sweep, Fault> {
    let due = services
        .store
        .health()
        .webhooks_to_judge(services.now())
        .await?;
    let verdicts = each_of(due, HANDLED_AT_ONCE, |key| judge(services, key)).await?;
    let count = |kind| {
        verdicts
            .iter()
            .filter(|verdict| **verdict == Some(kind))
            .count()
    };
    Ok(Sweep {
        warned: count(ReportKind::Warning),
        suspended: count(ReportKind::Suspended),
    })
}

async fn follow_up_all(services: &Services) -> Result<(), Fault> {
    let due = services.store.follow_ups().due(services.now()).await?;
    each_of(due, HANDLED_AT_ONCE, |key| {
        follow_up::follow_up(services, key)
    })
    .await
    .map(drop)
}

async fn announce_all(services: &Services) -> Result<(), Fault> {
    let owed = services.store.notices().reports_due(services.now()).await?;
    each_of(owed, ANNOUNCED_AT_ONCE, |key| {
        announce::announce(services, key)
    })
    .await
    .map(drop)
}

async fn publish_all(services: &Services) -> Result<(), Fault> {
    if services.settings.operator_company.is_none() {
        return Ok(());
    }
    let owed = services.store.outbox().owed().await?;
    each_of(owed, HANDLED_AT_ONCE, |key| publish(services, key))
        .await
        .map(drop)
}

/// Handles every key, even after a fault with one of them.
async fn each_of<Key, Handled, Handling: Future<Output = Result<Handled, Fault>>>(
    keys: Vec<Key>,
    at_once: usize,
    handle: impl FnMut(Key) -> Handling,
) -> Result<Vec<Handled>, Fault> {
    let results: Vec<_> = stream::iter(keys)
        .map(handle)
        .buffer_unordered(at_once)
        .collect()
        .await;
    results.into_iter().collect()
}

/// Forgets the event last, so a fault leaves a second copy and never none.
async fn publish(services: &Services, key: OwedKey) -> Result<(), Fault> {
    let Some(event) = services.store.outbox().get(&key).await? else {
        return Ok(());
    };
    services.queues.send(&event).await?;
    services.store.outbox().finish(&event).await
}

/// The judgement is stored only if the streak is still the one that was judged, so a success in between wins.
async fn judge(services: &Services, key: WebhookKey) -> Result<Option<ReportKind>, Fault> {
    let Services {
        store, settings, ..
    } = services;
    let kind = until_saved(|| async {
        let (webhook, now) = (
            store
                .webhooks()
                .get(&key.company_id, &key.webhook_id)
                .await?,
            services.now(),
        );
        let Some(webhook) =
            webhook.filter(|webhook| webhook.health.check_at.is_some_and(|at| at <= now))
        else {
            return Ok::<_, Fault>(Some(None));
        };
        if webhook.has_recovered() {
            let catch_up = FollowUp::new(&webhook, FollowUpAction::CatchUp, now);
            return Ok(store
                .health()
                .migrate_catch_up(&webhook, &catch_up)
                .await?
                .then_some(None));
        }
        let judgement = webhook.judge(&settings.suspension, now);
        let owed = OwedReport::of(judgement, &webhook, now, settings.retention);
        let event = owed
            .as_ref()
            .and_then(|owed| settings.audience().judged(owed));
        Ok(store
            .health()
            .pass_judgement(&webhook, judgement, owed.as_ref(), event.as_ref())
            .await?
            .then(|| owed.map(|owed| owed.report.kind())))
    })
    .await?;
    if kind == Some(ReportKind::Suspended) {
        services.metrics.count(Metric::Suspended);
        tracing::warn!(companyId = %key.company_id, webhookId = %key.webhook_id, "suspended");
    }
    Ok(kind)
}
