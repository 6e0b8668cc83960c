//! Judges a webhook's streak, which may warn its company or suspend it.

use pombo_shared::{
    aws::{
        fault::Fault,
        store::{health::WebhookKey, until_saved},
    },
    rules::{
        notice::{OwedReport, ReportKind},
        webhook::follow_up::{FollowUp, FollowUpAction},
    },
    services::{Services, metrics::Metric},
};

/// A judgement that is stored, or was not needed.
struct Judged {
    /// The kind of report that it owes, if it owes one.
    report: Option<ReportKind>,
}

/// Judges one webhook, and returns the kind of report that is now owed for it.
///
/// The judgement is stored only if the streak is still the one that was judged, so a success in
/// between wins.
pub(crate) async fn judge(
    services: &Services,
    key: WebhookKey,
) -> Result<Option<ReportKind>, Fault> {
    let Judged { report } = until_saved(|| try_to_judge(services, &key)).await?;

    if report == Some(ReportKind::Suspended) {
        services.metrics.count(Metric::Suspended);
        tracing::warn!(companyId = %key.company_id, webhookId = %key.webhook_id, "suspended");
    }
    Ok(report)
}

/// Reads, judges and stores once. `None` if the webhook changed meanwhile, and must be read again.
async fn try_to_judge(services: &Services, key: &WebhookKey) -> Result<Option<Judged>, Fault> {
    let Services {
        store, settings, ..
    } = services;
    let webhook = store
        .webhooks()
        .get(&key.company_id, &key.webhook_id)
        .await?;
    let now = services.now();

    // The index may lag, so the webhook itself says whether it is due.
    let due = webhook.filter(|webhook| webhook.health.check_at.is_some_and(|at| at <= now));
    let Some(webhook) = due else {
        return Ok(Some(Judged { report: None }));
    };

    // A webhook that is due without a streak was stored in format 2, and is owed a catch-up.
    if webhook.has_recovered() {
        let catch_up = FollowUp::new(&webhook, FollowUpAction::CatchUp, now);
        let is_saved = store.health().migrate_catch_up(&webhook, &catch_up).await?;
        if !is_saved {
            return Ok(None);
        }
        return Ok(Some(Judged { report: None }));
    }

    let judgement = webhook.judge(&settings.suspension, now);
    let owed = OwedReport::of(judgement, &webhook, now, settings.retention);
    let event = owed
        .as_ref()
        .and_then(|owed| settings.audience().on_judgement(owed));
    let is_saved = store
        .health()
        .save_judgement(&webhook, judgement, owed.as_ref(), event.as_ref())
        .await?;
    if !is_saved {
        return Ok(None);
    }
    let report = owed.map(|owed| owed.report.kind());
    Ok(Some(Judged { report }))
}
