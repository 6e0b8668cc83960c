//! Reads a webhook and the first tickets of its line.

use std::{collections::BTreeSet, sync::Arc};

use pombo_shared::{
    aws::{fault::Fault, store::Slice},
    base::{ids::WebhookId, time::Time},
    rules::{line::Ticket, webhook::limits::Limits},
};

use super::shift::Shift;
use crate::worker::Target;

/// How many tickets are read beyond those that can be expected to start.
const SPARE_TICKETS: usize = 5;

/// A webhook and the head of its line, as they were read.
pub(super) struct Snapshot {
    pub(super) read_at: Time,
    /// `None` if the webhook is erased.
    pub(super) target: Arc<Option<Target>>,
    /// A webhook that is stopped has no limits here, since nothing but a test is sent to it.
    pub(super) limits: Limits,
    /// The tickets that have yet to start, in order.
    pub(super) waiting: Vec<Ticket>,
    /// Whether the line may have tickets that were not read.
    pub(super) has_more: bool,
}

impl Shift<'_> {
    /// Reads the webhook, and about as many tickets as could start before the next snapshot.
    ///
    /// The read also shows which of an earlier runner's attempts have ended, and tells the limiter.
    pub(super) async fn take_snapshot(&self, webhook: &WebhookId) -> Result<Snapshot, Fault> {
        let services = self.services;
        let read_at = services.now();
        let target = Target::read(services, &self.company, webhook).await?;
        let limits = match &target {
            Some(target) if target.webhook.is_active() => target.webhook.settings.limits,
            _ => Limits::default(),
        };
        let mut snapshot = Snapshot {
            read_at,
            target: Arc::new(target),
            limits,
            waiting: Vec::new(),
            has_more: true,
        };

        // The block ends the borrow before the next `await`.
        let (room, in_flight) = {
            let limiter = self.limiter.borrow();
            // Every line may be reading at once, so none reads for more than its even share.
            let room = limiter.room(webhook, limits).min(limiter.even_share());
            if room == 0 && !limiter.has_inherited(webhook) {
                return Ok(snapshot);
            }
            let in_flight: BTreeSet<String> = limiter.in_flight(webhook).cloned().collect();
            (room, in_flight)
        };

        let count = tickets_to_read(room, in_flight.len(), limits);
        let lines = services.store.lines();
        let head = lines.first_tickets(&self.company, webhook, count).await?;
        self.limiter.send_modify(|limiter| {
            limiter.forget_ended(webhook, |place| is_gone(&head, place), services.now());
        });

        snapshot.has_more = head.next.is_some();
        snapshot.waiting = head.items;
        snapshot
            .waiting
            .retain(|ticket| !in_flight.contains(&ticket.place));

        // Tickets for a poller are the runner's only once they are overdue, and those come first.
        let is_still_polled = |ticket: &Ticket| ticket.polled_until > Some(read_at);
        if let Some(first) = snapshot.waiting.iter().position(is_still_polled) {
            snapshot.waiting.truncate(first);
            snapshot.has_more = false;
        }
        Ok(snapshot)
    }
}

/// How many tickets to read from the head of a line, where those in flight still are.
fn tickets_to_read(room: usize, in_flight: usize, limits: Limits) -> usize {
    let can_start = match limits.per_second {
        // Two seconds' worth.
        Some(per_second) => room.min(2 * per_second as usize),
        None => room,
    };
    // Those in flight are read again each time, so enough are added to make that worth while.
    in_flight + can_start.max(in_flight / 2) + SPARE_TICKETS
}

/// Whether `head` shows that the line has no ticket at `place`. It shows nothing about the places
/// after its last ticket, unless it is the whole line.
fn is_gone(head: &Slice<Ticket>, place: &str) -> bool {
    let tickets = &head.items;
    let is_whole_line = head.next.is_none();
    let is_before_last = tickets
        .last()
        .is_some_and(|last| place < last.place.as_str());
    let is_present = tickets
        .binary_search_by(|ticket| ticket.place.as_str().cmp(place))
        .is_ok();
    (is_whole_line || is_before_last) && !is_present
}
