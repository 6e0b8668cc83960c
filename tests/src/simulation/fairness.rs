//! Paces and isolation, on virtual time. The model checks each POST against its webhook's limits as it is made.

use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    model::Rules,
    receivers::Mood,
    request::Request,
    scenario::Ledger,
    world::{Simulation, Tally},
};
use crate::support::{START, minutes, seconds, with};

fn run(story: impl AsyncFnOnce(&Simulation)) -> Tally {
    Simulation::run(
        1,
        Rules {
            waits_ms: vec![30_000],
            suspend_after_events: 1000,
            suspend_after_ms: 86_400_000,
        },
        story,
    )
}

impl Simulation {
    fn burst(&self, ledger: &mut Ledger, company: &'static str, count: usize) {
        (0..count).for_each(|_| self.publish(ledger, company));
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

    async fn on(&self, subject: &Value, name: &str, details: Value) -> Value {
        let reply = self
            .command(with(
                with(subject.clone(), details),
                json!({"command": name}),
            ))
            .await
            .unwrap();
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

    fn limit_workers(&self, counts: [usize; 3]) {
        self.world.state().queues.free_workers = ["deliveries", "retries", "lines"]
            .map(str::to_owned)
            .into_iter()
            .zip(counts)
            .collect();
        self.world.queues_changed.notify_one();
    }
}

fn rate(posts: &[Request]) -> f64 {
    (posts.len() - 1) as f64 * 1000.0 / (posts.last().unwrap().began - posts[0].began) as f64
}

fn most_within(posts: &[Request], millis: i64) -> usize {
    (0..posts.len())
        .map(|first| {
            posts[first..].partition_point(|post| post.began < posts[first].began + millis)
        })
        .max()
        .unwrap()
}

/// `POMBO_BACKLOG=10000 cargo test a_backlog_drains` tries a longer one.
#[test]
fn a_backlog_drains_at_its_pace_for_a_few_messages_each() {
    let cases = match std::env::var("POMBO_BACKLOG") {
        Ok(count) => vec![(0.1, 100, count.parse().unwrap())],
        Err(_) => vec![
            (0.1, 100, 120),
            (0.3, 20_000, 40),
            (2.0, 25_000, 200),
            (100.0, 100, 600),
        ],
    };
    for (pace, reply_ms, count) in cases {
        let tally = run(async |simulation| {
            simulation
                .set_up("acme", Mood::Taking(reply_ms), json!({"perSecond": pace}))
                .await;
            simulation.world.state().queues.free_workers = [("events", 5), ("deliveries", 5)]
                .map(|(queue, count)| (queue.to_owned(), count))
                .into();
            simulation.burst(&mut Ledger::default(), "acme", count);
            simulation.drain().await;

            let posts = simulation.posts_to("acme");
            assert_eq!((posts.len(), simulation.count_delivered()), (count, count));
            println!("at {pace} a second, {count} drained at {:.3}", rate(&posts));
            assert!(rate(&posts) >= 0.8 * pace);
        });
        println!("with {} messages", tally.0["messages"]);
        assert!(tally.0["messages"] <= 3 * count as u64);
    }
}

#[test]
fn limits_hold_while_runners_are_killed_and_each_turn_comes_back() {
    let tally = run(async |simulation| {
        let mut ledger = Ledger::default();
        simulation
            .set_up(
                "acme",
                Mood::Slow,
                json!({"perSecond": 0.5, "maxInFlight": 6}),
            )
            .await;
        simulation.world.state().weather.chance = 0.02;
        simulation.burst(&mut ledger, "acme", 60);
        for _ in 0..20 {
            sleep(minutes(1)).await;
            simulation.sweep().await;
        }
        simulation.settle(&ledger).await;
    });

    assert!(
        tally.0["kills"] >= 5 && tally.0["POSTs at the limit in flight"] >= 5,
        "{:?}",
        tally.0
    );
}

#[test]
fn waiting_shows_uses_no_attempt_and_ends_when_the_limit_is_removed() {
    run(async |simulation| {
        let webhook = simulation
            .set_up("acme", Mood::Up, json!({"perSecond": 0.1}))
            .await;
        simulation.burst(&mut Ledger::default(), "acme", 100);
        sleep(minutes(1)).await;
        let waiting = simulation
            .on(
                &webhook,
                "listDeliveries",
                json!({"status": "pending", "limit": 1}),
            )
            .await;
        let shown = ["waitingForTurn", "attempts"].map(|field| waiting["items"][0][field].clone());
        assert_eq!(json!(shown), json!([true, []]));
        let before = simulation.posts_to("acme").len();
        simulation.on(&webhook, "sendTest", json!({})).await;
        sleep(seconds(2)).await;
        assert!(
            simulation.posts_to("acme")[before..]
                .iter()
                .any(|post| post.is_test)
        );

        simulation
            .on(&webhook, "updateWebhook", json!({"perSecond": null}))
            .await;
        sleep(seconds(20)).await;

        assert_eq!(simulation.count_delivered(), 101);
    });
}

#[test]
fn a_bulk_resend_keeps_its_pace_after_a_stall_and_stops_when_cancelled() {
    run(async |simulation| {
        let webhook = simulation.set_up("acme", Mood::Taking(50), json!({})).await;
        simulation.on(&webhook, "pauseWebhook", json!({})).await;
        simulation.burst(&mut Ledger::default(), "acme", 200);
        simulation.drain().await;
        simulation
            .on(&webhook, "reactivateWebhook", json!({}))
            .await;
        simulation.limit_workers([9, 0, 9]);
        let job = simulation
            .on(
                &webhook,
                "resendMany",
                json!({"from": START, "perSecond": 5}),
            )
            .await;
        let job = json!({"companyId": "acme", "jobId": job["job"]["id"]});
        sleep(seconds(30)).await;

        simulation.limit_workers([9, 9, 9]);
        sleep(seconds(20)).await;
        simulation.on(&job, "cancelJob", json!({})).await;
        let cancelled_at = simulation.world.now();
        simulation.drain().await;

        let posts = simulation.posts_to("acme");
        assert!(
            posts.len() >= 60
                && most_within(&posts, 1000) <= 8
                && most_within(&posts, 10_000) <= 55,
            "{}",
            posts.len()
        );
        assert!(posts.last().unwrap().began < cancelled_at + 2000);
        assert_eq!(
            simulation.on(&job, "getJob", json!({})).await["job"]["delivered"],
            posts.len()
        );
    });
}

/// The quiet company's lateness, in milliseconds, from when the others have had one time-out to show themselves.
fn others_wait(trouble: impl AsyncFnOnce(&Simulation, &mut Ledger)) -> [i64; 2] {
    let mut worst = [0, 0];
    run(async |simulation| {
        let mut ledger = Ledger::default();
        let mut published = Vec::new();
        simulation.set_up("quiet", Mood::Hiccuping, json!({})).await;
        simulation.limit_workers([4, 2, 4]);
        trouble(simulation, &mut ledger).await;
        sleep(seconds(40)).await;
        for _ in 0..100 {
            published.push((
                format!("\"event-{}\"", ledger.events.len()),
                simulation.world.now(),
            ));
            simulation.publish(&mut ledger, "quiet");
            sleep(seconds(1)).await;
        }
        simulation.drain().await;

        let posts = simulation.posts_to("quiet");
        assert!(posts.len() > published.len());
        for (id, mut due) in published {
            for (step, post) in posts
                .iter()
                .filter(|post| post.body.contains(&id))
                .enumerate()
            {
                worst[step] = worst[step].max(post.began - due);
                due = post.ended + 30_000;
            }
        }
        assert!(
            simulation
                .world
                .state()
                .model
                .deliveries
                .values()
                .all(|it| ["delivered", "abandoned"].contains(&it.status))
        );
    });
    worst
}

#[test]
fn a_slow_200_and_a_sudden_hang_cost_others_one_time_out() {
    for mood in [Mood::Taking(25_000), Mood::Hanging] {
        let [first, retry] = others_wait(async |simulation, ledger| {
            simulation.set_up("acme", mood, json!({})).await;
            simulation.burst(ledger, "acme", 300);
        });

        // The simulated network alone takes up to 0.9 s now and then.
        assert!(
            first < 3000 && retry < 5000,
            "{mood:?}: {first} ms and {retry} ms"
        );
    }
}

#[test]
fn a_company_cannot_hang_the_workers_again_with_each_further_webhook() {
    let [first, retry] = others_wait(async |simulation, ledger| {
        for _ in 0..3 {
            simulation.set_up("acme", Mood::Hanging, json!({})).await;
        }
        simulation.publish(ledger, "acme");
        sleep(seconds(10)).await;
        for _ in 0..6 {
            let webhook = simulation.set_up("acme", Mood::Hanging, json!({})).await;
            assert_eq!(
                simulation.on(&webhook, "getWebhook", json!({})).await["webhook"]["slow"],
                true
            );
        }
        simulation.burst(ledger, "acme", 20);
    });

    assert!(first < 3000 && retry < 5000, "{first} ms and {retry} ms");
}

#[test]
fn a_receiver_that_is_quick_again_leaves_its_line() {
    run(async |simulation| {
        let mut ledger = Ledger::default();
        let webhook = simulation
            .set_up("acme", Mood::Taking(3000), json!({}))
            .await;
        let mut seen = Vec::new();
        for mood in [Mood::Taking(3000), Mood::Taking(3000), Mood::Taking(100)] {
            simulation
                .world
                .state()
                .moods
                .values_mut()
                .for_each(|it| *it = mood);
            simulation.publish(&mut ledger, "acme");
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
        let mut ledger = Ledger::default();
        simulation
            .set_up("quiet", Mood::Taking(20), json!({}))
            .await;
        for _ in 0..webhooks {
            simulation
                .set_up("acme", Mood::Taking(reply_ms), json!({}))
                .await;
        }
        simulation.limit_workers([2, 2, 4]);
        simulation.burst(&mut ledger, "acme", 300 / webhooks);
        sleep(seconds(3)).await;

        let published_at = simulation.world.now();
        simulation.publish(&mut ledger, "quiet");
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
    // The simulated queue has no fairness of its own, so even the quickest receiver's burst is in the way for a while.
    for webhooks in [1, 20] {
        let behind_quick_ones = wait_behind_a_burst(20, webhooks);

        assert!(wait_behind_a_burst(1300, webhooks) < behind_quick_ones + 5000);
    }
}

#[test]
fn a_receiver_that_takes_1_3_s_keeps_the_shared_workers_while_nothing_waits_for_them() {
    run(async |simulation| {
        let mut ledger = Ledger::default();
        let webhook = simulation
            .set_up("acme", Mood::Taking(1300), json!({}))
            .await;
        simulation.limit_workers([20, 2, 4]);
        for _ in 0..30 {
            simulation.burst(&mut ledger, "acme", 3);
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
fn a_line_keeps_its_pace_beside_60_that_are_nearly_idle() {
    run(async |simulation| {
        let mut ledger = Ledger::default();
        let mut nearly_idle = Vec::new();
        for _ in 0..60 {
            nearly_idle.push(
                simulation
                    .set_up("acme", Mood::Taking(25_000), json!({"maxInFlight": 1}))
                    .await,
            );
        }
        simulation.burst(&mut ledger, "acme", 3);
        sleep(seconds(5)).await;
        for webhook in &nearly_idle {
            simulation
                .on(webhook, "updateWebhook", json!({"eventTypes": ["b.*"]}))
                .await;
        }
        simulation
            .world
            .state()
            .moods
            .insert("busy.test".to_owned(), Mood::Taking(6000));
        simulation
            .set_up(
                "acme",
                Mood::Up,
                json!({"url": "https://busy.test/", "perSecond": 4}),
            )
            .await;

        simulation.burst(&mut ledger, "acme", 160);
        simulation.drain().await;

        let posts = simulation.posts_to("busy");
        println!("paced at 4 a second, it got {:.2}", rate(&posts));
        assert_eq!(posts.len(), 160);
        assert!(rate(&posts) >= 0.8 * 4.0);
    });
}

#[test]
fn sweeps_do_not_give_a_waiting_company_more_turns_than_a_newcomer() {
    run(async |simulation| {
        let mut ledger = Ledger::default();
        let companies = ["one", "two", "three", "four"];
        simulation.limit_workers([4, 2, 2]);
        simulation
            .set_up("newcomer", Mood::Taking(20), json!({"perSecond": 1}))
            .await;
        for company in companies {
            simulation
                .set_up(company, Mood::Taking(20), json!({"perSecond": 0.4}))
                .await;
            simulation.burst(&mut ledger, company, 150);
        }
        for _ in 0..8 {
            sleep(minutes(1)).await;
            simulation.sweep().await;
        }

        let published_at = simulation.world.now();
        simulation.publish(&mut ledger, "newcomer");
        simulation.drain().await;

        let waited = simulation.posts_to("newcomer")[0].began - published_at;
        println!("the newcomer waited {waited} ms");
        // The two companies at work end their shifts, and then the two that were waiting have one each.
        assert!(waited < 55_000);
        assert_eq!(simulation.count_delivered(), 601);
    });
}

#[test]
fn a_steady_flow_to_a_receiver_that_takes_1_3_s_does_not_build_a_queue_before_others() {
    run(async |simulation| {
        let mut ledger = Ledger::default();
        let mut published = Vec::new();
        simulation
            .set_up("quiet", Mood::Taking(20), json!({}))
            .await;
        simulation
            .set_up("acme", Mood::Taking(1300), json!({}))
            .await;
        simulation.limit_workers([2, 2, 4]);
        // This is more than two workers can take. Its replies count as quick, so its mark ends after 30 s.
        for _ in 0..40 {
            simulation.burst(&mut ledger, "acme", 20);
            published.push((
                format!("\"event-{}\"", ledger.events.len()),
                simulation.world.now(),
            ));
            simulation.publish(&mut ledger, "quiet");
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
