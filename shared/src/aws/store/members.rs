//! A company's members, in the accounts table.

use super::{
    Store,
    changes::Changes,
    companies::Obstacle,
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

impl Store {
    pub(crate) async fn membership(&self, company: &CompanyId, email: &Email) -> Result<Option<Membership>, Fault> {
        self.get(&self.accounts, account_key(company, "member", email)).await
    }

    /// In order of address.
    pub async fn members(&self, company: &CompanyId) -> Result<Vec<Member>, Fault> {
        let all: Vec<Membership> = self.query_all(&self.account_query(company, "member#")).await?;
        Ok(all.into_iter().map(Membership::into_member).collect())
    }

    pub(crate) async fn put_member(
        &self,
        company: &CompanyId,
        membership: &Membership,
        entry: Option<&AuditEntry>,
    ) -> Result<Result<(), Obstacle>, Fault> {
        let item = encode(membership, account_key(company, "member", &membership.member.email))?;
        // What is added during an erasure would be swept away without a word.
        let mut writes = vec![Write::put(&self.accounts, item), self.unless_being_erased(company)];
        writes.splice(..0, entry.map(|entry| self.put_audit_entry(entry)).transpose()?);
        self.admit(&writes, None).await
    }

    /// From now on they can make no API key, until they are put again.
    pub(crate) async fn mark_leaving(&self, company: &CompanyId, email: &Email) -> Result<(), Fault> {
        let mark = Changes::default().set("leaving", true).to(&self.accounts, account_key(company, "member", email));
        self.write(mark.only_if("attribute_exists(itemId)")).await.map(drop)
    }

    pub(crate) async fn remove_member(
        &self,
        company: &CompanyId,
        email: &Email,
        entry: &AuditEntry,
    ) -> Result<(), Fault> {
        let remove = Write::delete(&self.accounts, account_key(company, "member", email));
        self.transact(&[remove.only_if("attribute_exists(itemId)"), self.put_audit_entry(entry)?]).await.map(drop)
    }

    pub async fn choose_language(&self, company: &CompanyId, email: &Email, language: Language) -> Result<(), Fault> {
        let choose = Changes::default()
            .set("chosenLanguage", language)
            .to(&self.accounts, account_key(company, "member", email));
        self.write(choose.only_if("attribute_exists(itemId)")).await.map(drop)
    }
}
