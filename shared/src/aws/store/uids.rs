//! The markers, in the accounts table, that keep a uid to one webhook of a company and find it.

use serde::{Deserialize, Serialize};

use super::{
    expression::Write,
    item::{account_key, encode},
    webhooks::WebhooksStore,
};
use crate::{
    aws::fault::Fault,
    base::ids::{CompanyId, Uid, WebhookId},
    rules::webhook::Webhook,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UidMarker {
    webhook_id: WebhookId,
}

impl<'a> WebhooksStore<'a> {
    /// The webhook that has this uid, or this id in Svix's API.
    pub(crate) async fn holder_of(
        self,
        company: &CompanyId,
        uid: &Uid,
    ) -> Result<Option<WebhookId>, Fault> {
        let key = account_key(company, "uid", uid);
        let marker: Option<UidMarker> = self.store.get(&self.store.accounts_table, key).await?;
        Ok(marker.map(|marker| marker.webhook_id))
    }

    /// The writes that take the uids which a change gives a webhook, and free those which it ends.
    /// Taking one fails if another webhook has it.
    pub(super) fn updating_uids(
        self,
        before: Option<&Webhook>,
        after: &Webhook,
    ) -> Result<Vec<Write<'a>>, Fault> {
        let table = &self.store.accounts_table;
        let key = |uid| account_key(&after.company_id, "uid", uid);
        let held_before = before.map(Webhook::held_uids).unwrap_or_default();
        let held_after = after.held_uids();
        let marker = UidMarker {
            webhook_id: after.webhook_id.clone(),
        };

        let mut writes = Vec::new();
        for uid in held_after.difference(&held_before) {
            let item = encode(&marker, key(uid))?;
            writes.push(Write::create(table, item, self.store.now()));
        }
        for uid in held_before.difference(&held_after) {
            writes.push(Write::delete(table, key(uid)));
        }
        Ok(writes)
    }
}
