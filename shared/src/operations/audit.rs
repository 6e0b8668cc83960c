//! Reading the audit trail.

use serde::Serialize;
use serde_json::Value;

use super::error::Result;
use super::{
    caller::{AnyCompany, Caller},
    page::{Page, Paging},
};
use crate::{
    base::time::Time,
    operations::command::commands,
    rules::account::audit::{Actor, AuditEntry},
};

commands! {
    /// Lists who changed what, newest first.
    ListAudit { ..paging: Paging } -> Page<AuditView>, access: Reader, scope: AnyCompany, example: {"companyId": 42};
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

impl ListAudit {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<AuditView>> {
        let (store, after) = (&caller.services.store, self.paging.after_id()?);
        let slice = store
            .audit()
            .entries(
                caller.company.as_ref(),
                after.as_deref(),
                self.paging.limit(),
            )
            .await?;
        Ok(Page::of_slice(slice).map(|entry| {
            let changes = entry.shown_changes();
            let AuditEntry {
                at,
                actor,
                action,
                target,
                ..
            } = entry;
            AuditView {
                at,
                actor,
                action,
                target,
                changes,
            }
        }))
    }
}
