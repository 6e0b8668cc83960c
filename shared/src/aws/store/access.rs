//! API keys, links and sessions, in the accounts table.

use super::{
    Store,
    calls::Written,
    changes::Changes,
    denial::{Denial, WriteError},
    expression::Write,
    item::{Item, account_key, encode},
    limits::API_KEYS,
    until_saved,
};
use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, KeyId},
        language::Language,
    },
    rules::account::{
        access::{ApiKey, Pass, Token},
        audit::{Actor, AuditEntry},
    },
};

/// The key of a link or a session. It has the token's digest, so the table holds no token.
fn pass_key(token: &Token) -> Item {
    account_key(&token.company, &token.kind.to_string(), token.digest())
}

/// Sign-in links, sessions and API keys.
#[derive(Clone, Copy)]
pub struct AccessStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> AccessStore<'a> {
    /// Finds the sign-in link or the session that a token stands for.
    pub(crate) async fn pass(self, token: &Token) -> Result<Option<Pass>, Fault> {
        self.store
            .get(&self.store.accounts_table, pass_key(token))
            .await
    }

    /// Stores a member's sign-in link.
    pub(crate) async fn add_pass(self, token: &Token, pass: &Pass) -> Result<(), Fault> {
        let item = encode(pass, pass_key(token))?;
        let put = Write::put(&self.store.accounts_table, item);
        self.store.write(put).await.map(drop)
    }

    /// Stores a guest's link. It is denied during an erasure, which has no member to remove that
    /// would make the link void.
    pub(crate) async fn add_guest_link(self, link: &Token, pass: &Pass) -> Result<(), WriteError> {
        let companies = self.store.companies();
        let writes = [
            Write::put(&self.store.accounts_table, encode(pass, pass_key(link))?),
            companies.unless_being_erased(&link.company),
        ];
        companies.admit(&writes, None).await
    }

    /// Sets a session's language. Does nothing if the session has ended.
    pub(crate) async fn set_language(
        self,
        session: &Token,
        language: Language,
    ) -> Result<(), Fault> {
        let update = Changes::default()
            .set("language", language)
            .to(&self.store.accounts_table, pass_key(session))
            .only_if("attribute_exists(itemId)");
        self.store.write(update).await.map(drop)
    }

    /// Deletes a link and stores a session in its place. False if the link has been used meanwhile.
    pub(crate) async fn exchange_link(
        self,
        link: &Token,
        session: &Token,
        pass: &Pass,
    ) -> Result<bool, Fault> {
        let table = &self.store.accounts_table;
        let delete_link = Write::delete(table, pass_key(link)).only_if("attribute_exists(itemId)");
        let put_session = Write::put(table, encode(pass, pass_key(session))?);

        let written = self.store.transact(&[delete_link, put_session]).await?;
        Ok(written.is_done())
    }

    /// Deletes a sign-in link or a session.
    pub(crate) async fn remove_pass(self, token: &Token) -> Result<(), Fault> {
        self.store
            .write(Write::delete(&self.store.accounts_table, pass_key(token)))
            .await
            .map(drop)
    }

    pub(crate) async fn api_key(
        self,
        company: &CompanyId,
        id: &KeyId,
    ) -> Result<Option<ApiKey>, Fault> {
        self.store
            .get(&self.store.accounts_table, account_key(company, "key", id))
            .await
    }

    /// Reads all of a company's API keys.
    pub(crate) async fn api_keys(self, company: &CompanyId) -> Result<Vec<ApiKey>, Fault> {
        self.store
            .query_all(&self.store.account_query(company, "key#"))
            .await
    }

    /// Stores a new key with its audit entry, if the company has room and the key's maker is still
    /// there.
    pub(crate) async fn add_api_key(
        self,
        company: &CompanyId,
        key: &ApiKey,
        entry: &AuditEntry,
    ) -> Result<(), WriteError> {
        let companies = self.store.companies();
        let item = encode(key, account_key(company, "key", &key.key_id))?;
        let mut writes = vec![
            Write::put(&self.store.accounts_table, item),
            self.store.audit().adding(entry)?,
            companies.count_new_api_key(company),
        ];
        let maker_position = writes.len();
        if let Some(maker) = &key.created_by {
            writes.extend(self.unless_maker_is_gone(company, maker));
        }

        until_saved(|| async {
            let denial = match self.store.transact(&writes).await? {
                Written::Done(_) => return Ok(Some(())),
                Written::Refused { position, .. } if position == maker_position => {
                    Denial::MakerGone
                }
                Written::Refused { found, .. } => companies.denial(found, Some(Denial::ApiKeys))?,
            };

            // The counter includes keys that are gone. If a recount makes room, try again.
            if matches!(denial, Denial::ApiKeys) {
                let count = async { Ok(self.api_keys(company).await?.len()) };
                if companies.recount(company, API_KEYS, count).await? {
                    return Ok(None);
                }
            }
            Err(WriteError::Denied(denial))
        })
        .await
    }

    /// A write that changes nothing, and fails if a new key's maker has been revoked or is being
    /// removed. So a request that was already under way cannot leave a key that the removal does
    /// not see.
    fn unless_maker_is_gone(self, company: &CompanyId, maker: &Actor) -> Option<Write<'a>> {
        let key = match maker {
            Actor::Member { email } => account_key(company, "member", email),
            Actor::Key { id, .. } => account_key(company, "key", id),
            Actor::Operator | Actor::Link { .. } => return None,
        };
        let touch = Changes::default()
            .remove(&["leaving"])
            .to(&self.store.accounts_table, key);
        Some(touch.only_if("attribute_exists(itemId) AND attribute_not_exists(leaving)"))
    }

    /// Deletes a key and adds the audit entry. Does neither if the key is gone already.
    pub(crate) async fn remove_api_key(
        self,
        company: &CompanyId,
        id: &KeyId,
        entry: &AuditEntry,
    ) -> Result<(), Fault> {
        let remove = Write::delete(&self.store.accounts_table, account_key(company, "key", id))
            .only_if("attribute_exists(itemId)");
        self.store
            .transact(&[remove, self.store.audit().adding(entry)?])
            .await
            .map(drop)
    }
}
