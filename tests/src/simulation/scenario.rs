//! What producers, receivers and people do in one run.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use tokio::{task::spawn_local, time::sleep};

use super::{
    model::{Rules, webhook_of},
    receivers::Mood::{self, *},
    secrets::secret_number,
    tables::millis,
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
    let waits_ms = dice
        .choice([
            &[30_000][..],
            &[30_000],
            &[10_000, 45_000],
            &[5_000, 1_000_000],
        ])
        .unwrap()
        .to_vec();
    let rules = Rules {
        waits_ms,
        suspend_after_events: dice.usize(1..=3),
        suspend_after_ms: dice.i64(60_000..300_000),
    };
    Simulation::run(seed, rules, async |simulation| {
        let mut ledger = Ledger::default();
        for company in COMPANIES
            .into_iter()
            .chain(dice.bool().then_some(COMPANIES[0]))
        {
            let details = with(
                some_limits(&mut dice),
                json!({"catchUp": dice.bool(), "shadow": dice.u8(..6) == 0}),
            );
            simulation
                .set_up(company, dice.choice(MOODS).unwrap(), details)
                .await;
        }
        simulation.world.state().weather.chance = dice.choice([0.01, 0.03, 0.08]).unwrap();
        let sweeper = simulation.clone();
        let sweeps = spawn_local(async move {
            for _ in 0..6 {
                sleep(minutes(1)).await;
                sweeper.sweep().await;
            }
        });
        let event_count = dice.usize(14..=16);
        while ledger.events.len() < event_count {
            sleep(Duration::from_millis(if dice.bool() {
                dice.u64(..50)
            } else {
                dice.u64(..45_000)
            }))
            .await;
            if dice.bool() {
                let company = COMPANIES[usize::from(dice.u8(..4) == 0)];
                for _ in 0..dice.choice([1, 1, 1, 4]).unwrap() {
                    simulation.publish(&mut ledger, company);
                }
            } else {
                simulation.meddle(&mut ledger, &mut dice);
            }
        }
        sleep(minutes(1)).await;
        sweeps.await.unwrap();
        simulation.settle(&ledger).await;
    })
}

fn some_limits(dice: &mut fastrand::Rng) -> Value {
    json!({"perSecond": dice.choice([None, None, Some(0.1), Some(0.3)]), "maxInFlight": dice.choice([None, None, Some(1), Some(2)])})
}

impl Simulation {
    /// Returns the arguments that name the new webhook.
    pub(super) async fn set_up(&self, company: &str, mood: Mood, details: Value) -> Value {
        let host = format!("{company}{}.test", self.world.state().moods.len());
        self.world.state().moods.insert(host.clone(), mood);
        let hook = json!({"command": "createWebhook", "companyId": company, "url": format!("https://{host}/")});
        let hook = with(
            hook,
            json!({"eventTypes": ["DocumentSigned", "a.*"], "signing": "standard", "secret": secret_number(0)}),
        );
        let member = json!({"command": "putMember", "companyId": company, "email": format!("ana@{company}.test")});
        self.command(with(member, json!({"manageIntegrations": true})))
            .await
            .unwrap();
        json!({"companyId": company, "webhookId": self.command(with(hook, details)).await.unwrap()["webhook"]["id"]})
    }

    pub(super) fn publish(&self, ledger: &mut Ledger, company: &'static str) {
        let id = format!("event-{}", ledger.events.len());
        // Stored as text, compressed, or compressed and too large to travel in its message.
        let data =
            json!({"Id": id, "Padding": "x".repeat([0, 600, 5000][ledger.events.len() % 3])});
        let event = json!({"id": id, "companyId": company, "type": "DocumentSigned", "data": data});
        ledger.events.insert(id, company);
        let state = &mut *self.world.state();
        state.tally.count("events");
        state.enqueue("events", &event.to_string(), self.world.now());
        self.world.queues_changed.notify_one();
    }

    /// Changes a receiver's mood, or starts a command and does not wait for it.
    fn meddle(&self, ledger: &mut Ledger, dice: &mut fastrand::Rng) {
        let state = &mut *self.world.state();
        let delivery = dice
            .choice(state.model.deliveries.keys())
            .cloned()
            .unwrap_or_else(|| "none".to_owned());
        let id = Some(webhook_of(&delivery)).filter(|id| state.model.webhooks.contains_key(id));
        let id = id.unwrap_or_else(|| dice.choice(state.model.webhooks.keys()).unwrap().clone());
        let webhook = &state.model.webhooks[&id];
        let about_it = |name: &str| json!({"command": name, "webhookId": id});
        let command: Value = match dice.u8(..37) {
            29..35 => about_it("getWebhook"),
            35..37 => about_it("dismissMissed"),
            24..26 => with(about_it("updateWebhook"), some_limits(dice)),
            0..5 => {
                return *dice.choice(state.moods.values_mut()).unwrap() =
                    dice.choice(MOODS).unwrap();
            }
            5..9 => with(
                about_it("reactivateWebhook"),
                json!({"resendMissed": dice.choice([None, None, Some(true), Some(false)])}),
            ),
            9..11 => with(
                about_it("updateWebhook"),
                json!({"url": format!("{}{}", webhook.url, dice.u8(..))}),
            ),
            11..13 => about_it("pauseWebhook"),
            13 | 26..29 => {
                let overlap = (dice.u8(..3) > 0).then(|| format!("{}ms", dice.u32(1..200_000)));
                with(
                    about_it("regenerateSecret"),
                    json!({"secret": secret_number(dice.u32(1..)), "overlap": overlap}),
                )
            }
            14 => about_it("deleteWebhook"),
            15 => json!({"command": "rotateKey"}),
            16 => about_it("sendTest"),
            17..20 => {
                *ledger.resends.entry(delivery.clone()).or_default() += 1;
                json!({"command": "resendDelivery", "deliveryId": delivery})
            }
            20..22 => {
                ledger.bulk_resends += 1;
                let what = [
                    json!({"from": START}),
                    json!({"missed": true}),
                    json!({"missed": true, "status": "error"}),
                ];
                with(json!({"command": "resendMany"}), dice.choice(what).unwrap())
            }
            22 => {
                let Some((event, company)) = dice.choice(&ledger.events) else {
                    return;
                };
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
        let simulation = self.clone();
        let command = with(json!({"companyId": webhook.company}), command);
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
        self.await_follow_ups().await;
        let missed = self
            .command(json!({"command": "listMissed"}))
            .await
            .unwrap();
        let state = &mut *self.world.state();
        state
            .model
            .check_listed_as_missed(&missed["items"], self.world.now());
        state.judge(ledger, self.world.now());
    }

    /// One follow-up may lead to another, and a second notice waits for a day.
    async fn await_follow_ups(&self) {
        for _ in 0..10 {
            let waiting = self.world.state().tables.all("lines");
            let follow_ups = waiting.iter().filter(|item| item["waiting"] == "followUp");
            let Some(due_at) = follow_ups.filter_map(|item| millis(&item["wakeAt"])).min() else {
                return;
            };
            sleep(Duration::from_millis(
                (due_at - self.world.now()).max(0).unsigned_abs(),
            ))
            .await;
            self.sweep().await;
            self.drain().await;
        }
    }

    pub(super) async fn drain(&self) {
        for round in 1..=5000 {
            // A job that awaits a dead runner's line keeps its queue busy until the sweep calls another runner.
            if round % 500 == 0 {
                self.sweep().await;
            }
            {
                let state = &mut *self.world.state();
                for _ in 0..state.queues.redrive(self.world.now()) {
                    state.tally.count("redriven");
                    self.world.queues_changed.notify_one();
                }
                if state.queues.next_due().is_none()
                    && state
                        .invocations
                        .iter()
                        .all(|invocation| invocation.has_ended)
                {
                    return;
                }
            }
            sleep(seconds(30)).await;
        }
        panic!(
            "the queues never came to rest: {:?}",
            self.world.state().queues.bodies()
        );
    }
}
