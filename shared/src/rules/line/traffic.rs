//! A runner's account of what it has started, which says when the next attempt may start.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::Ticket;
use crate::{
    base::{ids::WebhookId, time::Time},
    rules::{
        delivery::work::Work,
        webhook::limits::{Limits, MAX_IN_FLIGHT, SLOW_AFTER},
    },
};

/// How far ahead of its even spacing an attempt may start. Under a second, so that 10 s never see 11 seconds' worth.
const BURST_MICROS: i64 = 500_000;
/// Lambda has 1,024 file descriptors.
const MAX_OPEN: usize = 500;
/// A line with more than its even share starts nothing once this many are open, which leaves room for the others.
const MAX_OPEN_TO_BORROW: usize = 400;
/// More would only queue for DynamoDB, and use up their time to prepare.
const MAX_PREPARING: usize = 32;
/// Of bodies being sent, each of which is in memory about three times.
const MAX_BYTES: usize = 32 << 20;

/// One pace that an attempt must keep: its webhook's, or its job's.
#[derive(Debug, Clone)]
pub struct Pace {
    owner: String,
    interval_micros: i64,
}

/// What one runner leaves for the next.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Handover {
    /// Calls that were due before this have been answered.
    handed_over_at: Option<Time>,
    /// In Unix microseconds, by webhook or job.
    next_slots: BTreeMap<String, i64>,
    /// The places of each webhook's tickets that are under way, and when each has surely ended.
    in_flight: BTreeMap<WebhookId, BTreeMap<String, Time>>,
}

#[derive(Debug, Default)]
pub struct Traffic {
    all: Handover,
    /// The places that this runner started. The rest in flight are earlier runners'.
    own: BTreeSet<String>,
    /// Attempts that have a slot of a pace, and have yet to send. They use it when they do, so that a slow claim
    /// cannot bunch them.
    reserved: BTreeMap<String, i64>,
    preparing: usize,
    bytes: usize,
    /// The lines being served, each with its latest replies.
    pub lines: BTreeMap<WebhookId, Replies>,
}

#[derive(Debug, Default, Clone, Copy)]
pub struct Replies {
    pub quick_in_a_row: u32,
    pub any_slow: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Now,
    At(Time),
    /// Not before another attempt has sent or ended.
    Later,
}

impl Pace {
    pub fn all_of(work: &Work, limits: Limits) -> Vec<Self> {
        let pace = |owner: String, per_second: f64| Self {
            owner,
            interval_micros: (1e6 / per_second).ceil() as i64,
        };
        let of_webhook = limits
            .per_second
            .filter(|_| !work.test)
            .map(|it| pace(work.delivery_id.webhook().to_string(), it));
        let of_job = work
            .task
            .resend_id()
            .zip(work.job_pace)
            .map(|(job, it)| pace(job.clone().into(), it.into()));
        of_webhook.into_iter().chain(of_job).collect()
    }
}

impl Traffic {
    pub fn new(handover: Handover) -> Self {
        Self {
            all: handover,
            ..Self::default()
        }
    }

    pub fn handover(&self, now: Time) -> Handover {
        let mut handover = Handover {
            handed_over_at: Some(now),
            ..self.all.clone()
        };
        handover
            .next_slots
            .retain(|_, slot| *slot > now.millis() * 1000);
        handover
            .in_flight
            .retain(|_, places| places.values().any(|until| *until > now));
        handover
    }

    pub fn in_flight(&self, webhook: &WebhookId) -> impl Iterator<Item = &String> {
        self.all
            .in_flight
            .get(webhook)
            .into_iter()
            .flat_map(BTreeMap::keys)
    }

    pub fn has_inherited(&self, webhook: &WebhookId) -> bool {
        self.in_flight(webhook)
            .any(|place| !self.own.contains(place))
    }

    /// An earlier runner's attempt has ended once its ticket is gone.
    pub fn forget_ended(&mut self, webhook: &WebhookId, is_gone: impl Fn(&str) -> bool, now: Time) {
        if let Some(places) = self.all.in_flight.get_mut(webhook) {
            places.retain(|place, until| {
                self.own.contains(place) || (*until > now && !is_gone(place))
            });
        }
    }

    /// How many more a webhook may have in flight: its even share of the runner, and what other lines leave unused.
    pub fn room(&self, webhook: &WebhookId, limits: Limits) -> usize {
        let in_flight = self.all.in_flight.get(webhook).map_or(0, BTreeMap::len);
        let within_limit =
            (limits.max_in_flight.unwrap_or(MAX_IN_FLIGHT) as usize).saturating_sub(in_flight);
        let within_share = self.even_share().saturating_sub(in_flight);
        let unused = MAX_OPEN_TO_BORROW.saturating_sub(self.own.len());
        within_limit.min(within_share.max(unused))
    }

    pub fn even_share(&self) -> usize {
        (MAX_OPEN / self.lines.len().max(1)).max(1)
    }

    pub fn is_full(&self) -> bool {
        self.own.len() >= MAX_OPEN || self.preparing >= MAX_PREPARING || self.bytes >= MAX_BYTES
    }

    pub fn is_preparing(&self) -> bool {
        self.preparing > 0
    }

    pub fn opening(&self, paces: &[Pace], now: Time) -> Opening {
        let mut latest = 0;
        for Pace {
            owner,
            interval_micros,
        } in paces
        {
            let ahead = self.reserved.get(owner).unwrap_or(&0) * interval_micros;
            if ahead > BURST_MICROS {
                return Opening::Later;
            }
            latest =
                latest.max(self.all.next_slots.get(owner).unwrap_or(&0) + ahead - BURST_MICROS);
        }
        let at = Time::from_millis((latest + 999) / 1000);
        if at <= now {
            Opening::Now
        } else {
            Opening::At(at)
        }
    }

    pub fn begin(&mut self, ticket: &Ticket, paces: &[Pace], until: Time) {
        self.all
            .in_flight
            .entry(ticket.work.delivery_id.webhook())
            .or_default()
            .insert(ticket.place.clone(), until);
        self.own.insert(ticket.place.clone());
        self.preparing += 1;
        paces
            .iter()
            .for_each(|pace| *self.reserved.entry(pace.owner.clone()).or_default() += 1);
    }

    /// Ends an attempt's preparation. If it sends nothing, its slots go to the next.
    pub fn prepared(&mut self, paces: &[Pace], sent_bytes: Option<usize>, now: Time) {
        (self.preparing, self.bytes) = (self.preparing - 1, self.bytes + sent_bytes.unwrap_or(0));
        for pace in paces {
            *self.reserved.entry(pace.owner.clone()).or_default() -= 1;
            if sent_bytes.is_some() {
                let slot = self.all.next_slots.entry(pace.owner.clone()).or_default();
                *slot = (*slot).max(now.millis() * 1000) + pace.interval_micros;
            }
        }
    }

    pub fn answered(&mut self, webhook: &WebhookId, took: Duration) {
        if let Some(replies) = self.lines.get_mut(webhook) {
            let is_slow = took >= SLOW_AFTER;
            *replies = Replies {
                quick_in_a_row: if is_slow {
                    0
                } else {
                    replies.quick_in_a_row + 1
                },
                any_slow: replies.any_slow || is_slow,
            };
        }
    }

    pub fn end(&mut self, ticket: &Ticket, sent_bytes: Option<usize>) {
        self.all
            .in_flight
            .entry(ticket.work.delivery_id.webhook())
            .or_default()
            .remove(&ticket.place);
        self.own.remove(&ticket.place);
        self.bytes -= sent_bytes.unwrap_or(0);
    }
}
