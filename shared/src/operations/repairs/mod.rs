//! The operator's view over all companies, and repairs after an accident.

mod status;

use serde::Serialize;

pub use self::status::{Status, Trouble, TroubleList};
use super::{
    argument_types::Count,
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    jobs::{JobReply, start_job},
    page::{self, Page, Paging},
    views::WebhookView,
};
use crate::{
    request,
    rules::{
        job::plan::Plan,
        webhook::{Webhook, WebhookStatus},
    },
    services::repairs::Repaired,
};

/// The most slices of a scan that one call reads. They fit one invocation with room to spare.
const SLICES_PER_CALL: usize = 20;

commands! {
    /// Shows the queues, and the suspended, failing and missed webhooks of all companies.
    GetStatus {
        /// The most webhooks in each list.
        limit: Count<10, 200>,
    } -> Status,
    access: Operator, scope: AnyCompany, example: {};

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
    /// The arguments of a repair that goes through a whole table.
    pub struct Scan {
        /// Starts a job that goes through the whole table.
        as_job: Option<bool>,
        /// Without a job, repeat the command with each reply's cursor until that is null.
        cursor: Option<String>,
    }
}

/// A repair's reply: the job that it started, or what this call did and where to go on.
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

impl GetStatus {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Status> {
        Ok(status::read(caller, self.limit.0 as usize).await?)
    }
}

impl ListSuspended {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<WebhookView>> {
        let suspended = WebhookStatus::Suspended;
        let is_suspended = |webhook: &Webhook| webhook.settings.status == suspended;
        troubled(caller, Some(suspended), &self.paging, is_suspended).await
    }
}

impl ListFailing {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<WebhookView>> {
        let is_failing = |webhook: &Webhook| webhook.health.streak_since.is_some();
        troubled(caller, None, &self.paging, is_failing).await
    }
}

/// Reads a page of the `troubled` index. The index may lag, so `still_is` checks each webhook
/// again.
async fn troubled(
    caller: &Caller<'_, AnyCompany>,
    status: Option<WebhookStatus>,
    paging: &Paging,
    still_is: impl Fn(&Webhook) -> bool,
) -> Result<Page<WebhookView>> {
    let start = paging.position(&["companyId", "status", "troubled", "webhookId"])?;
    let health = caller.services.store.health();
    let mut slice = health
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

        // Jobs are woken once, by the call that starts the scan.
        let mut requeued = 0;
        if position.is_none() {
            requeued = services.wake_jobs(services.now()).await?;
        }
        if self.scan.as_job == Some(true) {
            let job = start_job(caller, None, Plan::Requeue { position }).await?;
            return Ok(Scanned::Job(job));
        }

        for _ in 0..SLICES_PER_CALL {
            let Repaired { count, next } = services.requeue_overdue(position).await?;
            requeued += count;
            position = next;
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
        let services = caller.services;
        let keyring = &services.keyring;
        let position = page::position(self.scan.cursor.as_deref(), &["companyId", "webhookId"])?;

        // Only the call that starts the scan makes a new key.
        let sealer = if position.is_some() {
            keyring.newest().await?
        } else {
            keyring.rotate(services.now()).await?
        };
        if self.scan.as_job == Some(true) {
            let plan = Plan::Reseal {
                key_version: sealer.version(),
                position,
            };
            let job = start_job(caller, None, plan).await?;
            return Ok(Scanned::Job(job));
        }

        let Repaired { count, next } = services.reseal(&sealer, position).await?;
        Ok(Scanned::Resealed {
            resealed: count,
            cursor: next.as_ref().map(page::encode),
        })
    }
}
