//! Each company's own item: the version of its routes, and the mark of an erasure.
//!
//! The item's counters are in `limits`, and its profile in `profiles`.

use serde::Deserialize;

use super::{
    Store,
    changes::Changes,
    denial::WriteError,
    expression::Write,
    item::{Item, account_key},
};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::{CompanyId, JobId, unique},
        time::Time,
    },
    rules::account::profile::Profile,
};

/// A company's own item. A company that has none reads as the default.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Company {
    /// The job that is erasing the company now.
    pub(super) erasing_job: Option<JobId>,
    pub(super) webhook_count: usize,
    /// Changes whenever it changes which webhook gets which events.
    routes_version: Option<String>,
    /// Rises with each counted thing, so that a recount knows when it has been overtaken.
    pub(super) additions: u64,
    pub(super) profile: Option<Profile>,
    /// What its AWS roles must ask for. It is made when it is first needed.
    aws_external_id: Option<String>,
    erased_at: Option<Time>,
    running_resends: Vec<JobId>,
}

/// A value that stays equal for as long as a company's routes do.
///
/// It includes the count of webhooks, which covers those that format 1's code adds or deletes
/// during a deploy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoutesVersion(Option<String>, usize);

/// The attribute that counts a company's tombstones.
pub(super) const TOMBSTONE_COUNT: &str = "tombstoneCount";
/// The attribute that counts a company's API keys.
pub(super) const API_KEY_COUNT: &str = "apiKeyCount";

/// The condition on the company's item under which anything may be added to the company.
pub(super) const NOT_BEING_ERASED: &str = "attribute_not_exists(erasingJob)";

pub(super) fn key(company: &CompanyId) -> Item {
    account_key(company, "company", company)
}

/// The start of every update of the item. Any update may create it, and so gives it a format.
pub(super) fn changes() -> Changes {
    Changes::default().set_if_absent("format", LATEST_FORMAT)
}

/// The start of an update that also makes ingest read the company's routes again.
pub(super) fn changes_with_new_routes() -> Changes {
    changes().set("routesVersion", unique("routes"))
}

/// Each company's own item, and the erasure of a company.
#[derive(Clone, Copy)]
pub struct CompaniesStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> CompaniesStore<'a> {
    /// The company's external id for AWS. If it has none yet, `new` becomes that.
    pub(crate) async fn aws_external_id(
        self,
        company: &CompanyId,
        new: &str,
    ) -> Result<String, WriteError> {
        if let Some(id) = self.company(company).await?.aws_external_id {
            return Ok(id);
        }
        let set = changes()
            .set_if_absent("awsExternalId", new)
            .to(&self.store.accounts_table, key(company));
        self.admit(&[set.only_if(NOT_BEING_ERASED)], None).await?;

        let id = self.company(company).await?.aws_external_id;
        Ok(id.ok_or(Fault::Contended)?)
    }

    /// Whether any bulk resend of the company's own is running.
    pub async fn is_resending(self, company: &CompanyId) -> Result<bool, Fault> {
        Ok(!self.company(company).await?.running_resends.is_empty())
    }

    /// Whether the company is erased: from the start of an erasure until it has a webhook or a
    /// name again.
    pub(crate) async fn is_erased(self, company: &CompanyId) -> Result<bool, Fault> {
        let company = self.company(company).await?;
        let is_empty = company.webhook_count == 0 && company.profile.is_none();
        let has_not_come_back = company.erased_at.is_some() && is_empty;
        Ok(company.erasing_job.is_some() || has_not_come_back)
    }

    pub(super) async fn company(self, company: &CompanyId) -> Result<Company, Fault> {
        let found = self
            .store
            .get(&self.store.accounts_table, key(company))
            .await?;
        Ok(found.unwrap_or_default())
    }

    /// Reads the version of a company's routes. `None` while the company is being erased, when
    /// nothing may be routed to it.
    pub(crate) async fn routes_version(
        self,
        company: &CompanyId,
    ) -> Result<Option<RoutesVersion>, Fault> {
        let company = self.company(company).await?;
        if company.erasing_job.is_some() {
            return Ok(None);
        }
        Ok(Some(RoutesVersion(
            company.routes_version,
            company.webhook_count,
        )))
    }

    /// The write that gives the company's routes a new version.
    pub(super) fn note_new_routes(self, company: &CompanyId) -> Write<'a> {
        changes_with_new_routes().to(&self.store.accounts_table, key(company))
    }

    /// A write that fails while the company is being erased. It also makes `all` list the company.
    pub(super) fn unless_being_erased(self, company: &CompanyId) -> Write<'a> {
        changes()
            .add("webhookCount", 0)
            .to(&self.store.accounts_table, key(company))
            .only_if(NOT_BEING_ERASED)
    }

    /// The write that marks the company as being erased, and deletes its profile and its external
    /// id. It fails if another erasure is running.
    pub(super) fn begin_erasure(self, company: &CompanyId, job: &JobId) -> Write<'a> {
        changes()
            .set("erasingJob", job)
            .remove(&["profile", "profileVersion", "awsExternalId"])
            .to(&self.store.accounts_table, key(company))
            .only_if(NOT_BEING_ERASED)
    }

    /// The write that ends an erasure. It clears the counters, and leaves the item as a tombstone.
    pub(super) fn end_erasure(self, company: &CompanyId) -> Write<'a> {
        let gone = [
            "erasingJob",
            "webhookCount",
            TOMBSTONE_COUNT,
            API_KEY_COUNT,
            "runningResends",
        ];
        changes_with_new_routes()
            .set("erasedAt", self.store.now())
            .remove(&gone)
            .to(&self.store.accounts_table, key(company))
    }
}
