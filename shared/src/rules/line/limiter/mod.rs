//! Counts the attempts that a runner has started, and says when the next may start.
//!
//! The runner reports each attempt at four points:
//!
//! 1. [`Limiter::start`]: the attempt is in flight, and reserves a slot of each of its paces. It is
//!    *preparing* while it reads the body and claims the delivery.
//! 2. [`Limiter::note_body`] gives the size of the body, which until then counts as the largest.
//! 3. [`Limiter::note_post`] spends those slots at the moment of the POST, so that slow claims
//!    cannot bunch the POSTs. If there is no POST, [`Limiter::note_no_post`] gives them back.
//! 4. [`Limiter::finish`]: the attempt is no longer in flight.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use super::{Ticket, handover::Handover, pace::Pace, reply_speed::ReplySpeed};
use crate::{
    base::{ids::WebhookId, time::Time},
    rules::{
        event::MAX_EVENT_BYTES,
        webhook::limits::{Limits, MAX_IN_FLIGHT},
    },
};

/// How far ahead of its even spacing an attempt may start. It is under a second, so that no 10 s
/// see 11 seconds' worth.
const BURST_MICROS: i64 = 500_000;
/// The most attempts that one runner has in flight. Lambda has 1,024 file descriptors.
const MAX_OPEN: usize = 500;
/// A line with more than its even share starts nothing once this many are in flight, which leaves
/// room for the other lines.
const MAX_OPEN_TO_BORROW: usize = 400;
/// The most attempts that prepare at once. More would only queue for DynamoDB, and use up their
/// time to prepare.
const MAX_PREPARING: usize = 32;
/// The most bytes of bodies held. Each body is in memory about three times.
const MAX_BYTES: usize = 20 << 20;
/// A line that has an attempt in flight starts nothing once this many bytes are held, which leaves
/// room for the other lines.
const MAX_BYTES_TO_BORROW: usize = 16 << 20;

/// Holds one runner to its webhooks' limits, its jobs' paces and its own capacity.
#[derive(Debug, Default)]
pub struct Limiter {
    /// The paces and the attempts in flight, of this runner and of earlier ones.
    all: Handover,
    /// The places of the tickets that this runner started, each with the bytes that it counts for.
    /// The rest in flight are *inherited*.
    own: BTreeMap<String, usize>,
    /// For each pace's owner, how many attempts have reserved a slot and have yet to POST.
    reserved: BTreeMap<String, i64>,
    /// How many attempts have started and have yet to POST.
    preparing: usize,
    /// The sum of the bytes in `own`.
    bytes: usize,
    /// The lines being served.
    lines: BTreeMap<WebhookId, ReplySpeed>,
}

/// When an attempt's paces let it start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EarliestStart {
    Now,
    At(Time),
    /// A whole burst is reserved. The time is not known until one of those attempts has prepared.
    Unknown,
}

impl Limiter {
    /// Continues from where the last runner stopped.
    pub fn new(handover: Handover) -> Self {
        Self {
            all: handover,
            ..Self::default()
        }
    }

    /// What the next runner needs: the slots still ahead, and the attempts that may be in flight.
    pub fn handover(&self, now: Time) -> Handover {
        let mut handover = self.all.clone();
        handover.handed_over_at = Some(now);
        handover.next_slots.retain(|_, slot| *slot > micros(now));
        handover
            .in_flight
            .retain(|_, places| places.values().any(|ends_by| *ends_by > now));
        handover
    }

    /// Notes that the runner has begun to serve a line.
    pub fn add_line(&mut self, webhook: WebhookId) {
        self.lines.insert(webhook, ReplySpeed::default());
    }

    /// Notes that the runner has stopped serving a line. Its attempts in flight still count.
    pub fn remove_line(&mut self, webhook: &WebhookId) {
        self.lines.remove(webhook);
    }

    pub fn has_line(&self, webhook: &WebhookId) -> bool {
        self.lines.contains_key(webhook)
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// How quickly the webhook's receiver has answered. Panics unless its line is being served.
    pub fn reply_speed(&self, webhook: &WebhookId) -> ReplySpeed {
        self.lines[webhook]
    }

    /// The places of the webhook's tickets in flight, inherited ones included.
    pub fn in_flight(&self, webhook: &WebhookId) -> impl Iterator<Item = &String> {
        let places = self.all.in_flight.get(webhook);
        places.into_iter().flat_map(BTreeMap::keys)
    }

    /// Whether the webhook has no attempt in flight.
    pub fn is_idle(&self, webhook: &WebhookId) -> bool {
        self.in_flight(webhook).next().is_none()
    }

    /// Whether an earlier runner may still have an attempt in flight for the webhook.
    pub fn has_inherited(&self, webhook: &WebhookId) -> bool {
        self.in_flight(webhook)
            .any(|place| !self.own.contains_key(place))
    }

    /// Stops counting the inherited attempts that have ended: those whose lease has run out, and
    /// those whose ticket `is_gone` from the line.
    pub fn forget_ended(&mut self, webhook: &WebhookId, is_gone: impl Fn(&str) -> bool, now: Time) {
        let Some(places) = self.all.in_flight.get_mut(webhook) else {
            return;
        };
        places.retain(|place, ends_by| {
            self.own.contains_key(place) || (*ends_by > now && !is_gone(place))
        });
    }

    /// How many more attempts a webhook may have in flight. Within its own limit, it gets its even
    /// share of the runner, or what the other lines leave unused if that is more.
    pub fn room(&self, webhook: &WebhookId, limits: Limits) -> usize {
        let in_flight = self.all.in_flight.get(webhook).map_or(0, BTreeMap::len);
        let limit = limits.max_in_flight.unwrap_or(MAX_IN_FLIGHT) as usize;

        let within_limit = limit.saturating_sub(in_flight);
        let within_share = self.even_share().saturating_sub(in_flight);
        let unused = MAX_OPEN_TO_BORROW.saturating_sub(self.own.len());
        within_limit.min(within_share.max(unused))
    }

    /// The runner's capacity, divided among the lines that it serves.
    pub fn even_share(&self) -> usize {
        (MAX_OPEN / self.lines.len().max(1)).max(1)
    }

    /// Whether the runner has no capacity just now for another attempt to this webhook.
    pub fn is_full_for(&self, webhook: &WebhookId) -> bool {
        let max_bytes = if self.is_idle(webhook) {
            MAX_BYTES
        } else {
            MAX_BYTES_TO_BORROW
        };
        self.own.len() >= MAX_OPEN || self.preparing >= MAX_PREPARING || self.bytes >= max_bytes
    }

    /// Whether any attempt has started and has yet to POST.
    pub fn is_preparing(&self) -> bool {
        self.preparing > 0
    }

    /// When all of `paces` allow another attempt, after those that have reserved a slot.
    pub fn earliest_start(&self, paces: &[Pace], now: Time) -> EarliestStart {
        let mut start_micros = 0;
        for pace in paces {
            let reserved_slots = self.reserved.get(&pace.owner).unwrap_or(&0);
            let reserved_micros = reserved_slots * pace.interval_micros;
            if reserved_micros > BURST_MICROS {
                return EarliestStart::Unknown;
            }
            let next_slot = self.all.next_slots.get(&pace.owner).unwrap_or(&0);
            start_micros = start_micros.max(next_slot + reserved_micros - BURST_MICROS);
        }

        // Rounds up, so that nothing starts early.
        let start = Time::from_millis((start_micros + 999) / 1000);
        if start <= now {
            EarliestStart::Now
        } else {
            EarliestStart::At(start)
        }
    }

    /// Counts the ticket as in flight and preparing, and reserves a slot of each pace. `ends_by` is
    /// the end of the attempt's lease.
    pub fn start(&mut self, ticket: &Ticket, paces: &[Pace], ends_by: Time) {
        self.places_of_line(ticket)
            .insert(ticket.place.clone(), ends_by);
        self.note_body(ticket, MAX_EVENT_BYTES);
        self.preparing += 1;
        for pace in paces {
            *self.reserved.entry(pace.owner.clone()).or_default() += 1;
        }
    }

    /// Counts a started attempt as holding a body of this size.
    pub fn note_body(&mut self, ticket: &Ticket, bytes: usize) {
        let counted_before = self.own.insert(ticket.place.clone(), bytes);
        self.bytes = self.bytes + bytes - counted_before.unwrap_or(0);
    }

    /// Ends an attempt's preparation with a POST, which spends its slots.
    pub fn note_post(&mut self, paces: &[Pace], now: Time) {
        self.end_preparation(paces);
        for pace in paces {
            let slot = self.all.next_slots.entry(pace.owner.clone()).or_default();
            *slot = (*slot).max(micros(now)) + pace.interval_micros;
        }
    }

    /// Ends an attempt's preparation without a POST. Its slots go to the next attempt.
    pub fn note_no_post(&mut self, paces: &[Pace]) {
        self.end_preparation(paces);
    }

    /// Notes how long a POST took, if the webhook's line is still being served.
    pub fn note_reply(&mut self, webhook: &WebhookId, took: Duration) {
        if let Some(speed) = self.lines.get_mut(webhook) {
            speed.note_reply(took);
        }
    }

    /// Stops counting the ticket as in flight.
    pub fn finish(&mut self, ticket: &Ticket) {
        self.places_of_line(ticket).remove(&ticket.place);
        self.bytes -= self.own.remove(&ticket.place).unwrap_or(0);
    }

    fn end_preparation(&mut self, paces: &[Pace]) {
        self.preparing -= 1;
        for pace in paces {
            *self.reserved.entry(pace.owner.clone()).or_default() -= 1;
        }
    }

    /// The places in flight in the ticket's line.
    fn places_of_line(&mut self, ticket: &Ticket) -> &mut BTreeMap<String, Time> {
        let webhook = ticket.work.delivery_id.webhook();
        self.all.in_flight.entry(webhook).or_default()
    }
}

fn micros(time: Time) -> i64 {
    time.millis() * 1000
}
