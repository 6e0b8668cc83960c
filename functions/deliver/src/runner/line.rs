//! Serves one webhook's line: starts its tickets in order, as its limits allow.

use std::time::Duration;

use pombo_shared::{
    aws::fault::Fault,
    base::{ids::WebhookId, time::Time},
    lambda::batch,
    rules::{
        delivery::work::Work,
        line::{Line, MAX_IDLE_WAIT, limiter::EarliestStart, pace::Pace},
    },
};
use tokio::time::{sleep, timeout};

use super::{
    shift::{DELAY_AFTER_FAULT, Shift, StartedTicket},
    snapshot::{Opening, Snapshot},
};
use crate::worker::lease_time;

/// The shortest time between two runners for a polled line, whose tickets fall due one by one.
const POLLED_LINE_RESTS: Duration = Duration::from_mins(1);

/// What to do with a line when its snapshot is of no more use.
enum Next {
    TakeSnapshot,
    PostponeUntil(Time),
}

/// How an effort to close a line ended.
#[derive(PartialEq)]
enum Closing {
    /// It is empty, or has only tickets that still wait for their poller.
    Closed,
    /// A ticket came meanwhile.
    Reopened,
}

impl Shift<'_> {
    /// Serves a line until it is closed or postponed, or the shift is over. A fault or a panic
    /// postpones this line, and stops no other.
    pub(super) async fn serve_line(&self, line: Line) {
        let opening = Opening::of(&line);
        let webhook = line.webhook_id;
        let served = batch::isolated(Duration::MAX, self.work_through(&webhook, opening)).await;
        if let Err(fault) = served {
            self.report_fault(&fault);
            let retry_at = self.services.now() + DELAY_AFTER_FAULT;
            if let Err(fault) = self.postpone(&webhook, retry_at).await {
                self.report_fault(&fault);
                // The line is still due, and must not be tried again at once.
                sleep(MAX_IDLE_WAIT).await;
            }
        }

        self.limiter.change(|limiter| limiter.remove_line(&webhook));
    }

    async fn work_through(&self, webhook: &WebhookId, mut opening: Opening) -> Result<(), Fault> {
        while !self.is_over() {
            let mut snapshot = self.take_snapshot(webhook, opening).await?;
            let none_waits = snapshot.waiting.is_empty() && !snapshot.has_more;
            let is_empty = none_waits && self.limiter.lock().is_idle(webhook);

            self.unmark_if_quick(&snapshot, is_empty).await?;
            let is_closed = match snapshot.opening {
                Opening::Closed => is_empty,
                Opening::Plain => is_empty && self.close(webhook).await? == Closing::Closed,
                // If the opener has ended, the next snapshot shows whether the line went with it.
                Opening::Opener(_) => false,
            };
            if is_closed {
                break;
            }

            match self.start_in_turn(webhook, &mut snapshot).await {
                Next::TakeSnapshot => {}
                Next::PostponeUntil(at) => return self.postpone(webhook, at).await,
            }
            opening = snapshot.opening;
        }
        Ok(())
    }

    /// Starts the snapshot's tickets as their turns come, and sleeps in between. Returns when the
    /// snapshot is used up or stale, or the next turn is too far off to wait for.
    async fn start_in_turn(&self, webhook: &WebhookId, snapshot: &mut Snapshot) -> Next {
        let lifetime = snapshot_lifetime(self.limiter.lock().line_count());
        let stale_at = (self.services.now() + lifetime).min(self.ends_at);

        while self.services.now() < stale_at {
            let next_turn = self.start_allowed_tickets(webhook, snapshot);
            let now = self.services.now();
            let change = self.limiter.next_change();
            let (has_room, is_idle) = {
                let limiter = self.limiter.lock();
                let room = limiter.room(webhook, snapshot.limits);
                (room > 0, limiter.is_idle(webhook))
            };

            // A new snapshot is of use once more tickets could start, or the line could close.
            let is_worth_reading = if snapshot.has_more { has_room } else { is_idle };
            if snapshot.waiting.is_empty() && is_worth_reading {
                break;
            }
            if let Some(turn) = next_turn
                && is_idle
                && turn > now + MAX_IDLE_WAIT
            {
                return Next::PostponeUntil(turn);
            }

            let wake_at = next_turn.map_or(stale_at, |turn| turn.min(stale_at));
            let sleep_ran_out = timeout(wake_at.since(now), change).await.is_err();

            // Turns go by the clock. If that has not kept up with the sleep, and the line is not
            // just waiting for this runner's own attempts, waiting again might never end.
            let clock_is_behind = sleep_ran_out && self.services.now() < wake_at;
            if clock_is_behind && (is_idle || self.limiter.lock().has_inherited(webhook)) {
                return Next::PostponeUntil(next_turn.unwrap_or(wake_at));
            }
        }
        Next::TakeSnapshot
    }

    /// Starts each waiting ticket that the limiter allows now, and takes it out of the snapshot.
    /// Returns the earliest time at which a pace lets one of the others start, if any is known.
    fn start_allowed_tickets(&self, webhook: &WebhookId, snapshot: &mut Snapshot) -> Option<Time> {
        let now = self.services.now();
        let lease_end = snapshot.read_at + lease_time(&self.services.settings);
        let mut next_turn: Option<Time> = None;

        // A start makes room for no other line, so none needs waking.
        let mut limiter = self.limiter.lock();
        // This runs at each change of the limiter, over hundreds of tickets. So once one must wait,
        // those that have the same limits are passed by without a look.
        let mut held_up: Option<Work> = None;
        let mut passed_by = 0;
        while let Some(ticket) = snapshot.waiting.get(passed_by) {
            let work = &ticket.work;
            if held_up.as_ref().is_some_and(|it| it.has_limits_of(work)) {
                passed_by += 1;
                continue;
            }
            if limiter.is_full_for(webhook) {
                break;
            }

            let paces = Pace::all_of(work, snapshot.limits);
            // A test ignores its webhook's limits, but not the runner's.
            let has_room = work.test || limiter.room(webhook, snapshot.limits) > 0;
            let start = has_room.then(|| limiter.earliest_start(&paces, now));
            if let Some(EarliestStart::At(turn)) = start {
                next_turn = Some(next_turn.map_or(turn, |other| other.min(turn)));
            }
            if start != Some(EarliestStart::Now) {
                held_up = Some(work.clone());
                passed_by += 1;
                continue;
            }

            let ticket = snapshot.waiting.remove(passed_by);
            limiter.start(&ticket, &paces, lease_end);
            let started = StartedTicket {
                is_opener: snapshot.opening.is_by(&ticket),
                ticket,
                paces,
                target: snapshot.target.clone(),
                read_at: snapshot.read_at,
            };
            // The channel closes only after the last line has been served.
            self.started_tickets.unbounded_send(started).ok();
        }
        next_turn
    }

    /// Takes the slow mark off a webhook whose penalty is over and whose receiver is quick again.
    async fn unmark_if_quick(&self, snapshot: &Snapshot, is_empty: bool) -> Result<(), Fault> {
        let Some(target) = &*snapshot.target else {
            return Ok(());
        };
        let webhook = &target.webhook;

        let speed = self.limiter.lock().reply_speed(&webhook.webhook_id);
        if speed.is_quick(is_empty) && webhook.may_lose_slow_mark(snapshot.read_at) {
            self.services.store.health().unmark_slow(webhook).await?;
        }
        Ok(())
    }

    /// Closes a line that seemed empty.
    ///
    /// It marks the line as closing before it looks for tickets once more. A writer adds its ticket
    /// before it looks at the line, so whichever comes second sees the other.
    async fn close(&self, webhook: &WebhookId) -> Result<Closing, Fault> {
        let lines = self.services.store.lines();
        let company = &self.company;
        lines.begin_closing(company, webhook).await?;

        let head = lines.first_tickets(company, webhook, 1).await?;
        let Some(first) = head.items.first() else {
            lines.close(company, webhook).await?;
            return Ok(Closing::Closed);
        };

        let now = self.services.now();
        if let Some(deadline) = first.polled_until.filter(|deadline| *deadline > now) {
            // The sweep calls a runner then.
            lines
                .wake_by(company, webhook, deadline.max(now + POLLED_LINE_RESTS))
                .await?;
            return Ok(Closing::Closed);
        }
        lines.wake_at(company, webhook, now).await?;
        Ok(Closing::Reopened)
    }

    /// Makes the line due at `until`, and queues a call for then. A line that is due soon needs no
    /// call: this runner finds it again, or calls the next when it hands over.
    async fn postpone(&self, webhook: &WebhookId, until: Time) -> Result<(), Fault> {
        let lines = self.services.store.lines();
        lines.wake_at(&self.company, webhook, until).await?;

        if until > self.services.now() + MAX_IDLE_WAIT {
            self.call_runner_at(until).await?;
        }
        Ok(())
    }
}

/// How long a snapshot is used for: 1 s, and up to 3 s when there are many lines to read.
fn snapshot_lifetime(line_count: usize) -> Duration {
    let extra_seconds = (line_count as u64 / 20).min(2);
    Duration::from_secs(1 + extra_seconds)
}
