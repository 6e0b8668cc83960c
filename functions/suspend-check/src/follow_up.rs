//! Follows up on missed deliveries: starts the catch-up that resends them, or owes the managers a
//! notice of them.

use std::time::Duration;

use pombo_shared::{
    aws::{
        fault::Fault,
        store::{WriteError, follow_ups::FollowUpKey},
    },
    rules::{
        job::{Job, ResendKey, plan::Resend},
        notice::{OwedReport, missed::TOLD_AT_MOST_EVERY},
        webhook::{
            Webhook,
            follow_up::{FollowUp, FollowUpAction, MissedCause},
        },
    },
    services::Services,
};

/// How long a notice waits for a bulk resend that is running, which may yet deliver everything.
const WAIT_FOR_A_RESEND: Duration = Duration::from_hours(1);

/// How far a follow-up has got.
#[derive(PartialEq)]
enum Progress {
    /// It has been done, or is no longer needed.
    Done,
    /// It stays stored, for a later sweep.
    MustWait,
}

/// Does one follow-up. It is forgotten last, so a fault repeats it and never loses it.
pub(crate) async fn follow_up(services: &Services, key: FollowUpKey) -> Result<(), Fault> {
    let store = &services.store;
    let began = services.now();
    let Some(follow_up) = store.follow_ups().get(&key).await? else {
        return Ok(());
    };

    // A webhook that has stopped again needs no follow-up. The stop is reported by itself, and a
    // reactivation asks for a new one.
    let webhook = store
        .webhooks()
        .get(&follow_up.company_id, &follow_up.webhook_id)
        .await?
        .filter(Webhook::is_active);
    let progress = match (&webhook, follow_up.action) {
        (Some(webhook), FollowUpAction::CatchUp) => catch_up(services, webhook, &follow_up).await?,
        (Some(webhook), FollowUpAction::Notice(cause)) => {
            owe_notice(services, webhook, &follow_up, cause).await?
        }
        (None, _) => Progress::Done,
    };

    if progress == Progress::Done {
        store.follow_ups().finish(&follow_up, began).await?;
    }
    Ok(())
}

/// Starts a job that resends the webhook's missed deliveries, if it has any.
async fn catch_up(
    services: &Services,
    webhook: &Webhook,
    follow_up: &FollowUp,
) -> Result<Progress, Fault> {
    // Catching up was turned off meanwhile, so the managers get a notice instead.
    if !webhook.settings.catch_up {
        let due_at = services.settings.follow_up_at(services.now());
        let notice = FollowUp::new(
            webhook,
            FollowUpAction::Notice(MissedCause::NotResent),
            due_at,
        );
        services.store.follow_ups().ask_for(&notice).await?;
        return Ok(Progress::Done);
    }
    if services.missed_since(webhook, 1).await?.is_none() {
        return Ok(Progress::Done);
    }

    let company = &webhook.company_id;
    let id = &webhook.webhook_id;
    let now = services.now();
    let resend = Resend {
        catch_up_of: Some(follow_up.clone()),
        ..Resend::of_missed(webhook, now)
    };
    let job = Job::resending(Some(company.clone()), resend, now);
    let new = services
        .store
        .jobs()
        .prepare_resend(job, ResendKey::of_missed(webhook))
        .await?;

    // Such a job is running already. It may have passed the deliveries that this follow-up is for,
    // so another starts when it has ended.
    if new.running_twin.is_some() {
        return Ok(Progress::MustWait);
    }
    match services.store.jobs().add_catch_up(&new, follow_up).await {
        Ok(true) => {
            let job = &new.job.job_id;
            tracing::info!(companyId = %company, webhookId = %id, jobId = %job, "catching up");
            services.wake_job(&new.job).await;
            Ok(Progress::Done)
        }
        Ok(false) => Ok(Progress::MustWait),
        Err(WriteError::Fault(fault)) => Err(fault),
        Err(WriteError::Denied(denial)) => {
            tracing::warn!(companyId = %company, webhookId = %id, ?denial, "catch-up must wait");
            Ok(Progress::MustWait)
        }
    }
}

/// Stores a report of the webhook's missed deliveries, which the same sweep then announces.
async fn owe_notice(
    services: &Services,
    webhook: &Webhook,
    follow_up: &FollowUp,
    cause: MissedCause,
) -> Result<Progress, Fault> {
    let now = services.now();
    if let Some(told_at) = webhook.missed_told_at {
        // The last notice came after all that this follow-up is about.
        if told_at >= follow_up.complete_at {
            return Ok(Progress::Done);
        }
        let next_allowed = told_at + TOLD_AT_MOST_EVERY;
        if now < next_allowed {
            let follow_ups = services.store.follow_ups();
            follow_ups.postpone(follow_up, next_allowed).await?;
            return Ok(Progress::MustWait);
        }
    }

    let Some(missed) = services.count_missed(webhook).await? else {
        return Ok(Progress::Done);
    };
    let may_wait =
        now < follow_up.complete_at + WAIT_FOR_A_RESEND && cause != MissedCause::WaitedTooLong;
    let companies = services.store.companies();
    if may_wait && companies.is_resending(&webhook.company_id).await? {
        return Ok(Progress::MustWait);
    }

    let owed = OwedReport::of_missed(webhook, cause, missed, now, services.settings.retention);
    services.store.missed().owe_report(webhook, &owed).await?;
    Ok(Progress::Done)
}
