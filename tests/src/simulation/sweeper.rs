//! The schedule that starts the sweep.

use std::time::Duration;

use tokio::{task::spawn_local, time::sleep};

use super::world::Simulation;
use crate::support::minutes;

impl Simulation {
    /// Starts the story's one sweeper, which sweeps each minute until the story ends. Every sweep
    /// has the same services, and so whatever a warm function keeps.
    pub(super) fn start_sweeper(&self) {
        self.world.state().sweeper_rests_until = Some(self.world.now());
        let simulation = self.clone();
        spawn_local(async move {
            loop {
                sleep(minutes(1)).await;
                let now = simulation.world.now();
                if simulation.world.state().sweeper_rests_until <= Some(now) {
                    simulation.sweep().await;
                }
            }
        });
    }

    /// Waits, and then has a sweep made: by the sweeper, if the story has one. The sweeper rests
    /// meanwhile, since a day of idle sweeps would take longer than all the rest of a story.
    pub(super) async fn sweep_after(&self, wait: Duration) {
        if self.world.state().sweeper_rests_until.is_none() {
            sleep(wait).await;
            return self.sweep().await;
        }
        let until = self.world.now() + i64::try_from(wait.as_millis()).unwrap();
        self.world.state().sweeper_rests_until = Some(until);
        sleep(wait + minutes(1)).await;
    }

    /// Lets no further sweep start.
    pub(super) fn stop_sweeper(&self) {
        if let Some(until) = &mut self.world.state().sweeper_rests_until {
            *until = i64::MAX;
        }
    }
}
