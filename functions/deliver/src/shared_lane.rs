//! A batch of the deliveries or the retries queue. Every company shares these workers, so work that could hold one is
//! parked in its webhook's line.

use std::{collections::BTreeSet, sync::Arc};

use aws_lambda_events::sqs::SqsMessage;
use futures::future::{join_all, try_join_all};
use pombo_shared::{
    aws::{fault::Fault, queues},
    base::{
        ids::{CompanyId, EventId, WebhookId},
        time::Time,
    },
    lambda::batch,
    rules::{
        delivery::work::{Work, WorkWithBody},
        line::{RunnerCall, Ticket},
    },
    services::{Services, read_once::ReadOnce},
};
use tokio::sync::mpsc;

use crate::{
    sender::Transport,
    slow_receivers::{Timed, Watch},
    worker::{Target, Worker, lease_time, note_interruption},
};

struct Batch<'a> {
    services: &'a Services,
    transport: &'a dyn Transport,
    began: Time,
    watch: Watch<'a>,
    targets: ReadOnce<(CompanyId, WebhookId), Option<Target>>,
    bodies: ReadOnce<(CompanyId, EventId), Option<String>>,
}

pub(crate) async fn handle(
    services: &Services,
    transport: &dyn Transport,
    records: &[SqsMessage],
) -> Vec<Result<(), Fault>> {
    let batch = Batch {
        services,
        transport,
        began: services.now(),
        watch: Watch::new(services),
        targets: ReadOnce::default(),
        bodies: ReadOnce::default(),
    };
    let (parked, mut to_open) = mpsc::unbounded_channel();
    let each = records.iter().map(|record| {
        batch::isolated(
            lease_time(&services.settings),
            batch.handle(record, parked.clone()),
        )
    });
    let handled = join_all(each.collect::<Vec<_>>());
    drop(parked);
    // Each line is opened once for the batch, as soon as every record has parked or has chosen not to.
    let open = async {
        let mut lines = BTreeSet::new();
        while let Some(line) = to_open.recv().await {
            lines.insert(line);
        }
        try_join_all(
            lines
                .iter()
                .map(|(company, webhook)| batch.open_line(company, webhook))
                .collect::<Vec<_>>(),
        )
        .await
    };
    let (results, opened) = futures::join!(handled, open);
    batch.watch.finish(
        records
            .iter()
            .any(|record| services.queues.is_from_retries_queue(record)),
    );
    results
        .into_iter()
        .map(|has_parked| {
            if has_parked? {
                opened.clone().map(drop)
            } else {
                Ok(())
            }
        })
        .collect()
}

impl Batch<'_> {
    /// True if the work is parked.
    async fn handle(
        &self,
        record: &SqsMessage,
        parked: mpsc::UnboundedSender<(CompanyId, WebhookId)>,
    ) -> Result<bool, Fault> {
        let message: WorkWithBody = queues::decode(record)?;
        self.run(&message, parked)
            .await
            .inspect_err(|fault| note_interruption(&message.work, fault))
    }

    async fn run(
        &self,
        message: &WorkWithBody,
        parked: mpsc::UnboundedSender<(CompanyId, WebhookId)>,
    ) -> Result<bool, Fault> {
        let (services, now, work) = (self.services, self.services.now(), &message.work);
        if work.due_at > Some(now) {
            return services.queues.send(work).await.map(|()| false);
        }
        let (company, id) = (&work.company_id, &work.delivery_id.webhook());
        let target = self
            .targets
            .get(
                (company.clone(), id.clone()),
                Target::read(services, company, id),
            )
            .await?;
        let webhook = target.as_ref().as_ref().map(|target| &target.webhook);
        if webhook.is_some_and(|webhook| work.needs_turn(webhook, now)) {
            services
                .store
                .lines()
                .add_ticket(&Ticket::new(
                    work.clone(),
                    now + services.settings.retention,
                ))
                .await?;
            return parked
                .send((company.clone(), id.clone()))
                .map(|()| true)
                .map_err(|_| Fault::OutOfTime);
        }
        drop(parked);
        match webhook.and_then(|webhook| work.diverted(webhook)) {
            Some(diverted) => services.queues.send(&diverted).await?,
            None => {
                self.perform(work, message.fresh_body(now), (*target).as_ref())
                    .await?
            }
        }
        Ok(false)
    }

    async fn perform(
        &self,
        work: &Work,
        carried: Option<&str>,
        target: Option<&Target>,
    ) -> Result<(), Fault> {
        let (services, key) = (
            self.services,
            (work.company_id.clone(), work.event_id.clone()),
        );
        let stored = match carried {
            Some(_) => Arc::default(),
            None => {
                self.bodies
                    .get(
                        key,
                        services
                            .store
                            .events()
                            .body(&work.company_id, &work.event_id),
                    )
                    .await?
            }
        };
        let (alarms, raised) = mpsc::unbounded_channel();
        let perform = async {
            let transport = &Timed {
                watch: &self.watch,
                transport: self.transport,
                work,
                alarms,
            };
            Worker {
                services,
                transport,
                began: self.began,
            }
            .perform(work, target, carried.or(stored.as_deref()))
            .await
        };
        let mark = async {
            if let Some(target) = target {
                self.watch.answer_alarms(&target.webhook, raised).await;
            }
        };
        futures::join!(perform, mark).0
    }

    /// If the call is lost, the sweep makes another.
    async fn open_line(&self, company: &CompanyId, webhook: &WebhookId) -> Result<(), Fault> {
        let Services { store, queues, .. } = self.services;
        if store.lines().is_open(company, webhook).await? {
            return Ok(());
        }
        store
            .lines()
            .wake_at(company, webhook, Some(self.services.now()))
            .await?;
        // The time is read again, since a runner that handed over during the write has not seen the line.
        queues
            .send(&RunnerCall {
                company_id: company.clone(),
                due_at: self.services.now(),
            })
            .await
    }
}
