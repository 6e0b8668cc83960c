//! What producers, receivers and people do in one run.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use tokio::{task::spawn_local, time::sleep};

use super::{
    model::{Rules, webhook_of},
    receivers::Mood::{self, *},
    world::{Simulation, Tally},
};
use crate::support::{START, minutes, seconds, text, with};

const MOODS: [Mood; 7] = [Up, Up, Slow, Flaky, Down, Down, Hanging];
/// Only the last may be erased.
const COMPANIES: [&str; 2] = ["acme", "doomed"];

/// What was asked of Pombo, for the final verdict.
#[derive(Default)]
pub(super) struct Ledger {
    /// Each event's company.
    pub(super) events: BTreeMap<String, &'static str>,
    pub(super) resends: BTreeMap<String, usize>,
    pub(super) bulk_resends: usize,
    pub(super) erasure_asked: bool,
}

pub(super) fn random(seed: u64) -> Tally {
    let mut dice = fastrand::Rng::with_seed(!seed);
    let waits_ms = dice.choice([&[30_000][..], &[30_000], &[10_000, 45_000], &[5_000, 1_000_000]]).unwrap().to_vec();
    let rules =
        Rules { waits_ms, suspend_after_events: dice.usize(1..=3), suspend_after_ms: dice.i64(60_000..300_000) };
    Simulation::run(seed, rules, async |simulation| {
        let mut ledger = Ledger::default();
        for company in COMPANIES.into_iter().chain(dice.bool().then_some(COMPANIES[0])) {
            simulation.set_up(company, dice.choice(MOODS).unwrap()).await;
        }
        simulation.world.state().weather.chance = dice.choice([0.01, 0.03, 0.08]).unwrap();
        let sweeper = simulation.clone();
        let sweeps = spawn_local(async move {
            for _ in 0..6 {
                sleep(minutes(1)).await;
                sweeper.sweep().await;
            }
        });
        let event_count = dice.usize(10..=12);
        while ledger.events.len() < event_count {
            sleep(Duration::from_millis(if dice.bool() { dice.u64(..50) } else { dice.u64(..45_000) })).await;
            if dice.bool() {
                simulation.publish(&mut ledger, COMPANIES[usize::from(dice.u8(..4) == 0)]);
            } else {
                simulation.meddle(&mut ledger, &mut dice);
            }
        }
        sleep(minutes(1)).await;
        sweeps.await.unwrap();
        simulation.settle(&ledger).await;
    })
}

impl Simulation {
    pub(super) async fn set_up(&self, company: &str, mood: Mood) {
        let host = format!("{company}{}.test", self.world.state().moods.len());
        self.world.state().moods.insert(host.clone(), mood);
        for command in [
            json!({"command": "createWebhook", "url": format!("https://{host}/"), "eventTypes": ["DocumentSigned", "a.*"]}),
            json!({"command": "putMember", "email": format!("ana@{company}.test"), "manageIntegrations": true}),
        ] {
            self.command(with(command, json!({"companyId": company}))).await.unwrap();
        }
    }

    pub(super) fn publish(&self, ledger: &mut Ledger, company: &'static str) {
        let id = format!("event-{}", ledger.events.len());
        let event = json!({"id": id, "companyId": company, "type": "DocumentSigned", "data": {"Id": id}});
        ledger.events.insert(id, company);
        let state = &mut *self.world.state();
        state.tally.count("events");
        state.enqueue("events", &event.to_string(), self.world.now());
        self.world.queues_changed.notify_one();
    }

    /// Changes a receiver's mood, or starts a command and does not wait for it.
    fn meddle(&self, ledger: &mut Ledger, dice: &mut fastrand::Rng) {
        let state = &mut *self.world.state();
        let delivery = dice.choice(state.model.deliveries.keys()).cloned().unwrap_or_else(|| "none".to_owned());
        let id = Some(webhook_of(&delivery)).filter(|id| state.model.webhooks.contains_key(id));
        let id = id.unwrap_or_else(|| dice.choice(state.model.webhooks.keys()).unwrap().clone());
        let webhook = &state.model.webhooks[&id];
        let about_it = |name: &str| json!({"command": name, "webhookId": id});
        let command: Value = match dice.u8(..24) {
            0..5 => return *dice.choice(state.moods.values_mut()).unwrap() = dice.choice(MOODS).unwrap(),
            5..9 => about_it("reactivateWebhook"),
            9..11 => with(about_it("updateWebhook"), json!({"url": format!("{}{}", webhook.url, dice.u8(..))})),
            11..13 => about_it("pauseWebhook"),
            13 => about_it("regenerateSecret"),
            14 => about_it("deleteWebhook"),
            15 => json!({"command": "rotateKey"}),
            16 => about_it("sendTest"),
            17..20 => {
                *ledger.resends.entry(delivery.clone()).or_default() += 1;
                json!({"command": "resendDelivery", "deliveryId": delivery})
            }
            20..22 => {
                ledger.bulk_resends += 1;
                json!({"command": "resendMany", "from": START})
            }
            22 => {
                let Some((event, company)) = dice.choice(&ledger.events) else { return };
                state.model.erased_events.insert(event.clone());
                json!({"command": "eraseEvent", "companyId": company, "eventId": event})
            }
            _ => {
                ledger.erasure_asked = true;
                json!({"command": "eraseCompany", "companyId": COMPANIES[1]})
            }
        };
        if text(&command["command"]).starts_with("erase") {
            state.tally.count("erasures");
        }
        let (simulation, command) = (self.clone(), with(json!({"companyId": webhook.company}), command));
        spawn_local(async move { simulation.command(command).await });
    }

    /// The weather clears, the operator redrives, and everything runs to its end.
    pub(super) async fn settle(&self, ledger: &Ledger) {
        self.world.state().weather.chance = 0.0;
        sleep(seconds(40)).await;
        for _ in 0..3 {
            self.drain().await;
            // Long enough for any streak to come of age, and for the sweep to wake a job that lost its message.
            sleep(minutes(8)).await;
            self.sweep().await;
        }
        self.drain().await;
        self.world.state().judge(ledger, self.world.now());
    }

    pub(super) async fn drain(&self) {
        for _ in 0..1000 {
            {
                let state = &mut *self.world.state();
                for _ in 0..state.queues.redrive(self.world.now()) {
                    state.tally.count("redriven");
                    self.world.queues_changed.notify_one();
                }
                if state.queues.next_due().is_none() && state.invocations.iter().all(|invocation| invocation.has_ended)
                {
                    return;
                }
            }
            sleep(seconds(30)).await;
        }
        panic!("the queues never came to rest");
    }
}
