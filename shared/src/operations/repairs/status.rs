//! The whole stack at a glance, for `pombo status` and the dashboard's widget.

use futures::future::try_join_all;
use serde::Serialize;

use crate::{
    aws::{fault::Fault, queues::backlog::Backlog, store::log::Search},
    base::{
        ids::{CompanyId, WebhookId},
        names::Name,
        time::Time,
    },
    operations::{
        caller::{AnyCompany, Caller},
        missed::bookmarked,
        views::WebhookView,
    },
    rules::{
        delivery::log_filter::LogFilter,
        webhook::{Webhook, WebhookStatus, outcome::AttemptOutcome},
    },
    services::Services,
};

/// The most webhooks that are searched for missed deliveries.
const MAX_SEARCHED_WEBHOOKS: usize = 200;
/// The most rows that the searches for last errors read together.
const READ_BUDGET: usize = 2000;

/// A webhook is in the first of the three lists that fits it.
#[derive(Serialize)]
pub struct Status {
    pub queues: Vec<Backlog>,
    pub suspended: TroubleList,
    pub failing: TroubleList,
    pub missed: TroubleList,
}

#[derive(Serialize)]
pub struct TroubleList {
    pub items: Vec<Trouble>,
    /// Whether there may be more than these.
    pub partial: bool,
}

/// A webhook that needs attention.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    pub company_id: CompanyId,
    pub company_name: Option<Name>,
    pub webhook_id: WebhookId,
    pub name: Option<Name>,
    pub url: String,
    pub status: WebhookStatus,
    /// When it was suspended, began to fail or first missed a delivery, according to its list.
    pub since: Option<Time>,
    /// Null if none of the deliveries that it has missed was ever attempted.
    pub last_error: Option<String>,
}

/// Some webhooks of one kind, and whether there may be more.
struct Found {
    webhooks: Vec<Webhook>,
    may_be_more: bool,
}

/// Reads the queues, and up to `limit` webhooks for each list.
pub(super) async fn read(caller: &Caller<'_, AnyCompany>, limit: usize) -> Result<Status, Fault> {
    use WebhookStatus::{Active, Paused, Suspended};
    let services = caller.services;

    let suspended = troubled(caller, &[Suspended], limit).await?;
    let failing = troubled(caller, &[Active, Paused], limit).await?;
    let is_untroubled = |webhook: &Webhook| !is_troubled(webhook);
    let candidates = bookmarked(caller, None, MAX_SEARCHED_WEBHOOKS, is_untroubled).await?;

    // A bookmark only says where to search, and the search may find nothing missed.
    let views = WebhookView::of_all(candidates.items.clone(), services).await?;
    let mut missed = Vec::new();
    for (webhook, view) in candidates.items.into_iter().zip(views) {
        if view.missed_since.is_some() {
            missed.push((webhook, view.missed_since));
        }
    }

    let suspended_at = |webhook: &Webhook| webhook.settings.suspended_at;
    let failing_since = |webhook: &Webhook| webhook.health.streak_since;
    Ok(Status {
        queues: services.queues.backlogs().await,
        suspended: suspended.listed(services, suspended_at, limit).await?,
        failing: failing.listed(services, failing_since, limit).await?,
        missed: list(services, missed, candidates.next.is_some(), limit).await?,
    })
}

fn is_troubled(webhook: &Webhook) -> bool {
    webhook.settings.status == WebhookStatus::Suspended || webhook.health.streak_since.is_some()
}

/// Finds failing or suspended webhooks with these statuses. It asks for one more than `limit`, to
/// learn whether that is all.
async fn troubled(
    caller: &Caller<'_, AnyCompany>,
    statuses: &[WebhookStatus],
    limit: usize,
) -> Result<Found, Fault> {
    let store = &caller.services.store;
    let mut webhooks = Vec::new();
    let mut may_be_more = false;
    if let Some(company) = &caller.company {
        webhooks = store.webhooks().of_company(company).await?;
    } else {
        for &status in statuses {
            let health = store.health();
            let slice = health
                .troubled_webhooks(Some(status), None, limit + 1)
                .await?;
            webhooks.extend(slice.items);
            may_be_more |= slice.next.is_some();
        }
    }

    // The index may lag.
    webhooks.retain(|webhook| is_troubled(webhook) && statuses.contains(&webhook.settings.status));
    Ok(Found {
        webhooks,
        may_be_more,
    })
}

impl Found {
    async fn listed(
        self,
        services: &Services,
        since: impl Fn(&Webhook) -> Option<Time>,
        limit: usize,
    ) -> Result<TroubleList, Fault> {
        let dated = self.webhooks.into_iter().map(|webhook| {
            let since = since(&webhook);
            (webhook, since)
        });
        list(services, dated.collect(), self.may_be_more, limit).await
    }
}

/// Describes up to `limit` of these webhooks, oldest trouble first.
async fn list(
    services: &Services,
    mut webhooks: Vec<(Webhook, Option<Time>)>,
    may_be_more: bool,
    limit: usize,
) -> Result<TroubleList, Fault> {
    let partial = may_be_more || webhooks.len() > limit;
    webhooks.sort_by_key(|(_, since)| *since);
    webhooks.truncate(limit);

    let budget = READ_BUDGET / webhooks.len().max(10);
    let descriptions: Vec<_> = webhooks
        .into_iter()
        .map(|(webhook, since)| describe(services, webhook, since, budget))
        .collect();
    Ok(TroubleList {
        items: try_join_all(descriptions).await?,
        partial,
    })
}

async fn describe(
    services: &Services,
    webhook: Webhook,
    since: Option<Time>,
    budget: usize,
) -> Result<Trouble, Fault> {
    let companies = services.store.companies();
    let profile = companies.profile(&webhook.company_id).await?;
    let last_error = match webhook.health.last_failure {
        Some(failure) if is_troubled(&webhook) => Some(sentence(failure)),
        _ => last_error_of_missed(services, &webhook, budget).await?,
    };
    Ok(Trouble {
        company_id: webhook.company_id,
        company_name: profile.map(|profile| profile.name),
        webhook_id: webhook.webhook_id,
        name: webhook.settings.name,
        url: webhook.settings.destination.to_string(),
        status: webhook.settings.status,
        since,
        last_error,
    })
}

/// Finds how the newest missed delivery that was attempted failed, within `budget` rows.
async fn last_error_of_missed(
    services: &Services,
    webhook: &Webhook,
    budget: usize,
) -> Result<Option<String>, Fault> {
    let search = Search {
        company: &webhook.company_id,
        filter: &LogFilter::missed_by(&webhook.webhook_id),
        newest_first: true,
        after: None,
        expected: 1,
    };
    let log = services.store.log();
    let mut log = log.open_for(search, vec![webhook.clone()]).await?;

    for _ in 0..budget {
        let Some(step) = log.next().await? else {
            return Ok(None);
        };
        if let Some(delivery) = step.delivery
            && log.matches(&delivery)
            && let Some(attempt) = delivery.attempts.last()
        {
            return Ok(Some(sentence(attempt.outcome)));
        }
    }
    Ok(Some(format!(
        "unknown: none in its last {budget} deliveries"
    )))
}

fn sentence(failure: AttemptOutcome) -> String {
    match failure {
        AttemptOutcome::StatusCode(code) => format!("HTTP {code}"),
        other => other.to_string(),
    }
}
