//! Reading a webhook's secret or header values again. Svix's clients get them in no other way, so
//! these are operations of that API alone, and no commands.

use indexmap::IndexMap;
use secrecy::ExposeSecret;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    base::ids::{KeyId, WebhookRef},
    operations::{caller::Caller, command::operations, error::Result},
    reasons,
    rules::{account::audit::Difference, webhook::Webhook},
};

/// A header whose name has one of these is taken for a credential, and its value is never shown.
const WORDS_OF_CREDENTIALS: [&str; 8] = [
    "auth",
    "cookie",
    "credential",
    "key",
    "pass",
    "secret",
    "signature",
    "token",
];

operations! {
    /// Shows a webhook's secret, and notes in the audit trail which operator key asked.
    ReadSecret { webhook_id: WebhookRef, key_id: KeyId } -> String,
    access: Operator, scope: OneCompany, example: {};

    /// The same for the values of its headers, but for those that look like credentials.
    ReadHeaders { webhook_id: WebhookRef, key_id: KeyId } -> ShownHeaders,
    access: Operator, scope: OneCompany, example: {};
}

reasons! {
    enum NotShown {
        PrivateKey: Conflict =>
            "o webhook assina com uma chave privada, que nunca é mostrada",
            "the webhook signs with a private key, which is never shown";
    }
}

#[derive(Default, Serialize)]
pub struct ShownHeaders {
    pub headers: IndexMap<String, String>,
    /// The names of those whose values stay hidden.
    pub sensitive: Vec<String>,
}

impl ReadSecret {
    async fn run(self, caller: &Caller<'_>) -> Result<String> {
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        if webhook.settings.public_key.is_some() {
            return Err(NotShown::PrivateKey.into());
        }
        let credentials = caller.services.keyring.open(&webhook).await?;
        note_reading(caller, &webhook, &self.key_id).await?;
        Ok(credentials.secret.expose_secret().to_owned())
    }
}

impl ReadHeaders {
    async fn run(self, caller: &Caller<'_>) -> Result<ShownHeaders> {
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        let credentials = caller.services.keyring.open(&webhook).await?;

        let mut shown = ShownHeaders::default();
        for (name, value) in credentials.headers.iter() {
            let lower_case = name.to_ascii_lowercase();
            if WORDS_OF_CREDENTIALS
                .iter()
                .any(|word| lower_case.contains(word))
            {
                shown.sensitive.push(name.to_owned());
            } else {
                shown.headers.insert(name.to_owned(), value.to_owned());
            }
        }
        if !shown.headers.is_empty() {
            note_reading(caller, &webhook, &self.key_id).await?;
        }
        Ok(shown)
    }
}

/// Stores the audit entry. Nothing is shown unless this has succeeded.
async fn note_reading(caller: &Caller<'_>, webhook: &Webhook, key: &KeyId) -> Result<()> {
    let details = Difference::between(&Value::Null, &json!({"operatorKeyId": key}));
    let entry = caller.audit_entry(Some(&caller.company), &webhook.webhook_id, details);
    let audit = caller.services.store.audit();
    Ok(audit.add(&caller.company, &entry).await?)
}
