//! How a bulk resend or a back-fill paces its attempts, and waits for them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    base::{
        ids::{CompanyId, DeliveryId},
        time::Time,
    },
    rules::{delivery::Delivery, webhook::Webhook},
};

/// An attempt that has not been recorded after this long is queued again, in case its message was
/// lost.
const FIRST_REQUEUE: Duration = Duration::from_secs(45);
/// How many seconds' worth of a webhook's attempts may wait unsent. Each round reads them all.
const SECONDS_UNSENT: f64 = 8.0;
const SECOND: Duration = Duration::from_secs(1);

/// An attempt that the job has queued, and has not yet seen recorded.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Awaited {
    pub company_id: CompanyId,
    pub delivery_id: DeliveryId,
    pub due_at: Time,
    /// When to assume that its message was lost.
    pub requeue_at: Time,
}

impl Awaited {
    pub fn new(delivery: &Delivery, due_at: Time) -> Self {
        Self {
            company_id: delivery.company_id.clone(),
            delivery_id: delivery.delivery_id.clone(),
            due_at,
            requeue_at: due_at + FIRST_REQUEUE,
        }
    }

    /// Notes that it is being queued again. The wait before the next time doubles.
    pub fn note_requeue(&mut self, now: Time) {
        self.requeue_at = now + now.since(self.due_at).max(FIRST_REQUEUE);
    }
}

/// How long a job waits before it looks at these attempts again. `None` if there are none.
pub fn wait_for(awaited: &[Awaited], has_progressed: bool, now: Time) -> Option<Duration> {
    let last_due_at = awaited.iter().map(|awaited| awaited.due_at).max()?;
    if has_progressed {
        return Some(SECOND);
    }
    // With sending paused, say, looking every second would only cost money.
    Some((now.since(last_due_at) / 4).clamp(SECOND, 60 * SECOND))
}

/// How many of a job's attempts may wait unsent for one webhook.
pub fn allowance(webhook: &Webhook, job_pace: u32) -> usize {
    let job_pace = f64::from(job_pace);
    let own_pace = webhook.settings.limits.per_second;
    let pace = own_pace.map_or(job_pace, |own_pace| own_pace.min(job_pace));
    (pace * SECONDS_UNSENT).ceil() as usize
}

/// The time between the `nth` attempt, counted from 1, and the next. Times are whole milliseconds,
/// so the remainder is spread over each second's attempts.
pub fn gap_after(nth: u64, per_second: u32) -> Duration {
    let millis_for = |attempts: u64| attempts * 1000 / u64::from(per_second);
    Duration::from_millis(millis_for(nth) - millis_for(nth - 1))
}
