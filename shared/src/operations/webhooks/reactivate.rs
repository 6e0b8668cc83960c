//! Reactivating a webhook, and deciding what becomes of the deliveries that it missed.

use super::{
    replies::Reactivated,
    requests::ReactivateWebhook,
    save::{NOT_RESENT, SealedChange},
    status::WrongStatus,
};
use crate::{
    aws::store::{jobs::NewResend, until_saved, webhooks::AlsoStored},
    operations::{
        caller::{Caller, Role},
        error::Result,
        jobs::JobView,
    },
    rules::{
        delivery::attempt::{INDEX_LAG, TIME_TO_PREPARE},
        job::{
            Job, ResendKey,
            plan::{Resend, SecondPass},
        },
        webhook::Webhook,
    },
    services::Services,
};

/// What a reactivation does about missed deliveries.
enum MissedPlan {
    /// `resendMissed` was left out, so the webhook's `catchUp` decides.
    AsConfigured,
    /// `resendMissed` is false: no catch-up, and no notice.
    Leave,
    /// A new job resends them.
    StartJob(Box<NewResend>),
    /// A job that already runs is resending them.
    KeepJob(Box<Job>),
}

impl ReactivateWebhook {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<Reactivated> {
        let (webhook, job) = until_saved(|| self.try_once(caller)).await?;
        if let Some(job) = &job {
            caller.services.wake_job(job).await;
        }
        Ok(Reactivated {
            webhook: caller.reply(webhook).await.webhook,
            job: job.map(JobView::new),
        })
    }

    /// Saves the reactivated webhook, and returns it with the job that resends for it, if any.
    /// `None` when someone else has changed the webhook since it was read.
    async fn try_once(&self, caller: &Caller<'_>) -> Result<Option<(Webhook, Option<Job>)>> {
        let read = caller.live_webhook(&self.webhook_id).await?;
        // Only the operator ends a shadow run. The earlier system still sends during one, and
        // nobody else knows when it has stopped.
        if read.settings.shadow && caller.role != Role::Operator {
            return Err(WrongStatus::InShadowRun.into());
        }
        let mut changed = read.clone();
        changed.reactivate(caller.services.now());
        changed.settings.updated_at = Some(caller.services.now());

        let plan = self.plan_for_missed(&read, caller.services).await?;
        let also = match &plan {
            // A job that already runs may be past what a catch-up is for, so it replaces none.
            MissedPlan::AsConfigured | MissedPlan::KeepJob(_) => AlsoStored {
                follow_up: caller.follow_up_after(&read, &changed),
                ..AlsoStored::default()
            },
            MissedPlan::Leave => AlsoStored {
                calls_off_catch_up: true,
                ..AlsoStored::default()
            },
            // A new job replaces the catch-up, and the managers hear of what it leaves behind.
            MissedPlan::StartJob(new) => AlsoStored {
                job: Some(new),
                follow_up: Some(caller.follow_up(&changed, NOT_RESENT)),
                calls_off_catch_up: true,
                ..AlsoStored::default()
            },
        };
        let is_saved = caller
            .save_webhook(&read, &changed, SealedChange::Nothing, also)
            .await?;
        if !is_saved {
            return Ok(None);
        }

        let job = match plan {
            MissedPlan::AsConfigured | MissedPlan::Leave => None,
            MissedPlan::StartJob(new) => Some(new.job),
            MissedPlan::KeepJob(running) => Some(*running),
        };
        Ok(Some((changed, job)))
    }

    async fn plan_for_missed(&self, read: &Webhook, services: &Services) -> Result<MissedPlan> {
        match self.resend_missed {
            None => Ok(MissedPlan::AsConfigured),
            Some(false) => Ok(MissedPlan::Leave),
            Some(true) => {
                let new = prepare_resend_of_missed(read, services).await?;
                // A job that ran through a pause has skipped deliveries, so only one that met no
                // pause can take the place of a new one.
                if read.is_active()
                    && let Some(running) = new.running_twin
                {
                    return Ok(MissedPlan::KeepJob(Box::new(running)));
                }
                Ok(MissedPlan::StartJob(Box::new(new)))
            }
        }
    }
}

/// Makes the job that resends a webhook's missed deliveries, without storing it.
async fn prepare_resend_of_missed(webhook: &Webhook, services: &Services) -> Result<NewResend> {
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
    let key = ResendKey::of_missed(webhook);
    Ok(services.store.jobs().prepare_resend(job, key).await?)
}
