//! A company's members, in the accounts table.

use super::{
    Store,
    changes::Changes,
    denial::WriteError,
    expression::Write,
    item::{Item, account_key, encode},
};
use crate::{
    aws::fault::Fault,
    base::{ids::CompanyId, language::Language, names::Email},
    rules::account::{
        audit::AuditEntry,
        member::{Member, Membership},
    },
};

fn key(company: &CompanyId, email: &Email) -> Item {
    account_key(company, "member", email)
}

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
            .get(&self.store.accounts_table, key(company, email))
            .await
    }

    /// Reads a company's members, in order of address.
    pub async fn of_company(self, company: &CompanyId) -> Result<Vec<Member>, Fault> {
        let all: Vec<Membership> = self
            .store
            .query_all(&self.store.account_query(company, "member#"))
            .await?;
        Ok(all.into_iter().map(Membership::into_member).collect())
    }

    /// Adds or replaces a member. It is denied during an erasure, which would sweep the member away
    /// without a word.
    pub(crate) async fn put(
        self,
        company: &CompanyId,
        membership: &Membership,
        entry: Option<&AuditEntry>,
    ) -> Result<(), WriteError> {
        let item = encode(membership, key(company, &membership.member.email))?;
        let mut writes = Vec::new();
        if let Some(entry) = entry {
            writes.push(self.store.audit().adding(entry)?);
        }
        writes.push(Write::put(&self.store.accounts_table, item));
        writes.push(self.store.companies().unless_being_erased(company));
        self.store.companies().admit(&writes, None).await
    }

    /// Marks a member as being removed. From now on they can make no API key, until they are put
    /// again.
    pub(crate) async fn mark_leaving(
        self,
        company: &CompanyId,
        email: &Email,
    ) -> Result<(), Fault> {
        let changes = Changes::default().set("leaving", true);
        self.update(company, email, changes).await
    }

    /// Deletes a member and adds the audit entry. Does neither if the member is gone already.
    pub(crate) async fn remove(
        self,
        company: &CompanyId,
        email: &Email,
        entry: &AuditEntry,
    ) -> Result<(), Fault> {
        let remove = Write::delete(&self.store.accounts_table, key(company, email))
            .only_if("attribute_exists(itemId)");
        let writes = [remove, self.store.audit().adding(entry)?];
        self.store.transact(&writes).await.map(drop)
    }

    /// Stores the language that a member has chosen for themselves.
    pub(crate) async fn choose_language(
        self,
        company: &CompanyId,
        email: &Email,
        language: Language,
    ) -> Result<(), Fault> {
        let changes = Changes::default().set("chosenLanguage", language);
        self.update(company, email, changes).await
    }

    /// Changes a member's item. Does nothing if the member is gone.
    async fn update(
        self,
        company: &CompanyId,
        email: &Email,
        changes: Changes,
    ) -> Result<(), Fault> {
        let update = changes
            .to(&self.store.accounts_table, key(company, email))
            .only_if("attribute_exists(itemId)");
        self.store.write(update).await.map(drop)
    }
}
