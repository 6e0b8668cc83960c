//! Brings a run to rest, so that its end can be checked.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::{scenario::Inputs, tables::millis, world::Simulation};
use crate::support::{minutes, seconds};

impl Simulation {
    /// Stops the faults, lets everything run to its end, and makes the final checks.
    pub(super) async fn settle(&self, inputs: &Inputs) {
        self.world.state().faults.chance = 0.0;
        sleep(seconds(40)).await;
        for _ in 0..3 {
            self.drain().await;
            // Long enough for any streak to come of age, and for the sweep to wake a job that lost
            // its message.
            self.sweep_after(minutes(8)).await;
        }
        self.drain().await;
        self.await_follow_ups().await;
        self.stop_sweeper();

        let missed = self
            .command(json!({"command": "listMissed"}))
            .await
            .unwrap();
        let state = &mut *self.world.state();
        state
            .model
            .check_listed_as_missed(&missed["items"], self.world.now());
        state.check_at_rest(inputs, self.world.now());
    }

    /// Lives on until no follow-up is waiting. One may lead to another, and a second notice waits
    /// for a day.
    async fn await_follow_ups(&self) {
        for _ in 0..10 {
            let waiting = self.world.state().tables.all("lines");
            let follow_ups = waiting.iter().filter(|item| item["completeAt"].is_string());
            let Some(due_at) = follow_ups.filter_map(|item| millis(&item["wakeAt"])).min() else {
                return;
            };
            let wait = (due_at - self.world.now()).max(0).unsigned_abs();
            self.sweep_after(Duration::from_millis(wait)).await;
            self.drain().await;
        }
    }

    /// Redrives dead letters, and waits until the queues are empty and every invocation has ended.
    pub(super) async fn drain(&self) {
        for round in 1..=5000 {
            // A job that awaits a dead runner's line keeps its queue busy until the sweep calls
            // another runner.
            if round % 500 == 0 {
                self.sweep_after(Duration::ZERO).await;
            }
            self.redrive();
            if self.is_at_rest() {
                return;
            }
            sleep(seconds(30)).await;
        }
        panic!(
            "the queues never came to rest: {:?}",
            self.world.state().queues.bodies()
        );
    }

    fn redrive(&self) {
        let state = &mut *self.world.state();
        for _ in 0..state.queues.redrive(self.world.now()) {
            state.tally.count("redriven");
            self.world.queues_changed.notify_one();
        }
    }

    fn is_at_rest(&self) -> bool {
        let state = self.world.state();
        state.queues.next_due().is_none() && state.invocations.iter().all(|it| it.has_ended)
    }
}
