//! An ordered webhook gets three keys from the FIFO queue, among kills, pauses, resends, erasures,
//! purged queues and changes of its settings.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::{task::spawn_local, time::sleep};

use super::{
    model::Rules,
    receivers::Behaviour::{self, Down, Flaky, MostlyUp, Slow, Up},
    scenario::{Inputs, some_limits},
    world::{Simulation, Tally},
};
use crate::support::{START, minutes, text, with};

const COMPANY: &str = "acme";
const BEHAVIOURS: [Behaviour; 6] = [Up, MostlyUp, Slow, Flaky, Flaky, Down];

/// One run's webhook, and what has been asked of Pombo.
struct Story<'a> {
    simulation: &'a Simulation,
    rng: fastrand::Rng,
    inputs: Inputs,
    /// The arguments that name the webhook.
    webhook: Value,
    has_purged: bool,
}

/// Runs the scenario that a seed gives, and returns how often each thing happened.
pub(super) fn random(seed: u64) -> Tally {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let rules = Rules {
        waits_ms: vec![10_000, 30_000],
        suspend_after_events: rng.choice([2, 100]).unwrap(),
        suspend_after_ms: 60_000,
    };
    Simulation::run(seed, rules, async |simulation| {
        let details =
            json!({"ordered": true, "latestOnly": rng.u8(..3) == 0, "catchUp": rng.bool()});
        let details = with(some_limits(&mut rng), details);
        let behaviour = rng.choice(BEHAVIOURS).unwrap();
        let mut story = Story {
            webhook: simulation.set_up(COMPANY, behaviour, details).await,
            simulation,
            rng,
            inputs: Inputs::default(),
            has_purged: false,
        };
        simulation.world.state().faults.chance = story.rng.choice([0.01, 0.03, 0.08]).unwrap();
        simulation.start_sweeper();

        while story.inputs.events.len() < 16 {
            let longest = story.rng.choice([50, 3_000, 30_000]).unwrap();
            sleep(Duration::from_millis(story.rng.u64(..longest))).await;
            if story.rng.bool() {
                story.publish();
            } else {
                story.act_at_random();
            }
        }

        sleep(minutes(1)).await;
        story.recover().await;
        simulation.settle(&story.inputs).await;
    })
}

impl Story<'_> {
    /// Puts up to three events of one key on the FIFO queue.
    fn publish(&mut self) {
        let key = self.rng.choice(["a", "a", "b", "c"]).unwrap();
        let state = &mut *self.simulation.world.state();
        for _ in 0..self.rng.u8(1..=3) {
            let id = format!("event-{:02}", self.inputs.events.len());
            let event_type = self.rng.choice(["a.changed", "a.changed", "a.noted"]);
            let event =
                json!({"id": id, "companyId": COMPANY, "type": event_type, "data": {"Id": id}});
            self.inputs.events.insert(id, COMPANY);
            state.queues.fifo.send(key, &event.to_string());
        }
        self.simulation.world.queues_changed.notify_one();
    }

    /// Changes the world, or starts a command and does not wait for it.
    fn act_at_random(&mut self) {
        let state = &mut *self.simulation.world.state();
        let rng = &mut self.rng;
        let about_it = |name: &str, arguments: Value| {
            with(
                with(self.webhook.clone(), json!({"command": name})),
                arguments,
            )
        };

        // Each action's share of the range is its weight.
        let command = match rng.u8(..30) {
            0..4 => {
                let receiver = state.behaviours.values_mut().next().unwrap();
                *receiver = rng.choice(BEHAVIOURS).unwrap();
                return;
            }
            4..8 => about_it("pauseWebhook", json!({})),
            8..15 => {
                let resend_missed = rng.choice([None, None, Some(true), Some(false)]);
                about_it("reactivateWebhook", json!({"resendMissed": resend_missed}))
            }
            15 => about_it("updateWebhook", json!({"ordered": false})),
            16..19 => about_it(
                "updateWebhook",
                json!({"ordered": true, "latestOnly": rng.bool()}),
            ),
            19..21 => about_it("updateWebhook", some_limits(rng)),
            21 => about_it("dismissMissed", json!({})),
            22..25 => {
                self.inputs.bulk_resends += 1;
                about_it("resendMany", json!({"from": START, "status": "error"}))
            }
            25 => {
                let Some(delivery) = rng.choice(state.model.deliveries.keys()).cloned() else {
                    return;
                };
                *self.inputs.resends.entry(delivery.clone()).or_default() += 1;
                state.model.order.resent_by_hand.insert(delivery.clone());
                json!({"command": "resendDelivery", "companyId": COMPANY, "deliveryId": delivery})
            }
            26..29 => {
                let Some(event) = rng.choice(self.inputs.events.keys()) else {
                    return;
                };
                state.model.erased_events.insert(event.clone());
                json!({"command": "eraseEvent", "companyId": COMPANY, "eventId": event})
            }
            29.. => {
                let purged = state.queues.purge_work();
                for work in &purged {
                    state
                        .model
                        .own_events
                        .work_purged(text(&work["deliveryId"]));
                }
                let lost = purged.len();
                self.simulation
                    .world
                    .trace(format_args!("{lost} messages are purged"));
                state.tally.count_many("purged messages", lost);
                self.has_purged |= lost > 0;
                return;
            }
        };
        let simulation = self.simulation.clone();
        spawn_local(async move { simulation.command(command).await });
    }

    /// Ends the faults and any pause, and mends a purge as the runbook says.
    async fn recover(&self) {
        let simulation = self.simulation;
        simulation.world.state().faults.chance = 0.0;
        sleep(minutes(1)).await;
        let status = simulation
            .world
            .state()
            .model
            .webhooks
            .values()
            .next()
            .unwrap()
            .status;
        if status != "active" {
            let reactivate = with(
                self.webhook.clone(),
                json!({"command": "reactivateWebhook"}),
            );
            simulation.command(reactivate).await.unwrap();
        }

        if self.has_purged {
            sleep(minutes(5)).await;
            let requeue = json!({"command": "requeueStranded"});
            simulation.command(requeue).await.unwrap();
        }
    }
}
