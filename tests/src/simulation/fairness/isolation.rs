//! One company's slow, hanging or busy receiver does not delay another's deliveries.

use serde_json::{Value, json};
use tokio::time::sleep;

use super::run;
use crate::{
    simulation::{receivers::Behaviour, scenario::Inputs, world::Simulation},
    support::{minutes, seconds},
};

/// Starts `trouble`, gives it one time-out to show itself, and then measures a quiet company.
/// Returns the worst lateness of its first attempts and of its retries, in milliseconds.
fn others_wait(trouble: impl AsyncFnOnce(&Simulation, &mut Inputs)) -> [i64; 2] {
    let mut worst = [0, 0];
    run(async |simulation| {
        let mut inputs = Inputs::default();
        let mut published = Vec::new();
        simulation
            .set_up("quiet", Behaviour::MostlyUp, json!({}))
            .await;
        simulation.limit_workers([4, 2, 4]);
        trouble(simulation, &mut inputs).await;
        sleep(seconds(40)).await;
        for _ in 0..100 {
            published.push((
                format!("\"event-{}\"", inputs.events.len()),
                simulation.world.now(),
            ));
            simulation.publish(&mut inputs, "quiet");
            sleep(seconds(1)).await;
        }
        simulation.drain().await;

        let posts = simulation.posts_to("quiet");
        assert!(posts.len() > published.len());
        for (id, mut due) in published {
            let attempts = posts.iter().filter(|post| post.body.contains(&id));
            for (step, post) in attempts.enumerate() {
                worst[step] = worst[step].max(post.began - due);
                due = post.ended + 30_000;
            }
        }
        let state = simulation.world.state();
        let mut deliveries = state.model.deliveries.values();
        assert!(deliveries.all(|it| ["delivered", "abandoned"].contains(&it.status)));
    });
    worst
}

#[test]
fn a_slow_200_and_a_sudden_hang_cost_others_one_time_out() {
    for behaviour in [Behaviour::Taking(25_000), Behaviour::Hanging] {
        let [first, retry] = others_wait(async |simulation, inputs| {
            simulation.set_up("acme", behaviour, json!({})).await;
            simulation.burst(inputs, "acme", 300);
        });

        // The simulated network alone takes up to 0.9 s now and then.
        assert!(
            first < 3000 && retry < 5000,
            "{behaviour:?}: {first} ms and {retry} ms"
        );
    }
}

#[test]
fn a_company_cannot_hang_the_workers_again_with_each_further_webhook() {
    let [first, retry] = others_wait(async |simulation, inputs| {
        for _ in 0..3 {
            simulation
                .set_up("acme", Behaviour::Hanging, json!({}))
                .await;
        }
        simulation.publish(inputs, "acme");
        sleep(seconds(10)).await;
        for _ in 0..6 {
            let webhook = simulation
                .set_up("acme", Behaviour::Hanging, json!({}))
                .await;
            assert_eq!(
                simulation.on(&webhook, "getWebhook", json!({})).await["webhook"]["slow"],
                true
            );
        }
        simulation.burst(inputs, "acme", 20);
    });

    assert!(first < 3000 && retry < 5000, "{first} ms and {retry} ms");
}

#[test]
fn a_receiver_that_is_quick_again_leaves_its_line() {
    run(async |simulation| {
        let mut inputs = Inputs::default();
        let webhook = simulation
            .set_up("acme", Behaviour::Taking(3000), json!({}))
            .await;
        let mut seen = Vec::new();
        for behaviour in [
            Behaviour::Taking(3000),
            Behaviour::Taking(3000),
            Behaviour::Taking(100),
        ] {
            for receiver in simulation.world.state().behaviours.values_mut() {
                *receiver = behaviour;
            }
            simulation.publish(&mut inputs, "acme");
            simulation.drain().await;
            seen.push(
                simulation.on(&webhook, "getWebhook", json!({})).await["webhook"]["slow"].take(),
            );
        }

        assert_eq!(seen, [true, true, false]);
    });
}

/// How long another company waits behind 300 deliveries, in milliseconds.
fn wait_behind_a_burst(reply_ms: u64, webhooks: usize) -> i64 {
    let mut waited = 0;
    run(async |simulation| {
        let mut inputs = Inputs::default();
        simulation
            .set_up("quiet", Behaviour::Taking(20), json!({}))
            .await;
        for _ in 0..webhooks {
            simulation
                .set_up("acme", Behaviour::Taking(reply_ms), json!({}))
                .await;
        }
        simulation.limit_workers([2, 2, 4]);
        simulation.burst(&mut inputs, "acme", 300 / webhooks);
        sleep(seconds(3)).await;

        let published_at = simulation.world.now();
        simulation.publish(&mut inputs, "quiet");
        simulation.drain().await;

        waited = simulation.posts_to("quiet")[0].began - published_at;
        assert_eq!(
            (
                simulation.posts_to("acme").len(),
                simulation.count_delivered()
            ),
            (300, 301)
        );
    });
    println!(
        "beside {webhooks} webhooks that take {reply_ms} ms, another company waited {waited} ms"
    );
    waited
}

#[test]
fn a_burst_to_receivers_that_answer_within_2_s_does_not_hold_the_shared_workers() {
    // Unmarked, these replies would hold the two workers for 19.5 s, beside Pombo's own calls. The
    // simulated queue has no fairness of its own, so the burst is in the way until it is parked.
    assert!(wait_behind_a_burst(1300, 1) < 9000);
    assert!(wait_behind_a_burst(1300, 20) < 11_000);
}

#[test]
fn a_receiver_that_takes_1_3_s_keeps_the_shared_workers_while_nothing_waits_for_them() {
    run(async |simulation| {
        let mut inputs = Inputs::default();
        let webhook = simulation
            .set_up("acme", Behaviour::Taking(1300), json!({}))
            .await;
        simulation.limit_workers([20, 2, 4]);
        for _ in 0..30 {
            simulation.burst(&mut inputs, "acme", 3);
            sleep(seconds(1)).await;
        }

        assert_eq!(
            simulation.on(&webhook, "getWebhook", json!({})).await["webhook"]["slow"],
            false
        );
        assert_eq!(
            simulation.world.state().tables.all("lines"),
            [Value::Null; 0]
        );
    });
}

#[test]
fn sweeps_do_not_give_a_waiting_company_more_turns_than_a_newcomer() {
    run(async |simulation| {
        let mut inputs = Inputs::default();
        let companies = ["one", "two", "three", "four"];
        simulation.limit_workers([4, 2, 2]);
        simulation
            .set_up("newcomer", Behaviour::Taking(20), json!({"perSecond": 1}))
            .await;
        for company in companies {
            simulation
                .set_up(company, Behaviour::Taking(20), json!({"perSecond": 0.4}))
                .await;
            simulation.burst(&mut inputs, company, 150);
        }
        for _ in 0..8 {
            sleep(minutes(1)).await;
            simulation.sweep().await;
        }

        let published_at = simulation.world.now();
        simulation.publish(&mut inputs, "newcomer");
        simulation.drain().await;

        let waited = simulation.posts_to("newcomer")[0].began - published_at;
        println!("the newcomer waited {waited} ms");
        // The two companies at work end their shifts, and then the two that were waiting have one
        // each.
        assert!(waited < 55_000);
        assert_eq!(simulation.count_delivered(), 601);
    });
}

#[test]
fn a_steady_flow_to_a_receiver_that_takes_1_3_s_does_not_build_a_queue_before_others() {
    run(async |simulation| {
        let mut inputs = Inputs::default();
        let mut published = Vec::new();
        simulation
            .set_up("quiet", Behaviour::Taking(20), json!({}))
            .await;
        simulation
            .set_up("acme", Behaviour::Taking(1300), json!({}))
            .await;
        simulation.limit_workers([2, 2, 4]);
        // This is more than two workers can take. Its replies count as quick, so its mark ends
        // after 30 s.
        for _ in 0..40 {
            simulation.burst(&mut inputs, "acme", 20);
            published.push((
                format!("\"event-{}\"", inputs.events.len()),
                simulation.world.now(),
            ));
            simulation.publish(&mut inputs, "quiet");
            sleep(seconds(1)).await;
        }
        simulation.drain().await;

        let posts = simulation.posts_to("quiet");
        let began = |id: &str| {
            posts
                .iter()
                .find(|post| post.body.contains(id))
                .unwrap()
                .began
        };
        let longest = published
            .iter()
            .map(|(id, at)| began(id) - at)
            .max()
            .unwrap();
        println!("beside a steady flow, another company waited at most {longest} ms");
        assert!(longest < 8000);
        assert_eq!(simulation.count_delivered(), 40 * 21);
    });
}
