//! Creating and changing webhooks.

use secrecy::SecretString;
use serde::Serialize;
use serde_json::json;

use super::{
    argument_types::{Change, Overlap, PerSecond, UpTo},
    caller::{Caller, Role},
    command::{Operation, commands},
    error::{Result, not_found},
    jobs::{JobReply, JobView},
    json_arguments::FilterText,
    page::{Page, Paging},
    views::WebhookView,
};
use crate::{
    aws::store::{jobs::NewResend, until_saved, webhooks::AlsoStored},
    base::{
        ids::{Uid, WebhookId},
        names::Name,
    },
    reasons, request,
    rules::{
        account::audit::Difference,
        delivery::attempt::{INDEX_LAG, TIME_TO_PREPARE},
        event::type_pattern::{EventTypes, TypePattern},
        job::{
            Job, ResendKey,
            plan::{Resend, SecondPass},
        },
        signing::Signing,
        webhook::{
            Webhook, WebhookStatus,
            follow_up::{FollowUp, FollowUpAction, MissedCause},
            headers::HeaderChanges,
            limits::MAX_IN_FLIGHT,
        },
    },
    services::Services,
};

const NOT_RESENT: FollowUpAction = FollowUpAction::Notice(MissedCause::NotResent);

commands! {
    /// Registers a URL for some event types, and shows its secret once.
    CreateWebhook {
        url: String,
        /// One type, in place of `eventTypes`.
        event_type: Option<TypePattern>,
        name: Option<Name>,
        signing: Option<Signing>,
        /// Sent with every request. Values are never shown again.
        headers: Option<HeaderChanges>,
        /// A secret to import. Without it, a new one is made.
        secret: Option<SecretString>,
        /// Names, or patterns such as `invoice.*` and `*`.
        event_types: Option<EventTypes>,
        /// An EventBridge event pattern over the event's data.
        filter: Option<FilterText>,
        /// Your own name for it. A second webhook with the same one is a conflict.
        uid: Option<Uid>,
        /// Starts it paused, so that its deliveries are held.
        paused: Option<bool>,
        /// For the operator alone. Starts it paused for a shadow run, whose deliveries do not count as missed.
        shadow: Option<bool>,
        ..sending: SendingChanges,
    } -> SecretReply,
    access: Manager, scope: OneCompany, example: {"url": "https://example.com/hook", "eventTypes": ["invoice.*"]};

    /// Shows a webhook and its streak.
    GetWebhook { webhook_id: WebhookId } -> WebhookReply,
    access: Reader, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Changes a webhook. What is not given stays as it is.
    UpdateWebhook {
        webhook_id: WebhookId,
        /// A new URL clears the streak.
        url: Option<String>,
        /// An empty name removes it.
        name: Option<Name>,
        /// A string sets a header, and null removes it. Values are never shown again.
        headers: Option<HeaderChanges>,
        /// Replaces the list.
        event_types: Option<EventTypes>,
        /// Null removes it.
        filter: Change<FilterText>,
        /// The secret stays, and must suit the new scheme.
        signing: Option<Signing>,
        ..sending: SendingChanges,
    } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID", "headers": {"Authorization": "Bearer TOKEN"}};

    /// Holds a webhook's deliveries instead of sending them.
    PauseWebhook { webhook_id: WebhookId } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Makes a paused webhook join or leave the shadow run. It stays paused.
    SetShadow { webhook_id: WebhookId, shadow: bool } -> WebhookReply,
    access: Operator, scope: OneCompany, example: {"webhookId": "wh_ID", "shadow": false};

    /// Ends a suspension, a pause or a shadow run, and clears the streak. Only catchUp or resendMissed sends anything.
    ReactivateWebhook {
        webhook_id: WebhookId,
        /// True starts a job that resends what was missed. False asks for neither a catch-up nor a notice.
        resend_missed: Option<bool>,
    } -> Reactivated,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Deletes a webhook and cancels its unfinished deliveries. Its logs remain until they expire.
    DeleteWebhook { webhook_id: WebhookId } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Replaces the secret, for waiting retries too, and shows the new one once.
    RegenerateSecret {
        webhook_id: WebhookId,
        /// A secret to import. Without it, a new one is made.
        secret: Option<SecretString>,
        /// For how long the old one signs too, such as `24h`; up to `7d`. Without it, every older one ends at once.
        overlap: Option<Overlap>,
    } -> SecretReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Lists the company's webhooks, oldest first.
    ListWebhooks { ..paging: Paging } -> Page<WebhookView>,
    access: Reader, scope: OneCompany, example: {};
}

request! {
    pub struct SendingChanges {
        /// The most attempts a second. Null removes it.
        per_second: Change<PerSecond>,
        /// The most requests open at once. Null removes it.
        max_in_flight: Change<UpTo<MAX_IN_FLIGHT>>,
        /// After an outage or a pause, resends what was missed.
        catch_up: Option<bool>,
    }
}

reasons! {
    pub enum WrongStatus {
        CannotPause: Conflict =>
            "o webhook está suspenso, então não pode ser pausado; reative-o antes",
            "the webhook is suspended, so it cannot be paused; reactivate it first";
        InShadowRun: Conflict =>
            "o webhook está sendo migrado para cá, e será ativado quando o sistema anterior parar de enviar",
            "the webhook is being moved here, and will be activated when the earlier system stops sending";
        NotPaused: Conflict =>
            "o webhook não está pausado", "the webhook is not paused";
        Paused: Conflict =>
            "o webhook está pausado; reative-o antes de reenviar",
            "the webhook is paused; reactivate it before resending";
        Suspended: Conflict =>
            "o webhook está suspenso; reative-o antes de reenviar",
            "the webhook is suspended; reactivate it before resending";
        Deleted: Conflict =>
            "o webhook foi excluído, então nada pode ser reenviado a ele",
            "the webhook was deleted, so nothing can be resent to it";
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct WebhookReply {
    pub webhook: WebhookView,
}

/// The only reply that shows a secret.
#[derive(Serialize, utoipa::ToSchema)]
pub struct SecretReply {
    pub webhook: WebhookView,
    /// Null for `ed25519`, whose receiver needs only the webhook's `publicKey`.
    pub secret: Option<String>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Reactivated {
    pub webhook: WebhookView,
    /// Only with `resendMissed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobView>,
}

impl GetWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        let missed_since = caller.services.missed_since(&webhook, 1).await?;
        Ok(WebhookReply {
            webhook: WebhookView {
                missed_since,
                ..WebhookView::new(webhook, caller.services)
            },
        })
    }
}

impl ListWebhooks {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<WebhookView>> {
        let place = |webhook: &Webhook| (webhook.created_at, webhook.webhook_id.clone());
        let mut webhooks = caller
            .services
            .store
            .webhooks()
            .of_company(&caller.company)
            .await?;
        webhooks.retain(|webhook| !webhook.is_deleted());
        webhooks.sort_by_key(place);
        let Page { items, cursor } = self.paging.of(webhooks, place)?;
        Ok(Page {
            items: WebhookView::of_all(items, caller.services).await?,
            cursor,
        })
    }
}

impl PauseWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let pause = |mut webhook: Webhook| async move {
            if webhook.settings.status == WebhookStatus::Suspended {
                return Err(WrongStatus::CannotPause.into());
            }
            webhook.pause();
            Ok(webhook)
        };
        Ok(caller
            .reply(caller.change_webhook(&self.webhook_id, pause).await?)
            .await)
    }
}

impl SetShadow {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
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
        Ok(caller
            .reply(caller.change_webhook(&self.webhook_id, set).await?)
            .await)
    }
}

impl ReactivateWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<Reactivated> {
        let services = caller.services;
        let (webhook, job) = until_saved(|| self.try_once(caller)).await?;
        if let Some(job) = &job {
            services.wake_job(job).await;
        }
        Ok(Reactivated {
            webhook: caller.reply(webhook).await.webhook,
            job: job.map(|job| JobReply::from(job).job),
        })
    }

    /// `None` when someone else has changed the webhook since it was read.
    async fn try_once(&self, caller: &Caller<'_>) -> Result<Option<(Webhook, Option<Job>)>> {
        let read = caller.live_webhook(&self.webhook_id).await?;
        // The earlier system still sends, so only the operator knows when both would not.
        if read.settings.shadow && caller.role != Role::Operator {
            return Err(WrongStatus::InShadowRun.into());
        }
        let mut changed = read.clone();
        changed.reactivate(caller.services.now());
        let mut resend = match self.resend_missed {
            Some(true) => Some(resend_of_missed(&read, caller.services).await?),
            _ => None,
        };
        // A job that ran through a pause has skipped deliveries, so only one that met none can stand in for a new one.
        let running = resend
            .take_if(|new| read.is_active() && new.running_twin.is_some())
            .and_then(|new| new.running_twin);
        let follow_up = match self.resend_missed {
            Some(false) => None,
            // The new job stands in for a catch-up, and the managers hear of what it leaves behind.
            Some(true) if resend.is_some() => Some(caller.follow_up(&changed, NOT_RESENT)),
            // A job that already runs may be past what a catch-up is for, so it stands in for none.
            _ => caller.follow_up_after(&read, &changed),
        };
        let calls_off_catch_up = self.resend_missed.is_some() && running.is_none();
        let also = AlsoStored {
            job: resend.as_ref(),
            follow_up,
            calls_off_catch_up,
            ..AlsoStored::default()
        };
        let is_saved = caller.save_webhook(&read, &changed, also).await?;
        Ok(is_saved.then(|| (changed, running.or(resend.map(|new| new.job)))))
    }
}

async fn resend_of_missed(webhook: &Webhook, services: &Services) -> Result<NewResend> {
    let now = services.now();
    let second_pass = SecondPass {
        company_id: webhook.company_id.clone(),
        at: now + TIME_TO_PREPARE + INDEX_LAG,
    };
    let resend = Resend {
        second_pass: Some(second_pass),
        ..Resend::of_missed(webhook, now)
    };
    let job = Job::resending(Some(webhook.company_id.clone()), resend, now);
    Ok(services
        .store
        .jobs()
        .prepare_resend(job, ResendKey::of_missed(webhook))
        .await?)
}

impl DeleteWebhook {
    async fn run(self, caller: &Caller<'_>) -> Result<WebhookReply> {
        let services = caller.services;
        let delete = |mut webhook: Webhook| async move {
            webhook.delete(services.now(), services.settings.retention);
            Ok(webhook)
        };
        let tombstone = caller.change_webhook(&self.webhook_id, delete).await?;
        // The webhook is deleted either way. Unmeasured, its tombstone only costs each search a read.
        if let Err(fault) = services
            .store
            .webhooks()
            .measure_tombstone(&tombstone)
            .await
        {
            tracing::warn!(companyId = %caller.company, webhookId = %self.webhook_id, %fault, "tombstone not measured");
        }
        Ok(caller.reply(tombstone).await)
    }
}

impl Caller<'_> {
    pub(super) async fn change_webhook<Changed: Future<Output = Result<Webhook>>>(
        &self,
        id: &WebhookId,
        change: impl Fn(Webhook) -> Changed,
    ) -> Result<Webhook> {
        until_saved(|| async {
            let read = self.live_webhook(id).await?;
            let changed = change(read.clone()).await?;
            if json!(changed.settings) == json!(read.settings) {
                return Ok(Some(changed));
            }
            let also = AlsoStored {
                follow_up: self.follow_up_after(&read, &changed),
                ..AlsoStored::default()
            };
            let is_saved = self.save_webhook(&read, &changed, also).await?;
            Ok(is_saved.then_some(changed))
        })
        .await
    }

    /// A reactivation or a new URL gives the webhook a fresh start. What it has missed is then resent, or told of.
    fn follow_up_after(&self, read: &Webhook, changed: &Webhook) -> Option<FollowUp> {
        let is_fresh_start = changed.is_active() && changed.health.epoch != read.health.epoch;
        let action = if changed.settings.catch_up {
            FollowUpAction::CatchUp
        } else {
            NOT_RESENT
        };
        is_fresh_start.then(|| self.follow_up(changed, action))
    }

    fn follow_up(&self, webhook: &Webhook, action: FollowUpAction) -> FollowUp {
        FollowUp::new(
            webhook,
            action,
            self.services.settings.follow_up_at(self.services.now()),
        )
    }

    /// Adds the audit entry and the producer's event to `also`. False when someone else has changed it since it was read.
    async fn save_webhook(
        &self,
        read: &Webhook,
        changed: &Webhook,
        also: AlsoStored<'_>,
    ) -> Result<bool> {
        let event = self
            .services
            .settings
            .audience()
            .changed(read, changed, self.services.now());
        let sealed = match self.action {
            RegenerateSecret::RUST_NAME => "secret",
            UpdateWebhook::RUST_NAME => "headerValues",
            _ => "credentials",
        };
        let mut changes = Difference::of_webhook(Some(read), changed, sealed);
        if let Some(resend) = also.job {
            changes.add("jobId", json!(resend.job.job_id));
        }
        let entry = self.audit_entry(Some(&self.company), &read.webhook_id, changes);
        let also = AlsoStored {
            event: event.as_ref(),
            entry: Some(&entry),
            ..also
        };
        Ok(self
            .services
            .store
            .webhooks()
            .save_settings(read, changed, also)
            .await??)
    }

    pub(super) async fn live_webhook(&self, id: &WebhookId) -> Result<Webhook> {
        let webhook = self
            .services
            .store
            .webhooks()
            .get(&self.company, id)
            .await?;
        webhook
            .filter(|webhook| !webhook.is_deleted())
            .ok_or_else(|| not_found("webhookId", id))
    }

    /// For a command that has changed the webhook.
    pub(super) async fn reply(&self, webhook: Webhook) -> WebhookReply {
        WebhookReply {
            webhook: WebhookView::of_changed(webhook, self.services).await,
        }
    }
}

pub(super) fn require_active(webhook: &Webhook) -> Result<(), WrongStatus> {
    match webhook.settings.status {
        WebhookStatus::Active => Ok(()),
        WebhookStatus::Paused => Err(WrongStatus::Paused),
        WebhookStatus::Suspended => Err(WrongStatus::Suspended),
        WebhookStatus::Deleted => Err(WrongStatus::Deleted),
    }
}
