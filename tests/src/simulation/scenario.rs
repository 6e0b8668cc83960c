//! What producers, receivers and people do in one run.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::{task::spawn_local, time::sleep};

use super::{
    model::{Rules, secrets::secret_number, webhook_of},
    receivers::Behaviour::{self, *},
    world::{Simulation, Tally},
};
use crate::support::{START, minutes, text, with};

pub(super) const BEHAVIOURS: [Behaviour; 7] = [Up, Up, Slow, Flaky, Down, Down, Hanging];
/// Only the last may be erased.
const COMPANIES: [&str; 2] = ["acme", "doomed"];

/// What was asked of Pombo, for the final checks.
#[derive(Default)]
pub(super) struct Inputs {
    /// Each event's company.
    pub(super) events: BTreeMap<String, &'static str>,
    /// Each event and webhook that must have no delivery, since no filter of it wanted the event.
    pub(super) unwanted: BTreeSet<(String, String)>,
    pub(super) resends: BTreeMap<String, usize>,
    pub(super) bulk_resends: usize,
    pub(super) erasure_asked: bool,
}

/// Runs the scenario that a seed gives, and returns how often each thing happened. A change in the
/// order of draws, here or in the world, changes what every seed means.
pub(super) fn random(seed: u64) -> Tally {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let schedules: [&[i64]; 4] = [&[30_000], &[30_000], &[10_000, 45_000], &[5_000, 1_000_000]];
    let waits_ms = rng.choice(schedules).unwrap().to_vec();
    let rules = Rules {
        waits_ms,
        suspend_after_events: rng.usize(1..=3),
        suspend_after_ms: rng.i64(60_000..300_000),
    };
    Simulation::run(seed, rules, async |simulation| {
        let mut inputs = Inputs::default();
        let mut owners = COMPANIES.to_vec();
        if rng.bool() {
            owners.push(COMPANIES[0]);
        }
        for company in owners {
            let limits = some_limits(&mut rng);
            let catch_up = rng.bool();
            let shadow = rng.u8(..6) == 0;
            let details = with(limits, json!({"catchUp": catch_up, "shadow": shadow}));
            simulation
                .set_up(company, rng.choice(BEHAVIOURS).unwrap(), details)
                .await;
        }

        simulation.world.state().faults.chance = rng.choice([0.01, 0.03, 0.08]).unwrap();
        simulation.start_sweeper();

        let event_count = rng.usize(14..=16);
        while inputs.events.len() < event_count {
            let pause = if rng.bool() {
                rng.u64(..50)
            } else {
                rng.u64(..45_000)
            };
            sleep(Duration::from_millis(pause)).await;
            if rng.bool() {
                let company = COMPANIES[usize::from(rng.u8(..4) == 0)];
                for _ in 0..rng.choice([1, 1, 1, 4]).unwrap() {
                    simulation.publish(&mut inputs, company);
                }
            } else {
                simulation.act_at_random(&mut inputs, &mut rng);
            }
        }

        sleep(minutes(1)).await;
        simulation.settle(&inputs).await;
    })
}

/// Draws a pace and a limit in flight. Each is null half of the time.
pub(super) fn some_limits(rng: &mut fastrand::Rng) -> Value {
    let per_second = rng.choice([None, None, Some(0.1), Some(0.3)]);
    let max_in_flight = rng.choice([None, None, Some(1), Some(2)]);
    json!({"perSecond": per_second, "maxInFlight": max_in_flight})
}

impl Simulation {
    /// Makes a receiver, a webhook to it, and a manager. Returns the arguments that name the
    /// webhook.
    pub(super) async fn set_up(
        &self,
        company: &str,
        behaviour: Behaviour,
        details: Value,
    ) -> Value {
        let host = format!("{company}{}.test", self.world.state().behaviours.len());
        self.world
            .state()
            .behaviours
            .insert(host.clone(), behaviour);

        let member = json!({
            "command": "putMember",
            "companyId": company,
            "email": format!("ana@{company}.test"),
            "manageIntegrations": true,
        });
        self.command(member).await.unwrap();

        let webhook = json!({
            "command": "createWebhook",
            "companyId": company,
            "url": format!("https://{host}/"),
            "eventTypes": ["DocumentSigned", "a.*"],
            "signing": "standard",
            "secret": secret_number(0),
        });
        let created = self.command(with(webhook, details)).await.unwrap();
        json!({"companyId": company, "webhookId": created["webhook"]["id"]})
    }

    /// Puts the next event on the events queue.
    pub(super) fn publish(&self, inputs: &mut Inputs, company: &'static str) {
        self.publish_with(inputs, company, json!({}));
    }

    /// The same, with more fields in its data. Returns its id.
    pub(super) fn publish_with(
        &self,
        inputs: &mut Inputs,
        company: &'static str,
        fields: Value,
    ) -> String {
        let id = format!("event-{}", inputs.events.len());
        // The sizes make a body that is stored as text, one that is compressed, and one that is
        // also too large to travel in its message.
        let padding = [0, 600, 5000][inputs.events.len() % 3];
        let data = with(json!({"Id": id, "Padding": "x".repeat(padding)}), fields);
        let event = json!({"id": id, "companyId": company, "type": "DocumentSigned", "data": data});
        inputs.events.insert(id.clone(), company);
        let state = &mut *self.world.state();
        state.tally.count("events");
        state.enqueue("events", &event.to_string(), self.world.now());
        self.world.queues_changed.notify_one();
        id
    }

    /// Changes how a receiver answers, or starts a command and does not wait for it.
    fn act_at_random(&self, inputs: &mut Inputs, rng: &mut fastrand::Rng) {
        let state = &mut *self.world.state();
        let delivery = rng
            .choice(state.model.deliveries.keys())
            .cloned()
            .unwrap_or_else(|| "none".to_owned());
        let mut id = webhook_of(&delivery);
        if !state.model.webhooks.contains_key(&id) {
            id = rng.choice(state.model.webhooks.keys()).unwrap().clone();
        }
        let webhook = &state.model.webhooks[&id];
        let about_it = |name: &str| json!({"command": name, "webhookId": id});

        // Each action's share of the range is its weight.
        let command: Value = match rng.u8(..37) {
            0..5 => {
                let behaviour = rng.choice(BEHAVIOURS).unwrap();
                let receiver = rng.choice(state.behaviours.values_mut()).unwrap();
                *receiver = behaviour;
                return;
            }
            5..9 => {
                let resend_missed = rng.choice([None, None, Some(true), Some(false)]);
                with(
                    about_it("reactivateWebhook"),
                    json!({"resendMissed": resend_missed}),
                )
            }
            9..11 => {
                let url = format!("{}{}", webhook.url, rng.u8(..));
                with(about_it("updateWebhook"), json!({"url": url}))
            }
            11..13 => about_it("pauseWebhook"),
            13 | 26..29 => {
                let overlap = (rng.u8(..3) > 0).then(|| format!("{}ms", rng.u32(1..200_000)));
                with(
                    about_it("regenerateSecret"),
                    json!({"secret": secret_number(rng.u32(1..)), "overlap": overlap}),
                )
            }
            14 => about_it("deleteWebhook"),
            15 => json!({"command": "rotateKey"}),
            16 => about_it("sendTest"),
            17..20 => {
                *inputs.resends.entry(delivery.clone()).or_default() += 1;
                json!({"command": "resendDelivery", "deliveryId": delivery})
            }
            20..22 => {
                inputs.bulk_resends += 1;
                let what = [
                    json!({"from": START}),
                    json!({"missed": true}),
                    json!({"missed": true, "status": "error"}),
                ];
                with(json!({"command": "resendMany"}), rng.choice(what).unwrap())
            }
            22 => {
                let Some((event, company)) = rng.choice(&inputs.events) else {
                    return;
                };
                state.model.erased_events.insert(event.clone());
                json!({"command": "eraseEvent", "companyId": company, "eventId": event})
            }
            23 => {
                inputs.erasure_asked = true;
                json!({"command": "eraseCompany", "companyId": COMPANIES[1]})
            }
            24..26 => with(about_it("updateWebhook"), some_limits(rng)),
            29..35 => about_it("getWebhook"),
            35.. => about_it("dismissMissed"),
        };

        if text(&command["command"]).starts_with("erase") {
            state.tally.count("erasures");
        }
        let simulation = self.clone();
        let command = with(json!({"companyId": webhook.company}), command);
        spawn_local(async move { simulation.command(command).await });
    }
}
