//! The audit trail, in the accounts table.

use super::{
    Store, WriteError,
    expression::Write,
    item::{account_key, encode, owner_or_everyone},
    reads::Slice,
};
use crate::{aws::fault::Fault, base::ids::CompanyId, rules::account::audit::AuditEntry};

/// The audit trail.
#[derive(Clone, Copy)]
pub struct AuditStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> AuditStore<'a> {
    /// The write that stores an entry. It goes in the transaction that makes the audited change.
    pub(super) fn adding(self, entry: &AuditEntry) -> Result<Write<'a>, Fault> {
        let owner = owner_or_everyone(entry.owner.as_ref());
        let key = account_key(&owner, "audit", &entry.entry_id);
        Ok(Write::put(&self.store.accounts_table, encode(entry, key)?))
    }

    /// Stores an entry that goes with no change, unless its company is being erased.
    pub(crate) async fn add(
        self,
        company: &CompanyId,
        entry: &AuditEntry,
    ) -> Result<(), WriteError> {
        let companies = self.store.companies();
        let writes = [self.adding(entry)?, companies.unless_being_erased(company)];
        companies.admit(&writes, None).await
    }

    /// Reads a page of entries, newest first. With no `owner`, they are those of no company.
    pub(crate) async fn entries(
        self,
        owner: Option<&CompanyId>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<AuditEntry>, Fault> {
        self.store
            .newest_first(owner_or_everyone(owner), "audit", after, limit)
            .await
    }
}
