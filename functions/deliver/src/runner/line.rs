//! Serves one webhook's line: starts its tickets in order, as its limits allow.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use pombo_shared::{
    aws::{fault::Fault, store::Slice},
    base::{ids::WebhookId, time::Time},
    lambda::batch,
    rules::{
        line::{
            LINGER, Ticket,
            traffic::{Opening, Pace},
        },
        webhook::limits::Limits,
    },
};

use super::{REST, Shift, flight::Flight};
use crate::worker::{Target, lease_time};

/// A receiver that answers this many quickly in a row is no longer slow.
const QUICK_RUN: u32 = 20;

/// The webhook and the head of its line, as they were read.
struct Look {
    at: Time,
    target: Arc<Option<Target>>,
    /// None for a webhook that is stopped, since nothing but a test is sent to it.
    limits: Limits,
    waiting: Vec<Ticket>,
    has_more: bool,
}

enum Next {
    LookAgain,
    RestUntil(Time),
}

impl Shift<'_> {
    pub(super) async fn serve(&self, webhook: WebhookId) {
        if let Err(fault) = batch::isolated(Duration::MAX, self.work_through(&webhook)).await {
            self.report(&fault);
            if let Err(fault) = self.rest(&webhook, self.services.now() + REST).await {
                self.report(&fault);
                // The line is still due, and must not be tried again at once.
                tokio::time::sleep(LINGER).await;
            }
        }
        self.traffic
            .send_modify(|traffic| _ = traffic.lines.remove(&webhook));
    }

    async fn work_through(&self, webhook: &WebhookId) -> Result<(), Fault> {
        while !self.is_over() {
            let mut look = self.look(webhook).await?;
            let is_empty = look.waiting.is_empty() && !look.has_more && self.is_idle(webhook);
            self.unmark_if_quick(&look, is_empty).await?;
            if is_empty && self.close(webhook).await? {
                break;
            }
            if let Next::RestUntil(at) = self.start_in_turn(webhook, &mut look).await {
                return self.rest(webhook, at).await;
            }
        }
        Ok(())
    }

    async fn look(&self, webhook: &WebhookId) -> Result<Look, Fault> {
        let (services, at) = (self.services, self.services.now());
        let target = Arc::new(Target::read(services, &self.company, webhook).await?);
        let active = target
            .as_ref()
            .as_ref()
            .map(|target| &target.webhook)
            .filter(|webhook| webhook.is_active());
        let limits = active
            .map(|webhook| webhook.settings.limits)
            .unwrap_or_default();
        let (room, has_inherited, in_flight) = {
            let traffic = self.traffic.borrow();
            (
                // Every line may be reading at once, so none reads for all that it could borrow.
                traffic.room(webhook, limits).min(traffic.even_share()),
                traffic.has_inherited(webhook),
                traffic.in_flight(webhook).cloned().collect::<BTreeSet<_>>(),
            )
        };
        if room == 0 && !has_inherited {
            return Ok(Look {
                at,
                target,
                limits,
                waiting: Vec::new(),
                has_more: true,
            });
        }
        // Those in flight are read again each time, so enough are taken to make that worth while.
        let wanted = limits
            .per_second
            .map_or(room, |pace| room.min(2 * pace as usize))
            .max(in_flight.len() / 2)
            + 5;
        let Slice {
            items: mut waiting,
            next,
        } = services
            .store
            .lines()
            .first_tickets(&self.company, webhook, in_flight.len() + wanted)
            .await?;
        let is_covered = |place: &str| {
            next.is_none()
                || waiting
                    .last()
                    .is_some_and(|last| place < last.place.as_str())
        };
        let is_gone = |place: &str| {
            is_covered(place)
                && waiting
                    .binary_search_by(|it| it.place.as_str().cmp(place))
                    .is_err()
        };
        self.traffic
            .send_modify(|traffic| traffic.forget_ended(webhook, is_gone, services.now()));
        waiting.retain(|ticket| !in_flight.contains(&ticket.place));
        Ok(Look {
            at,
            target,
            limits,
            waiting,
            has_more: next.is_some(),
        })
    }

    /// Until the look is used up or is stale.
    async fn start_in_turn(&self, webhook: &WebhookId, look: &mut Look) -> Next {
        let mut changes = self.traffic.subscribe();
        let patience = Duration::from_secs(1 + (changes.borrow().lines.len() as u64 / 20).min(2));
        let stale_at = (self.services.now() + patience).min(self.ends_at);
        while self.services.now() < stale_at {
            let (next_turn, now) = (self.start_what_may(webhook, look), self.services.now());
            let (has_room, is_idle) = (
                changes.borrow_and_update().room(webhook, look.limits) > 0,
                self.is_idle(webhook),
            );
            if look.waiting.is_empty() && if look.has_more { has_room } else { is_idle } {
                break;
            }
            if let Some(at) = next_turn.filter(|at| is_idle && *at > now + LINGER) {
                return Next::RestUntil(at);
            }
            let wake_at = next_turn.map_or(stale_at, |at| at.min(stale_at));
            let has_slept = tokio::time::timeout(wake_at.since(now), changes.changed())
                .await
                .is_err();
            // Turns go by the clock. If that has not kept up with the sleep, waiting again might never end.
            if has_slept
                && self.services.now() < wake_at
                && (is_idle || self.traffic.borrow().has_inherited(webhook))
            {
                return Next::RestUntil(next_turn.unwrap_or(wake_at));
            }
        }
        Next::LookAgain
    }

    /// Returns when a pace next lets one start.
    fn start_what_may(&self, webhook: &WebhookId, look: &mut Look) -> Option<Time> {
        let (now, mut next_turn) = (self.services.now(), None::<Time>);
        let until = look.at + lease_time(&self.services.settings);
        self.traffic.send_if_modified(|traffic| {
            look.waiting.retain(|ticket| {
                if traffic.is_full()
                    || (traffic.room(webhook, look.limits) == 0 && !ticket.work.test)
                {
                    return true;
                }
                let paces = Pace::all_of(&ticket.work, look.limits);
                match traffic.opening(&paces, now) {
                    Opening::Now => {
                        traffic.begin(ticket, &paces, until);
                        let flight = Flight {
                            ticket: ticket.clone(),
                            paces,
                            target: look.target.clone(),
                            began: look.at,
                        };
                        return self.flights.unbounded_send(flight).is_err();
                    }
                    Opening::At(at) => {
                        next_turn = Some(next_turn.map_or(at, |earlier| earlier.min(at)))
                    }
                    Opening::Later => {}
                }
                true
            });
            // A start makes room for nobody, so nobody is woken.
            false
        });
        next_turn
    }

    async fn unmark_if_quick(&self, look: &Look, is_empty: bool) -> Result<(), Fault> {
        let Some(Target { webhook, .. }) = &*look.target else {
            return Ok(());
        };
        let replies = self.traffic.borrow().lines[&webhook.webhook_id];
        let is_quick = replies.quick_in_a_row
            >= if is_empty && !replies.any_slow {
                1
            } else {
                QUICK_RUN
            };
        if is_quick && webhook.may_lose_slow_mark(look.at) {
            self.services.store.health().unmark_slow(webhook).await
        } else {
            Ok(())
        }
    }

    /// False when a ticket has come meanwhile.
    async fn close(&self, webhook: &WebhookId) -> Result<bool, Fault> {
        let (store, company) = (&self.services.store, &self.company);
        store.lines().wake_at(company, webhook, None).await?;
        if store
            .lines()
            .first_tickets(company, webhook, 1)
            .await?
            .items
            .is_empty()
        {
            return store.lines().close(company, webhook).await.map(|()| true);
        }
        store
            .lines()
            .wake_at(company, webhook, Some(self.services.now()))
            .await
            .map(|()| false)
    }

    async fn rest(&self, webhook: &WebhookId, until: Time) -> Result<(), Fault> {
        self.services
            .store
            .lines()
            .wake_at(&self.company, webhook, Some(until))
            .await?;
        if until > self.services.now() + LINGER {
            self.call_at(until).await
        } else {
            Ok(())
        }
    }

    fn is_idle(&self, webhook: &WebhookId) -> bool {
        self.traffic.borrow().in_flight(webhook).next().is_none()
    }
}
