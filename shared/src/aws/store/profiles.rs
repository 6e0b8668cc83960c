//! The companies that a stack knows, and what the operator has said of each.

use serde::{Deserialize, Serialize};

use super::{
    Slice, WriteError,
    calls::Written,
    companies::{CompaniesStore, NOT_BEING_ERASED, changes, key},
    expression::Write,
    item::{Item, account_key, encode},
    reads::{Query, position_of},
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, JobId, unique},
        position::Position,
    },
    rules::account::profile::Profile,
};

/// A company's own item, as far as it says who the company is.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListedCompany {
    pub company_id: CompanyId,
    pub profile: Option<Profile>,
    /// Is new with each change of the profile, so that one made from a stale copy is refused.
    profile_version: Option<String>,
    /// Every company that has had a webhook, a member or a name has this, until it is erased.
    webhook_count: Option<usize>,
    erasing_job: Option<JobId>,
}

/// Leads from an application's id in Svix's API to its company. It counts only while that
/// company's profile has the same id, so an erasure need not find it.
#[derive(Serialize, Deserialize)]
struct SvixIdMarker {
    owner: CompanyId,
}

fn marker_key(svix_id: &CompanyId) -> Item {
    account_key(svix_id, "svixId", svix_id)
}

/// The position from which a scan of all companies goes on after this one.
pub(crate) fn position_of_company(company: &CompanyId) -> Position {
    position_of(key(company))
}

impl CompaniesStore<'_> {
    /// Scans one slice of the companies that have had a webhook, a member or a name.
    pub async fn all(self, start: Option<Position>) -> Result<Slice<ListedCompany>, Fault> {
        let filter = Query::new(&self.store.accounts_table, "attribute_exists(webhookCount)");
        self.store.scan(&filter, start).await
    }

    pub async fn profile(self, company: &CompanyId) -> Result<Option<Profile>, Fault> {
        Ok(self.company(company).await?.profile)
    }

    /// Reads a company. `None` if it is unknown, erased or being erased.
    pub(crate) async fn known(self, company: &CompanyId) -> Result<Option<ListedCompany>, Fault> {
        let table = &self.store.accounts_table;
        let found: Option<ListedCompany> = self.store.get(table, key(company)).await?;
        Ok(found.filter(ListedCompany::is_known))
    }

    /// Reads the company that has this id in Svix's API.
    pub(crate) async fn with_svix_id(self, id: &CompanyId) -> Result<Option<ListedCompany>, Fault> {
        let table = &self.store.accounts_table;
        let Some(SvixIdMarker { owner }) = self.store.get(table, marker_key(id)).await? else {
            return Ok(None);
        };
        let company = self.known(&owner).await?;
        Ok(company.filter(|company| company.svix_id() == Some(id)))
    }

    /// Stores a company's profile, unless the company is being erased. False if the profile has
    /// changed since `read`.
    pub(crate) async fn save_profile(
        self,
        company: &CompanyId,
        read: Option<&ListedCompany>,
        profile: &Profile,
    ) -> Result<bool, WriteError> {
        let table = &self.store.accounts_table;
        let version = read.and_then(|read| read.profile_version.as_ref());
        let put = changes()
            .set("profile", profile)
            .set("profileVersion", unique("profile"))
            .add("webhookCount", 0)
            .to(table, key(company))
            .only_if(NOT_BEING_ERASED)
            .only_if_still("profileVersion", version);

        let mut writes = vec![put];
        if let Some(svix_id) = profile.svix_id.as_ref().filter(|id| *id != company) {
            let marker = SvixIdMarker {
                owner: company.clone(),
            };
            writes.push(Write::put(table, encode(&marker, marker_key(svix_id))?));
        }

        match self.store.transact(&writes).await? {
            Written::Done(_) => Ok(true),
            Written::Refused { found, .. } => match self.denial(found, None) {
                Ok(erasure) => Err(WriteError::Denied(erasure)),
                Err(Fault::Contended) => Ok(false),
                Err(fault) => Err(fault.into()),
            },
        }
    }
}

impl ListedCompany {
    pub(crate) fn is_known(&self) -> bool {
        self.webhook_count.is_some() && self.erasing_job.is_none()
    }

    fn svix_id(&self) -> Option<&CompanyId> {
        self.profile.as_ref()?.svix_id.as_ref()
    }
}
