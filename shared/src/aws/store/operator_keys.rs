//! The operator's keys. They are one item of the accounts table, so their limit holds under a race.

use serde::{Deserialize, Serialize};

use super::{
    access::AccessStore,
    expression::Write,
    item::{EVERYONE, Item, account_key, encode},
};
use crate::{
    aws::fault::Fault,
    base::ids::unique,
    rules::account::{audit::AuditEntry, operator_key::OperatorKey},
};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct OperatorKeys {
    /// Oldest first.
    pub(crate) keys: Vec<OperatorKey>,
    /// Absent until the first change.
    version: Option<String>,
}

fn key() -> Item {
    account_key(&EVERYONE, "operatorKeys", "all")
}

impl AccessStore<'_> {
    pub(crate) async fn operator_keys(self) -> Result<OperatorKeys, Fault> {
        let found = self.store.get(&self.store.accounts_table, key()).await?;
        Ok(found.unwrap_or_default())
    }

    /// Stores the changed list with its audit entry. False if it has changed since it was read.
    pub(crate) async fn save_operator_keys(
        self,
        mut changed: OperatorKeys,
        entry: &AuditEntry,
    ) -> Result<bool, Fault> {
        let version_read = changed.version.replace(unique("keys"));
        let put = Write::put(&self.store.accounts_table, encode(&changed, key())?)
            .only_if_still("version", version_read);
        let writes = [put, self.store.audit().adding(entry)?];
        Ok(self.store.transact(&writes).await?.is_done())
    }
}
