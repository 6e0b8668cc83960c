//! One ticket, from its start until it is out of the line.

use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use pombo_shared::{
    aws::fault::Fault,
    base::time::Time,
    lambda::batch,
    rules::{
        delivery::work::Work,
        line::{LINGER, Ticket, traffic::Pace},
    },
};

use super::{REST, Shift};
use crate::{
    sender::{Post, PostError, ReceiverReply, Transport},
    worker::{Target, Worker, lease_time, note_interruption},
};

pub(super) struct Flight {
    pub(super) ticket: Ticket,
    pub(super) paces: Vec<Pace>,
    pub(super) target: Arc<Option<Target>>,
    pub(super) began: Time,
}

/// Tells the runner's traffic of the POST, at the very moment that it is made.
struct Counted<'a> {
    shift: &'a Shift<'a>,
    flight: &'a Flight,
    sent_bytes: OnceLock<usize>,
}

impl Shift<'_> {
    pub(super) async fn fly(&self, flight: Flight) {
        let (
            services,
            Flight {
                ticket,
                paces,
                target,
                began,
            },
        ) = (self.services, &flight);
        let transport = &Counted {
            shift: self,
            flight: &flight,
            sent_bytes: OnceLock::new(),
        };
        let perform = async {
            let body = services
                .store
                .events()
                .body(&self.company, &ticket.work.event_id)
                .await?;
            Worker {
                services,
                transport,
                began: *began,
            }
            .perform(&ticket.work, (**target).as_ref(), body.as_deref())
            .await
        };
        let done = batch::isolated(
            (*began + lease_time(&services.settings)).since(services.now()),
            perform,
        )
        .await;
        let sent_bytes = transport.sent_bytes.get().copied();
        if sent_bytes.is_none() {
            self.traffic
                .send_modify(|traffic| traffic.prepared(paces, None, services.now()));
        }
        if let Err(fault) = self.leave_line(ticket, done).await {
            self.report(&fault);
            // It is still at the head, and must not be tried again at once.
            tokio::time::sleep(LINGER).await;
        }
        self.traffic
            .send_modify(|traffic| traffic.end(ticket, sent_bytes));
    }

    /// After a fault the work goes back to its queue, so that it cannot block the line.
    async fn leave_line(&self, ticket: &Ticket, done: Result<(), Fault>) -> Result<(), Fault> {
        if let Err(fault) = done {
            note_interruption(&ticket.work, &fault);
            self.report(&fault);
            let again = Work {
                due_at: Some(self.services.now() + REST),
                on_retries_queue: true,
                ..ticket.work.clone()
            };
            self.services.queues.send(&again).await?;
        }
        self.services.store.lines().remove_ticket(ticket).await
    }
}

impl Transport for Counted<'_> {
    fn post(&self, post: Post) -> BoxFuture<'_, Result<ReceiverReply, PostError>> {
        let Shift {
            services,
            traffic,
            transport,
            ..
        } = self.shift;
        Box::pin(async move {
            let (began, bytes) = (
                services.now(),
                *self.sent_bytes.get_or_init(|| post.body.len()),
            );
            traffic.send_modify(|traffic| traffic.prepared(&self.flight.paces, Some(bytes), began));
            let reply = transport.post(post).await;
            let webhook = self.flight.ticket.work.delivery_id.webhook();
            traffic.send_modify(|traffic| traffic.answered(&webhook, services.now().since(began)));
            reply
        })
    }
}
