//! Pausing, shadowing and deleting a webhook, and what each status refuses.

use super::{
    replies::WebhookReply,
    requests::{DeleteWebhook, PauseWebhook, SetShadow},
    save::SealedChange,
};
use crate::{
    operations::{caller::Caller, error::Result},
    reasons,
    rules::webhook::{Webhook, WebhookStatus},
};

reasons! {
    pub enum WrongStatus {
        CannotPause: Conflict =>
            "o webhook está suspenso, então não pode ser pausado; reative-o antes",
            "the webhook is suspended, so it cannot be paused; reactivate it first";
        InShadowRun: Conflict =>
            "o webhook está sendo migrado para cá, e será ativado quando o sistema anterior parar \
             de enviar",
            "the webhook is being moved here, and will be activated when the earlier system stops \
             sending";
        NotPaused: Conflict =>
            "o webhook não está pausado", "the webhook is not paused";
        Paused: Conflict =>
            "o webhook está pausado; reative-o antes",
            "the webhook is paused; reactivate it first";
        Suspended: Conflict =>
            "o webhook está suspenso; reative-o antes",
            "the webhook is suspended; reactivate it first";
        Deleted: Conflict =>
            "o webhook foi excluído, então nada pode ser reenviado a ele",
            "the webhook was deleted, so nothing can be resent to it";
    }
}

/// Refuses a resend to a webhook that is not active.
pub(crate) fn require_active(webhook: &Webhook) -> Result<(), WrongStatus> {
    match webhook.settings.status {
        WebhookStatus::Active => Ok(()),
        WebhookStatus::Paused => Err(WrongStatus::Paused),
        WebhookStatus::Suspended => Err(WrongStatus::Suspended),
        WebhookStatus::Deleted => Err(WrongStatus::Deleted),
    }
}

impl PauseWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let pause = |mut webhook: Webhook| async move {
            if webhook.settings.status == WebhookStatus::Suspended {
                return Err(WrongStatus::CannotPause.into());
            }
            webhook.pause();
            Ok(webhook)
        };
        let paused = caller
            .change_webhook(&self.webhook_id, SealedChange::Nothing, pause)
            .await?;
        Ok(caller.reply(paused).await)
    }
}

impl SetShadow {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let set = |mut webhook: Webhook| async move {
            if webhook.settings.status != WebhookStatus::Paused {
                return Err(WrongStatus::NotPaused.into());
            }
            if self.shadow {
                webhook.start_shadow_run();
            } else {
                webhook.end_shadow_run(caller.services.now());
            }
            Ok(webhook)
        };
        let changed = caller
            .change_webhook(&self.webhook_id, SealedChange::Nothing, set)
            .await?;
        Ok(caller.reply(changed).await)
    }
}

impl DeleteWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let services = caller.services;
        let delete = |mut webhook: Webhook| async move {
            webhook.delete(services.now(), services.settings.retention);
            Ok(webhook)
        };
        let tombstone = caller
            .change_webhook(&self.webhook_id, SealedChange::Nothing, delete)
            .await?;

        // A fault here is only logged, since the webhook is deleted either way. A tombstone that
        // was not measured just costs each search of the log one more read.
        let store = &services.store;
        if let Err(fault) = store.webhooks().measure_tombstone(&tombstone).await {
            tracing::warn!(
                companyId = %caller.company,
                webhookId = %tombstone.webhook_id,
                %fault,
                "tombstone not measured"
            );
        }
        Ok(caller.reply(tombstone).await)
    }
}
