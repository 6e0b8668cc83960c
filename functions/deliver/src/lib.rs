//! Makes the attempts that queue messages ask for: each one once, however often its message comes.
#![doc(hidden)]

mod attempt;
mod record;
mod redaction;

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::future::join_all;
use pombo_shared::{
    Fault, Services,
    batch::{self, ReadOnce},
    queues,
    rules::{
        delivery::{Delivery, DeliveryStatus},
        event::AcceptedEvent,
        ids::{CompanyId, EventId, WebhookId},
        time::Time,
        webhook::{Webhook, credentials::Credentials},
        work::{Task, Work},
    },
    sender::Transport,
    store::deliveries::{Claim, Lease},
};
use tokio::sync::Mutex;

/// For the reads and the claim. After longer, too little of the lease would be left to record a POST.
const TIME_TO_PREPARE: Duration = Duration::from_secs(10);
const TIME_TO_RECORD: Duration = Duration::from_secs(20);
/// A person is waiting for a resend, and most leases end long before their time.
const RESEND_PATIENCE: Duration = Duration::from_secs(3);

pub async fn handle(services: &Services, transport: &dyn Transport, event: SqsEvent) -> SqsBatchResponse {
    // A record is stopped when its lease ends, so two workers never send one delivery at the same time.
    let time_limit = TIME_TO_PREPARE + services.settings.request_timeout + TIME_TO_RECORD;
    let started_at = services.now();
    let worker = Worker {
        services,
        transport,
        send_by: started_at + TIME_TO_PREPARE,
        lease_end: started_at + time_limit,
        targets: ReadOnce::default(),
        events: ReadOnce::default(),
    };
    let results = join_all(event.records.iter().map(|record| batch::isolated(time_limit, worker.handle(record)))).await;
    batch::respond(services, &event.records, results).await
}

/// One invocation.
struct Worker<'a> {
    services: &'a Services,
    transport: &'a dyn Transport,
    send_by: Time,
    lease_end: Time,
    targets: ReadOnce<(CompanyId, WebhookId), Option<Target>>,
    events: ReadOnce<(CompanyId, EventId), Option<AcceptedEvent>>,
}

/// A webhook that has not been deleted, as this invocation found it.
struct Target {
    webhook: Webhook,
    credentials: Credentials,
    /// Transactions on one webhook cancel each other, so this invocation's take turns.
    streak_turn: Mutex<()>,
}

impl Worker<'_> {
    async fn handle(&self, record: &SqsMessage) -> Result<(), Fault> {
        let work: Work = queues::decode(record)?;
        let result = self.run(&work).await;
        if let Err(fault) = &result {
            tracing::warn!(companyId = %work.company_id, eventId = %work.event_id, deliveryId = %work.delivery_id, %fault, "interrupted");
        }
        result
    }

    async fn run(&self, work: &Work) -> Result<(), Fault> {
        let Services { store, queues, .. } = self.services;
        if work.due_at > Some(self.services.now()) {
            return queues.send(work).await;
        }
        let company = &work.company_id;
        let target = self.targets.get((company.clone(), work.delivery_id.webhook()), self.read_target(work)).await?;
        let is_failing = |target: &Target| target.webhook.is_active() && target.webhook.streak_since.is_some();
        if !work.slow_lane && target.as_ref().as_ref().is_some_and(is_failing) {
            return queues.send(&Work { slow_lane: true, ..work.clone() }).await;
        }
        let event =
            self.events.get((company.clone(), work.event_id.clone()), store.event(company, &work.event_id)).await?;

        match store.claim(work, self.lease_end).await? {
            Claim::Won(delivery, lease) => {
                self.settle(work, delivery, &lease, (*target).as_ref(), (*event).as_ref()).await
            }
            // The run that did this step may have died before it queued the next.
            Claim::Lost(delivery) if delivery.has_done(&work.task) => self.queue_next_step(work, &delivery).await,
            // The lease's owner may be dead, and this may be the only copy of the message.
            Claim::Lost(delivery) => {
                let due_at = match work.task {
                    Task::Step(_) => delivery.claimed_until,
                    Task::Resend(_) => delivery.claimed_until.min(Some(self.services.now() + RESEND_PATIENCE)),
                };
                queues.send(&Work { due_at, slow_lane: true, ..work.clone() }).await
            }
            Claim::Gone => {
                tracing::warn!(companyId = %company, eventId = %work.event_id, deliveryId = %work.delivery_id, "expired or erased");
                Ok(())
            }
        }
    }

    async fn read_target(&self, work: &Work) -> Result<Option<Target>, Fault> {
        let webhook = self.services.store.webhook(&work.company_id, &work.delivery_id.webhook()).await?;
        let Some(webhook) = webhook.filter(|webhook| !webhook.is_deleted()) else { return Ok(None) };
        Ok(Some(Target {
            credentials: self.services.keys.open(&webhook).await?,
            webhook,
            streak_turn: Mutex::default(),
        }))
    }

    /// Sends a claimed delivery, or says why not, and records that.
    async fn settle(
        &self,
        work: &Work,
        mut delivery: Delivery,
        lease: &Lease,
        target: Option<&Target>,
        event: Option<&AcceptedEvent>,
    ) -> Result<(), Fault> {
        let is_test = delivery.test && matches!(work.task, Task::Step(_));
        let (target, event) = match target.zip(event.filter(|event| !event.erased)) {
            _ if delivery.no_longer_needs(&work.task) => {
                return self.pass_over(work, delivery, lease, DeliveryStatus::Delivered).await;
            }
            Some((target, event)) if target.webhook.is_active() || is_test => (target, event),
            Some(_) => return self.pass_over(work, delivery, lease, DeliveryStatus::Held).await,
            None => return self.pass_over(work, delivery, lease, DeliveryStatus::Cancelled).await,
        };
        if self.services.now() > self.send_by {
            return Err(Fault::OutOfTime);
        }
        let attempt = self.attempt(&work.task, &delivery, target, &event.event.body).await?;
        delivery.record(&work.task, attempt.clone(), &self.services.settings.retry_schedule);
        self.record_attempt(&delivery, &attempt, lease, target).await?;
        self.queue_next_step(work, &delivery).await
    }

    async fn queue_next_step(&self, done: &Work, delivery: &Delivery) -> Result<(), Fault> {
        match (&done.task, delivery.next_work()) {
            (Task::Step(_), Some(next)) => self.services.queues.send(&next).await,
            _ => Ok(()),
        }
    }
}
