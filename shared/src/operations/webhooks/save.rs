//! Stores a change to a webhook, in one transaction with its audit entry, its own event and its
//! follow-up.

use serde_json::json;

use crate::{
    aws::store::{Denial, until_saved, webhooks::AlsoStored},
    base::ids::WebhookRef,
    operations::{caller::Caller, error::Result},
    rules::{
        account::audit::Difference,
        job::Job,
        webhook::{
            Webhook,
            follow_up::{FollowUp, FollowUpAction, MissedCause},
        },
    },
};

/// Tells the managers that missed deliveries were not resent.
pub(super) const NOT_RESENT: FollowUpAction = FollowUpAction::Notice(MissedCause::NotResent);

/// Which of a webhook's sealed credentials a command may set. They are sealed as one value, so the
/// audit trail can see that they changed, but not which did.
#[derive(Clone, Copy)]
pub(super) enum SealedChange {
    Nothing,
    Secret,
    HeaderValues,
    Any,
}

impl SealedChange {
    /// The field that the audit entry names if the sealed value has changed.
    fn audit_field(self) -> &'static str {
        match self {
            Self::Secret => "secret",
            Self::HeaderValues => "headerValues",
            Self::Nothing | Self::Any => "credentials",
        }
    }
}

impl Caller<'_> {
    /// Reads a webhook, applies `change` and saves the result, unless the settings came out the
    /// same. It starts again if someone else saved first, so `change` may run more than once.
    pub(super) async fn change_webhook<Changed: Future<Output = Result<Webhook>>>(
        &self,
        id: &WebhookRef,
        sealed: SealedChange,
        change: impl Fn(Webhook) -> Changed,
    ) -> Result<Webhook> {
        until_saved(|| async {
            let read = self.live_webhook(id).await?;
            let mut changed = change(read.clone()).await?;
            if json!(changed.settings) == json!(read.settings) {
                return Ok(Some(changed));
            }

            self.check_new_uids_are_free(&read, &changed).await?;
            changed.settings.updated_at = Some(self.services.now());

            let also = AlsoStored {
                follow_up: self.follow_up_after(&read, &changed),
                ..AlsoStored::default()
            };
            let is_saved = self.save_webhook(&read, &changed, sealed, also).await?;
            Ok(is_saved.then_some(changed))
        })
        .await
    }

    /// Names the webhook that has a wanted uid. The write checks again, so a race ends here too.
    async fn check_new_uids_are_free(&self, read: &Webhook, changed: &Webhook) -> Result<()> {
        let webhooks = self.services.store.webhooks();
        for uid in changed.held_uids().difference(&read.held_uids()) {
            if let Some(holder) = webhooks.holder_of(&self.company, uid).await? {
                return Err(Denial::UidTaken(holder).into());
            }
        }
        Ok(())
    }

    /// The follow-up that a change calls for. A reactivation or a new URL gives the webhook a fresh
    /// start, and what it has missed is then resent, or its managers are told.
    pub(super) fn follow_up_after(&self, read: &Webhook, changed: &Webhook) -> Option<FollowUp> {
        let is_fresh_start = changed.is_active() && changed.health.epoch != read.health.epoch;
        if !is_fresh_start {
            return None;
        }

        let action = if changed.settings.catch_up {
            FollowUpAction::CatchUp
        } else {
            NOT_RESENT
        };
        Some(self.follow_up(changed, action))
    }

    /// A follow-up that is due after the stack's usual wait.
    pub(super) fn follow_up(&self, webhook: &Webhook, action: FollowUpAction) -> FollowUp {
        let due_at = self.services.settings.follow_up_at(self.services.now());
        FollowUp::new(webhook, action, due_at)
    }

    /// Saves `changed` with `also`, the audit entry and the event for the producer. False when
    /// someone else has changed the webhook since it was read.
    pub(super) async fn save_webhook(
        &self,
        read: &Webhook,
        changed: &Webhook,
        sealed: SealedChange,
        also: AlsoStored<'_>,
    ) -> Result<bool> {
        let settings = &self.services.settings;
        let event = settings
            .audience()
            .changed(read, changed, self.services.now());

        let mut changes = Difference::of_webhook(Some(read), changed, sealed.audit_field());
        if let Some(resend) = also.job {
            changes.add("jobId", json!(resend.job.job_id));
        }
        let entry = self.audit_entry(Some(&self.company), &read.webhook_id, changes);

        let resuming_job = read
            .frees_keys(changed)
            .then(|| Job::resuming_keys(read, self.services.now()));
        let mut changed = changed.clone();
        if let Some(job) = &resuming_job {
            changed.settings.resuming_job = Some(job.job_id.clone());
        }

        let also = AlsoStored {
            event: event.as_ref(),
            entry: Some(&entry),
            resuming_job: resuming_job.as_ref(),
            ..also
        };
        let webhooks = self.services.store.webhooks();
        let is_saved = webhooks.save_settings(read, &changed, also).await?;
        if is_saved && let Some(job) = &resuming_job {
            self.services.wake_job(job).await;
        }
        Ok(is_saved)
    }
}
