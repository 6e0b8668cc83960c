//! Jobs, in the accounts table.

use std::time::Duration;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::{
    Store,
    calls::Written,
    companies::Obstacle,
    expression::Write,
    item::{Item, account_key, encode, owner_or_everyone, texts},
    reads::Slice,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, JobId},
        time::{Expiry, Time},
    },
    rules::{
        account::audit::AuditEntry,
        job::{Job, JobStatus, ResendKey, plan::Plan},
        webhook::follow_up::FollowUp,
    },
};

/// A job that runs for longer than this may get a twin.
const LATEST_RESEND_KEPT_FOR: Duration = Duration::from_hours(24 * 90);

/// Names the latest bulk resend that was asked for with some arguments, so that a second request can find it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct LatestResend {
    latest_job: JobId,
    expires_at: Expiry,
}

/// A bulk resend that is not stored yet.
pub struct NewResend {
    pub job: Job,
    /// An earlier one with the same arguments that still runs.
    pub running_twin: Option<Job>,
    key: ResendKey,
    /// Storing it fails if another job has taken this one's place meanwhile.
    previous: Option<JobId>,
}

fn latest_resend_key(owner: Option<&CompanyId>, key: &ResendKey) -> Item {
    account_key(&owner_or_everyone(owner), "resend", &key.0)
}

fn key(owner: Option<&CompanyId>, id: &JobId) -> Item {
    account_key(&owner_or_everyone(owner), "job", id)
}

fn item(job: &Job) -> Result<Item, Fault> {
    let mut item = encode(job, key(job.owner.as_ref(), &job.job_id))?;
    item.extend(texts([("owed", &"job")]));
    Ok(item)
}

impl Store {
    pub async fn job(&self, owner: Option<&CompanyId>, id: &JobId) -> Result<Option<Job>, Fault> {
        self.get(&self.accounts, key(owner, id)).await
    }

    pub(crate) async fn jobs(
        &self,
        owner: Option<&CompanyId>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<Job>, Fault> {
        self.newest_first(owner_or_everyone(owner), "job", after, limit).await
    }

    pub(crate) async fn add_job(&self, job: &Job, entry: &AuditEntry) -> Result<Result<(), Obstacle>, Fault> {
        let mut writes = self.adding_job(job)?;
        writes.insert(0, self.put_audit_entry(entry)?);
        self.admit(&writes, Some(Obstacle::RunningResends)).await
    }

    pub async fn prepare_resend(&self, job: Job, key: ResendKey) -> Result<NewResend, Fault> {
        let owner = job.owner.as_ref();
        let latest: Option<LatestResend> = self.get(&self.accounts, latest_resend_key(owner, &key)).await?;
        let previous = latest.map(|latest| latest.latest_job);
        let twin = match &previous {
            Some(id) => self.job(owner, id).await?,
            None => None,
        };
        let running_twin = twin.filter(|twin| twin.status == JobStatus::Running);
        Ok(NewResend { job, running_twin, key, previous })
    }

    /// False if a job with the same arguments has started since it was prepared.
    pub(crate) async fn add_resend(
        &self,
        new: &NewResend,
        entry: &AuditEntry,
    ) -> Result<Result<bool, Obstacle>, Fault> {
        self.save_with_resend(vec![self.put_audit_entry(entry)?], Some(new)).await
    }

    /// The same for a catch-up. Also false if that has been called off.
    pub async fn add_catch_up(&self, new: &NewResend, follow_up: &FollowUp) -> Result<Result<bool, Obstacle>, Fault> {
        self.save_with_resend(vec![self.unless_called_off(follow_up)], Some(new)).await
    }

    /// All of the writes and the job, or none. False when it has lost a race, and must start from a fresh read.
    pub(super) async fn save_with_resend<'a>(
        &'a self,
        mut writes: Vec<Write<'a>>,
        new: Option<&NewResend>,
    ) -> Result<Result<bool, Obstacle>, Fault> {
        writes.extend(new.map(|new| self.noting_latest_resend(new)).transpose()?);
        let first_of_the_job = writes.len();
        writes.extend(new.map(|new| self.adding_job(&new.job)).transpose()?.into_iter().flatten());
        match self.transact(&writes).await? {
            Written::Refused { position, found } if position >= first_of_the_job => {
                self.obstacle(found, Some(Obstacle::RunningResends)).map(Err)
            }
            written => Ok(Ok(written.is_done())),
        }
    }

    fn noting_latest_resend(&self, new: &NewResend) -> Result<Write<'_>, Fault> {
        let expires_at = Expiry::at(new.job.created_at + LATEST_RESEND_KEPT_FOR);
        let latest = LatestResend { latest_job: new.job.job_id.clone(), expires_at };
        let item = encode(&latest, latest_resend_key(new.job.owner.as_ref(), &new.key))?;
        Ok(match &new.previous {
            None => Write::create(&self.accounts, item, self.now()),
            Some(previous) => Write::put(&self.accounts, item).only_if("latestJob = :read").with(":read", previous),
        })
    }

    fn adding_job(&self, job: &Job) -> Result<Vec<Write<'_>>, Fault> {
        let mut writes = vec![Write::put(&self.accounts, item(job)?)];
        writes.extend(job.owner.as_ref().map(|company| match job.plan {
            Plan::Resend(_) => self.begin_resend(company, &job.job_id),
            Plan::EraseCompany { .. } => self.begin_erasure(company, &job.job_id),
            _ => self.unless_being_erased(company),
        }));
        Ok(writes)
    }

    /// False when someone else has written the job since it was read.
    pub async fn save_job(&self, job: &Job) -> Result<bool, Fault> {
        let next = item(&Job { revision: job.revision + 1, ..job.clone() })?;
        let mut writes = vec![Write::put(&self.accounts, next).only_if("revision = :read").with(":read", job.revision)];
        match (job.owner.as_ref().filter(|_| job.due_at.is_none()), &job.plan) {
            (Some(company), Plan::Resend(_)) => writes.push(self.end_resend(company, &job.job_id)),
            (Some(company), Plan::EraseCompany { .. }) => writes.push(self.end_erasure(company)),
            _ => {}
        }
        Ok(self.transact(&writes).await?.is_done())
    }

    pub(crate) async fn jobs_due(&self, by: Time) -> Result<Vec<Job>, Fault> {
        let keys = self.owed("job", by).await?;
        let jobs = try_join_all(keys.iter().map(|owed| self.get(&self.accounts, owed.key()))).await?;
        Ok(jobs.into_iter().flatten().collect())
    }
}
