//! Claims one delivery, sends it or records why not, and returns what should follow.

mod attempt;
mod exchange;
mod next_messages;
mod record;
mod target;
mod to_aws;
mod to_url;

use std::time::Duration;

use pombo_shared::{
    aws::{
        fault::Fault,
        store::deliveries::{Claim, Lease},
    },
    base::time::Time,
    rules::{
        delivery::{
            Delivery,
            attempt::{TIME_TO_PREPARE, TIME_TO_RECORD},
            verdict::{NotSent, Verdict},
            work::Work,
        },
        notice::own_event::OwnEvent,
        settings::Settings,
    },
    services::Services,
};

pub(crate) use self::{
    exchange::{Exchange, Timer},
    next_messages::NextMessages,
    target::Target,
};
use crate::{
    order::{LastCheck, Orderer},
    sender::Transport,
};

/// Does one piece of work, whether that came from a queue or from a line.
pub(crate) struct Worker<'a> {
    pub(crate) services: &'a Services,
    pub(crate) transport: &'a dyn Transport,
    pub(crate) timer: &'a dyn Timer,
    /// When the webhook was read. The lease runs from then.
    pub(crate) began: Time,
}

/// How long a claim on a delivery lasts. A worker's caller stops it when that ends, so two workers
/// never send one delivery at the same time.
pub(crate) fn lease_time(settings: &Settings) -> Duration {
    TIME_TO_PREPARE + settings.request_timeout + TIME_TO_RECORD
}

impl Worker<'_> {
    /// Claims the delivery and, if that succeeds, does the work's task. Then it moves the
    /// delivery's chain along, if it has one. It queues nothing.
    ///
    /// `target` is `None` if the webhook is erased, and `body` if the event is gone.
    pub(crate) async fn perform(
        &self,
        work: &Work,
        target: Option<&Target>,
        body: Option<&str>,
    ) -> Result<NextMessages, Fault> {
        let mut next = self.claim_and_do(work, target, body).await?;
        // Work that comes back for another's lease moves its chain then. If it did so now as well,
        // a spare message would become two.
        let comes_back = next.work.as_ref().is_some_and(|it| it.task == work.task);
        if let Some(target) = target.filter(|_| !comes_back) {
            next.next_of_key = self.orderer(work, target).after_task().await?;
        }
        Ok(next)
    }

    fn orderer<'a>(&'a self, work: &'a Work, target: &'a Target) -> Orderer<'a> {
        Orderer {
            services: self.services,
            work,
            webhook: &target.webhook,
        }
    }

    async fn claim_and_do(
        &self,
        work: &Work,
        target: Option<&Target>,
        body: Option<&str>,
    ) -> Result<NextMessages, Fault> {
        let lease_end = self.began + lease_time(&self.services.settings);
        let deliveries = self.services.store.deliveries();
        let claim = deliveries
            .claim(&work.company_id, &work.delivery_id, &work.task, lease_end)
            .await?;

        match claim {
            Claim::Won(delivery, lease) => {
                self.send_or_pass_over(work, delivery, &lease, target, body)
                    .await
            }
            // This may be a repeat, and the first run may have died before it queued anything.
            Claim::Lost(delivery) => Ok(NextMessages {
                own_event: self.event_if_abandoned(work, &delivery, target),
                work: work.after_lost_claim(&delivery, self.services.now()),
                next_of_key: None,
            }),
            Claim::Gone => {
                tracing::warn!(
                    companyId = %work.company_id,
                    eventId = %work.event_id,
                    deliveryId = %work.delivery_id,
                    "expired or erased",
                );
                Ok(NextMessages::default())
            }
        }
    }

    /// Acts on the verdict for a claimed delivery, and records what happened.
    async fn send_or_pass_over(
        &self,
        work: &Work,
        mut delivery: Delivery,
        lease: &Lease,
        target: Option<&Target>,
        body: Option<&str>,
    ) -> Result<NextMessages, Fault> {
        let settings = &self.services.settings;
        let order = match target {
            Some(target) => self.orderer(work, target).check_claimed(&delivery).await?,
            None => LastCheck::Send,
        };
        if order == LastCheck::NotItsTurn {
            // Ends the lease, and leaves the delivery as it was.
            let deliveries = self.services.store.deliveries();
            deliveries.record(&delivery, lease, None).await?;
            return Ok(NextMessages::default());
        }
        // What is left of the lease must be enough for the POST and its record.
        if self.services.now() > self.began + TIME_TO_PREPARE {
            return Err(Fault::OutOfTime);
        }

        let webhook = target.map(|target| &target.webhook);
        let sending = match (target, body) {
            (Some(target), Some(body)) => target.sending(settings, body),
            _ => None,
        };
        let mut verdict = delivery.verdict(
            &work.task,
            webhook,
            body.is_some(),
            sending.is_some(),
            self.services.now(),
        );
        if order == LastCheck::Superseded && verdict != Verdict::PassOver(NotSent::Unwanted) {
            verdict = Verdict::PassOver(NotSent::Superseded);
        }
        if let Verdict::PassOver(why) = verdict {
            self.pass_over(work, &mut delivery, lease, why, webhook)
                .await?;
            return Ok(NextMessages {
                own_event: self.event_if_abandoned(work, &delivery, target),
                ..NextMessages::default()
            });
        }

        let (target, sending) = target
            .zip(sending)
            .expect("the verdict is to send only with both");
        let (attempt, retry_after) = self.attempt(&work.task, &delivery, target, sending).await?;

        let retries = settings.retries.of(&target.webhook);
        let wait = delivery
            .next_step
            .and_then(|step| retries.wait_after(step, &attempt, retry_after.as_deref()));
        delivery.record(&work.task, attempt.clone(), wait);
        self.record_attempt(&delivery, &attempt, lease, target)
            .await?;

        Ok(NextMessages {
            own_event: self.event_if_abandoned(work, &delivery, Some(target)),
            work: work.sequel(&delivery),
            next_of_key: None,
        })
    }

    /// The event for the producer, if this work's task is the one that abandoned the delivery.
    fn event_if_abandoned(
        &self,
        work: &Work,
        delivery: &Delivery,
        target: Option<&Target>,
    ) -> Option<OwnEvent> {
        let audience = self.services.settings.audience();
        audience.on_task_done(&work.task, delivery, &target?.webhook)
    }
}

/// Logs a fault with the ids of the work that it stopped.
pub(crate) fn log_interruption(work: &Work, fault: &Fault) {
    tracing::warn!(
        companyId = %work.company_id,
        eventId = %work.event_id,
        deliveryId = %work.delivery_id,
        %fault,
        "interrupted"
    );
}
