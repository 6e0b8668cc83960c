//! Starting, watching and cancelling jobs, and the two that erase.

use serde::Serialize;

use super::{
    caller::{AnyCompany, Caller, Role},
    command::commands,
    error::{Error, Result, Unavailable, not_found},
    page::{Page, Paging},
};
use crate::{
    aws::{fault::Fault, store::until_saved},
    base::{
        ids::{CompanyId, EventId, JobId, WebhookId},
        time::Time,
    },
    reasons,
    rules::{
        account::audit::Difference,
        job::{
            Counts, Job, JobStatus, ResendKey,
            plan::{Plan, Table},
        },
    },
};

commands! {
    /// Shows a job's status and counts.
    GetJob { job_id: JobId } -> JobReply,
    access: Reader, scope: AnyCompany, example: {"companyId": 42, "jobId": "job_ID"};

    /// Lists jobs, newest first.
    ListJobs { ..paging: Paging } -> Page<JobView>,
    access: Reader, scope: AnyCompany, example: {"companyId": 42};

    /// Stops a job. An erasure cannot be stopped.
    CancelJob { job_id: JobId } -> JobReply,
    access: Manager, scope: AnyCompany, example: {"companyId": 42, "jobId": "job_ID"};

    /// Starts a job that erases an event's body and deliveries for good.
    EraseEvent { event_id: EventId } -> JobReply,
    access: Operator, scope: OneCompany, example: {"eventId": "EVENT_ID"};

    /// Starts a job that erases everything of a company for good. Asking again while it runs gives
    /// the same job.
    EraseCompany {} -> JobReply,
    access: Operator, scope: OneCompany, example: {"companyId": "COMPANY_TO_ERASE"};
}

reasons! {
    pub enum WrongJob {
        Erasure: Conflict =>
            "um apagamento não pode ser cancelado", "an erasure cannot be cancelled";
        ResumesKeys: Conflict =>
            "esta tarefa não pode ser cancelada; para parar os envios, pause o webhook",
            "this job cannot be cancelled; to stop the sending, pause the webhook";
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct JobReply {
    pub job: JobView,
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Job)]
pub struct JobView {
    pub id: JobId,
    pub kind: &'static str,
    pub status: JobStatus,
    #[serde(flatten)]
    pub counts: Counts,
    pub created_at: Time,
    /// The webhook that a bulk resend or a back-fill keeps to, if any.
    pub webhook_id: Option<WebhookId>,
    /// The start of its period, if it has one.
    pub from: Option<Time>,
    pub to: Option<Time>,
}

impl From<Job> for JobReply {
    fn from(job: Job) -> Self {
        Self {
            job: JobView::new(job),
        }
    }
}

impl JobView {
    pub(super) fn new(job: Job) -> Self {
        let kind = match job.plan {
            Plan::Resend(_) if job.owner.is_some() => "resendMany",
            Plan::Resend(_) => "resendAll",
            Plan::Backfill(_) => "backfill",
            Plan::EraseEvent { .. } => "eraseEvent",
            Plan::EraseCompany { .. } => "eraseCompany",
            Plan::ResumeKeys { .. } => "resumeKeys",
            Plan::Requeue { .. } => "requeueStranded",
            Plan::Reseal { .. } => "rotateKey",
        };
        let (webhook_id, filter) = match job.plan {
            Plan::Resend(plan) => (plan.filter.webhook_id.clone(), plan.filter),
            Plan::Backfill(plan) => (Some(plan.webhook_id), plan.filter),
            Plan::ResumeKeys { webhook_id, .. } => (Some(webhook_id), Default::default()),
            _ => Default::default(),
        };
        Self {
            webhook_id,
            from: filter.from,
            to: filter.to,
            id: job.job_id,
            kind,
            status: job.status,
            counts: job.counts,
            created_at: job.created_at,
        }
    }
}

impl GetJob {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<JobReply> {
        find(caller, &self.job_id).await.map(JobReply::from)
    }
}

impl ListJobs {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<JobView>> {
        let store = &caller.services.store;
        let owner = caller.company.as_ref();
        let after = self.paging.after_id()?;
        let slice = store
            .jobs()
            .newest_first(owner, after.as_deref(), self.paging.limit())
            .await?;
        Ok(Page::of_slice(slice).map(JobView::new))
    }
}

impl CancelJob {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<JobReply> {
        until_saved(|| async {
            let mut job = find(caller, &self.job_id).await?;
            if job.status != JobStatus::Running {
                return Ok(Some(job.into()));
            }
            if matches!(
                job.plan,
                Plan::EraseEvent { .. } | Plan::EraseCompany { .. }
            ) {
                return Err(WrongJob::Erasure.into());
            }
            if matches!(job.plan, Plan::ResumeKeys { .. }) {
                return Err(WrongJob::ResumesKeys.into());
            }

            job.status = JobStatus::Cancelled;
            // The next round withdraws the attempts that the job has queued, so it is due now.
            job.due_at = Some(caller.services.now());
            if !caller.services.store.jobs().save(&job).await? {
                return Ok(None);
            }
            caller.services.wake_job(&job).await;
            Ok(Some(job.into()))
        })
        .await
    }
}

impl EraseEvent {
    async fn run(self, caller: &Caller<'_>) -> Result<JobReply> {
        let store = &caller.services.store;
        let company = &caller.company;
        if !store.events().knows(company, &self.event_id).await? {
            return Err(not_found("eventId", &self.event_id));
        }

        let plan = Plan::EraseEvent {
            company_id: company.clone(),
            event_id: self.event_id,
            is_second_pass: false,
        };
        start_job(caller, Some(company), plan).await
    }
}

impl EraseCompany {
    async fn run(self, caller: &Caller<'_>) -> Result<JobReply> {
        let company = &caller.company;
        let plan = Plan::EraseCompany {
            company_id: company.clone(),
            table: Table::Webhooks,
            position: None,
            is_second_pass: false,
        };
        let started = start_job(caller, Some(company), plan).await;

        // If an erasure already runs, the reply is that job.
        if let Err(Error::Refused(refusal)) = &started
            && let Some(Unavailable::BeingErased { job }) = refusal.reason_as()
        {
            let running = caller.services.store.jobs().get(Some(company), job).await?;
            return Ok(running.ok_or(Fault::Contended)?.into());
        }
        started
    }
}

/// Stores a job with its audit entry, and sends its first wake-up. A job over all companies has no
/// `owner`.
pub(super) async fn start_job<Company>(
    caller: &Caller<'_, Company>,
    owner: Option<&CompanyId>,
    plan: Plan,
) -> Result<JobReply> {
    let services = caller.services;
    let job = Job::new(owner.cloned(), plan, services.now());
    services
        .store
        .jobs()
        .add(
            &job,
            &caller.audit_entry(owner, &job.job_id, Difference::of_job(&job)),
        )
        .await?;
    services.wake_job(&job).await;
    Ok(job.into())
}

/// Starts a bulk resend or a back-fill. If one with the same key runs, that is the reply.
pub(super) async fn start_unless_running<Company>(
    caller: &Caller<'_, Company>,
    job: Job,
    key: ResendKey,
) -> Result<JobReply> {
    let jobs = caller.services.store.jobs();
    let entry = caller.audit_entry(job.owner.as_ref(), &job.job_id, Difference::of_job(&job));

    until_saved(|| async {
        let new = jobs.prepare_resend(job.clone(), key.clone()).await?;
        if let Some(running) = new.running_twin {
            return Ok::<_, Error>(Some(running.into()));
        }
        if !jobs.add_resend(&new, &entry).await? {
            return Ok(None);
        }
        caller.services.wake_job(&new.job).await;
        Ok(Some(new.job.into()))
    })
    .await
}

/// Reads a job of the caller's company. The operator also finds a job that belongs to no company,
/// whichever company is named.
async fn find(caller: &Caller<'_, AnyCompany>, id: &JobId) -> Result<Job> {
    let store = &caller.services.store;
    if caller.role == Role::Operator
        && let Some(job) = store.jobs().get(None, id).await?
    {
        return Ok(job);
    }
    if let Some(company) = &caller.company
        && let Some(job) = store.jobs().get(Some(company), id).await?
    {
        return Ok(job);
    }
    Err(not_found("jobId", id))
}
