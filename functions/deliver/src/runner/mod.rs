//! A company's runner. It serves all of that company's lines for one shift, so their backlog costs one worker.

mod flight;
mod line;

use std::time::Duration;

use aws_lambda_events::sqs::SqsMessage;
use futures::{FutureExt, StreamExt, channel::mpsc};
use pombo_shared::{
    aws::{fault::Fault, queues, store::runners::RunnerLease},
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    lambda::batch,
    rules::line::{
        LINGER, RunnerCall,
        traffic::{Replies, Traffic},
    },
    services::{Services, metrics::Metric},
};
use tokio::sync::watch;

use self::flight::Flight;
use crate::{sender::Transport, worker::lease_time};

/// It starts nothing after this. With the longest lease, that fits the function's time-out.
const SHIFT: Duration = Duration::from_secs(25);
const LOOK_FOR_LINES_EVERY: Duration = Duration::from_secs(1);
/// After a fault, before the line or the ticket is tried again.
const REST: Duration = Duration::from_secs(15);

struct Shift<'a> {
    services: &'a Services,
    transport: &'a dyn Transport,
    company: CompanyId,
    ends_at: Time,
    traffic: watch::Sender<Traffic>,
    flights: mpsc::UnboundedSender<Flight>,
}

pub(crate) async fn answer(
    services: &Services,
    transport: &dyn Transport,
    record: &SqsMessage,
) -> Result<(), Fault> {
    let (call, now): (RunnerCall, _) = (queues::decode(record)?, services.now());
    if call.due_at > now + LINGER {
        return services.queues.send(&call).await;
    }
    // If this runner dies, all that it started has ended by then, and its paces have room again.
    let lease_end = now + SHIFT + lease_time(&services.settings);
    // A call that comes back may be that of a runner which handed over and then failed to call the next.
    let wanted_at = if batch::receives(record) > 1 {
        now
    } else {
        call.due_at
    };
    let Some((lease, handover)) = services
        .store
        .runners()
        .claim(&call.company_id, wanted_at, lease_end)
        .await?
    else {
        return Ok(());
    };
    let ((flights, to_fly), (lines, to_serve)) = (mpsc::unbounded(), mpsc::unbounded());
    let traffic = watch::Sender::new(Traffic::new(handover));
    let shift = &Shift {
        services,
        transport,
        company: call.company_id,
        ends_at: now + SHIFT,
        traffic,
        flights,
    };
    let lead = async {
        let found = shift.find_lines(lines).await;
        let handed_over = shift.hand_over(&lease).await;
        shift.flights.close_channel();
        found.and(handed_over)?;
        shift.call_next_runner().await
    };
    let serve = to_serve
        .for_each_concurrent(None, |webhook| shift.serve(webhook))
        .boxed();
    futures::join!(
        lead,
        serve,
        to_fly
            .for_each_concurrent(None, |flight| shift.fly(flight))
            .boxed()
    )
    .0
}

impl Shift<'_> {
    /// Until the shift is over, or every line is empty or resting.
    async fn find_lines(&self, to_serve: mpsc::UnboundedSender<WebhookId>) -> Result<(), Fault> {
        let mut traffic = self.traffic.subscribe();
        while !self.is_over() {
            for line in self
                .services
                .store
                .lines()
                .of_company(&self.company)
                .await?
            {
                if line.wake_at <= Some(self.services.now() + LINGER)
                    && !traffic.borrow().lines.contains_key(&line.webhook_id)
                {
                    self.traffic.send_modify(|traffic| {
                        _ = traffic
                            .lines
                            .insert(line.webhook_id.clone(), Replies::default())
                    });
                    to_serve
                        .unbounded_send(line.webhook_id)
                        .map_err(|_| Fault::OutOfTime)?;
                }
            }
            if tokio::time::timeout(
                LOOK_FOR_LINES_EVERY,
                traffic.wait_for(|it| it.lines.is_empty()),
            )
            .await
            .is_ok()
            {
                break;
            }
        }
        Ok(())
    }

    /// Its attempts in flight go on beside the next runner's, which counts them.
    async fn hand_over(&self, lease: &RunnerLease) -> Result<(), Fault> {
        self.traffic
            .subscribe()
            .wait_for(|traffic| traffic.lines.is_empty() && !traffic.is_preparing())
            .await
            .ok();
        let handover = self.traffic.borrow().handover(self.services.now());
        self.services
            .store
            .runners()
            .hand_over(lease, &handover)
            .await
    }

    /// For lines whose calls may have met this runner's lease. A later one has its call in the queue.
    async fn call_next_runner(&self) -> Result<(), Fault> {
        let (lines, now) = (
            self.services
                .store
                .lines()
                .of_company(&self.company)
                .await?,
            self.services.now(),
        );
        match lines.iter().map(|line| line.wake_at.unwrap_or(now)).min() {
            Some(due_at) if due_at <= now + LINGER => self.call_at(due_at.max(now)).await,
            _ => Ok(()),
        }
    }

    async fn call_at(&self, due_at: Time) -> Result<(), Fault> {
        self.services
            .queues
            .send(&RunnerCall {
                company_id: self.company.clone(),
                due_at,
            })
            .await
    }

    fn is_over(&self) -> bool {
        self.services.now() >= self.ends_at
    }

    fn report(&self, fault: &Fault) {
        self.services.metrics.count(Metric::Fault);
        tracing::error!(companyId = %self.company, %fault, "a line is held up");
    }
}
