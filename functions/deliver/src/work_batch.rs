//! Handles a batch of the deliveries queue or the retries queue.
//!
//! Every company shares these workers, so work that could hold one for long is parked in its
//! webhook's line.

use std::{collections::BTreeMap, sync::Arc};

use aws_lambda_events::sqs::SqsMessage;
use futures::future::join_all;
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
    order::Orderer,
    sender::Transport,
    slow_receivers::{AlarmTimer, BatchMonitor},
    worker::{Target, Worker, lease_time, log_interruption},
};

/// Names a line.
type LineId = (CompanyId, WebhookId);

fn line_of(work: &Work) -> LineId {
    (work.company_id.clone(), work.delivery_id.webhook())
}

/// What the records of one batch share.
struct Batch<'a> {
    services: &'a Services,
    transport: &'a dyn Transport,
    began: Time,
    monitor: BatchMonitor<'a>,
    targets: ReadOnce<(CompanyId, WebhookId), Option<Target>>,
    bodies: ReadOnce<(CompanyId, EventId), Option<String>>,
}

/// What became of one record's work.
enum Handled {
    /// It was performed, or queued again.
    Done,
    /// It has a ticket. The record is done only once that is in this line, and the line is open.
    Parked(LineId),
}

/// Handles the records side by side, and gives each one's result, in order.
pub(crate) async fn handle(
    services: &Services,
    transport: &dyn Transport,
    records: &[SqsMessage],
) -> Vec<Result<(), Fault>> {
    let batch = Batch {
        services,
        transport,
        began: services.now(),
        monitor: BatchMonitor::new(services),
        targets: ReadOnce::default(),
        bodies: ReadOnce::default(),
    };

    // Each record holds a sender until it has parked its work or has chosen not to. So the channel
    // closes, and the lines are opened, without waiting for the other records' POSTs.
    let (parked, lines_to_open) = mpsc::unbounded_channel();
    let time_limit = lease_time(&services.settings);
    let mut handlers = Vec::new();
    for record in records {
        let handler = batch.handle_record(record, parked.clone());
        handlers.push(batch::isolated(time_limit, handler));
    }
    drop(parked);
    let (results, opened) = futures::join!(join_all(handlers), batch.open_lines(lines_to_open));

    let on_retries_queue = records
        .iter()
        .any(|record| services.queues.is_from_retries_queue(record));
    batch.monitor.finish(on_retries_queue);

    results
        .into_iter()
        .map(|handled| match handled? {
            Handled::Done => Ok(()),
            Handled::Parked(line) => opened[&line].clone(),
        })
        .collect()
}

impl Batch<'_> {
    async fn handle_record(
        &self,
        record: &SqsMessage,
        parked: mpsc::UnboundedSender<Ticket>,
    ) -> Result<Handled, Fault> {
        let message: WorkWithBody = queues::decode(record)?;
        self.handle_work(&message, parked)
            .await
            .inspect_err(|fault| log_interruption(&message.work, fault))
    }

    /// Performs the work, unless it is early, must wait for its key or in its line, or belongs on
    /// the retries queue. If it parks the work, it gives the ticket to `parked`.
    async fn handle_work(
        &self,
        message: &WorkWithBody,
        parked: mpsc::UnboundedSender<Ticket>,
    ) -> Result<Handled, Fault> {
        let services = self.services;
        let work = &message.work;
        let now = services.now();
        if work.due_at.is_some_and(|due_at| due_at > now) {
            services.queues.send(work).await?;
            return Ok(Handled::Done);
        }

        let target = self.target_of(work).await?;
        let target = Option::as_ref(&target);
        let webhook = target.map(|target| &target.webhook);

        if let Some(webhook) = webhook {
            let orderer = Orderer {
                services,
                work,
                webhook,
            };
            if !orderer.admit().await? {
                return Ok(Handled::Done);
            }
        }
        if webhook.is_some_and(|webhook| work.waits_for_poller(webhook)) {
            self.leave_for_poller(work).await?;
            return Ok(Handled::Done);
        }
        if webhook.is_some_and(|webhook| work.needs_turn(webhook, now)) {
            let ticket = Ticket::new(work.clone(), now + services.settings.retention);
            parked.send(ticket).map_err(|_| Fault::OutOfTime)?;
            return Ok(Handled::Parked(line_of(work)));
        }
        drop(parked);

        match webhook.and_then(|webhook| work.diverted(webhook)) {
            Some(diverted) => services.queues.send(&diverted).await?,
            None => self.perform(work, message.fresh_body(now), target).await?,
        }
        Ok(Handled::Done)
    }

    /// Leaves a ticket for the webhook's poller. It calls no runner, but sees that the sweep will
    /// call one if the ticket is still there at its deadline.
    async fn leave_for_poller(&self, work: &Work) -> Result<(), Fault> {
        let services = self.services;
        let ticket = Ticket::for_poller(work.clone(), services.settings.retention, services.now());
        services.store.lines().leave_for_poller(&ticket).await
    }

    /// Has a worker do the work, and queues what follows from it. Meanwhile it marks the webhook if
    /// the POST takes too long. `carried_body` is the body that came in the message.
    async fn perform(
        &self,
        work: &Work,
        carried_body: Option<&str>,
        target: Option<&Target>,
    ) -> Result<(), Fault> {
        let stored_body;
        let body = match carried_body {
            Some(body) => Some(body),
            None => {
                stored_body = self.body_of(work).await?;
                stored_body.as_deref()
            }
        };

        let (alarms, raised_alarms) = mpsc::unbounded_channel();
        let perform = async {
            // The timer is dropped with this block, which closes the channel and ends `mark`.
            let timer = AlarmTimer {
                monitor: &self.monitor,
                work,
                alarms,
            };
            let worker = Worker {
                services: self.services,
                transport: self.transport,
                timer: &timer,
                began: self.began,
            };
            let next = worker.perform(work, target, body).await?;
            next.queue(self.services).await
        };
        let mark = async {
            if let Some(target) = target {
                let webhook = &target.webhook;
                self.monitor.mark_on_alarms(webhook, raised_alarms).await;
            }
        };

        let (result, ()) = futures::join!(perform, mark);
        result
    }

    /// The work's webhook, which is read once for the batch.
    async fn target_of(&self, work: &Work) -> Result<Arc<Option<Target>>, Fault> {
        let company = &work.company_id;
        let webhook = work.delivery_id.webhook();
        let key = (company.clone(), webhook.clone());
        let read = Target::read(self.services, company, &webhook);
        self.targets.get(key, read).await
    }

    /// The stored body of the work's event, which is read once for the batch.
    async fn body_of(&self, work: &Work) -> Result<Arc<Option<String>>, Fault> {
        let key = (work.company_id.clone(), work.event_id.clone());
        let events = self.services.store.events();
        let read = events.body(&work.company_id, &work.event_id);
        self.bodies.get(key, read).await
    }

    /// Waits for the channel to close, and then parks each line's tickets together.
    async fn open_lines(
        &self,
        mut tickets: mpsc::UnboundedReceiver<Ticket>,
    ) -> BTreeMap<LineId, Result<(), Fault>> {
        let mut lines: BTreeMap<LineId, Vec<Ticket>> = BTreeMap::new();
        while let Some(ticket) = tickets.recv().await {
            lines.entry(line_of(&ticket.work)).or_default().push(ticket);
        }

        let openings = lines.iter().map(|(line, tickets)| self.park(line, tickets));
        let results = join_all(openings).await;
        lines.into_keys().zip(results).collect()
    }

    /// Puts tickets in their line, and calls the runner if that was closed. If the call is lost,
    /// the sweep makes another.
    async fn park(&self, (company, webhook): &LineId, tickets: &[Ticket]) -> Result<(), Fault> {
        let services = self.services;
        let lines = services.store.lines();
        let needs_runner = lines.park(company, webhook, tickets).await?;
        if !needs_runner {
            return Ok(());
        }

        // The time is read again. A runner that handed over during the write has not seen the line,
        // so it must not count as having answered this call.
        let call = RunnerCall {
            company_id: company.clone(),
            due_at: services.now(),
        };
        services.queues.send(&call).await
    }
}
