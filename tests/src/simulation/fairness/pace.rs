//! A webhook's limits hold, and its backlog still drains at its pace.

use serde_json::json;
use tokio::time::sleep;

use super::run;
use crate::{
    simulation::{receivers::Behaviour, request::Request, scenario::Inputs},
    support::{START, minutes, seconds},
};

/// POSTs a second, from the first to the last.
fn rate(posts: &[Request]) -> f64 {
    (posts.len() - 1) as f64 * 1000.0 / (posts.last().unwrap().began - posts[0].began) as f64
}

/// The most POSTs that began within any span of `millis`.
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
                .set_up(
                    "acme",
                    Behaviour::Taking(reply_ms),
                    json!({"perSecond": pace}),
                )
                .await;
            // Enough to keep a backlog in the line at the fastest pace.
            simulation.world.state().queues.free_workers = [("events", 20), ("deliveries", 20)]
                .map(|(queue, count)| (queue.to_owned(), count))
                .into();
            simulation.burst(&mut Inputs::default(), "acme", count);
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
        let mut inputs = Inputs::default();
        simulation
            .set_up(
                "acme",
                Behaviour::Slow,
                json!({"perSecond": 0.5, "maxInFlight": 6}),
            )
            .await;
        simulation.world.state().faults.chance = 0.02;
        simulation.burst(&mut inputs, "acme", 60);
        for _ in 0..20 {
            sleep(minutes(1)).await;
            simulation.sweep().await;
        }
        simulation.settle(&inputs).await;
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
            .set_up("acme", Behaviour::Up, json!({"perSecond": 0.1}))
            .await;
        simulation.burst(&mut Inputs::default(), "acme", 100);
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
        let webhook = simulation
            .set_up("acme", Behaviour::Taking(50), json!({}))
            .await;
        simulation.on(&webhook, "pauseWebhook", json!({})).await;
        simulation.burst(&mut Inputs::default(), "acme", 200);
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

#[test]
fn a_line_keeps_its_pace_beside_60_that_are_nearly_idle() {
    run(async |simulation| {
        let mut inputs = Inputs::default();
        let mut nearly_idle = Vec::new();
        for _ in 0..60 {
            nearly_idle.push(
                simulation
                    .set_up("acme", Behaviour::Taking(25_000), json!({"maxInFlight": 1}))
                    .await,
            );
        }
        simulation.burst(&mut inputs, "acme", 3);
        sleep(seconds(5)).await;
        for webhook in &nearly_idle {
            simulation
                .on(webhook, "updateWebhook", json!({"eventTypes": ["b.*"]}))
                .await;
        }
        simulation
            .world
            .state()
            .behaviours
            .insert("busy.test".to_owned(), Behaviour::Taking(6000));
        simulation
            .set_up(
                "acme",
                Behaviour::Up,
                json!({"url": "https://busy.test/", "perSecond": 4}),
            )
            .await;

        simulation.burst(&mut inputs, "acme", 160);
        simulation.drain().await;

        let posts = simulation.posts_to("busy");
        println!("paced at 4 a second, it got {:.2}", rate(&posts));
        assert_eq!(posts.len(), 160);
        assert!(rate(&posts) >= 0.8 * 4.0);
    });
}
