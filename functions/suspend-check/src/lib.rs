//! The sweep: suspends the webhooks that are due, tells their companies and the producer, follows
//! up on missed deliveries, and wakes what has stalled.
#![doc(hidden)]

mod announce;
mod follow_up;
mod judge;
mod mail;

use std::time::Duration;

use futures::{StreamExt, stream};
use pombo_shared::{
    aws::{fault::Fault, store::notices::OwedKey},
    lambda::batch,
    rules::notice::ReportKind,
    services::{Services, metrics::Metric},
};
use serde::Serialize;

/// How many judgements, follow-ups or own events are handled side by side.
const HANDLED_AT_ONCE: usize = 16;
/// How many reports are announced side by side. SES starts an account at one mail a second, and
/// more at once would only be throttled.
const ANNOUNCED_AT_ONCE: usize = 4;
/// How long a sweep may take; the next does the rest. It is shorter than the claim on a report, and
/// than the function's time-out.
const TIME_LIMIT: Duration = Duration::from_secs(50);
/// The part of that for judgements and follow-ups, which leaves time to tell of them.
const TIME_TO_DECIDE: Duration = Duration::from_secs(30);
/// A job this late has lost its message. It is longer than the jobs queue hides a message that a
/// dead worker held.
const JOB_STALLED_AFTER: Duration = Duration::from_mins(7);
/// A line this late gets a new call for its runner. A spare call does no harm, so this wait only
/// keeps them rare.
const LINE_STALLED_AFTER: Duration = Duration::from_secs(5);

/// The function's reply: how many webhooks this sweep warned about, and how many it suspended.
#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    warned: usize,
    suspended: usize,
}

/// Runs one sweep. Its parts run side by side, so one that hangs or fails stops no other, and a
/// fault is returned only at the end.
pub async fn handle(services: &Services) -> Result<Sweep, Fault> {
    let now = services.now();
    let call_runners = services.call_missing_runners(now - LINE_STALLED_AFTER);
    let wake_jobs = services.wake_jobs(now - JOB_STALLED_AFTER);
    let (runners, jobs, sweep) = futures::join!(
        batch::isolated(TIME_LIMIT, call_runners),
        batch::isolated(TIME_LIMIT, wake_jobs),
        batch::isolated(TIME_LIMIT, decide_and_tell(services)),
    );

    runners?;
    jobs?;
    let sweep = sweep?;
    services.metrics.count(Metric::Sweep);
    Ok(sweep)
}

/// Judges and follows up, and then gives the reports and publishes the events that are owed. In
/// that order, what a sweep decides is told in the same sweep.
async fn decide_and_tell(services: &Services) -> Result<Sweep, Fault> {
    let (sweep, followed_up) = futures::join!(
        batch::isolated(TIME_TO_DECIDE, judge_all(services)),
        batch::isolated(TIME_TO_DECIDE, follow_up_all(services)),
    );
    let (announced, published) = futures::join!(announce_all(services), publish_all(services));

    followed_up?;
    announced?;
    published?;
    sweep
}

/// Judges each webhook whose streak is due.
async fn judge_all(services: &Services) -> Result<Sweep, Fault> {
    let health = services.store.health();
    let due = health.webhooks_to_judge(services.now()).await?;
    let reports = handle_each(due, HANDLED_AT_ONCE, |key| judge::judge(services, key)).await?;

    let mut sweep = Sweep::default();
    for report in reports {
        match report {
            Some(ReportKind::Warning) => sweep.warned += 1,
            Some(ReportKind::Suspended) => sweep.suspended += 1,
            Some(ReportKind::Missed) | None => {}
        }
    }
    Ok(sweep)
}

async fn follow_up_all(services: &Services) -> Result<(), Fault> {
    let due = services.store.follow_ups().due(services.now()).await?;
    let follow_up = |key| follow_up::follow_up(services, key);
    handle_each(due, HANDLED_AT_ONCE, follow_up).await?;
    Ok(())
}

async fn announce_all(services: &Services) -> Result<(), Fault> {
    let owed = services.store.notices().reports_due(services.now()).await?;
    let announce = |key| announce::announce(services, key);
    handle_each(owed, ANNOUNCED_AT_ONCE, announce).await?;
    Ok(())
}

/// Publishes the own events in the outbox. There are none unless the operator has a company.
async fn publish_all(services: &Services) -> Result<(), Fault> {
    if services.settings.operator_company.is_none() {
        return Ok(());
    }
    let owed = services.store.outbox().owed().await?;
    handle_each(owed, HANDLED_AT_ONCE, |key| publish(services, key)).await?;
    Ok(())
}

/// Queues one own event. It leaves the outbox last, so a fault may give two copies but never none.
async fn publish(services: &Services, key: OwedKey) -> Result<(), Fault> {
    let Some(event) = services.store.outbox().get(&key).await? else {
        return Ok(());
    };
    services.queues.send(&event).await?;
    services.store.outbox().finish(&event).await
}

/// Handles every key, `at_once` at a time. A fault stops no other key, and is returned at the end.
async fn handle_each<Key, Handled, Handling>(
    keys: Vec<Key>,
    at_once: usize,
    handle: impl FnMut(Key) -> Handling,
) -> Result<Vec<Handled>, Fault>
where
    Handling: Future<Output = Result<Handled, Fault>>,
{
    let results: Vec<_> = stream::iter(keys)
        .map(handle)
        .buffer_unordered(at_once)
        .collect()
        .await;
    results.into_iter().collect()
}
