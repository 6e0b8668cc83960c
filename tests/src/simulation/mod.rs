//! A seeded simulation of the real handlers on virtual time, checked by a model of the rules.
//!
//! `world` plays Lambda, `aws` injects faults under the SDK, and `effects` applies each call to the
//! `tables` and `queues`. The `model` checks each step of a `scenario`, and `final_checks` its end.
//!
//! This runs any range of seeds:
//!
//! ```text
//! POMBO_SEEDS=0..10000 cargo test --profile quick -p pombo-tests simulation::seeds -- --nocapture
//! ```
//!
//! With `POMBO_TRACE=1`, a run prints each invocation, message and call.

mod aws;
mod backfilling;
mod batches;
mod crash_points;
mod effects;
mod fairness;
mod fifo_queue;
mod final_checks;
mod model;
mod ordering;
mod polling;
mod queues;
mod receivers;
mod request;
mod scenario;
mod settling;
mod sweeper;
mod tables;
mod world;

use std::{
    ops::Range,
    panic::catch_unwind,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use self::world::Tally;

/// About a minute's worth in a debug build.
const QUICK: Range<u64> = 0..60;

/// The seeds that `POMBO_SEEDS` names, or else the usual ones.
fn seeds_or(usual: Range<u64>) -> Range<u64> {
    std::env::var("POMBO_SEEDS").map_or(usual, |range| {
        let (first, end) = range
            .split_once("..")
            .expect("POMBO_SEEDS is a range, such as 7..8");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// Runs a scenario on each seed, and checks that each of these things happened in some. A run in
/// which they never did would prove little.
fn run_seeds(scenario: fn(u64) -> Tally, happenings: &[&str]) {
    let seeds = seeds_or(QUICK);

    // Each thread takes the next seed that has not been run.
    let next = AtomicU64::new(seeds.start);
    let total = Mutex::new(Tally::default());
    let failed = Mutex::new(Vec::new());
    let work = || {
        loop {
            let seed = next.fetch_add(1, Relaxed);
            if !seeds.contains(&seed) {
                break;
            }
            match catch_unwind(|| scenario(seed)) {
                Ok(tally) => total.lock().unwrap().add(&tally),
                Err(_) => failed
                    .lock()
                    .unwrap()
                    .push(format!("POMBO_SEEDS={seed}..{}", seed + 1)),
            }
        }
    };
    std::thread::scope(|threads| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            threads.spawn(work);
        }
    });

    let total = total.into_inner().unwrap();
    let failed = failed.into_inner().unwrap();
    println!("seeds {seeds:?}: {:?}", total.0);
    assert!(
        failed.is_empty(),
        "{} seeds failed; replay one with {failed:#?}",
        failed.len()
    );
    if seeds.end - seeds.start >= QUICK.end {
        for happening in happenings {
            assert!(total.0.contains_key(happening), "no {happening}");
        }
    }
}

#[test]
fn seeds() {
    let happenings = [
        "kills",
        "suspensions",
        "repeated POSTs",
        "late attempts",
        "redriven",
        "erasures",
        "stale reads",
        "conflicts",
        "events for the producer",
        "POSTs at the limit of a pace",
        "POSTs at the limit in flight",
        "POSTs with two signatures",
        "deliveries caught up on",
        "notices of missed deliveries",
        "replies that show a miss",
        "dismissals",
        "shadow deliveries",
        "batches of a runner",
    ];
    run_seeds(scenario::random, &happenings);
}

#[test]
fn seeds_of_back_fills() {
    let happenings = [
        "kills",
        "back-filled deliveries",
        "erasures during a back-fill",
    ];
    run_seeds(backfilling::random, &happenings);
}

#[test]
fn seeds_of_polling() {
    let happenings = [
        "kills",
        "polls with no reply",
        "deliveries polled again",
        "late tickets",
    ];
    run_seeds(polling::random, &happenings);
}

#[test]
fn seeds_of_order() {
    let happenings = [
        "kills",
        "POSTs with an earlier one of their key",
        "resumed deliveries",
        "superseded deliveries",
        "released deliveries",
        "purged messages",
    ];
    run_seeds(ordering::random, &happenings);
}

/// Each call draws its delay and its fault, so two calls that changed places would change the
/// counts, and how long the story took.
#[test]
fn a_seed_replays_exactly() {
    let scenarios = [
        scenario::random,
        backfilling::random,
        ordering::random,
        polling::random,
    ];
    for scenario in scenarios {
        for seed in seeds_or(3..5) {
            assert_eq!(scenario(seed).0, scenario(seed).0, "seed {seed}");
        }
    }
}
