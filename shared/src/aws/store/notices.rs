//! Streak reports in the accounts table: those still owed, and each member's copy.

use serde::Deserialize;

use super::{
    Store,
    calls::Written,
    expression::Write,
    item::{Item, account_key, decode, encode, texts},
    reads::{Query, position_of},
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, NotificationId},
        names::Email,
        time::Time,
    },
    rules::notice::{
        Notification, OwedReport,
        keys::{AnyNotification, KeysNotification},
    },
};

/// The key of a report, an own event or a job, as the `owed` index gives it.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwedKey {
    company_id: String,
    item_id: String,
}

impl OwedKey {
    pub(super) fn key(&self) -> Item {
        texts([("companyId", &self.company_id), ("itemId", &self.item_id)])
    }
}

/// The attribute that puts an item of this kind in the `owed` index, once it has a `dueAt`.
pub(super) fn owed_as(kind: &str, owner: &str) -> Item {
    texts([("owed", &format_args!("{kind}#{owner}"))])
}

fn key(owed: &OwedReport) -> Item {
    account_key(&owed.company_id, "announcement", &owed.report_id)
}

fn notification_key(company: &CompanyId, id: &NotificationId) -> Item {
    account_key(company, "notification", id)
}

/// Reports that are owed, and members' notifications.
#[derive(Clone, Copy)]
pub struct NoticesStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> NoticesStore<'a> {
    /// The write that stores a report, and puts it in the `owed` index.
    pub(super) fn put_owed_report(self, owed: &OwedReport) -> Result<Write<'a>, Fault> {
        let mut item = encode(owed, key(owed))?;
        item.extend(owed_as("announcement", owed.company_id.as_str()));
        Ok(Write::put(&self.store.accounts_table, item))
    }

    /// Lists the owed reports whose next try is due.
    pub async fn reports_due(self, now: Time) -> Result<Vec<OwedKey>, Fault> {
        self.owed("announcement", now).await
    }

    /// Lists the owed items of a kind that were due by then, longest overdue first.
    pub(super) async fn owed(self, kind: &'static str, by: Time) -> Result<Vec<OwedKey>, Fault> {
        let is_due = "begins_with(owed, :kind) AND dueAt <= :by";
        let is_due = Query::of_index(&self.store.accounts_table, "owed", is_due)
            .with(":kind", kind)
            .with(":by", by);
        self.store.overdue(kind, &is_due).await
    }

    pub async fn owed_report(self, key: &OwedKey) -> Result<Option<OwedReport>, Fault> {
        self.store.get(&self.store.accounts_table, key.key()).await
    }

    /// Claims one try at giving a report. It sets the time of the next try, which also keeps other
    /// sweeps off this one. False if another sweep came first.
    pub async fn claim_report(self, owed: &OwedReport, next_try: Time) -> Result<bool, Fault> {
        let claim = Write::update(
            &self.store.accounts_table,
            key(owed),
            "SET dueAt = :next ADD tries :one",
        )
        .only_if("tries = :read")
        .with(":next", next_try)
        .with(":one", 1)
        .with(":read", owed.tries);
        Ok(self.store.write(claim).await?.is_done())
    }

    /// Notes that a report was mailed to an address, so that a later try passes it by.
    pub async fn note_mailed(self, owed: &OwedReport, email: &Email) -> Result<(), Fault> {
        let expression = "SET mailed = list_append(mailed, :email)";
        let note = Write::update(&self.store.accounts_table, key(owed), expression)
            .only_if("attribute_exists(mailed)")
            .with(":email", [email]);
        self.store.write(note).await.map(drop)
    }

    /// Deletes a report that is no longer owed.
    pub async fn finish_report(self, owed: &OwedReport) -> Result<(), Fault> {
        self.store
            .write(Write::delete(&self.store.accounts_table, key(owed)))
            .await
            .map(drop)
    }

    /// Stores a member's copy of a report. A repeat leaves the copy as it is, read or not.
    pub async fn add_notification(
        self,
        company: &CompanyId,
        notification: &Notification,
    ) -> Result<(), Fault> {
        let key = notification_key(company, &notification.notification_id);
        self.create(encode(notification, key)?).await
    }

    /// Stores a member's copy of a notice about API keys. A repeat leaves the copy as it is.
    pub(crate) async fn add_keys_notification(
        self,
        company: &CompanyId,
        copy: &KeysNotification,
    ) -> Result<(), Fault> {
        let key = notification_key(company, &copy.notification_id);
        self.create(encode(copy, key)?).await
    }

    async fn create(self, item: Item) -> Result<(), Fault> {
        let create = Write::create(&self.store.accounts_table, item, self.store.now());
        self.store.write(create).await.map(drop)
    }

    /// Reads a page of a member's notifications, newest first. If more may follow, it also returns
    /// the last id that was read.
    pub(crate) async fn notifications(
        self,
        company: &CompanyId,
        email: &Email,
        after: Option<&NotificationId>,
        limit: usize,
    ) -> Result<(Vec<AnyNotification>, Option<NotificationId>), Fault> {
        let prefix = format!("notification#{}", NotificationId::prefix(email.as_str()));
        let query = self
            .store
            .account_query(company, prefix)
            .descending()
            .including_expired();
        let start = after.map(|id| position_of(notification_key(company, id)));

        // One more than the page is read, to learn whether another page follows.
        let slice = self.store.query(&query, start, Some(limit + 1)).await?;
        let mut read: Vec<AnyNotification> = slice.items;
        let last = if read.len() > limit {
            Some(read[limit - 1].id().clone())
        } else {
            None
        };

        read.truncate(limit);
        read.retain(|notification| !notification.expires_at().has_passed(self.store.now()));
        Ok((read, last))
    }

    /// Marks a notification as read, and returns it. `None` if there is no such notification.
    pub(crate) async fn mark_read(
        self,
        company: &CompanyId,
        id: &NotificationId,
    ) -> Result<Option<AnyNotification>, Fault> {
        let key = notification_key(company, id);
        let mark = Write::update(&self.store.accounts_table, key, "SET #read = :read")
            .only_if("attribute_exists(itemId)")
            .with(":read", true);
        match self.store.write(mark).await? {
            Written::Done(Some(item)) => decode(item, self.store.now()),
            _ => Ok(None),
        }
    }
}
