//! A company's keys to the REST API.

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    arguments::BadArgument,
    caller::{AnyCompany, Caller, Role},
    command::{Operation, commands},
    error::{Result, not_found},
    page::{Page, Paging},
};
use crate::{
    aws::{fault::Fault, keyring::random},
    base::{
        ids::{KeyId, WebhookId, WebhookRef},
        names::{BadName, Email, Name},
        refusal::Reason,
        time::Time,
    },
    reasons,
    rules::account::{
        access::{ApiKey, Token, TokenKind},
        audit::{Actor, Difference},
    },
    services::Services,
};

commands! {
    /// Makes a key to the REST API, and shows it once.
    CreateApiKey {
        name: Name,
        read_only: Option<bool>,
        /// Makes a key that can do nothing but poll this webhook.
        webhook_id: Option<WebhookRef>,
    } -> NewApiKeyReply,
    access: Manager, scope: OneCompany, example: {"name": "Monitoring", "readOnly": true};

    /// Lists the company's API keys, oldest first.
    ListApiKeys { ..paging: Paging } -> Page<ApiKeyView>,
    access: Reader, scope: OneCompany, example: {};

    /// Ends an API key at once.
    RevokeApiKey { key_id: KeyId } -> ApiKeyReply,
    access: Manager, scope: OneCompany, example: {"keyId": "key_ID"};
}

reasons! {
    pub(super) enum BadKeyId {
        WholeKey: Invalid =>
            "é a própria chave; informe o id dela, que a lista de chaves mostra",
            "is the key itself; give its id, which the list of keys shows";
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ApiKey)]
pub struct ApiKeyView {
    pub id: KeyId,
    pub name: Name,
    pub read_only: bool,
    /// If this is set, the key can only poll that webhook.
    pub webhook_id: Option<WebhookId>,
    pub created_at: Time,
    /// Null for a key that is older than the audit trail.
    pub created_by: Option<Actor>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiKeyReply {
    pub api_key: ApiKeyView,
}

/// The only reply that shows a key.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewApiKeyReply {
    pub api_key: ApiKeyView,
    pub key: String,
}

impl From<ApiKey> for ApiKeyView {
    fn from(key: ApiKey) -> Self {
        Self {
            id: key.key_id,
            name: key.name,
            read_only: key.read_only,
            webhook_id: key.webhook_id,
            created_at: key.created_at,
            created_by: key.created_by,
        }
    }
}

impl<'a> Caller<'a, AnyCompany> {
    /// The caller that an API key stands for. `None` for a key that is malformed, unknown or
    /// revoked.
    pub async fn with_api_key(services: &'a Services, key: &str) -> Result<Option<Self>, Fault> {
        let Some(token) = Token::parse(TokenKind::Key, key) else {
            return Ok(None);
        };
        let access = services.store.access();
        let Some(stored) = access.api_key(&token.company, &token.key_id()).await? else {
            return Ok(None);
        };
        if stored.digest != token.digest() {
            return Ok(None);
        }

        let role = if stored.webhook_id.is_some() {
            Role::Poller
        } else if stored.read_only {
            Role::Reader
        } else {
            Role::Manager
        };
        let actor = Actor::Key {
            id: stored.key_id,
            name: stored.name,
        };
        Ok(Some(Self {
            polled_webhook: stored.webhook_id,
            ..Self::new(services, Some(token.company), role, actor)
        }))
    }
}

impl CreateApiKey {
    async fn run(self, caller: &Caller<'_>) -> Result<NewApiKeyReply> {
        let mut webhook_id = None;
        if let Some(id) = &self.webhook_id {
            if self.read_only == Some(true) {
                let other = "webhookId";
                return Err(BadArgument::Excludes { other }.about("readOnly").into());
            }
            webhook_id = Some(caller.polled(id).await?.webhook_id);
        }

        let token = Token::new(
            TokenKind::Key,
            &caller.company,
            (&caller.services.settings.brand, ""),
            &random::<32>()?,
        );
        let key = ApiKey {
            key_id: token.key_id(),
            digest: token.digest(),
            name: self
                .name
                .non_empty()
                .ok_or_else(|| BadName::Empty.about("name"))?,
            read_only: self.read_only.unwrap_or_default(),
            webhook_id,
            created_at: caller.services.now(),
            created_by: Some(caller.actor.clone()),
            derived_from: caller.first_maker_of_own_key().await?,
        };

        let changes = Difference::between(&Value::Null, &audited(&key));
        let entry = caller.audit_entry(Some(&caller.company), &key.key_id, changes);
        caller
            .services
            .store
            .access()
            .add_api_key(&caller.company, &key, &entry)
            .await?;
        Ok(NewApiKeyReply {
            api_key: key.into(),
            key: token.expose().to_owned(),
        })
    }
}

impl ListApiKeys {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<ApiKeyView>> {
        let place = |key: &ApiKey| (key.created_at, key.key_id.clone());
        let store = &caller.services.store;
        let mut keys = store.access().api_keys(&caller.company).await?;
        keys.sort_by_key(place);
        Ok(self.paging.of(keys, place)?.map(ApiKeyView::from))
    }
}

impl RevokeApiKey {
    async fn run(self, caller: &Caller<'_>) -> Result<ApiKeyReply> {
        let id = &self.key_id;
        // A whole key gets a refusal of its own, since that of an unknown id would quote it.
        if Token::parse(TokenKind::Key, id.as_str()).is_some() {
            return Err(BadKeyId::WholeKey.about("keyId").into());
        }

        let store = &caller.services.store;
        let key = store.access().api_key(&caller.company, id).await?;
        let key = key.ok_or_else(|| not_found("keyId", id))?;
        caller.revoke(&key).await?;
        Ok(ApiKeyReply {
            api_key: key.into(),
        })
    }
}

impl Caller<'_> {
    /// Deletes a key. The audit trail shows that as `revokeApiKey`, whichever command it is part
    /// of.
    pub(super) async fn revoke(&self, key: &ApiKey) -> Result<(), Fault> {
        let revoker = Self {
            action: RevokeApiKey::RUST_NAME,
            ..self.clone()
        };
        let changes = Difference::between(&audited(key), &Value::Null);
        let entry = revoker.audit_entry(Some(&self.company), &key.key_id, changes);
        self.services
            .store
            .access()
            .remove_api_key(&self.company, &key.key_id, &entry)
            .await
    }

    /// The member that the caller's own key goes back to. `None` when there is none, or the caller
    /// is not a key.
    async fn first_maker_of_own_key(&self) -> Result<Option<Email>, Fault> {
        let Actor::Key { id, .. } = &self.actor else {
            return Ok(None);
        };
        let all = self.services.store.access().api_keys(&self.company).await?;
        let own = all.iter().find(|key| key.key_id == *id);
        Ok(own.and_then(|own| own.first_maker(&all)).cloned())
    }
}

/// The fields of a key that the audit trail shows.
fn audited(key: &ApiKey) -> Value {
    json!({"name": key.name, "readOnly": key.read_only, "webhookId": key.webhook_id})
}
