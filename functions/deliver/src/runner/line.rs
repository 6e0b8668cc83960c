//! Serves one webhook's line: starts its tickets in order, as its limits allow.

use std::time::Duration;

use pombo_shared::{
    aws::fault::Fault,
    base::{ids::WebhookId, time::Time},
    lambda::batch,
    rules::line::{MAX_IDLE_WAIT, limiter::EarliestStart, pace::Pace},
};
use tokio::time::{sleep, timeout};

use super::{
    shift::{DELAY_AFTER_FAULT, Shift, StartedTicket},
    snapshot::Snapshot,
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
    pub(super) async fn serve_line(&self, webhook: WebhookId) {
        let served = batch::isolated(Duration::MAX, self.work_through(&webhook)).await;
        if let Err(fault) = served {
            self.report_fault(&fault);
            let retry_at = self.services.now() + DELAY_AFTER_FAULT;
            if let Err(fault) = self.postpone(&webhook, retry_at).await {
                self.report_fault(&fault);
                // The line is still due, and must not be tried again at once.
                sleep(MAX_IDLE_WAIT).await;
            }
        }

        self.limiter
            .send_modify(|limiter| limiter.remove_line(&webhook));
    }

    async fn work_through(&self, webhook: &WebhookId) -> Result<(), Fault> {
        while !self.is_over() {
            let mut snapshot = self.take_snapshot(webhook).await?;
            let none_waits = snapshot.waiting.is_empty() && !snapshot.has_more;
            let is_empty = none_waits && self.limiter.borrow().is_idle(webhook);

            self.unmark_if_quick(&snapshot, is_empty).await?;
            if is_empty && self.close(webhook).await? == Closing::Closed {
                break;
            }

            match self.start_in_turn(webhook, &mut snapshot).await {
                Next::TakeSnapshot => {}
                Next::PostponeUntil(at) => return self.postpone(webhook, at).await,
            }
        }
        Ok(())
    }

    /// Starts the snapshot's tickets as their turns come, and sleeps in between. Returns when the
    /// snapshot is used up or stale, or the next turn is too far off to wait for.
    async fn start_in_turn(&self, webhook: &WebhookId, snapshot: &mut Snapshot) -> Next {
        let mut changes = self.limiter.subscribe();
        let lifetime = snapshot_lifetime(changes.borrow().line_count());
        let stale_at = (self.services.now() + lifetime).min(self.ends_at);

        while self.services.now() < stale_at {
            let next_turn = self.start_allowed_tickets(webhook, snapshot);
            let now = self.services.now();
            // Marks the limiter as seen, so that only a later change ends the sleep below.
            let (has_room, is_idle) = {
                let limiter = changes.borrow_and_update();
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
            let sleep_ran_out = timeout(wake_at.since(now), changes.changed())
                .await
                .is_err();

            // Turns go by the clock. If that has not kept up with the sleep, and the line is not
            // just waiting for this runner's own attempts, waiting again might never end.
            let clock_is_behind = sleep_ran_out && self.services.now() < wake_at;
            if clock_is_behind && (is_idle || self.limiter.borrow().has_inherited(webhook)) {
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

        self.limiter.send_if_modified(|limiter| {
            for ticket in std::mem::take(&mut snapshot.waiting) {
                // A test ignores its webhook's limits, but not the runner's.
                let has_room = ticket.work.test || limiter.room(webhook, snapshot.limits) > 0;
                if limiter.is_full_for(webhook) || !has_room {
                    snapshot.waiting.push(ticket);
                    continue;
                }

                let paces = Pace::all_of(&ticket.work, snapshot.limits);
                match limiter.earliest_start(&paces, now) {
                    EarliestStart::Now => {
                        limiter.start(&ticket, &paces, lease_end);
                        let started = StartedTicket {
                            ticket,
                            paces,
                            target: snapshot.target.clone(),
                            read_at: snapshot.read_at,
                        };
                        if let Err(unsent) = self.started_tickets.unbounded_send(started) {
                            snapshot.waiting.push(unsent.into_inner().ticket);
                        }
                    }
                    EarliestStart::At(turn) => {
                        next_turn = Some(next_turn.map_or(turn, |other| other.min(turn)));
                        snapshot.waiting.push(ticket);
                    }
                    EarliestStart::Unknown => snapshot.waiting.push(ticket),
                }
            }
            // Reports no change: a start makes room for no other line, so none needs waking.
            false
        });
        next_turn
    }

    /// Takes the slow mark off a webhook whose penalty is over and whose receiver is quick again.
    async fn unmark_if_quick(&self, snapshot: &Snapshot, is_empty: bool) -> Result<(), Fault> {
        let Some(target) = &*snapshot.target else {
            return Ok(());
        };
        let webhook = &target.webhook;

        let speed = self.limiter.borrow().reply_speed(&webhook.webhook_id);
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
        lines.wake_at(company, webhook, None).await?;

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
        lines.wake_at(company, webhook, Some(now)).await?;
        Ok(Closing::Reopened)
    }

    /// Makes the line due at `until`, and queues a call for then. A line that is due soon needs no
    /// call: this runner finds it again, or calls the next when it hands over.
    async fn postpone(&self, webhook: &WebhookId, until: Time) -> Result<(), Fault> {
        let lines = self.services.store.lines();
        lines.wake_at(&self.company, webhook, Some(until)).await?;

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
