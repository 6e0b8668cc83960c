//! A company's members, in the accounts table.

use super::{
    Store,
    companies::Obstacle,
    expression::Write,
    item::{account_key, encode},
};
use crate::{
    aws::fault::Fault,
    base::{ids::CompanyId, names::Email},
    rules::account::member::{Member, Membership},
};

impl Store {
    pub(crate) async fn membership(&self, company: &CompanyId, email: &Email) -> Result<Option<Membership>, Fault> {
        self.get(&self.accounts, account_key(company, "member", email)).await
    }

    /// In order of address.
    pub async fn members(&self, company: &CompanyId) -> Result<Vec<Member>, Fault> {
        self.query_all(&self.account_query(company, "member#")).await
    }

    pub(crate) async fn put_member(
        &self,
        company: &CompanyId,
        membership: &Membership,
    ) -> Result<Result<(), Obstacle>, Fault> {
        let item = encode(membership, account_key(company, "member", &membership.member.email))?;
        // What is added during an erasure would be swept away without a word.
        self.admit(&[Write::put(&self.accounts, item), self.unless_being_erased(company)], None).await
    }

    pub(crate) async fn remove_member(&self, company: &CompanyId, email: &Email) -> Result<(), Fault> {
        self.write(Write::delete(&self.accounts, account_key(company, "member", email))).await.map(drop)
    }
}
