//! Makes the attempts that queue messages ask for: each one once, however often its message comes.
#![doc(hidden)]

mod attempt;
mod record;
mod redaction;
pub mod sender;

use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent, SqsMessage};
use futures::future::join_all;
use pombo_shared::{
    aws::{
        fault::Fault,
        queues,
        store::deliveries::{Claim, Lease},
    },
    base::{
        ids::{CompanyId, EventId, WebhookId},
        time::Time,
    },
    lambda::batch,
    rules::{
        delivery::{Delivery, DeliveryStatus, request::Sending, verdict::Verdict, work::Work},
        event::AcceptedEvent,
        settings::Settings,
        webhook::{Webhook, credentials::Credentials},
    },
    services::{Services, metrics::Metric, read_once::ReadOnce},
};
use tokio::sync::Mutex;

use self::sender::Transport;

/// For the reads and the claim. After longer, too little of the lease would be left to record a POST.
const TIME_TO_PREPARE: Duration = Duration::from_secs(10);
const TIME_TO_RECORD: Duration = Duration::from_secs(20);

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

/// A webhook as this invocation found it.
struct Target {
    webhook: Webhook,
    /// A deleted webhook has none.
    credentials: Option<Credentials>,
    /// Transactions on one webhook cancel each other, so this invocation's take turns.
    streak_turn: Mutex<()>,
}

impl Target {
    /// `None` if it cannot be signed for.
    fn sending<'a>(&'a self, settings: &'a Settings, body: &'a str) -> Option<Sending<'a>> {
        let (own, credentials) = (&self.webhook.settings, self.credentials.as_ref()?);
        let scheme = settings.schemes.suiting(own.signing, &credentials.secret).ok()?;
        Some(Sending { url: &own.url, scheme, credentials, user_agent: &settings.user_agent, body })
    }
}

impl Worker<'_> {
    async fn handle(&self, record: &SqsMessage) -> Result<(), Fault> {
        let work: Work = queues::decode(record)?;
        let result = self.run(&work).await;
        if let Err(fault) = &result {
            let Work { company_id: company, event_id: event, delivery_id: delivery, .. } = &work;
            tracing::warn!(companyId = %company, eventId = %event, deliveryId = %delivery, %fault, "interrupted");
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
        if let Some(diverted) = target.as_ref().as_ref().and_then(|target| work.diverted(&target.webhook)) {
            return queues.send(&diverted).await;
        }
        let event =
            self.events.get((company.clone(), work.event_id.clone()), store.event(company, &work.event_id)).await?;

        match store.claim(work, self.lease_end).await? {
            Claim::Won(delivery, lease) => {
                self.settle(work, delivery, &lease, (*target).as_ref(), (*event).as_ref()).await
            }
            Claim::Lost(delivery) => {
                self.tell_producer(work, &delivery).await?;
                queues.send_all(work.after_lost_claim(&delivery, self.services.now()).as_slice()).await
            }
            Claim::Gone => {
                let (event, delivery) = (&work.event_id, &work.delivery_id);
                tracing::warn!(companyId = %company, eventId = %event, deliveryId = %delivery, "expired or erased");
                Ok(())
            }
        }
    }

    async fn read_target(&self, work: &Work) -> Result<Option<Target>, Fault> {
        let webhook = self.services.store.webhook(&work.company_id, &work.delivery_id.webhook()).await?;
        let Some(webhook) = webhook else { return Ok(None) };
        let credentials = if webhook.is_deleted() { None } else { Some(self.services.keyring.open(&webhook).await?) };
        Ok(Some(Target { webhook, credentials, streak_turn: Mutex::default() }))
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
        let (webhook, event) = (target.map(|target| &target.webhook), event.filter(|event| !event.erased));
        let sending =
            target.zip(event).and_then(|(target, event)| target.sending(&self.services.settings, &event.event.body));
        let (target, sending) = match delivery.verdict(&work.task, webhook, event.is_some(), sending.is_some()) {
            Verdict::Send => target.zip(sending).expect("the verdict is to send only with both"),
            Verdict::PassOver(status) => return self.pass_over(work, delivery, lease, status, webhook).await,
            Verdict::CannotSign => {
                self.services.metrics.count(Metric::Unsigned);
                let (company, webhook_id) = (&work.company_id, work.delivery_id.webhook());
                tracing::error!(companyId = %company, webhookId = %webhook_id, "POMBO_SIGNING_SCHEME cannot sign this");
                return self.pass_over(work, delivery, lease, DeliveryStatus::Held, webhook).await;
            }
        };
        if self.services.now() > self.send_by {
            return Err(Fault::OutOfTime);
        }
        let attempt = self.attempt(&work.task, &delivery, sending).await?;
        delivery.record(&work.task, attempt.clone(), &self.services.settings.retry_schedule);
        self.record_attempt(&delivery, &attempt, lease, target).await?;
        self.tell_producer(work, &delivery).await?;
        self.services.queues.send_all(work.sequel(&delivery).as_slice()).await
    }

    /// Also for a repeat of the message, since the run that abandoned the delivery may have died before this.
    async fn tell_producer(&self, work: &Work, delivery: &Delivery) -> Result<(), Fault> {
        self.services.queues.send_all(self.services.settings.audience().done(&work.task, delivery).as_slice()).await
    }
}
