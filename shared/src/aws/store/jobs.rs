//! Jobs, in the accounts table.

use futures::future::try_join_all;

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
        time::Time,
    },
    rules::{
        account::audit::AuditEntry,
        job::{Job, plan::Plan},
    },
};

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

    /// All of the writes and the job, or none. False when the condition of the first write fails.
    pub(super) async fn save_with_job<'a>(
        &'a self,
        mut writes: Vec<Write<'a>>,
        job: Option<&Job>,
    ) -> Result<Result<bool, Obstacle>, Fault> {
        writes.extend(job.map(|job| self.adding_job(job)).transpose()?.into_iter().flatten());
        match self.transact(&writes).await? {
            Written::Refused { position: 1.., found } => self.obstacle(found, Some(Obstacle::RunningResends)).map(Err),
            written => Ok(Ok(written.is_done())),
        }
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
