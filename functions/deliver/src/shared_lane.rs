//! A batch of the deliveries or the retries queue. Every company shares these workers, so work that could hold one is
//! parked in its webhook's line.

use std::{collections::BTreeSet, sync::Arc};

use aws_lambda_events::sqs::SqsMessage;
use futures::future::{BoxFuture, join_all, try_join_all};
use pombo_shared::{
    aws::{fault::Fault, queues},
    base::{
        ids::{CompanyId, EventId, WebhookId},
        time::Time,
    },
    lambda::batch,
    rules::{
        delivery::work::{Parcel, Work},
        line::{RunnerCall, Ticket},
        webhook::{
            Webhook,
            limits::{LONGEST_PENALTY, SLOW_AFTER, has_several_slow},
        },
    },
    services::{Services, read_once::ReadOnce},
};
use tokio::sync::mpsc;

use crate::{
    sender::{Post, PostError, ReceiverReply, Transport},
    worker::{Target, Worker, lease_time, note_interruption},
};

struct Batch<'a> {
    services: &'a Services,
    transport: &'a dyn Transport,
    began: Time,
    targets: ReadOnce<(CompanyId, WebhookId), Option<Target>>,
    bodies: ReadOnce<(CompanyId, EventId), Option<String>>,
}

pub(crate) async fn handle(
    services: &Services,
    transport: &dyn Transport,
    records: &[SqsMessage],
) -> Vec<Result<(), Fault>> {
    let batch = &Batch {
        services,
        transport,
        began: services.now(),
        targets: ReadOnce::default(),
        bodies: ReadOnce::default(),
    };
    let (parked, mut to_open) = mpsc::unbounded_channel();
    let each = records
        .iter()
        .map(|record| batch::isolated(lease_time(&services.settings), batch.handle(record, parked.clone())));
    let handled = join_all(each.collect::<Vec<_>>());
    drop(parked);
    // Each line is opened once for the batch, as soon as every record has parked or has chosen not to.
    let open = async {
        let mut lines = BTreeSet::new();
        while let Some(line) = to_open.recv().await {
            lines.insert(line);
        }
        try_join_all(lines.iter().map(|(company, webhook)| batch.open_line(company, webhook)).collect::<Vec<_>>()).await
    };
    let (results, opened) = futures::join!(handled, open);
    results.into_iter().map(|has_parked| if has_parked? { opened.clone().map(drop) } else { Ok(()) }).collect()
}

impl Batch<'_> {
    /// True if the work is parked.
    async fn handle(
        &self,
        record: &SqsMessage,
        parked: mpsc::UnboundedSender<(CompanyId, WebhookId)>,
    ) -> Result<bool, Fault> {
        let parcel: Parcel = queues::decode(record)?;
        self.run(&parcel, parked).await.inspect_err(|fault| note_interruption(&parcel.work, fault))
    }

    async fn run(&self, parcel: &Parcel, parked: mpsc::UnboundedSender<(CompanyId, WebhookId)>) -> Result<bool, Fault> {
        let (services, now, work) = (self.services, self.services.now(), &parcel.work);
        if work.due_at > Some(now) {
            return services.queues.send(work).await.map(|()| false);
        }
        let (company, id) = (&work.company_id, &work.delivery_id.webhook());
        let target = self.targets.get((company.clone(), id.clone()), Target::read(services, company, id)).await?;
        let webhook = target.as_ref().as_ref().map(|target| &target.webhook);
        if webhook.is_some_and(|webhook| work.needs_turn(webhook, now)) {
            services.store.add_ticket(&Ticket::new(work.clone(), now + services.settings.retention)).await?;
            return parked.send((company.clone(), id.clone())).map(|()| true).map_err(|_| Fault::OutOfTime);
        }
        drop(parked);
        match webhook.and_then(|webhook| work.diverted(webhook)) {
            Some(diverted) => services.queues.send(&diverted).await?,
            None => self.perform(work, parcel.fresh_body(now), (*target).as_ref()).await?,
        }
        Ok(false)
    }

    async fn perform(&self, work: &Work, carried: Option<&str>, target: Option<&Target>) -> Result<(), Fault> {
        let (services, key) = (self.services, (work.company_id.clone(), work.event_id.clone()));
        let stored = match carried {
            Some(_) => Arc::default(),
            None => self.bodies.get(key, services.store.body(&work.company_id, &work.event_id)).await?,
        };
        let (is_slow, mut alarm) = mpsc::unbounded_channel();
        let perform = async {
            let transport = &Timed { transport: self.transport, is_slow };
            Worker { services, transport, began: self.began }.perform(work, target, carried.or(stored.as_deref())).await
        };
        let mark = async {
            if let Some((target, ())) = target.zip(alarm.recv().await)
                && let Err(fault) = self.mark_slow(&target.webhook).await
            {
                tracing::warn!(companyId = %work.company_id, %fault, "slow webhook not marked");
            }
        };
        futures::join!(perform, mark).0
    }

    async fn mark_slow(&self, webhook: &Webhook) -> Result<(), Fault> {
        let (store, company) = (&self.services.store, &webhook.company_id);
        if !store.note_slow_attempt(webhook).await? {
            return Ok(());
        }
        tracing::info!(companyId = %company, webhookId = %webhook.webhook_id, "slow");
        let (all, now) = (store.webhooks(company).await?, self.services.now());
        if has_several_slow(&all, now) {
            store.note_slow_company(company, &all, now + LONGEST_PENALTY).await
        } else {
            Ok(())
        }
    }

    /// If the call is lost, the sweep makes another.
    async fn open_line(&self, company: &CompanyId, webhook: &WebhookId) -> Result<(), Fault> {
        let (Services { store, queues, .. }, now) = (self.services, self.services.now());
        if store.is_line_open(company, webhook).await? {
            return Ok(());
        }
        store.wake_line_at(company, webhook, Some(now)).await?;
        queues.send(&RunnerCall { company_id: company.clone(), due_at: now }).await
    }
}

/// Tells of a POST that is slow while it is still open.
struct Timed<'a> {
    transport: &'a dyn Transport,
    is_slow: mpsc::UnboundedSender<()>,
}

impl Transport for Timed<'_> {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>> {
        Box::pin(async {
            let mut reply = self.transport.post(post);
            if let Ok(quick) = tokio::time::timeout(SLOW_AFTER, &mut reply).await {
                return quick;
            }
            self.is_slow.send(()).ok();
            reply.await
        })
    }
}
