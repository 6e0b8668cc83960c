//! One delivery's path, with each AWS call failing in turn: before and after its effect, as an error and as a death.

use serde_json::json;

use super::{
    aws::Mishap::{self, *},
    model::Rules,
    receivers::Mood,
    scenario::Ledger,
    world::Simulation,
};

/// Returns how many calls the path made, after checking where it ends.
fn walk(
    (mood, pace): (Mood, Option<u32>),
    suspend_after_events: usize,
    planned: Option<(u64, Mishap)>,
    expected: [&str; 2],
) -> u64 {
    let mut calls = 0;
    let rules = Rules {
        waits_ms: vec![30_000],
        suspend_after_events,
        suspend_after_ms: 60_000,
    };
    let tally = Simulation::run(0, rules, async |simulation| {
        let mut ledger = Ledger::default();
        simulation
            .set_up("acme", mood, json!({"perSecond": pace}))
            .await;
        simulation.world.state().weather.calls = 0;
        simulation.world.state().weather.planned = planned;
        simulation.publish(&mut ledger, "acme");
        simulation.drain().await;
        // Only the first sweep belongs to the path. The later ones are what recovers from its failure.
        if expected[1] == "suspended" {
            tokio::time::sleep(crate::support::minutes(1)).await;
            simulation.sweep().await;
        }
        calls = simulation.world.state().weather.calls;
        simulation.settle(&ledger).await;

        let model = &simulation.world.state().model;
        let ends = [
            model.deliveries.values().next().map(|it| it.status),
            model.webhooks.values().next().map(|it| it.status),
        ];
        assert_eq!(ends, expected.map(Some), "{planned:?}");
    });
    assert_eq!(
        tally.0.get("faults").copied(),
        planned.map(|_| 1),
        "{planned:?} did not happen"
    );
    calls
}

fn fail_each_call(mood: (Mood, Option<u32>), suspend_after_events: usize, expected: [&str; 2]) {
    let calls = walk(mood, suspend_after_events, None, expected);
    assert!(calls >= 7);
    for call in 1..=calls {
        for mishap in [RefusedBefore, FailedAfter, KilledBefore, KilledAfter] {
            walk(mood, suspend_after_events, Some((call, mishap)), expected);
        }
    }
    println!("{calls} calls on the way to {expected:?}");
}

#[test]
fn on_the_way_to_success() {
    fail_each_call((Mood::Up, None), 1, ["delivered", "active"]);
}

#[test]
fn on_the_way_through_a_line() {
    fail_each_call((Mood::Up, Some(1)), 1, ["delivered", "active"]);
}

#[test]
fn on_the_way_to_abandonment() {
    fail_each_call((Mood::Down, None), 2, ["abandoned", "active"]);
}

#[test]
fn on_the_way_to_suspension() {
    fail_each_call((Mood::Down, None), 1, ["abandoned", "suspended"]);
}
