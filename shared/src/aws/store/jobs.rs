//! Jobs, in the accounts table.

use std::time::Duration;

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::{
    Store,
    calls::Written,
    denial::{Denial, WriteError},
    expression::Write,
    item::{Item, account_key, encode, owner_or_everyone},
    notices::owed_as,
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

/// How long a `LatestResend` is kept. A job that runs for longer may get a twin: a second job with
/// the same arguments.
const LATEST_RESEND_KEPT_FOR: Duration = Duration::from_hours(24 * 90);

/// Names the latest bulk resend that was asked for with some arguments, so that a second request
/// can find it.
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
    /// The latest job with these arguments. Storing the new one fails if another has taken that
    /// place meanwhile.
    previous: Option<JobId>,
}

fn latest_resend_key(owner: Option<&CompanyId>, key: &ResendKey) -> Item {
    account_key(&owner_or_everyone(owner), "resend", &key.0)
}

fn key(owner: Option<&CompanyId>, id: &JobId) -> Item {
    account_key(&owner_or_everyone(owner), "job", id)
}

/// Encodes a job. It is in the `owed` index for as long as it has a `dueAt`.
fn item(job: &Job) -> Result<Item, Fault> {
    let mut item = encode(job, key(job.owner.as_ref(), &job.job_id))?;
    item.extend(owed_as("job", owner_or_everyone(job.owner.as_ref())));
    Ok(item)
}

/// Bulk resends, erasures and repairs.
#[derive(Clone, Copy)]
pub struct JobsStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> JobsStore<'a> {
    /// Reads a company's job, or with no `owner` one over all companies.
    pub async fn get(self, owner: Option<&CompanyId>, id: &JobId) -> Result<Option<Job>, Fault> {
        self.store
            .get(&self.store.accounts_table, key(owner, id))
            .await
    }

    /// Reads a page of jobs, from the one after the id `after`.
    pub(crate) async fn newest_first(
        self,
        owner: Option<&CompanyId>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<Job>, Fault> {
        self.store
            .newest_first(owner_or_everyone(owner), "job", after, limit)
            .await
    }

    /// Stores a new job with its audit entry.
    pub(crate) async fn add(self, job: &Job, entry: &AuditEntry) -> Result<(), WriteError> {
        let mut writes = self.adding(job)?;
        writes.insert(0, self.store.audit().adding(entry)?);
        self.store
            .companies()
            .admit(&writes, Some(Denial::RunningResends))
            .await
    }

    /// Looks for an earlier bulk resend with the same arguments, before `job` is stored.
    pub async fn prepare_resend(self, job: Job, key: ResendKey) -> Result<NewResend, Fault> {
        let owner = job.owner.as_ref();
        let latest: Option<LatestResend> = self
            .store
            .get(&self.store.accounts_table, latest_resend_key(owner, &key))
            .await?;
        let previous = latest.map(|latest| latest.latest_job);
        let twin = match &previous {
            Some(id) => self.get(owner, id).await?,
            None => None,
        };
        let running_twin = twin.filter(|twin| twin.status == JobStatus::Running);
        Ok(NewResend {
            job,
            running_twin,
            key,
            previous,
        })
    }

    /// Stores a prepared bulk resend with its audit entry. False if a job with the same arguments
    /// has started since it was prepared.
    pub(crate) async fn add_resend(
        self,
        new: &NewResend,
        entry: &AuditEntry,
    ) -> Result<bool, WriteError> {
        let audit = self.store.audit().adding(entry)?;
        self.save_with_resend(vec![audit], Some(new)).await
    }

    /// Stores a prepared catch-up. False if a job with the same arguments has started since, or if
    /// the follow-up has been called off.
    pub async fn add_catch_up(
        self,
        new: &NewResend,
        follow_up: &FollowUp,
    ) -> Result<bool, WriteError> {
        let still_wanted = self.store.follow_ups().unless_called_off(follow_up);
        self.save_with_resend(vec![still_wanted], Some(new)).await
    }

    /// Makes all of the writes and stores the job, or does nothing. False when it has lost a race,
    /// and must start from a fresh read.
    pub(super) async fn save_with_resend(
        self,
        mut writes: Vec<Write<'a>>,
        new: Option<&NewResend>,
    ) -> Result<bool, WriteError> {
        let mut job_writes = Vec::new();
        if let Some(new) = new {
            writes.push(self.noting_latest_resend(new)?);
            job_writes = self.adding(&new.job)?;
        }
        // A refusal from this position on is a denial of the job. An earlier one is a lost race.
        let first_of_the_job = writes.len();
        writes.extend(job_writes);

        match self.store.transact(&writes).await? {
            Written::Done(_) => Ok(true),
            Written::Refused { position, .. } if position < first_of_the_job => Ok(false),
            Written::Refused { found, .. } => {
                let companies = self.store.companies();
                let denial = companies.denial(found, Some(Denial::RunningResends))?;
                Err(WriteError::Denied(denial))
            }
        }
    }

    /// The write that makes a new job the latest with its arguments. It fails if another has become
    /// that since the job was prepared.
    fn noting_latest_resend(self, new: &NewResend) -> Result<Write<'a>, Fault> {
        let expires_at = Expiry::at(new.job.created_at + LATEST_RESEND_KEPT_FOR);
        let latest = LatestResend {
            latest_job: new.job.job_id.clone(),
            expires_at,
        };
        let item = encode(&latest, latest_resend_key(new.job.owner.as_ref(), &new.key))?;
        Ok(match &new.previous {
            None => Write::create(&self.store.accounts_table, item, self.store.now()),
            Some(previous) => Write::put(&self.store.accounts_table, item)
                .only_if("latestJob = :read")
                .with(":read", previous),
        })
    }

    /// The write that stores a job, with no condition.
    pub(super) fn putting(self, job: &Job) -> Result<Write<'a>, Fault> {
        Ok(Write::put(&self.store.accounts_table, item(job)?))
    }

    /// The writes that store a new job: the job, and then the check on its company's item.
    fn adding(self, job: &Job) -> Result<Vec<Write<'a>>, Fault> {
        let mut writes = vec![self.putting(job)?];
        if let Some(company) = &job.owner {
            let companies = self.store.companies();
            writes.push(match job.plan {
                Plan::Resend(_) | Plan::Backfill(_) => companies.begin_resend(company, &job.job_id),
                Plan::EraseCompany { .. } => companies.begin_erasure(company, &job.job_id),
                _ => companies.unless_being_erased(company),
            });
        }
        Ok(writes)
    }

    /// Stores a job's progress, and notes on its company's item if it has ended. False when someone
    /// else has written the job since it was read.
    pub async fn save(self, job: &Job) -> Result<bool, Fault> {
        let next = item(&Job {
            revision: job.revision + 1,
            ..job.clone()
        })?;
        let mut writes = vec![
            Write::put(&self.store.accounts_table, next)
                .only_if("revision = :read")
                .with(":read", job.revision),
        ];

        let has_ended = job.due_at.is_none();
        if has_ended && let Some(company) = &job.owner {
            let companies = self.store.companies();
            match job.plan {
                Plan::Resend(_) | Plan::Backfill(_) => {
                    writes.push(companies.end_resend(company, &job.job_id))
                }
                Plan::EraseCompany { .. } => writes.push(companies.end_erasure(company)),
                _ => {}
            }
        }
        Ok(self.store.transact(&writes).await?.is_done())
    }

    /// Reads the jobs whose next round was due by then.
    pub(crate) async fn due(self, by: Time) -> Result<Vec<Job>, Fault> {
        let keys = self.store.notices().owed("job", by).await?;
        let reads = keys
            .iter()
            .map(|owed| self.store.get(&self.store.accounts_table, owed.key()));
        let jobs = try_join_all(reads).await?;
        Ok(jobs.into_iter().flatten().collect())
    }
}
