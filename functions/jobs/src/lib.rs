//! Runs jobs one short round at a time. A round ends by saving the job and queueing the next, so no job is too long.
#![doc(hidden)]

mod erase;
mod resend;

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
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

const ROUND_TIME_LIMIT: Duration = Duration::from_secs(45);

/// What a round leaves to do once the job is saved.
#[derive(Default)]
struct Round {
    resends: Vec<Work>,
    /// `None` ends the job.
    next_at: Option<Time>,
}

pub async fn handle(services: &Services, event: SqsEvent) -> SqsBatchResponse {
    let rounds = event
        .records
        .iter()
        .map(|record| batch::isolated(ROUND_TIME_LIMIT, wake(services, record)));
    batch::respond(services, &event.records, join_all(rounds).await).await
}

async fn wake(services: &Services, record: &SqsMessage) -> Result<(), Fault> {
    let wake_up: JobWakeUp = queues::decode(record)?;
    let message_id = record.message_id.as_deref().unwrap_or_default();
    until_saved(|| async {
        let Some(job) = services
            .store
            .jobs()
            .get(wake_up.company_id.as_ref(), &wake_up.job_id)
            .await?
        else {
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

/// `None` when someone else saved the job first.
async fn run_round(
    services: &Services,
    mut job: Job,
    wake_up: &JobWakeUp,
    message_id: &str,
) -> Result<Option<()>, Fault> {
    let is_running = job.status == JobStatus::Running;
    let round = match &mut job.plan {
        Plan::Resend(plan) => {
            let resender = resend::Resender {
                services,
                job: &job.job_id,
                plan,
                counts: &mut job.counts,
            };
            resender.run_round(is_running, wake_up.after_loss).await?
        }
        _ if !is_running => Round::default(),
        Plan::EraseEvent {
            company_id,
            event_id,
            is_second_pass,
        } => erase::event(services, company_id, event_id, is_second_pass).await?,
        Plan::EraseCompany {
            company_id,
            table,
            position,
            is_second_pass,
        } => erase::company(services, company_id, table, position, is_second_pass).await?,
        Plan::Requeue { position } => repair_round(
            services,
            services.requeue_overdue(position.take()).await?,
            position,
            &mut job.counts,
        ),
        Plan::Reseal {
            key_version,
            position,
        } => {
            let sealer = services.keyring.sealer(*key_version).await?;
            repair_round(
                services,
                services.reseal(&sealer, position.take()).await?,
                position,
                &mut job.counts,
            )
        }
    };
    job.end_round(
        message_id,
        round.next_at,
        services.now() + services.settings.retention,
    );

    // Saved before anything is sent, so every attempt is one that the job awaits and will count.
    if !services.store.jobs().save(&job).await? {
        return Ok(None);
    }
    services.queues.send_all(&round.resends).await?;
    if job.due_at.is_some() {
        return services.queues.send(&job.wake_up()).await.map(Some);
    }
    tracing::info!(companyId = job.owner.as_ref().map(|company| company.as_str()), jobId = %job.job_id, "job ended");
    Ok(Some(()))
}

/// A repair mends one slice of its table in each round.
fn repair_round(
    services: &Services,
    repaired: Repaired,
    position: &mut Option<Position>,
    counts: &mut Counts,
) -> Round {
    counts.matched += repaired.count as u64;
    *position = repaired.next;
    Round {
        next_at: position.is_some().then(|| services.now()),
        ..Round::default()
    }
}
