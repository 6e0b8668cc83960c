use super::*;
use crate::rules::line::samples::{at, bulk_resend, first_attempt, webhook};

const NO_LIMITS: Limits = Limits {
    per_second: None,
    max_in_flight: None,
};
const LEASE_END: i64 = 60_000;

/// Each `number` gives a ticket with a place of its own.
fn ticket(name: &str, number: i64) -> Ticket {
    Ticket::new(first_attempt(&webhook(name), at(number)), at(LEASE_END))
}

fn per_second(rate: f64) -> Limits {
    Limits {
        per_second: Some(rate),
        ..NO_LIMITS
    }
}

fn paces(rate: f64) -> Vec<Pace> {
    Pace::all_of(&ticket("a", 0).work, per_second(rate))
}

/// Starts an attempt, and makes its POST at time 0.
fn post(limiter: &mut Limiter, ticket: &Ticket, paces: &[Pace]) {
    limiter.start(ticket, paces, at(LEASE_END));
    limiter.note_body(ticket, 0);
    limiter.note_post(paces, at(0));
}

#[test]
fn a_pace_allows_a_burst_of_half_a_second_and_then_spaces_attempts() {
    let mut limiter = Limiter::default();
    let paces = paces(10.0);

    for number in 0..6 {
        assert_eq!(limiter.earliest_start(&paces, at(0)), EarliestStart::Now);
        post(&mut limiter, &ticket("a", number), &paces);
    }

    let next = limiter.earliest_start(&paces, at(99));
    assert_eq!(next, EarliestStart::At(at(100)));
    assert_eq!(limiter.earliest_start(&paces, at(100)), EarliestStart::Now);
}

#[test]
fn a_slot_is_spent_at_the_post_and_not_at_the_start() {
    let mut limiter = Limiter::default();
    let paces = paces(1.0);

    limiter.start(&ticket("a", 0), &paces, at(LEASE_END));
    let while_preparing = limiter.earliest_start(&paces, at(5000));
    limiter.note_post(&paces, at(5000));
    let after_the_post = limiter.earliest_start(&paces, at(5000));

    assert_eq!(while_preparing, EarliestStart::Unknown);
    assert_eq!(after_the_post, EarliestStart::At(at(5500)));
}

#[test]
fn an_attempt_that_sends_nothing_gives_its_slot_back() {
    let mut limiter = Limiter::default();
    let paces = paces(1.0);

    limiter.start(&ticket("a", 0), &paces, at(LEASE_END));
    limiter.note_no_post(&paces);

    assert_eq!(limiter.earliest_start(&paces, at(0)), EarliestStart::Now);
    assert!(!limiter.is_preparing());
}

#[test]
fn the_slower_of_two_paces_decides() {
    let mut limiter = Limiter::default();
    let paces = Pace::all_of(&bulk_resend(&webhook("a"), 1), per_second(0.5));

    post(&mut limiter, &ticket("a", 0), &paces);

    let next = limiter.earliest_start(&paces, at(0));
    assert_eq!(next, EarliestStart::At(at(1500)));
}

#[test]
fn a_webhook_has_room_up_to_its_own_limit() {
    let mut limiter = Limiter::default();
    let limits = Limits {
        max_in_flight: Some(2),
        ..NO_LIMITS
    };

    post(&mut limiter, &ticket("a", 0), &[]);
    post(&mut limiter, &ticket("a", 1), &[]);
    assert_eq!(limiter.room(&webhook("a"), limits), 0);

    limiter.finish(&ticket("a", 0));
    assert_eq!(limiter.room(&webhook("a"), limits), 1);
}

#[test]
fn busy_lines_borrow_but_leave_room_for_another() {
    let mut limiter = Limiter::default();
    for name in ["a", "b", "c", "d", "e"] {
        limiter.add_line(webhook(name));
    }
    assert_eq!(limiter.even_share(), 100);
    assert_eq!(limiter.room(&webhook("a"), NO_LIMITS), 250);

    for number in 0..200 {
        post(&mut limiter, &ticket("a", number), &[]);
        post(&mut limiter, &ticket("b", number), &[]);
    }

    assert_eq!(limiter.room(&webhook("a"), NO_LIMITS), 0);
    assert_eq!(limiter.room(&webhook("c"), NO_LIMITS), 100);
    assert!(!limiter.is_full_for(&webhook("c")));
}

#[test]
fn an_attempt_counts_as_the_largest_event_until_its_size_is_known() {
    let mut limiter = Limiter::default();
    let line = webhook("a");
    for number in 0..16 {
        assert!(!limiter.is_full_for(&line));
        limiter.start(&ticket("a", number), &[], at(LEASE_END));
    }
    assert!(limiter.is_full_for(&line));

    limiter.note_body(&ticket("a", 0), MAX_EVENT_BYTES);
    assert!(limiter.is_full_for(&line));
    limiter.note_body(&ticket("a", 1), 1000);
    assert!(!limiter.is_full_for(&line));
}

#[test]
fn the_runner_is_full_with_too_many_preparing() {
    let mut limiter = Limiter::default();
    for number in 0..32 {
        assert!(!limiter.is_full_for(&webhook("a")));
        limiter.start(&ticket("a", number), &[], at(LEASE_END));
        limiter.note_body(&ticket("a", number), 1000);
    }
    assert!(limiter.is_full_for(&webhook("b")));

    limiter.note_post(&[], at(0));
    assert!(!limiter.is_full_for(&webhook("a")));
}

#[test]
fn a_line_of_the_largest_bodies_leaves_room_for_idle_lines_up_to_the_runners_limit() {
    let mut limiter = Limiter::default();
    let post_largest = |limiter: &mut Limiter, name, number| {
        assert!(!limiter.is_full_for(&webhook(name)));
        limiter.start(&ticket(name, number), &[], at(LEASE_END));
        limiter.note_post(&[], at(0));
    };

    for number in 0..16 {
        post_largest(&mut limiter, "a", number);
    }
    assert!(limiter.is_full_for(&webhook("a")));
    for name in ["b", "c", "d", "e"] {
        post_largest(&mut limiter, name, 0);
    }
    assert!(limiter.is_full_for(&webhook("f")));

    limiter.finish(&ticket("a", 0));
    assert!(!limiter.is_full_for(&webhook("f")));
}

#[test]
fn the_next_runner_keeps_the_pace_and_counts_what_is_in_flight() {
    let mut first = Limiter::default();
    let paces = paces(1.0);
    post(&mut first, &ticket("a", 0), &paces);

    let second = Limiter::new(first.handover(at(100)));

    let next = second.earliest_start(&paces, at(100));
    assert_eq!(next, EarliestStart::At(at(500)));
    assert_eq!(second.room(&webhook("a"), NO_LIMITS), 249);
    assert!(second.has_inherited(&webhook("a")));
    assert!(!first.has_inherited(&webhook("a")));
}

#[test]
fn a_handover_leaves_out_what_is_past() {
    let mut limiter = Limiter::default();
    post(&mut limiter, &ticket("a", 0), &paces(1.0));

    let handover = limiter.handover(at(LEASE_END));

    assert_eq!(handover.handed_over_at, Some(at(LEASE_END)));
    assert!(handover.next_slots.is_empty());
    assert!(handover.in_flight.is_empty());
}

#[test]
fn only_inherited_attempts_are_forgotten_when_their_tickets_or_leases_go() {
    let [removed, expired, own] = [0, 1, 2].map(|number| ticket("a", number));
    let mut first = Limiter::default();
    post(&mut first, &removed, &[]);
    post(&mut first, &expired, &[]);
    let mut second = Limiter::new(first.handover(at(0)));
    post(&mut second, &own, &[]);
    let line = webhook("a");

    second.forget_ended(&line, |place| place != expired.place, at(0));
    let places: Vec<_> = second.in_flight(&line).collect();
    assert_eq!(places, [&expired.place, &own.place]);

    second.forget_ended(&line, |_| false, at(LEASE_END));
    let places: Vec<_> = second.in_flight(&line).collect();
    assert_eq!(places, [&own.place]);
}
