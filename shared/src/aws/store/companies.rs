//! Each company's own item. Its counters make limits hold under a race, and it marks an erasure.

use serde::Deserialize;
use serde_dynamo::string_set::StringSet;

use super::{
    Slice, Store,
    calls::Written,
    changes::Changes,
    expression::Write,
    item::{Item, account_key, decode},
    reads::{Query, position_of},
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, JobId, WebhookId, unique},
        position::Position,
        time::Time,
    },
    rules::{
        account::{access::MAX_API_KEYS, profile::Profile},
        job::MAX_RUNNING_RESENDS,
        webhook::{MAX_TOMBSTONES, MAX_WEBHOOKS},
    },
};

/// Why something was not added.
#[derive(Debug)]
pub enum Denial {
    Erasure(JobId),
    Webhooks,
    Tombstones,
    ApiKeys,
    /// The member or the key that asked for a new key is no longer there.
    MakerGone,
    RunningResends,
    UidTaken(WebhookId),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Company {
    erasing_job: Option<JobId>,
    webhook_count: usize,
    /// New with each change to which webhook gets what.
    routes_version: Option<String>,
    /// Rises with each counted thing, so that a recount knows when it has been overtaken.
    additions: u64,
    profile: Option<Profile>,
    erased_at: Option<Time>,
    running_resends: Vec<JobId>,
}

/// Equal for as long as a company's routes are. The count covers what format 1's code adds or deletes during a deploy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoutesVersion(Option<String>, usize);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedCompany {
    pub company_id: CompanyId,
    pub profile: Option<Profile>,
}

/// A counter that only rises, and is recounted when it reaches its limit. So what expires or is removed needs no write.
#[derive(Clone, Copy)]
pub(super) struct Quota {
    counter: &'static str,
    most: usize,
}

pub(super) const TOMBSTONES: Quota = Quota {
    counter: "tombstoneCount",
    most: MAX_TOMBSTONES,
};
pub(super) const API_KEYS: Quota = Quota {
    counter: "apiKeyCount",
    most: MAX_API_KEYS,
};

const NOT_BEING_ERASED: &str = "attribute_not_exists(erasingJob)";

fn key(company: &CompanyId) -> Item {
    account_key(company, "company", company)
}

pub(crate) fn position_of_company(company: &CompanyId) -> Position {
    position_of(key(company))
}

fn changes() -> Changes {
    Changes::default().set_if_absent("format", 1)
}

fn rerouted() -> Changes {
    changes().set("routesVersion", unique("routes"))
}

/// Each company's own item, and the erasure of a company.
#[derive(Clone, Copy)]
pub struct CompaniesStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> CompaniesStore<'a> {
    /// Those that have ever had a webhook or a member.
    pub async fn all(self, start: Option<Position>) -> Result<Slice<ListedCompany>, Fault> {
        self.store
            .scan(
                &Query::new(
                    &self.store.accounts_table,
                    None,
                    "attribute_exists(webhookCount)",
                ),
                start,
            )
            .await
    }

    pub async fn profile(self, company: &CompanyId) -> Result<Option<Profile>, Fault> {
        Ok(self.company(company).await?.profile)
    }

    pub(crate) async fn put_profile(
        self,
        company: &CompanyId,
        profile: &Profile,
    ) -> Result<Result<(), Denial>, Fault> {
        let put = changes()
            .set("profile", profile)
            .add("webhookCount", 0)
            .to(&self.store.accounts_table, key(company));
        self.admit(&[put.only_if(NOT_BEING_ERASED)], None).await
    }

    /// Whether any bulk resend of the company's own is running.
    pub async fn is_resending(self, company: &CompanyId) -> Result<bool, Fault> {
        Ok(!self.company(company).await?.running_resends.is_empty())
    }

    /// From the start of an erasure until the company has a webhook again.
    pub(super) async fn is_erased(self, company: &CompanyId) -> Result<bool, Fault> {
        let company = self.company(company).await?;
        Ok(company.erasing_job.is_some()
            || (company.erased_at.is_some() && company.webhook_count == 0))
    }

    async fn company(self, company: &CompanyId) -> Result<Company, Fault> {
        Ok(self
            .store
            .get(&self.store.accounts_table, key(company))
            .await?
            .unwrap_or_default())
    }

    /// `None` while the company is being erased, when nothing may be routed to it.
    pub(crate) async fn routes_version(
        self,
        company: &CompanyId,
    ) -> Result<Option<RoutesVersion>, Fault> {
        let Company {
            erasing_job,
            routes_version,
            webhook_count,
            ..
        } = self.company(company).await?;
        Ok(erasing_job
            .is_none()
            .then_some(RoutesVersion(routes_version, webhook_count)))
    }

    pub(super) fn note_new_routes(self, company: &CompanyId) -> Write<'a> {
        rerouted().to(&self.store.accounts_table, key(company))
    }

    /// Makes the writes, of which the last is conditional on the company's item. `full` is what it means if that fails.
    pub(super) async fn admit(
        self,
        writes: &[Write<'_>],
        full: Option<Denial>,
    ) -> Result<Result<(), Denial>, Fault> {
        let Written::Refused { found, .. } = self.store.transact(writes).await? else {
            return Ok(Ok(()));
        };
        self.denial(found, full).map(Err)
    }

    /// What the item that a failed condition met says of the cause.
    pub(super) fn denial(self, found: Option<Item>, full: Option<Denial>) -> Result<Denial, Fault> {
        if let Some(holder) = found
            .as_ref()
            .and_then(|marker| marker.get("webhookId")?.as_s().ok()?.parse().ok())
        {
            return Ok(Denial::UidTaken(holder));
        }
        let company: Company = found
            .map(|item| decode(item, self.store.now()))
            .transpose()?
            .flatten()
            .unwrap_or_default();
        Ok(match (company.erasing_job, full) {
            (Some(job), _) => Denial::Erasure(job),
            (None, Some(Denial::Webhooks)) if company.webhook_count < MAX_WEBHOOKS => {
                Denial::Tombstones
            }
            (None, full) => full.ok_or(Fault::Contended)?,
        })
    }

    /// Sets a counter to the true count. False if that leaves no room.
    pub(super) async fn recount(
        self,
        company: &CompanyId,
        quota: Quota,
        count: impl Future<Output = Result<usize, Fault>>,
    ) -> Result<bool, Fault> {
        let additions = self.company(company).await?.additions;
        let count = count.await?;
        let set = changes()
            .set(quota.counter, count)
            .to(&self.store.accounts_table, key(company));
        let set = set
            .only_if("attribute_not_exists(additions) OR additions = :read")
            .with(":read", additions);
        if count < quota.most {
            self.store.write(set).await.map(|_| true)
        } else {
            Ok(false)
        }
    }

    pub(super) fn count_new_webhook(self, company: &CompanyId) -> Write<'a> {
        let has_room = "(attribute_not_exists(webhookCount) OR webhookCount < :most) \
            AND (attribute_not_exists(tombstoneCount) OR tombstoneCount < :mostTombstones)";
        let count = rerouted()
            .add("webhookCount", 1)
            .to(&self.store.accounts_table, key(company));
        count
            .only_if(format!("{NOT_BEING_ERASED} AND {has_room}"))
            .with(":most", MAX_WEBHOOKS)
            .with(":mostTombstones", TOMBSTONES.most)
    }

    pub(super) fn count_deleted_webhook(self, company: &CompanyId) -> Write<'a> {
        rerouted()
            .add("webhookCount", -1)
            .add(TOMBSTONES.counter, 1)
            .add("additions", 1)
            .to(&self.store.accounts_table, key(company))
    }

    /// Fails while there is no counter, since format 1 stored keys without one.
    pub(super) fn count_new_api_key(self, company: &CompanyId) -> Write<'a> {
        let count = changes()
            .add(API_KEYS.counter, 1)
            .add("additions", 1)
            .to(&self.store.accounts_table, key(company));
        count
            .only_if(format!("{NOT_BEING_ERASED} AND apiKeyCount < :most"))
            .with(":most", API_KEYS.most)
    }

    pub(super) fn begin_resend(self, company: &CompanyId, job: &JobId) -> Write<'a> {
        let has_room = "(attribute_not_exists(runningResends) OR size(runningResends) < :most)";
        let note = changes()
            .add("runningResends", StringSet(vec![job]))
            .to(&self.store.accounts_table, key(company));
        note.only_if(format!("{NOT_BEING_ERASED} AND {has_room}"))
            .with(":most", MAX_RUNNING_RESENDS)
    }

    pub(super) fn end_resend(self, company: &CompanyId, job: &JobId) -> Write<'a> {
        Write::update(
            &self.store.accounts_table,
            key(company),
            "DELETE runningResends :job",
        )
        .with(":job", StringSet(vec![job]))
    }

    pub(super) fn unless_being_erased(self, company: &CompanyId) -> Write<'a> {
        changes()
            .add("webhookCount", 0)
            .to(&self.store.accounts_table, key(company))
            .only_if(NOT_BEING_ERASED)
    }

    pub(super) fn begin_erasure(self, company: &CompanyId, job: &JobId) -> Write<'a> {
        changes()
            .set("erasingJob", job)
            .remove(&["profile"])
            .to(&self.store.accounts_table, key(company))
            .only_if(NOT_BEING_ERASED)
    }

    pub(super) fn end_erasure(self, company: &CompanyId) -> Write<'a> {
        let gone = [
            "erasingJob",
            "webhookCount",
            TOMBSTONES.counter,
            API_KEYS.counter,
            "runningResends",
        ];
        rerouted()
            .set("erasedAt", self.store.now())
            .remove(&gone)
            .to(&self.store.accounts_table, key(company))
    }
}
