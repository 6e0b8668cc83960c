//! One delivery's path, with each AWS call failing in turn: before and after its effect, as an
//! error and as a death.

use serde_json::json;

use super::{
    aws::Fault::{self, *},
    model::Rules,
    receivers::Behaviour,
    scenario::Inputs,
    world::Simulation,
};

/// A webhook whose deliveries are followed to their end.
#[derive(Clone, Copy)]
struct Path {
    /// How many events are published together.
    events: usize,
    behaviour: Behaviour,
    per_second: Option<u32>,
    suspend_after_events: usize,
    /// The final status of the delivery, and that of the webhook.
    expected: [&'static str; 2],
}

/// Follows a path with at most one fault, and checks where it ends. Returns how many calls it made.
fn walk(path: Path, planned: Option<(u64, Fault)>) -> u64 {
    let mut calls = 0;
    let rules = Rules {
        waits_ms: vec![30_000],
        suspend_after_events: path.suspend_after_events,
        suspend_after_ms: 60_000,
    };
    let tally = Simulation::run(0, rules, async |simulation| {
        let mut inputs = Inputs::default();
        let details = json!({"perSecond": path.per_second});
        simulation.set_up("acme", path.behaviour, details).await;
        simulation.world.state().faults.calls = 0;
        simulation.world.state().faults.planned = planned;

        for _ in 0..path.events {
            simulation.publish(&mut inputs, "acme");
        }
        simulation.drain().await;
        // Only the first sweep belongs to the path. The later ones are what recovers from its
        // failure.
        if path.expected[1] == "suspended" {
            tokio::time::sleep(crate::support::minutes(1)).await;
            simulation.sweep().await;
        }
        calls = simulation.world.state().faults.calls;
        simulation.settle(&inputs).await;

        let model = &simulation.world.state().model;
        let ends = [
            model.deliveries.values().next().map(|it| it.status),
            model.webhooks.values().next().map(|it| it.status),
        ];
        assert_eq!(ends, path.expected.map(Some), "{planned:?}");
    });
    assert_eq!(
        tally.0.get("faults").copied(),
        planned.map(|_| 1),
        "{planned:?} did not happen"
    );
    if path.events > 1 && planned.is_none() {
        assert!(tally.0.contains_key("writes in shared calls"));
    }
    calls
}

/// Walks the path once to count its calls, and then again for each way that each call can fail.
fn fail_each_call(path: Path) {
    let calls = walk(path, None);
    assert!(calls >= 7);
    for call in 1..=calls {
        for fault in [RefusedBefore, FailedAfter, KilledBefore, KilledAfter] {
            walk(path, Some((call, fault)));
        }
    }
    println!("{calls} calls on the way to {:?}", path.expected);
}

#[test]
fn on_the_way_to_success() {
    fail_each_call(Path {
        events: 1,
        behaviour: Behaviour::Up,
        per_second: None,
        suspend_after_events: 1,
        expected: ["delivered", "active"],
    });
}

#[test]
fn on_the_way_of_a_batch_whose_writes_share_calls() {
    fail_each_call(Path {
        events: 4,
        behaviour: Behaviour::Up,
        per_second: None,
        suspend_after_events: 1,
        expected: ["delivered", "active"],
    });
}

#[test]
fn on_the_way_through_a_line() {
    fail_each_call(Path {
        events: 1,
        behaviour: Behaviour::Up,
        per_second: Some(1),
        suspend_after_events: 1,
        expected: ["delivered", "active"],
    });
}

#[test]
fn on_the_way_to_abandonment() {
    fail_each_call(Path {
        events: 1,
        behaviour: Behaviour::Down,
        per_second: None,
        suspend_after_events: 2,
        expected: ["abandoned", "active"],
    });
}

#[test]
fn on_the_way_to_suspension() {
    fail_each_call(Path {
        events: 1,
        behaviour: Behaviour::Down,
        per_second: None,
        suspend_after_events: 1,
        expected: ["abandoned", "suspended"],
    });
}
