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

fn key(owed: &OwedReport) -> Item {
    account_key(&owed.company_id, "announcement", &owed.report_id)
}

/// Reports that are owed, and members' notifications.
#[derive(Clone, Copy)]
pub struct NoticesStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> NoticesStore<'a> {
    pub(super) fn put_owed_report(self, owed: &OwedReport) -> Result<Write<'a>, Fault> {
        let mut item = encode(owed, key(owed))?;
        item.extend(texts([("owed", &"announcement")]));
        Ok(Write::put(&self.store.accounts_table, item))
    }

    pub async fn reports_due(self, now: Time) -> Result<Vec<OwedKey>, Fault> {
        self.owed("announcement", now).await
    }

    pub(super) async fn owed(self, kind: &str, by: Time) -> Result<Vec<OwedKey>, Fault> {
        let query = Query::new(
            &self.store.accounts_table,
            Some("owed"),
            "owed = :kind AND dueAt <= :by",
        );
        // One page is thousands, longest overdue first. The next sweep gets the rest.
        Ok(self
            .store
            .query(&query.with(":kind", kind).with(":by", by), None, None)
            .await?
            .items)
    }

    pub async fn owed_report(self, key: &OwedKey) -> Result<Option<OwedReport>, Fault> {
        self.store.get(&self.store.accounts_table, key.key()).await
    }

    /// Sets the next try before making this one, which also keeps other sweeps off it. False if one came first.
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

    pub async fn note_mailed(self, owed: &OwedReport, email: &Email) -> Result<(), Fault> {
        let note = Write::update(
            &self.store.accounts_table,
            key(owed),
            "SET mailed = list_append(mailed, :email)",
        );
        self.store
            .write(
                note.only_if("attribute_exists(mailed)")
                    .with(":email", [email]),
            )
            .await
            .map(drop)
    }

    pub async fn finish_report(self, owed: &OwedReport) -> Result<(), Fault> {
        self.store
            .write(Write::delete(&self.store.accounts_table, key(owed)))
            .await
            .map(drop)
    }

    /// A repeat leaves the member's copy as it is, read or not.
    pub async fn add_notification(
        self,
        company: &CompanyId,
        notification: &Notification,
    ) -> Result<(), Fault> {
        let item = encode(
            notification,
            account_key(company, "notification", &notification.notification_id),
        )?;
        self.store
            .write(Write::create(
                &self.store.accounts_table,
                item,
                self.store.now(),
            ))
            .await
            .map(drop)
    }

    pub(crate) async fn add_keys_notification(
        self,
        company: &CompanyId,
        copy: &KeysNotification,
    ) -> Result<(), Fault> {
        let item = encode(
            copy,
            account_key(company, "notification", &copy.notification_id),
        )?;
        self.store
            .write(Write::create(
                &self.store.accounts_table,
                item,
                self.store.now(),
            ))
            .await
            .map(drop)
    }

    /// Newest first. Returns the last id that was read, if more may follow.
    pub(crate) async fn notifications(
        self,
        company: &CompanyId,
        email: &Email,
        after: Option<&NotificationId>,
        limit: usize,
    ) -> Result<(Vec<AnyNotification>, Option<NotificationId>), Fault> {
        let mut query = self.store.account_query(
            company,
            format!("notification#{}", NotificationId::prefix(email.as_str())),
        );
        (query.is_descending, query.finds_expired) = (true, true);
        let start = after.map(|id| position_of(account_key(company, "notification", id)));
        let mut read: Vec<AnyNotification> = self
            .store
            .query(&query, start, Some(limit + 1))
            .await?
            .items;
        let last = (read.len() > limit).then(|| read[limit - 1].id().clone());
        read.truncate(limit);
        read.retain(|notification| !notification.expires_at().has_passed(self.store.now()));
        Ok((read, last))
    }

    pub(crate) async fn mark_read(
        self,
        company: &CompanyId,
        id: &NotificationId,
    ) -> Result<Option<AnyNotification>, Fault> {
        let mark = Write::update(
            &self.store.accounts_table,
            account_key(company, "notification", id),
            "SET #read = :read",
        );
        match self
            .store
            .write(mark.only_if("attribute_exists(itemId)").with(":read", true))
            .await?
        {
            Written::Done(Some(item)) => decode(item, self.store.now()),
            _ => Ok(None),
        }
    }
}
