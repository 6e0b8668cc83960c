use super::*;
use crate::rules::{
    line::samples::{at, bulk_resend, first_attempt, healthy_webhook, webhook},
    webhook::WebhookStatus,
};

fn step(number: u32, accepted_at: Time) -> Work {
    Work {
        task: Task::Step(number),
        ..first_attempt(&webhook("a"), accepted_at)
    }
}

fn place(work: Work) -> String {
    Ticket::new(work, at(60_000)).place
}

#[test]
fn a_retry_goes_ahead_of_newer_events() {
    let mut retry = step(3, at(0));
    retry.due_at = Some(at(9000));

    assert!(place(retry) < place(step(0, at(1))));
}

#[test]
fn a_test_and_a_single_resend_go_to_the_front() {
    let oldest = place(step(0, at(0)));
    let mut test = step(0, at(9000));
    test.test = true;
    let mut resend = step(0, at(9000));
    resend.task = Task::Resend(ResendId::Single("resend_1".to_owned()));

    assert!(place(test) < oldest);
    assert!(place(resend) < oldest);
}

#[test]
fn a_bulk_resend_takes_its_turn_by_its_due_time() {
    let mut resend = bulk_resend(&webhook("a"), 10);
    resend.due_at = Some(at(5000));
    let resend = place(resend);

    assert!(place(step(0, at(4999))) < resend);
    assert!(resend < place(step(0, at(5001))));
}

#[test]
fn a_repeat_has_the_same_place_and_the_next_step_has_another() {
    let mut repeat = step(1, at(0));
    repeat.due_at = Some(at(15_000));
    repeat.on_retries_queue = true;

    assert_eq!(place(repeat), place(step(1, at(0))));
    assert_ne!(place(step(2, at(0))), place(step(1, at(0))));
}

#[test]
fn work_needs_a_turn_only_at_an_active_webhook_that_is_gated() {
    let work = step(0, at(0));
    let mut target = healthy_webhook();
    assert!(!work.needs_turn(&target, at(0)));

    target.settings.limits.max_in_flight = Some(1);
    assert!(work.needs_turn(&target, at(0)));

    target.settings.status = WebhookStatus::Paused;
    assert!(!work.needs_turn(&target, at(0)));
}

#[test]
fn a_test_needs_a_turn_only_at_a_slow_webhook() {
    let mut test = step(0, at(0));
    test.test = true;
    let mut target = healthy_webhook();
    target.settings.limits.max_in_flight = Some(1);
    assert!(!test.needs_turn(&target, at(0)));

    target.health.slow_until = Some(at(5000).millis());
    assert!(test.needs_turn(&target, at(0)));
}

#[test]
fn a_job_too_fast_for_a_runner_needs_a_turn_only_once_it_is_late() {
    let target = healthy_webhook();
    let slow = bulk_resend(&webhook("a"), 50);
    let mut fast = bulk_resend(&webhook("a"), 51);
    fast.due_at = Some(at(0));

    assert!(slow.needs_turn(&target, at(0)));
    assert!(!fast.needs_turn(&target, at(0)));
    assert!(fast.needs_turn(&target, at(2001)));
}

#[test]
fn a_step_is_late_two_seconds_after_its_due_time_or_else_its_acceptance() {
    let mut work = step(0, at(0));
    assert!(!work.is_late(at(2000)));
    assert!(work.is_late(at(2001)));

    work.due_at = Some(at(30_000));
    assert!(!work.is_late(at(32_000)));
    assert!(work.is_late(at(32_001)));
}

#[test]
fn a_resend_with_no_due_time_is_never_late() {
    assert!(!bulk_resend(&webhook("a"), 10).is_late(at(3_600_000)));
}
