//! Claims one delivery, sends it or says why not, and queues what follows.

use std::time::Duration;

use pombo_shared::{
    aws::{
        fault::Fault,
        store::deliveries::{Claim, Lease},
    },
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    rules::{
        delivery::{
            Delivery,
            attempt::{TIME_TO_PREPARE, TIME_TO_RECORD},
            request::Sending,
            verdict::Verdict,
            work::Work,
        },
        settings::Settings,
        webhook::{Webhook, credentials::Credentials},
    },
    services::Services,
};

use crate::sender::Transport;

mod attempt;
mod record;

pub(crate) struct Worker<'a> {
    pub(crate) services: &'a Services,
    pub(crate) transport: &'a dyn Transport,
    /// When the webhook was read. The lease runs from then.
    pub(crate) began: Time,
}

/// A webhook as it was read.
pub(crate) struct Target {
    pub(crate) webhook: Webhook,
    /// A deleted webhook has none.
    credentials: Option<Credentials>,
    /// Transactions on one webhook cancel each other, so those that share this reading take turns.
    streak_lock: tokio::sync::Mutex<()>,
}

/// Work is stopped when its lease ends, so two workers never send one delivery at the same time.
pub(crate) fn lease_time(settings: &Settings) -> Duration {
    TIME_TO_PREPARE + settings.request_timeout + TIME_TO_RECORD
}

impl Target {
    /// `None` once it is erased.
    pub(crate) async fn read(
        services: &Services,
        company: &CompanyId,
        id: &WebhookId,
    ) -> Result<Option<Self>, Fault> {
        let Some(webhook) = services.store.webhooks().get(company, id).await? else {
            return Ok(None);
        };
        let credentials = if webhook.is_deleted() {
            None
        } else {
            Some(services.keyring.open(&webhook).await?)
        };
        Ok(Some(Self {
            webhook,
            credentials,
            streak_lock: tokio::sync::Mutex::default(),
        }))
    }

    /// `None` if it cannot be signed for.
    fn sending<'a>(&'a self, settings: &'a Settings, body: &'a str) -> Option<Sending<'a>> {
        let (own, credentials) = (&self.webhook.settings, self.credentials.as_ref()?);
        let scheme = settings
            .schemes
            .suiting(own.signing, &credentials.secret)
            .ok()?;
        Some(Sending {
            url: &own.url,
            scheme,
            credentials,
            user_agent: &settings.user_agent,
            body,
        })
    }
}

impl Worker<'_> {
    pub(crate) async fn perform(
        &self,
        work: &Work,
        target: Option<&Target>,
        body: Option<&str>,
    ) -> Result<(), Fault> {
        let Services {
            store,
            queues,
            settings,
            ..
        } = self.services;
        let Work {
            company_id: company,
            event_id,
            delivery_id,
            task,
            ..
        } = work;
        match store
            .deliveries()
            .claim(
                company,
                delivery_id,
                task,
                self.began + lease_time(settings),
            )
            .await?
        {
            Claim::Won(delivery, lease) => self.settle(work, delivery, &lease, target, body).await,
            Claim::Lost(delivery) => {
                self.tell_producer(work, &delivery, target).await?;
                queues
                    .send_all(
                        work.after_lost_claim(&delivery, self.services.now())
                            .as_slice(),
                    )
                    .await
            }
            Claim::Gone => {
                tracing::warn!(
                    companyId = %company, eventId = %event_id, deliveryId = %delivery_id, "expired or erased",
                );
                Ok(())
            }
        }
    }

    async fn settle(
        &self,
        work: &Work,
        mut delivery: Delivery,
        lease: &Lease,
        target: Option<&Target>,
        body: Option<&str>,
    ) -> Result<(), Fault> {
        let settings = &self.services.settings;
        if self.services.now() > self.began + TIME_TO_PREPARE {
            return Err(Fault::OutOfTime);
        }
        let webhook = target.map(|target| &target.webhook);
        let sending = target
            .zip(body)
            .and_then(|(target, body)| target.sending(settings, body));
        let verdict = delivery.verdict(
            &work.task,
            webhook,
            body.is_some(),
            sending.is_some(),
            self.services.now(),
        );
        if let Verdict::PassOver(why) = verdict {
            self.pass_over(work, &mut delivery, lease, why, webhook)
                .await?;
            return self.tell_producer(work, &delivery, target).await;
        }
        let (target, sending) = target
            .zip(sending)
            .expect("the verdict is to send only with both");
        let (attempt, retry_after) = self
            .attempt(
                &work.task,
                &delivery,
                target.webhook.settings.signing,
                sending,
            )
            .await?;
        let wait = delivery.next_step.and_then(|step| {
            settings
                .retries
                .wait_after(step, &attempt, retry_after.as_deref())
        });
        delivery.record(&work.task, attempt.clone(), wait);
        self.record_attempt(&delivery, &attempt, lease, target)
            .await?;
        self.tell_producer(work, &delivery, Some(target)).await?;
        self.services
            .queues
            .send_all(work.sequel(&delivery).as_slice())
            .await
    }

    /// Also for a repeat of the message, since the run that abandoned the delivery may have died before this.
    async fn tell_producer(
        &self,
        work: &Work,
        delivery: &Delivery,
        target: Option<&Target>,
    ) -> Result<(), Fault> {
        let audience = self.services.settings.audience();
        let event = target.and_then(|target| audience.done(&work.task, delivery, &target.webhook));
        self.services.queues.send_all(event.as_slice()).await
    }
}

pub(crate) fn note_interruption(work: &Work, fault: &Fault) {
    let Work {
        company_id: company,
        event_id: event,
        delivery_id: delivery,
        ..
    } = work;
    tracing::warn!(companyId = %company, eventId = %event, deliveryId = %delivery, %fault, "interrupted");
}
