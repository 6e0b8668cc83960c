//! The operator's keys to Svix's API.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    api_keys::BadKeyId,
    caller::{AnyCompany, Caller},
    command::commands,
    error::{Error, Result, not_found},
    page::{Page, Paging},
};
use crate::{
    aws::{fault::Fault, keyring::random, store::until_saved},
    base::{
        ids::KeyId,
        names::{BadName, Name},
        refusal::Reason,
        time::Time,
    },
    reasons,
    rules::account::{
        audit::Difference,
        operator_key::{MAX_OPERATOR_KEYS, OperatorKey, TOKEN_START},
    },
    services::Services,
};

commands! {
    /// Makes a token for Svix's API, and shows it once. It reaches every company.
    CreateOperatorKey { name: Name } -> NewOperatorKeyReply,
    access: Operator, scope: AnyCompany, example: {"name": "Backend"};

    /// Lists the operator's keys, oldest first.
    ListOperatorKeys { ..paging: Paging } -> Page<OperatorKeyView>,
    access: Operator, scope: AnyCompany, example: {};

    /// Ends an operator's key at once.
    RevokeOperatorKey { key_id: KeyId } -> OperatorKeyReply,
    access: Operator, scope: AnyCompany, example: {"keyId": "key_ID"};
}

reasons! {
    enum NoOperatorKey {
        TooMany: Limit =>
            "há no máximo {MAX_OPERATOR_KEYS} chaves do operador; revogue uma antes",
            "there are at most {MAX_OPERATOR_KEYS} operator keys; revoke one first";
        ForOneCompany: Invalid =>
            "uma chave do operador alcança todas as empresas; para uma só, use createApiKey",
            "an operator key reaches every company; for one alone, use createApiKey";
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OperatorKeyView {
    id: KeyId,
    name: Name,
    created_at: Time,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OperatorKeyReply {
    operator_key: OperatorKeyView,
}

/// The only reply that shows a token.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewOperatorKeyReply {
    operator_key: OperatorKeyView,
    pub key: String,
}

impl From<OperatorKey> for OperatorKeyView {
    fn from(key: OperatorKey) -> Self {
        Self {
            id: key.key_id,
            name: key.name,
            created_at: key.created_at,
        }
    }
}

/// The operator's key that a token stands for. `None` for any other text, and once it is revoked.
pub async fn key_of_token(services: &Services, token: &str) -> Result<Option<KeyId>, Fault> {
    if !token.starts_with(TOKEN_START) {
        return Ok(None);
    }
    let keys = services.store.access().operator_keys().await?.keys;
    let found = keys.into_iter().find(|key| key.is_opened_by(token));
    Ok(found.map(|key| key.key_id))
}

impl CreateOperatorKey {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<NewOperatorKeyReply> {
        // Whoever names a company expects a key that is limited to it.
        if caller.company.is_some() {
            return Err(NoOperatorKey::ForOneCompany.about("companyId").into());
        }
        let name = self.name.non_empty().ok_or(BadName::Empty.about("name"))?;
        let (key, token) = OperatorKey::new(name, random()?, caller.services.now());
        let changes = Difference::between(&Value::Null, &json!({"name": key.name}));
        let entry = caller.audit_entry(None, &key.key_id, changes);

        let access = caller.services.store.access();
        until_saved(|| async {
            let mut all = access.operator_keys().await?;
            // A write that seemed to lose a race may have been its own repeat.
            if all.keys.iter().any(|it| it.key_id == key.key_id) {
                return Ok(Some(()));
            }
            if all.keys.len() >= MAX_OPERATOR_KEYS {
                return Err(Error::from(NoOperatorKey::TooMany));
            }
            all.keys.push(key.clone());
            let is_saved = access.save_operator_keys(all, &entry).await?;
            Ok(is_saved.then_some(()))
        })
        .await?;

        Ok(NewOperatorKeyReply {
            operator_key: key.into(),
            key: token,
        })
    }
}

impl ListOperatorKeys {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<OperatorKeyView>> {
        let place = |key: &OperatorKey| (key.created_at, key.key_id.clone());
        let mut keys = caller.services.store.access().operator_keys().await?.keys;
        keys.sort_by_key(place);
        Ok(self.paging.of(keys, place)?.map(OperatorKeyView::from))
    }
}

impl RevokeOperatorKey {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<OperatorKeyReply> {
        let id = &self.key_id;
        // A whole token gets a refusal of its own, since that of an unknown id would quote it.
        if id.as_str().starts_with(TOKEN_START) {
            return Err(BadKeyId::WholeKey.about("keyId").into());
        }

        let access = caller.services.store.access();
        until_saved(|| async {
            let mut all = access.operator_keys().await?;
            let position = all.keys.iter().position(|key| key.key_id == *id);
            let key = all
                .keys
                .remove(position.ok_or_else(|| not_found("keyId", id))?);
            let changes = Difference::between(&json!({"name": key.name}), &Value::Null);
            let entry = caller.audit_entry(None, id, changes);
            let is_saved = access.save_operator_keys(all, &entry).await?;
            let operator_key = key.into();
            Ok(is_saved.then_some(OperatorKeyReply { operator_key }))
        })
        .await
    }
}
