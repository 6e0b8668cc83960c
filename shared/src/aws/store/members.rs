//! A company's members, in the accounts table.

use super::{
    Store,
    changes::Changes,
    companies::Denial,
    expression::Write,
    item::{account_key, encode},
};
use crate::{
    aws::fault::Fault,
    base::{ids::CompanyId, language::Language, names::Email},
    rules::account::{
        audit::AuditEntry,
        member::{Member, Membership},
    },
};

/// A company's people.
#[derive(Clone, Copy)]
pub struct MembersStore<'a> {
    pub(super) store: &'a Store,
}

impl MembersStore<'_> {
    pub(crate) async fn membership(
        self,
        company: &CompanyId,
        email: &Email,
    ) -> Result<Option<Membership>, Fault> {
        self.store
            .get(
                &self.store.accounts_table,
                account_key(company, "member", email),
            )
            .await
    }

    /// In order of address.
    pub async fn of_company(self, company: &CompanyId) -> Result<Vec<Member>, Fault> {
        let all: Vec<Membership> = self
            .store
            .query_all(&self.store.account_query(company, "member#"))
            .await?;
        Ok(all.into_iter().map(Membership::into_member).collect())
    }

    pub(crate) async fn put(
        self,
        company: &CompanyId,
        membership: &Membership,
        entry: Option<&AuditEntry>,
    ) -> Result<Result<(), Denial>, Fault> {
        let item = encode(
            membership,
            account_key(company, "member", &membership.member.email),
        )?;
        // What is added during an erasure would be swept away without a word.
        let mut writes = vec![
            Write::put(&self.store.accounts_table, item),
            self.store.companies().unless_being_erased(company),
        ];
        writes.splice(
            ..0,
            entry
                .map(|entry| self.store.audit().adding(entry))
                .transpose()?,
        );
        self.store.companies().admit(&writes, None).await
    }

    /// From now on they can make no API key, until they are put again.
    pub(crate) async fn mark_leaving(
        self,
        company: &CompanyId,
        email: &Email,
    ) -> Result<(), Fault> {
        let mark = Changes::default().set("leaving", true).to(
            &self.store.accounts_table,
            account_key(company, "member", email),
        );
        self.store
            .write(mark.only_if("attribute_exists(itemId)"))
            .await
            .map(drop)
    }

    pub(crate) async fn remove(
        self,
        company: &CompanyId,
        email: &Email,
        entry: &AuditEntry,
    ) -> Result<(), Fault> {
        let remove = Write::delete(
            &self.store.accounts_table,
            account_key(company, "member", email),
        );
        self.store
            .transact(&[
                remove.only_if("attribute_exists(itemId)"),
                self.store.audit().adding(entry)?,
            ])
            .await
            .map(drop)
    }

    pub async fn choose_language(
        self,
        company: &CompanyId,
        email: &Email,
        language: Language,
    ) -> Result<(), Fault> {
        let choose = Changes::default().set("chosenLanguage", language).to(
            &self.store.accounts_table,
            account_key(company, "member", email),
        );
        self.store
            .write(choose.only_if("attribute_exists(itemId)"))
            .await
            .map(drop)
    }
}
