//! The limits on what a company may have.
//!
//! Each is a counter on the company's item, checked in the transaction that adds the thing. So a
//! limit holds under a race.

use serde_dynamo::string_set::StringSet;

use super::{
    calls::Written,
    companies::{
        API_KEY_COUNT, CompaniesStore, Company, NOT_BEING_ERASED, TOMBSTONE_COUNT, changes,
        changes_with_new_routes, key,
    },
    denial::{Denial, WriteError},
    expression::Write,
    item::{Item, decode},
};
use crate::{
    aws::fault::Fault,
    base::ids::{CompanyId, JobId},
    rules::{
        account::access::MAX_API_KEYS,
        job::MAX_RUNNING_RESENDS,
        webhook::{MAX_TOMBSTONES, MAX_WEBHOOKS},
    },
};

/// A counter that only rises, and is recounted when it reaches its limit. So what expires or is
/// removed needs no write.
#[derive(Clone, Copy)]
pub(super) struct Quota {
    counter: &'static str,
    most: usize,
}

pub(super) const TOMBSTONES: Quota = Quota {
    counter: TOMBSTONE_COUNT,
    most: MAX_TOMBSTONES,
};
pub(super) const API_KEYS: Quota = Quota {
    counter: API_KEY_COUNT,
    most: MAX_API_KEYS,
};

impl<'a> CompaniesStore<'a> {
    /// Makes the writes, of which the last is conditional on the company's item. `full` is the
    /// limit that this condition checks, if any.
    pub(super) async fn admit(
        self,
        writes: &[Write<'_>],
        full: Option<Denial>,
    ) -> Result<(), WriteError> {
        match self.store.transact(writes).await? {
            Written::Done(_) => Ok(()),
            Written::Refused { found, .. } => Err(WriteError::Denied(self.denial(found, full)?)),
        }
    }

    /// Works out why a transaction was refused, from the item that its failed condition met. `full`
    /// is the limit that the transaction checked, if any.
    pub(super) fn denial(self, found: Option<Item>, full: Option<Denial>) -> Result<Denial, Fault> {
        // Of the items that a condition can meet here, only a uid's marker names a webhook.
        let uid_holder = found
            .as_ref()
            .and_then(|marker| marker.get("webhookId")?.as_s().ok()?.parse().ok());
        if let Some(holder) = uid_holder {
            return Ok(Denial::UidTaken(holder));
        }

        let company: Company = match found {
            Some(item) => decode(item, self.store.now())?.unwrap_or_default(),
            None => Company::default(),
        };
        if let Some(job) = company.erasing_job {
            return Ok(Denial::Erasure(job));
        }
        match full {
            // One condition checks both of these limits.
            Some(Denial::Webhooks) if company.webhook_count < MAX_WEBHOOKS => {
                Ok(Denial::Tombstones)
            }
            Some(denial) => Ok(denial),
            None => Err(Fault::Contended),
        }
    }

    /// Sets a counter to the true count, unless something was added while `count` ran. False if the
    /// true count leaves no room.
    pub(super) async fn recount(
        self,
        company: &CompanyId,
        quota: Quota,
        count: impl Future<Output = Result<usize, Fault>>,
    ) -> Result<bool, Fault> {
        let additions = self.company(company).await?.additions;
        let count = count.await?;
        if count >= quota.most {
            return Ok(false);
        }

        let set = changes()
            .set(quota.counter, count)
            .to(&self.store.accounts_table, key(company))
            .only_if("attribute_not_exists(additions) OR additions = :read")
            .with(":read", additions);
        self.store.write(set).await?;
        Ok(true)
    }

    /// The write that counts a new webhook. It fails at the limit of webhooks, or of tombstones.
    pub(super) fn count_new_webhook(self, company: &CompanyId) -> Write<'a> {
        let has_room = "(attribute_not_exists(webhookCount) OR webhookCount < :most) \
            AND (attribute_not_exists(tombstoneCount) OR tombstoneCount < :mostTombstones)";
        changes_with_new_routes()
            .add("webhookCount", 1)
            .to(&self.store.accounts_table, key(company))
            .only_if(format!("{NOT_BEING_ERASED} AND {has_room}"))
            .with(":most", MAX_WEBHOOKS)
            .with(":mostTombstones", TOMBSTONES.most)
    }

    /// The write that counts a webhook as a tombstone from now on.
    pub(super) fn count_deleted_webhook(self, company: &CompanyId) -> Write<'a> {
        changes_with_new_routes()
            .add("webhookCount", -1)
            .add(TOMBSTONES.counter, 1)
            .add("additions", 1)
            .to(&self.store.accounts_table, key(company))
    }

    /// The write that counts a new API key. It fails at the limit, and also while there is no
    /// counter, since format 1 stored keys without one.
    pub(super) fn count_new_api_key(self, company: &CompanyId) -> Write<'a> {
        changes()
            .add(API_KEYS.counter, 1)
            .add("additions", 1)
            .to(&self.store.accounts_table, key(company))
            .only_if(format!("{NOT_BEING_ERASED} AND apiKeyCount < :most"))
            .with(":most", API_KEYS.most)
    }

    /// The write that adds a job to the company's running resends. It fails at their limit.
    pub(super) fn begin_resend(self, company: &CompanyId, job: &JobId) -> Write<'a> {
        let has_room = "(attribute_not_exists(runningResends) OR size(runningResends) < :most)";
        changes()
            .add("runningResends", StringSet(vec![job]))
            .to(&self.store.accounts_table, key(company))
            .only_if(format!("{NOT_BEING_ERASED} AND {has_room}"))
            .with(":most", MAX_RUNNING_RESENDS)
    }

    /// The write that takes a job out of the company's running resends.
    pub(super) fn end_resend(self, company: &CompanyId, job: &JobId) -> Write<'a> {
        Write::update(
            &self.store.accounts_table,
            key(company),
            "DELETE runningResends :job",
        )
        .with(":job", StringSet(vec![job]))
    }
}
