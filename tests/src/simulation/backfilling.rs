//! A company widens a filter twice and back-fills after each change, among kills, live events,
//! pauses and erasures.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::{task::spawn_local, time::sleep};

use super::{
    model::Rules,
    receivers::Behaviour,
    scenario::{BEHAVIOURS, Inputs, some_limits},
    world::{Simulation, Tally},
};
use crate::support::{START, minutes, seconds, text, with};

const COMPANY: &str = "acme";
/// The first webhook wants the first colour, and then one more at each change. It never wants the
/// last.
const COLOURS: [&str; 4] = ["red", "blue", "green", "grey"];

/// One run's webhooks, and what has been asked of Pombo.
struct Story<'a> {
    simulation: &'a Simulation,
    rng: fastrand::Rng,
    inputs: Inputs,
    /// The arguments that name the webhook that is back-filled.
    widening: Value,
    /// Another webhook, with the colours that it wants. Its events are found through its
    /// deliveries, and the rest through their pointers.
    other: (Value, Vec<&'static str>),
}

/// Runs the scenario that a seed gives, and returns how often each thing happened.
pub(super) fn random(seed: u64) -> Tally {
    let rules = Rules {
        waits_ms: vec![30_000],
        // A suspended webhook could not start its back-fill.
        suspend_after_events: 100,
        suspend_after_ms: 60_000,
    };
    Simulation::run(seed, rules, async |simulation| {
        let mut story = Story::set_up(simulation, fastrand::Rng::with_seed(!seed)).await;
        simulation.world.state().faults.chance = story.rng.choice([0.01, 0.03, 0.08]).unwrap();
        simulation.start_sweeper();

        story.live(8).await;
        for wanted in [&COLOURS[..2], &COLOURS[..3]] {
            let filter = json!({"filter": {"Colour": wanted}});
            story.insist("updateWebhook", filter).await;
            story.backfill().await;
            story.live(6).await;
        }

        sleep(minutes(1)).await;
        simulation.settle(&story.inputs).await;

        let state = &mut *simulation.world.state();
        let deliveries = state.model.deliveries.values();
        let backfilled = deliveries.filter(|it| it.is_backfilled).count();
        state.tally.count_many("back-filled deliveries", backfilled);
    })
}

impl<'a> Story<'a> {
    async fn set_up(simulation: &'a Simulation, mut rng: fastrand::Rng) -> Self {
        let details = with(
            some_limits(&mut rng),
            json!({"filter": {"Colour": ["red"]}}),
        );
        let behaviour = rng.choice(BEHAVIOURS).unwrap();
        let widening = simulation.set_up(COMPANY, behaviour, details).await;

        let colours = rng.choose_multiple(COLOURS, 2);
        let details = json!({"filter": {"Colour": colours}});
        let other = simulation.set_up(COMPANY, Behaviour::Up, details).await;
        Self {
            simulation,
            rng,
            inputs: Inputs::default(),
            widening,
            other: (other, colours),
        }
    }

    /// Publishes this many events, with erasures and pauses in between.
    async fn live(&mut self, events: usize) {
        for _ in 0..events {
            let longest = self.rng.choice([50, 50, 3_000, 20_000]).unwrap();
            sleep(Duration::from_millis(self.rng.u64(..longest))).await;
            match self.rng.u8(..12) {
                0 | 1 => self.erase(),
                2 => self.start(with(
                    self.widening.clone(),
                    json!({"command": "pauseWebhook"}),
                )),
                _ => {}
            }
            self.publish();
        }
    }

    fn publish(&mut self) {
        let colour = self.rng.choice(COLOURS).unwrap();
        let fields = json!({"Colour": colour});
        let id = self
            .simulation
            .publish_with(&mut self.inputs, COMPANY, fields);

        let (other, its_colours) = &self.other;
        for (webhook, colours) in [(&self.widening, &COLOURS[..3]), (other, its_colours)] {
            if !colours.contains(&colour) {
                let webhook = text(&webhook["webhookId"]).to_owned();
                self.inputs.unwanted.insert((id.clone(), webhook));
            }
        }
    }

    fn erase(&mut self) {
        let Some(event) = self.rng.choice(self.inputs.events.keys()).cloned() else {
            return;
        };
        let state = &mut *self.simulation.world.state();
        state.model.erased_events.insert(event.clone());
        state.tally.count("erasures during a back-fill");
        self.start(json!({"command": "eraseEvent", "companyId": COMPANY, "eventId": event}));
    }

    /// Starts a back-fill that runs to its end. Before it there may be another, which overlaps with
    /// it or is cancelled.
    async fn backfill(&mut self) {
        let first = json!({"from": START, "perSecond": 2});
        if self.rng.bool() {
            let job = self.insist("backfill", first).await["job"]["id"].take();
            sleep(Duration::from_millis(self.rng.u64(..3_000))).await;
            if self.rng.bool() {
                self.start(json!({"command": "cancelJob", "companyId": COMPANY, "jobId": job}));
            }
        }
        let pace = self.rng.choice([1, 10, 100]);
        self.insist("backfill", json!({"from": START, "perSecond": pace}))
            .await;
    }

    /// Repeats a command on the widening webhook until it succeeds, and ends any pause that stands
    /// in its way.
    async fn insist(&self, name: &str, arguments: Value) -> Value {
        let about_it = |name: &str| with(self.widening.clone(), json!({"command": name}));
        for _ in 0..100 {
            let command = with(about_it(name), arguments.clone());
            match self.simulation.command(command).await {
                Some(reply) if reply["error"].is_null() => return reply,
                Some(_) => drop(self.simulation.command(about_it("reactivateWebhook")).await),
                None => sleep(seconds(2)).await,
            }
        }
        panic!("{name} never succeeded");
    }

    /// Starts a command, and does not wait for it.
    fn start(&self, command: Value) {
        let simulation = self.simulation.clone();
        spawn_local(async move { simulation.command(command).await });
    }
}
