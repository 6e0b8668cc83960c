//! Messages and attempts in Svix's API, and sending them again.

use serde_json::{Value, json};

use crate::support::{App, SCHEDULE, START, assert_contains, minutes, pluck, seconds, text};

#[tokio::test]
async fn the_body_is_the_payload_alone_as_it_was_written_whatever_its_type() {
    let app = App::start().await;
    let svix = app.svix().await;
    svix.endpoint(json!({})).await;
    let schemas = json!({"1": {"required": ["absent"]}});
    let event_type = json!({"name": "shown.only", "description": "", "schemas": schemas});
    svix.ok("POST /event-type", event_type).await;
    let payload = r#"{"b":1.10,"a":12345678901234567890123,"c":"\u00e3"}"#;

    for name in [
        "invoice.Paid",
        "user_created",
        "DocumentSigned",
        "shown.only",
    ] {
        let message = format!(r#"{{"eventType": "{name}", "payload": {payload}}}"#);
        let answer = svix.send("POST /app/42/msg/", json!(message)).await;
        app.run().await;

        assert_contains(&answer.text, payload);
        assert_eq!(answer.json()["eventType"], name);
        assert_eq!(app.receiver.last().body, payload);
        assert_eq!(app.receiver.last().header("svix-id"), answer.json()["id"]);
    }
}

#[tokio::test]
async fn one_stack_serves_a_stripe_style_product_and_a_svix_style_one() {
    let scheme = r#"{"signed": "{body}", "headers": {"Stripe-Signature": "{signatures}"}}"#;
    let settings = [
        ("POMBO_SIGNING_SCHEME", scheme),
        ("POMBO_DEFAULT_SIGNING", "custom"),
    ];
    let app = App::with(&settings).await;
    let schemas = json!({"10": {"examples": [{"total": 7}]}, "9": {"examples": [{}]}});
    let event_type = json!({"name": "a.b", "description": "", "schemas": schemas});
    app.svix().await.ok("POST /event-type", event_type).await;

    let of_svix = app.create(json!({"eventTypes": ["a.b"]})).await["webhook"].take();
    let of_stripe = app.create(json!({"companyId": 7})).await["webhook"].take();
    app.command("sendTest", json!({"webhookId": of_svix["id"]}))
        .await;
    app.run().await;

    assert_eq!(
        [&of_svix["signing"], &of_stripe["signing"]],
        ["svix", "custom"]
    );
    assert_eq!(
        app.receiver.last().json(),
        json!({"total": 7, "test": true})
    );
}

#[tokio::test]
async fn pages_of_large_messages_fit_a_reply_and_leave_none_out() {
    let app = App::start().await;
    let svix = app.svix().await;
    let payload = json!({"text": "x".repeat(900_000)});
    for number in 0..5 {
        let channel = if number == 1 { "b" } else { "a" };
        let details =
            json!({"eventId": format!("m{number}"), "payload": payload, "channels": [channel]});
        assert_eq!(svix.message(details).await.status, 202);
        app.skip(seconds(1));
    }

    let ids = async |query: &str| -> Value {
        let pages = svix.pages(&format!("/app/42/msg?{query}")).await;
        pages.iter().map(|page| pluck(page, "id")).collect()
    };

    assert_eq!(
        ids("limit=250").await,
        json!([["m4", "m3"], ["m2", "m1"], ["m0"]])
    );
    assert_eq!(
        ids("with_content=false&channel=a").await,
        json!([["m4", "m3", "m2", "m0"]])
    );
    assert_eq!(ids("event_types=a.b,c.d").await, json!([[]]));
    let period = format!("with_content=false&after={START}&before=2100-01-01T00:00:03Z");
    assert_eq!(ids(&period).await, json!([["m2", "m1"]]));
}

#[tokio::test]
async fn a_page_of_attempts_can_end_inside_a_delivery() {
    let app = App::start().await;
    let svix = app.svix().await;
    let endpoint = svix.endpoint(json!({"uid": "main"})).await;
    app.receiver.answer(500);
    for id in ["old", "new"] {
        svix.message(json!({"eventId": id})).await;
        app.advance(SCHEDULE).await;
    }
    app.receiver.answer(204);
    svix.ok("POST /app/42/msg/old/endpoint/main/resend", Value::Null)
        .await;
    app.run().await;

    let pages = svix.pages("/app/42/attempt/endpoint/main?limit=3").await;
    let successes = svix
        .get("/app/42/attempt/msg/old?status=0&endpoint_id=main")
        .await;
    let of_class = svix
        .get("/app/42/attempt/msg/old?status_code_class=500")
        .await;

    let numbers = |page: &Value| -> Value {
        let number = |it: &Value| {
            format!(
                "{} {}",
                text(&it["msgId"]),
                text(&it["id"]).rsplit('_').next().unwrap()
            )
        };
        page.as_array().unwrap().iter().map(number).collect()
    };
    assert_eq!(
        pages.iter().map(numbers).collect::<Value>(),
        json!([
            ["new 4", "new 3", "new 2"],
            ["new 1", "old 5", "old 4"],
            ["old 3", "old 2", "old 1"]
        ])
    );
    let resent = &successes["data"][0];
    assert_eq!(numbers(&successes["data"]), json!(["old 5"]));
    assert_eq!(
        [&resent["triggerType"], &resent["responseStatusCode"]],
        [1, 204]
    );
    assert!(endpoint.ends_with(text(&resent["endpointId"])));
    assert_eq!(
        pluck(&of_class["data"], "statusText"),
        json!(vec!["fail"; 4])
    );
}

#[tokio::test]
async fn recover_sends_what_failed_and_replay_missing_what_was_never_tried() {
    let app = App::start().await;
    let svix = app.svix().await;
    let send = async |id: &str| {
        svix.message(json!({"eventId": id})).await;
        app.advance(seconds(1)).await;
    };
    send("before-the-endpoint").await;
    let endpoint = svix.endpoint(json!({})).await;
    app.receiver.answer(500);
    send("abandoned").await;
    app.advance(SCHEDULE).await;
    svix.ok(&format!("PATCH {endpoint}"), json!({"disabled": true}))
        .await;
    send("while-disabled").await;
    svix.ok(&format!("PATCH {endpoint}"), json!({"disabled": false}))
        .await;
    app.receiver.answer(200);

    let sent_by = async |route: &str| {
        let before = app.receiver.count();
        svix.ok(&format!("POST {endpoint}/{route}"), json!({"since": START}))
            .await;
        app.advance(minutes(2)).await;
        let requests = app.receiver.requests();
        let mut ids: Vec<_> = requests[before..]
            .iter()
            .map(|it| it.header("svix-id").to_owned())
            .collect();
        ids.sort();
        ids
    };

    assert_eq!(
        sent_by("replay-missing").await,
        ["before-the-endpoint", "while-disabled"]
    );
    assert_eq!(sent_by("recover").await, ["abandoned"]);
}

#[tokio::test]
async fn an_erased_message_is_gone_and_its_repeat_does_not_bring_it_back() {
    let app = App::start().await;
    let keyed = app.svix().await.with_key("one");
    let id = keyed.message(json!({"channels": ["ana"]})).await.json()["id"].take();
    app.command("eraseEvent", json!({"eventId": id})).await;
    app.advance(minutes(2)).await;

    let repeat = keyed.message(json!({"channels": ["ana"]})).await;
    let read = keyed
        .send(&format!("GET /app/42/msg/{}", text(&id)), Value::Null)
        .await;

    let another = app.svix().await.message(json!({"eventId": id})).await;

    assert_eq!(
        [repeat.status, read.status, another.status],
        [202, 404, 409]
    );
    assert_eq!(keyed.get("/app/42/msg").await["data"], json!([]));
}
