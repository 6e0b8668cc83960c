//! Reading the audit trail.

use serde::Serialize;
use serde_json::Value;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    page::{Page, Paging},
};
use crate::{
    base::time::Time,
    rules::account::audit::{Actor, AuditEntry},
};

commands! {
    /// Lists who changed what, newest first.
    ListAudit { ..paging: Paging } -> Page<AuditView>,
    access: Reader, scope: AnyCompany, example: {"companyId": 42};
}

#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = AuditEntry)]
pub struct AuditView {
    pub at: Time,
    pub actor: Actor,
    /// The command's name.
    pub action: String,
    /// The id of a webhook, a key or a job, or a member's address.
    pub target: String,
    /// Each field that changed, as `{from, to}`.
    #[schema(value_type = Object)]
    pub changes: Value,
}

impl From<AuditEntry> for AuditView {
    fn from(entry: AuditEntry) -> Self {
        Self {
            changes: entry.shown_changes(),
            at: entry.at,
            actor: entry.actor,
            action: entry.action,
            target: entry.target,
        }
    }
}

impl ListAudit {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<AuditView>> {
        let store = &caller.services.store;
        let owner = caller.company.as_ref();
        let after = self.paging.after_id()?;
        let slice = store
            .audit()
            .entries(owner, after.as_deref(), self.paging.limit())
            .await?;
        Ok(Page::of_slice(slice).map(AuditView::from))
    }
}
