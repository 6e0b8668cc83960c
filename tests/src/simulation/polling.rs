//! Two pollers share a webhook, among kills, late writes, lost replies and erasures.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::{task::spawn_local, time::sleep};

use super::{
    model::Rules,
    scenario::Inputs,
    world::{Simulation, Tally},
};
use crate::support::{minutes, seconds, with};

const COMPANY: &str = "acme";

/// Runs the scenario that a seed gives, and returns how often each thing happened.
pub(super) fn random(seed: u64) -> Tally {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let rules = Rules {
        waits_ms: vec![30_000],
        suspend_after_events: 1,
        suspend_after_ms: 60_000,
    };
    Simulation::run(seed, rules, async |simulation| {
        let create = json!({
            "command": "createWebhook",
            "companyId": COMPANY,
            "destination": {"type": "poll"},
            "eventTypes": ["*"],
        });
        let id = simulation.command(create).await.unwrap()["webhook"]["id"].take();
        let poll = json!({"command": "pollWebhook", "companyId": COMPANY, "webhookId": id});
        simulation.world.state().faults.chance = rng.choice([0.01, 0.03, 0.08]).unwrap();
        simulation.start_sweeper();
        let pollers = [rng.fork(), rng.fork()]
            .map(|rng| spawn_local(poll_at_random(simulation.clone(), poll.clone(), rng)));

        let mut inputs = Inputs::default();
        for _ in 0..20 {
            let longest = rng.choice([50, 3_000, 15_000]).unwrap();
            sleep(Duration::from_millis(rng.u64(..longest))).await;
            let event = simulation.publish_with(&mut inputs, COMPANY, json!({}));
            if rng.u8(..10) == 0 {
                sleep(seconds(rng.u64(..3))).await;
                simulation
                    .world
                    .state()
                    .model
                    .erased_events
                    .insert(event.clone());
                let erase =
                    json!({"command": "eraseEvent", "companyId": COMPANY, "eventId": event});
                simulation.command(erase).await;
            }
        }
        for poller in pollers {
            poller.await.unwrap();
        }

        simulation.world.state().faults.chance = 0.0;
        sleep(minutes(1)).await;
        simulation.drain().await;
        poll_until_empty(simulation, &poll).await;
        simulation.settle(&inputs).await;
    })
}

/// Polls for some minutes. Now and then it loses a reply, or restarts and forgets its cursor.
async fn poll_at_random(simulation: Simulation, poll: Value, mut rng: fastrand::Rng) {
    let mut cursor = Value::Null;
    for _ in 0..25 {
        sleep(Duration::from_millis(rng.u64(..12_000))).await;
        let arguments = json!({"cursor": cursor, "limit": rng.u8(1..5)});
        let page = simulation.command(with(poll.clone(), arguments)).await;

        let state = &mut *simulation.world.state();
        match page.filter(|_| rng.u8(..6) > 0) {
            Some(page) => {
                state.model.polled(&page);
                cursor = page["cursor"].clone();
            }
            None => state.tally.count("polls with no reply"),
        }
        if rng.u8(..8) == 0 {
            cursor = Value::Null;
        }
    }
}

async fn poll_until_empty(simulation: &Simulation, poll: &Value) {
    let mut cursor = Value::Null;
    for _ in 0..20 {
        let page = simulation
            .command(with(poll.clone(), json!({"cursor": cursor})))
            .await;
        let mut page = page.unwrap();
        simulation.world.state().model.polled(&page);
        cursor = page["cursor"].take();
        if cursor.is_null() {
            return;
        }
    }
    panic!("the line never ran empty");
}
