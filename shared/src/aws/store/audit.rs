//! The audit trail, in the accounts table.

use super::{
    Store,
    expression::Write,
    item::{account_key, encode, owner_or_everyone},
    reads::Slice,
};
use crate::{aws::fault::Fault, base::ids::CompanyId, rules::account::audit::AuditEntry};

impl Store {
    /// For the transaction that makes the change.
    pub(super) fn put_audit_entry(&self, entry: &AuditEntry) -> Result<Write<'_>, Fault> {
        let key = account_key(&owner_or_everyone(entry.owner.as_ref()), "audit", &entry.entry_id);
        Ok(Write::put(&self.accounts, encode(entry, key)?))
    }

    pub(crate) async fn audit_entries(
        &self,
        owner: Option<&CompanyId>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Slice<AuditEntry>, Fault> {
        self.newest_first(owner_or_everyone(owner), "audit", after, limit).await
    }
}
