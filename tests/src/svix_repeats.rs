//! An `idempotency-key` makes nothing twice, whatever goes wrong in between.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{App, hours, pluck, seconds, tap::Failure, text};

#[tokio::test]
async fn requests_at_once_with_one_key_make_one_message() {
    let app = App::start().await;
    let svix = app.svix().await;
    svix.endpoint(json!({})).await;
    let keyed = svix.with_key("order-1");

    let answers = join_all((0..8).map(|_| keyed.message(json!({})))).await;
    app.run().await;
    app.skip(seconds(5));
    let changed = keyed
        .message(json!({"eventId": "other", "payload": {"total": 1}}))
        .await;
    app.run().await;

    for answer in answers.iter().chain([&changed]) {
        assert_eq!((answer.status, &answer.text), (202, &answers[0].text));
    }
    assert_eq!(app.receiver.count(), 1);
    assert_eq!(
        app.receiver.last().header("svix-id"),
        answers[0].json()["id"]
    );
}

#[tokio::test]
async fn a_key_counts_for_one_token_and_one_url_and_for_twelve_hours() {
    let app = App::start().await;
    let (svix, other_token) = (app.svix().await, app.svix().await);
    svix.ok("POST /app", json!({"name": "Other", "uid": "43"}))
        .await;
    let keyed = svix.with_key("daily");
    let message = json!({"eventType": "a.b", "payload": {}});

    let first = keyed.message(json!({})).await.json();
    let of_other_token = other_token
        .with_key("daily")
        .message(json!({}))
        .await
        .json();
    let of_other_app = keyed.ok("POST /app/43/msg", message).await;
    app.skip(hours(11));
    let repeat = keyed.message(json!({})).await.json();
    app.skip(hours(1));
    let next_day = keyed.message(json!({})).await.json();

    assert_eq!(repeat, first);
    for other in [of_other_token, of_other_app, next_day] {
        assert_ne!(other["id"], first["id"]);
    }
}

#[tokio::test]
async fn an_event_id_again_is_a_conflict_even_if_no_endpoint_wanted_it() {
    let app = App::start().await;
    let svix = app.svix().await;
    let message = json!({"eventId": "inv-1"});

    let first = svix.with_key("a").message(message.clone()).await;
    svix.endpoint(json!({})).await;
    let repeat = svix.with_key("a").message(message.clone()).await;
    let with_other_key = svix.with_key("b").message(message.clone()).await;
    let with_no_key = svix.message(message).await;
    let corrected = svix
        .with_key("b")
        .message(json!({"eventId": "inv-2"}))
        .await;
    app.run().await;

    assert_eq!((repeat.status, repeat.text), (202, first.text));
    assert_eq!([with_other_key.status, with_no_key.status], [409, 409]);
    assert_eq!(with_no_key.json()["code"], "conflict");
    assert_eq!(corrected.json()["id"], "inv-2");
    assert_eq!(
        (app.receiver.count(), app.receiver.last().header("svix-id")),
        (1, "inv-2")
    );
}

/// A backend takes a 409 to mean that the message is on its way, so it must be.
#[tokio::test]
async fn a_message_is_delivered_once_after_a_kill_at_any_call_and_a_repeat_with_any_key() {
    let app = App::start().await;
    let svix = app.svix().await;
    svix.endpoint(json!({})).await;
    svix.with_key("warm").message(json!({})).await;
    app.run().await;
    app.tap.take_calls();
    svix.with_key("counted").message(json!({})).await;
    let calls = app.tap.take_calls().len();
    app.run().await;

    for (position, has_same_key) in (0..calls).flat_map(|at| [(at, true), (at, false)]) {
        let id = format!("killed-{position}-{has_same_key}");
        let before = app.receiver.count();
        let mut seen = 0..;
        app.tap
            .fail_when(move |_| (seen.next() == Some(position)).then_some(Failure::Kill));
        let first = svix.with_key(&id);
        tokio::select! {
            answer = first.message(json!({"eventId": id})) => panic!("{answer:?}"),
            () = app.tap.has_stopped_a_call() => {}
        }

        let second = if has_same_key { first } else { svix.clone() };
        let status = second.message(json!({"eventId": id})).await.status;
        app.run().await;

        assert!(
            status == 202 || (status == 409 && !has_same_key),
            "{id}: {status}"
        );
        assert_eq!(app.receiver.count(), before + 1, "{id}");
    }
}

#[tokio::test]
async fn other_posts_at_once_run_once_and_all_get_the_first_reply() {
    let app = App::start().await;
    let svix = app.svix().await;
    let endpoint = svix.endpoint(json!({})).await;
    svix.message(json!({"eventId": "inv-1"})).await;
    app.run().await;
    let id = endpoint.rsplit('/').next().unwrap();
    let keyed = svix.with_key("one");

    let mut replies = Vec::new();
    for (route, body) in [
        ("/app".to_owned(), json!({"name": "New"})),
        (
            "/app/42/endpoint".to_owned(),
            json!({"url": app.receiver.url("/new")}),
        ),
        (
            "/event-type".to_owned(),
            json!({"name": "a.b", "description": ""}),
        ),
        (format!("{endpoint}/secret/rotate"), json!({})),
        (
            format!("/app/42/msg/inv-1/endpoint/{id}/resend"),
            Value::Null,
        ),
        ("/auth/app-portal-access/42".to_owned(), json!({})),
    ] {
        let route = format!("POST {route}");
        let mut all = join_all((0..3).map(|_| keyed.ok(&route, body.clone()))).await;
        all.dedup();
        assert_eq!(all.len(), 1, "{route}: {all:?}");
        replies.extend(all);
    }
    app.run().await;

    assert_eq!(
        pluck(&svix.get("/app").await["data"], "id")
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(
        app.command("listWebhooks", json!({})).await["items"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(app.receiver.count(), 2);
    assert_eq!(
        app.receiver
            .last()
            .header("svix-signature")
            .split(' ')
            .count(),
        2
    );
    let stored = format!("{:?}", app.tap.take_calls());
    assert!(!stored.contains(text(&replies[5]["token"])));
}

#[tokio::test]
async fn what_a_post_made_before_it_was_killed_is_not_made_again() {
    let app = App::start().await;
    let svix = app.svix().await;
    let keyed = svix.with_key("one");

    for (route, body) in [
        ("POST /app", json!({"name": "New", "uid": "new"})),
        (
            "POST /app/42/endpoint",
            json!({"url": app.receiver.url("/new"), "uid": "new"}),
        ),
    ] {
        app.tap.fail(1, "TransactWriteItems", "new", Failure::Kill);
        tokio::select! {
            answer = keyed.send(route, body.clone()) => panic!("{answer:?}"),
            () = app.tap.has_stopped_a_call() => {}
        }
        app.skip(seconds(30));

        let repeat = keyed.send(route, body.clone()).await;
        let another = svix.send(route, body).await;

        assert_eq!(
            [repeat.status, another.status],
            [201, 409],
            "{route}: {repeat:?}"
        );
    }
}

#[tokio::test]
async fn a_key_is_free_at_once_after_a_fault_or_a_refusal() {
    let app = App::start().await;
    let keyed = app.svix().await.with_key("one");
    let endpoint = json!({"url": app.receiver.url("/hook")});

    let refused = keyed
        .send("POST /app/42/endpoint", json!({"url": "ftp://x"}))
        .await;
    app.tap
        .fail(1, "TransactWriteItems", "/hook", Failure::After);
    let failed = keyed.send("POST /app/42/endpoint", endpoint.clone()).await;
    let repeat = keyed.send("POST /app/42/endpoint", endpoint).await;

    assert_eq!(
        [refused.status, failed.status, repeat.status],
        [422, 500, 201]
    );
    let listed = keyed.get("/app/42/endpoint").await;
    assert_eq!(pluck(&listed["data"], "id"), json!([repeat.json()["id"]]));
}
