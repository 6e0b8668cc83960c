//! The audit trail, in the accounts table.

use super::{
    Store,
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
    /// For the transaction that makes the change.
    pub(super) fn adding(self, entry: &AuditEntry) -> Result<Write<'a>, Fault> {
        let key = account_key(
            &owner_or_everyone(entry.owner.as_ref()),
            "audit",
            &entry.entry_id,
        );
        Ok(Write::put(&self.store.accounts_table, encode(entry, key)?))
    }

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
