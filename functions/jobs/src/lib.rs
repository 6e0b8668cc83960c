//! Runs jobs one short round at a time. A round ends by saving the job and queueing the next, so no
//! job is too long.
#![doc(hidden)]

mod awaited;
mod backfill;
mod erase;
mod resend;
mod resume_keys;

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
pub use erase::BETWEEN_PASSES;
use futures::future::join_all;
use pombo_shared::{
    aws::{fault::Fault, queues, store::until_saved},
    base::{position::Position, time::Time},
    lambda::batch,
    rules::{
        delivery::work::Work,
        job::{Counts, Job, JobStatus, JobWakeUp, Waking, plan::Plan},
    },
    services::{Services, repairs::Repaired},
};

/// A round that takes longer is given up, and its message goes back to the queue.
const ROUND_TIME_LIMIT: Duration = Duration::from_secs(45);

/// What a round leaves to do once the job is saved.
struct Round {
    /// The attempts to queue.
    work: Vec<Work>,
    /// When the next round is due. `None` ends the job.
    next_at: Option<Time>,
}

impl Round {
    /// A round that queues no attempt, and ends the job.
    fn last() -> Self {
        Self {
            work: Vec::new(),
            next_at: None,
        }
    }

    /// A round that queues no attempt, and is followed by another.
    fn again_at(next_at: Time) -> Self {
        Self {
            work: Vec::new(),
            next_at: Some(next_at),
        }
    }
}

/// Answers a batch of wake-ups, side by side.
pub async fn handle(services: &Services, event: SqsEvent) -> SqsBatchResponse {
    let rounds = event
        .records
        .iter()
        .map(|record| batch::isolated(ROUND_TIME_LIMIT, wake(services, record)));
    let results = join_all(rounds).await;
    batch::respond(services, &event.records, results).await
}

/// Answers one wake-up. If someone else saves the job meanwhile, it starts again from a fresh read.
async fn wake(services: &Services, record: &SqsMessage) -> Result<(), Fault> {
    let wake_up: JobWakeUp = queues::decode(record)?;
    let message_id = record.message_id.as_deref().unwrap_or_default();
    until_saved(|| async {
        let owner = wake_up.company_id.as_ref();
        let Some(job) = services.store.jobs().get(owner, &wake_up.job_id).await? else {
            return Ok(Some(()));
        };
        match job.answer(&wake_up, message_id, services.now()) {
            Waking::Drop => Ok(Some(())),
            Waking::Later(wake_up) => services.queues.send(&wake_up).await.map(Some),
            Waking::RunRound => run_round(services, job, &wake_up, message_id).await,
        }
    })
    .await
}

/// Does a round's work, saves the job, and queues what follows. `None` when someone else saved the
/// job first.
async fn run_round(
    services: &Services,
    mut job: Job,
    wake_up: &JobWakeUp,
    message_id: &str,
) -> Result<Option<()>, Fault> {
    let round = advance(services, &mut job, wake_up).await?;
    let kept_until = services.now() + services.settings.retention;
    job.end_round(message_id, round.next_at, kept_until);

    // Saved before anything is sent, so every attempt is one that the job awaits and will count.
    if !services.store.jobs().save(&job).await? {
        return Ok(None);
    }

    services.queues.send_all(&round.work).await?;
    if job.due_at.is_some() {
        services.queues.send(&job.wake_up()).await?;
    } else {
        let company = job.owner.as_ref().map(|company| company.as_str());
        tracing::info!(companyId = company, jobId = %job.job_id, "job ended");
    }
    Ok(Some(()))
}

/// Does one round of the job's plan, and notes the progress in `job`.
async fn advance(services: &Services, job: &mut Job, wake_up: &JobWakeUp) -> Result<Round, Fault> {
    let is_running = job.status == JobStatus::Running;
    // Only these have work left once they are cancelled: they count their last attempts.
    if !is_running && !matches!(job.plan, Plan::Resend(_) | Plan::Backfill(_)) {
        return Ok(Round::last());
    }

    match &mut job.plan {
        Plan::Resend(plan) => {
            let resender = resend::Resender {
                services,
                job: &job.job_id,
                plan,
                counts: &mut job.counts,
            };
            resender.run_round(is_running, wake_up.after_loss).await
        }
        Plan::Backfill(plan) => {
            let backfiller = backfill::Backfiller {
                services,
                job: &job.job_id,
                plan,
                counts: &mut job.counts,
            };
            backfiller.run_round(is_running, wake_up.after_loss).await
        }
        Plan::EraseEvent {
            company_id,
            event_id,
            is_second_pass,
        } => erase::event(services, company_id, event_id, is_second_pass).await,
        Plan::EraseCompany {
            company_id,
            table,
            position,
            is_second_pass,
        } => erase::company(services, company_id, table, position, is_second_pass).await,
        Plan::ResumeKeys {
            company_id,
            webhook_id,
            position,
        } => {
            let start = position.take();
            let resumed =
                resume_keys::queue_heads(services, &job.job_id, company_id, webhook_id, start)
                    .await?;
            Ok(note_repaired(services, resumed, position, &mut job.counts))
        }
        Plan::Requeue { position } => {
            let repaired = services.requeue_overdue(position.take()).await?;
            Ok(note_repaired(services, repaired, position, &mut job.counts))
        }
        Plan::Reseal {
            key_version,
            position,
        } => {
            let sealer = services.keyring.sealer(*key_version).await?;
            let repaired = services.reseal(&sealer, position.take()).await?;
            Ok(note_repaired(services, repaired, position, &mut job.counts))
        }
    }
}

/// Notes a repair's progress. It mends one slice of its table in each round, and ends with the
/// last.
fn note_repaired(
    services: &Services,
    repaired: Repaired,
    position: &mut Option<Position>,
    counts: &mut Counts,
) -> Round {
    counts.matched += repaired.count as u64;
    *position = repaired.next;
    match position {
        Some(_) => Round::again_at(services.now()),
        None => Round::last(),
    }
}
