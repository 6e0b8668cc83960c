//! The operator's view over all companies, and repairs after an accident.

use serde::Serialize;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    jobs::{JobReply, start_job},
    page::{self, Page, Paging},
    views::WebhookView,
};
use crate::{
    aws::store::health::is_among_troubled,
    request,
    rules::{
        job::plan::Plan,
        webhook::{Webhook, WebhookStatus},
    },
    services::repairs::Repaired,
};

/// This many slices of a scan fit one invocation with room to spare.
const SLICES_PER_CALL: usize = 20;

commands! {
    /// Lists the suspended webhooks of all companies.
    ListSuspended { ..paging: Paging } -> Page<WebhookView>,
    access: Operator, scope: AnyCompany, example: {};

    /// Lists the webhooks of all companies that have an open streak.
    ListFailing { ..paging: Paging } -> Page<WebhookView>,
    access: Operator, scope: AnyCompany, example: {};

    /// Queues each overdue delivery and job again, as after a purged queue.
    RequeueStranded { ..scan: Scan } -> Scanned,
    access: Operator, scope: AnyCompany, example: {"asJob": true};

    /// Makes a new sealing key, and seals all secrets under it.
    RotateKey { ..scan: Scan } -> Scanned,
    access: Operator, scope: AnyCompany, example: {"asJob": true};
}

request! {
    pub struct Scan {
        /// Starts a job that goes through the whole table.
        as_job: Option<bool>,
        /// Without a job, repeat the command with each reply's cursor until that is null.
        cursor: Option<String>,
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Scanned {
    Job(JobReply),
    Requeued {
        requeued: usize,
        cursor: Option<String>,
    },
    Resealed {
        resealed: usize,
        cursor: Option<String>,
    },
}

impl ListSuspended {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<WebhookView>> {
        let suspended = WebhookStatus::Suspended;
        troubled(caller, Some(suspended), &self.paging, |webhook| {
            webhook.settings.status == suspended
        })
        .await
    }
}

impl ListFailing {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<WebhookView>> {
        troubled(caller, None, &self.paging, |webhook| {
            webhook.health.streak_since.is_some()
        })
        .await
    }
}

async fn troubled(
    caller: &Caller<'_, AnyCompany>,
    status: Option<WebhookStatus>,
    paging: &Paging,
    still_is: impl Fn(&Webhook) -> bool,
) -> Result<Page<WebhookView>> {
    let start = paging.position(&["companyId", "status", "troubled", "webhookId"])?;
    if start
        .as_ref()
        .is_some_and(|start| !is_among_troubled(start, status))
    {
        return Err(page::bad_cursor().into());
    }
    let mut slice = caller
        .services
        .store
        .health()
        .troubled_webhooks(status, start, paging.limit())
        .await?;
    slice
        .items
        .retain(|webhook| still_is(webhook) && caller.asks_about(&webhook.company_id));
    let items = WebhookView::of_all(slice.items, caller.services).await?;
    Ok(Page {
        items,
        cursor: slice.next.as_ref().map(page::encode),
    })
}

impl RequeueStranded {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Scanned> {
        let services = caller.services;
        let mut position =
            page::position(self.scan.cursor.as_deref(), &["deliveryId", "webhookKey"])?;
        let mut requeued = if position.is_none() {
            services.wake_jobs(services.now()).await?
        } else {
            0
        };
        if self.scan.as_job == Some(true) {
            return start_job(caller, None, Plan::Requeue { position })
                .await
                .map(Scanned::Job);
        }
        for _ in 0..SLICES_PER_CALL {
            let Repaired { count, next } = services.requeue_overdue(position).await?;
            (requeued, position) = (requeued + count, next);
            if position.is_none() {
                break;
            }
        }
        Ok(Scanned::Requeued {
            requeued,
            cursor: position.as_ref().map(page::encode),
        })
    }
}

impl RotateKey {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Scanned> {
        let (services, keyring) = (caller.services, &caller.services.keyring);
        let position = page::position(self.scan.cursor.as_deref(), &["companyId", "webhookId"])?;
        let sealer = if position.is_some() {
            keyring.newest().await?
        } else {
            keyring.rotate(services.now()).await?
        };
        if self.scan.as_job == Some(true) {
            return start_job(
                caller,
                None,
                Plan::Reseal {
                    key_version: sealer.version(),
                    position,
                },
            )
            .await
            .map(Scanned::Job);
        }
        let Repaired { count, next } = services.reseal(&sealer, position).await?;
        Ok(Scanned::Resealed {
            resealed: count,
            cursor: next.as_ref().map(page::encode),
        })
    }
}
