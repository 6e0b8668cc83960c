//! Paces and isolation, on virtual time. The model checks each POST against its webhook's limits as
//! it is made.

mod isolation;
mod pace;

use serde_json::{Value, json};

use super::{
    model::Rules,
    request::Request,
    scenario::Inputs,
    world::{Simulation, Tally},
};
use crate::support::with;

/// Runs a story on a fixed seed, with one retry, and with suspension out of reach.
fn run(story: impl AsyncFnOnce(&Simulation)) -> Tally {
    let rules = Rules {
        waits_ms: vec![30_000],
        suspend_after_events: 1000,
        suspend_after_ms: 86_400_000,
    };
    Simulation::run(1, rules, story)
}

impl Simulation {
    /// Publishes `count` events at once.
    fn burst(&self, inputs: &mut Inputs, company: &'static str, count: usize) {
        for _ in 0..count {
            self.publish(inputs, company);
        }
    }

    fn posts_to(&self, company: &str) -> Vec<Request> {
        self.world
            .state()
            .model
            .requests
            .iter()
            .filter(|post| post.url.contains(company))
            .cloned()
            .collect()
    }

    /// Runs a command on the webhook or job that `subject` names, and returns its reply.
    async fn on(&self, subject: &Value, name: &str, details: Value) -> Value {
        let arguments = with(subject.clone(), details);
        let command = with(arguments, json!({"command": name}));
        let reply = self.command(command).await.unwrap();
        assert!(reply["error"].is_null(), "{reply}");
        reply
    }

    fn count_delivered(&self) -> usize {
        self.world
            .state()
            .model
            .deliveries
            .values()
            .filter(|delivery| delivery.status == "delivered")
            .count()
    }

    /// Sets how many workers the deliveries, retries and lines queues have, in that order.
    fn limit_workers(&self, counts: [usize; 3]) {
        self.world.state().queues.free_workers = ["deliveries", "retries", "lines"]
            .map(str::to_owned)
            .into_iter()
            .zip(counts)
            .collect();
        self.world.queues_changed.notify_one();
    }
}
