//! Runs one ticket, from its start until it is out of the line.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pombo_shared::{
    aws::fault::Fault,
    base::ids::EventId,
    lambda::batch,
    rules::{
        delivery::work::Work,
        line::{MAX_IDLE_WAIT, Ticket},
    },
};

use super::shift::{DELAY_AFTER_FAULT, Shift, StartedTicket};
use crate::worker::{Exchange, Timer, Worker, lease_time, log_interruption};

impl Shift<'_> {
    /// Does the ticket's work within its lease, removes the ticket, and frees its room.
    pub(super) async fn run_ticket(&self, started: StartedTicket) {
        let services = self.services;
        let timer = LimiterTimer {
            shift: self,
            started: &started,
            has_posted: AtomicBool::new(false),
        };

        let lease_end = started.read_at + lease_time(&services.settings);
        let time_left = lease_end.since(services.now());
        let result = batch::isolated(time_left, self.perform(&started, &timer)).await;

        if !timer.has_posted.load(Relaxed) {
            self.limiter
                .change(|limiter| limiter.note_no_post(&started.paces));
        }

        if let Err(fault) = self.leave_line(&started, result).await {
            self.report_fault(&fault);
            // The ticket is still at the head of its line, and must not be tried again at once.
            tokio::time::sleep(MAX_IDLE_WAIT).await;
        }
        self.limiter
            .change(|limiter| limiter.finish(&started.ticket));
    }

    /// Reads the body, has a worker do the work, and queues what follows from it.
    async fn perform(&self, started: &StartedTicket, timer: &dyn Timer) -> Result<(), Fault> {
        let services = self.services;
        let work = &started.ticket.work;
        let target = Option::as_ref(&started.target);
        let body = self.bodies.ask(work.event_id.clone()).await?;
        let bytes = body.as_ref().map_or(0, String::len);
        self.limiter
            .change(|limiter| limiter.note_body(&started.ticket, bytes));

        let worker = Worker {
            services,
            transport: self.transport,
            timer,
            began: started.read_at,
        };
        let next = worker.perform(work, target, body.as_deref()).await?;
        next.queue(services).await
    }

    /// Removes the ticket. If its work met a fault, that first goes to the retries queue, so that
    /// it is not lost and cannot block the line.
    async fn leave_line(
        &self,
        started: &StartedTicket,
        result: Result<(), Fault>,
    ) -> Result<(), Fault> {
        let ticket = &started.ticket;
        if let Err(fault) = result {
            log_interruption(&ticket.work, &fault);
            self.report_fault(&fault);
            let again = Work {
                due_at: Some(self.services.now() + DELAY_AFTER_FAULT),
                on_retries_queue: true,
                ..ticket.work.clone()
            };
            self.services.queues.send(&again).await?;
        }
        if started.is_opener {
            self.services.store.lines().remove_opener(ticket).await
        } else {
            self.removals.ask(ticket.clone()).await
        }
    }

    /// Reads a batch of bodies.
    pub(super) async fn read_bodies(
        &self,
        ids: Vec<EventId>,
    ) -> Result<Vec<Result<Option<String>, Fault>>, Fault> {
        let events = self.services.store.events();
        events.bodies(&self.company, &ids).await
    }

    /// Removes a batch of tickets.
    pub(super) async fn remove(
        &self,
        tickets: Vec<Ticket>,
    ) -> Result<Vec<Result<(), Fault>>, Fault> {
        self.services.store.lines().remove_tickets(&tickets).await?;
        Ok(vec![Ok(()); tickets.len()])
    }

    /// Lets the invocation end, once its last ticket has.
    pub(super) fn close_batchers(&self) {
        self.bodies.close();
        self.removals.close();
    }
}

/// Tells the limiter the very moment of an attempt's POST, and how long the reply took.
struct LimiterTimer<'a> {
    shift: &'a Shift<'a>,
    started: &'a StartedTicket,
    has_posted: AtomicBool,
}

impl Timer for LimiterTimer<'_> {
    fn time<'a>(&'a self, exchange: Exchange<'a>) -> Exchange<'a> {
        Box::pin(async move {
            let shift = self.shift;
            let began = shift.services.now();
            self.has_posted.store(true, Relaxed);
            shift
                .limiter
                .change(|limiter| limiter.note_post(&self.started.paces, began));

            let reply = exchange.await;

            let webhook = self.started.ticket.work.delivery_id.webhook();
            let took = shift.services.now().since(began);
            shift.limiter.lock().note_reply(&webhook, took);
            reply
        })
    }
}
