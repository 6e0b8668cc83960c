//! Reads a webhook and the first tickets of its line.

use std::{collections::BTreeSet, sync::Arc};

use pombo_shared::{
    aws::{fault::Fault, store::Slice},
    base::{ids::WebhookId, time::Time},
    rules::{
        line::{Line, Ticket},
        webhook::limits::Limits,
    },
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
    pub(super) opening: Opening,
}

/// What is known of a line's own item.
#[derive(Clone, PartialEq)]
pub(super) enum Opening {
    /// It holds the ticket with this place, and may be deleted with that.
    Opener(String),
    /// It holds no ticket. Only this runner can close it, so it need not be read again.
    Plain,
    Closed,
}

impl Opening {
    pub(super) fn of(line: &Line) -> Self {
        match &line.opener {
            Some(opener) => Self::Opener(opener.place.clone()),
            None => Self::Plain,
        }
    }

    pub(super) fn is_by(&self, ticket: &Ticket) -> bool {
        matches!(self, Self::Opener(place) if *place == ticket.place)
    }
}

impl Shift<'_> {
    /// Reads the webhook, and about as many tickets as could start before the next snapshot.
    ///
    /// The read also shows which of an earlier runner's attempts have ended, and tells the limiter.
    pub(super) async fn take_snapshot(
        &self,
        webhook: &WebhookId,
        opening: Opening,
    ) -> Result<Snapshot, Fault> {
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
            opening,
        };

        // The block ends the lock before the next `await`.
        let (room, in_flight) = {
            let limiter = self.limiter.lock();
            // Every line may be reading at once, so none reads for more than its even share.
            let room = limiter.room(webhook, limits).min(limiter.even_share());
            if room == 0 && !limiter.has_inherited(webhook) {
                return Ok(snapshot);
            }
            let in_flight: BTreeSet<String> = limiter.in_flight(webhook).cloned().collect();
            (room, in_flight)
        };

        let count = tickets_to_read(room, in_flight.len(), limits);
        let (head, opening) = self.read_head(webhook, &snapshot.opening, count).await?;
        snapshot.opening = opening;
        self.limiter.change(|limiter| {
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

    /// Reads about `count` tickets from the head of a line, with any opener in its place.
    async fn read_head(
        &self,
        webhook: &WebhookId,
        last_seen: &Opening,
        count: usize,
    ) -> Result<(Slice<Ticket>, Opening), Fault> {
        let lines = self.services.store.lines();
        if *last_seen == Opening::Plain {
            let head = lines.first_tickets(&self.company, webhook, count).await?;
            return Ok((head, Opening::Plain));
        }

        let line = lines.get(&self.company, webhook).await?;
        let opening = line.as_ref().map_or(Opening::Closed, Opening::of);
        let has_others = line.as_ref().is_some_and(|line| !line.alone);
        let mut head = Slice {
            items: Vec::new(),
            next: None,
        };
        // An inherited attempt counts as ended only if a read shows that its ticket is gone.
        if has_others || self.limiter.lock().has_inherited(webhook) {
            head = lines.first_tickets(&self.company, webhook, count).await?;
        }
        if let Some(opener) = line.and_then(|line| line.opener) {
            insert(&mut head, opener);
        }
        Ok((head, opening))
    }
}

/// Puts a ticket in its place in `head`, unless that is taken or lies past what was read.
fn insert(head: &mut Slice<Ticket>, ticket: Ticket) {
    let tickets = &mut head.items;
    if let Err(index) = tickets.binary_search_by(|other| other.place.cmp(&ticket.place))
        && (index < tickets.len() || head.next.is_none())
    {
        tickets.insert(index, ticket);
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
