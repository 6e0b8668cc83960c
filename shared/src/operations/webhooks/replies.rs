//! What the commands on webhooks reply with.

use secrecy::ExposeSecret;
use serde::Serialize;

use crate::{
    operations::{caller::Caller, jobs::JobView, views::WebhookView, warnings::Warning},
    rules::webhook::{Webhook, credentials::Credentials},
};

#[derive(Serialize, utoipa::ToSchema)]
pub struct WebhookReply {
    pub webhook: WebhookView,
    /// Only from `updateWebhook`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<Warning>>,
}

/// The only reply that shows a secret.
#[derive(Serialize, utoipa::ToSchema)]
pub struct SecretReply {
    pub webhook: WebhookView,
    /// Null for `ed25519`, whose receiver needs only the webhook's `publicKey`.
    pub secret: Option<String>,
    /// Only from `createWebhook`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<Warning>>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Reactivated {
    pub webhook: WebhookView,
    /// Only with `resendMissed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobView>,
}

impl Caller<'_> {
    /// The reply of a command that has changed the webhook.
    pub(super) async fn reply(&self, webhook: Webhook) -> WebhookReply {
        WebhookReply {
            webhook: WebhookView::of_changed(webhook, self.services).await,
            warnings: None,
        }
    }

    /// The same with the webhook's secret, unless that is a private key, which is never shown.
    pub(super) async fn reply_with_secret(
        &self,
        webhook: Webhook,
        credentials: &Credentials,
    ) -> SecretReply {
        let secret = match webhook.settings.public_key {
            Some(_) => None,
            None => Some(credentials.secret.expose_secret().to_owned()),
        };
        SecretReply {
            webhook: self.reply(webhook).await.webhook,
            secret,
            warnings: None,
        }
    }
}
