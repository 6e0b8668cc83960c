//! Receivers that ask for an OAuth token.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use futures::future::join_all;
use pombo_deliver::sender::{Sender, resolver::system_lookup};
use pombo_shared::aws::tls::Tls;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, assert_refused, event, minutes, pluck,
    receiver::{Receiver, Request},
    text, token_server, with,
};

async fn with_oauth(app: &App, more: Value) -> (Value, Receiver) {
    let server = token_server::start().await;
    let oauth = with(token_server::settings(&server), more);
    (app.webhook_with(json!({"oauth": oauth})).await, server)
}

fn bearers(app: &App) -> Vec<String> {
    let token = |request: &Request| {
        request
            .header("authorization")
            .replace("Bearer token-number-", "")
    };
    app.receiver.requests().iter().map(token).collect()
}

fn form_of(server: &Receiver) -> Value {
    let body = server.last().body;
    json!(url::form_urlencoded::parse(body.as_bytes()).collect::<BTreeMap<_, _>>())
}

#[tokio::test]
async fn the_request_for_a_token_is_made_in_either_of_the_two_ways() {
    let app = App::start().await;
    let (_, basic) = with_oauth(&app, json!({})).await;
    let more = json!({"method": "POST", "scope": "a b", "params": {"audience": "https://api"}});
    let (_, post) = with_oauth(&app, more).await;

    app.send(event("a")).await;

    // In base64, `pombo:a%2Bb%25c+secret`.
    assert_eq!(
        basic.last().header("authorization"),
        "Basic cG9tYm86YSUyQmIlMjVjK3NlY3JldA=="
    );
    assert_eq!(form_of(&basic), json!({"grant_type": "client_credentials"}));
    assert!(!post.last().headers.contains_key("authorization"));
    let expected = json!({
        "grant_type": "client_credentials",
        "scope": "a b",
        "audience": "https://api",
        "client_id": "pombo",
        "client_secret": "a+b%c secret",
    });
    assert_eq!(form_of(&post), expected);
}

#[tokio::test]
async fn a_thousand_deliveries_from_twenty_new_workers_fetch_one_token() {
    let app = App::start().await;
    let (_, server) = with_oauth(&app, json!({})).await;
    for number in 0..1000 {
        app.command("publishEvent", json!({"event": event(&number.to_string())}))
            .await;
    }
    let work: Vec<_> = app.queued().await.into_iter().map(|it| it.record).collect();

    let workers = work.chunks(50).map(async |records| {
        let services = app.another_function();
        let tls = Tls::trusting(Vec::new()).unwrap();
        let sender = Sender::new(&services.settings, &tls, system_lookup());
        for batch in records.chunks(2) {
            let mut event = aws_lambda_events::sqs::SqsEvent::default();
            event.records = batch.to_vec();
            pombo_deliver::handle(&services, &sender, event).await;
        }
    });
    join_all(workers).await;

    assert_eq!(server.count(), 1);
    assert_eq!(app.receiver.count(), 1000);
}

#[tokio::test]
async fn a_token_is_replaced_when_it_is_nearly_spent_or_its_settings_change() {
    let app = App::start().await;
    let (webhook, server) = with_oauth(&app, json!({})).await;
    let save = async |more: Value| {
        let oauth = with(token_server::settings(&server), more);
        app.command(
            "updateWebhook",
            with(webhook.clone(), json!({"oauth": oauth})),
        )
        .await;
    };

    app.send(event("a")).await;
    app.skip(minutes(58));
    save(json!({})).await;
    app.send(event("b")).await;
    app.skip(minutes(1));
    app.send(event("c")).await;
    save(json!({"clientSecret": "another"})).await;
    app.send(event("d")).await;

    assert_eq!(bearers(&app), ["1", "1", "2", "3"]);
}

#[tokio::test]
async fn after_a_401_a_kept_token_is_replaced_in_the_same_attempt_and_a_new_one_is_not() {
    let app = App::start().await;
    with_oauth(&app, json!({})).await;
    app.receiver.answer(401);

    app.send(event("new")).await;
    assert_eq!(bearers(&app), ["1"]);

    app.receiver
        .answer_with(|request| match request.header("authorization") {
            "Bearer token-number-1" => StatusCode::UNAUTHORIZED,
            _ => StatusCode::OK,
        });
    app.send(event("kept")).await;
    assert_eq!(bearers(&app), ["1", "1", "2"]);
    assert_eq!(
        pluck(&app.delivery("kept").await["attempts"], "statusCode"),
        json!([200])
    );
}

#[tokio::test]
async fn a_token_servers_failure_is_the_attempts_and_no_secret_is_kept_in_clear() {
    let app = App::start().await;
    let (webhook, server) = with_oauth(&app, json!({"params": {"key": "a-secret-param"}})).await;
    app.receiver
        .answer_with(|request| request.header("authorization").to_owned());
    app.send(event("fine")).await;
    app.skip(minutes(60));
    server.answer_with(|request| {
        let echo = format!(
            "invalid_client {} {}",
            request.header("authorization"),
            request.body
        );
        (StatusCode::UNAUTHORIZED, format!("{echo} a+b%c secret"))
    });

    app.send(event("refused")).await;

    let attempt = app.delivery("refused").await["attempts"][0].take();
    assert_eq!(attempt["error"]["kind"], "oauth");
    assert_contains(text(&attempt["response"]), "HTTP 401 invalid_client");
    assert_eq!(app.receiver.count(), 1);
    let shown = app.state_of(&webhook).await;
    assert_eq!(shown["oauth"]["paramNames"], json!(["key"]));
    let everything = format!("{} {shown} {:?}", app.stored_text().await, app.log());
    for secret in ["token-number", "a+b%c", "cG9tYm86", "a-secret-param"] {
        assert!(!everything.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn a_token_server_that_hangs_fails_that_attempt_and_marks_its_webhook_as_slow() {
    let app = App::with(&[("POMBO_REQUEST_TIMEOUT", "3s")]).await;
    let (webhook, server) = with_oauth(&app, json!({})).await;
    app.webhook_with(json!({"companyId": 7})).await;
    server.hold("/token");
    app.publish(event("stuck")).await;
    app.publish(with(event("other"), json!({"companyId": 7})))
        .await;

    let meanwhile = async {
        app.receiver.has_received(1).await;
        assert_eq!(app.delivery("stuck").await["attempts"], json!([]));
    };
    tokio::join!(app.run(), meanwhile);

    let attempt = app.delivery("stuck").await["attempts"][0].take();
    assert_eq!(attempt["error"]["kind"], "oauth");
    assert_contains(text(&attempt["response"]), "did not answer in time");
    assert_eq!(app.state_of(&webhook).await["slow"], true);
}

#[tokio::test]
async fn the_token_url_is_guarded_on_saving_and_at_each_attempt() {
    let private = std::net::Ipv4Addr::new(10, 0, 0, 1).into();
    let app = App::start().await;
    let app = app.resolving_with(std::sync::Arc::new(move |_| {
        Box::pin(async move { Ok(vec![private]) })
    }));
    with_oauth(&app, json!({"tokenUrl": "https://inside.test/token"})).await;
    let oauth = json!({"tokenUrl": "https://10.0.0.1/", "clientId": "a", "clientSecret": "b"});
    let arguments = json!({"url": app.receiver.url("/"), "eventType": "*", "oauth": oauth});

    app.send(event("a")).await;

    assert_contains(
        text(&app.delivery("a").await["attempts"][0]["response"]),
        "not allowed",
    );
    let refused = app.try_command("createWebhook", arguments).await;
    assert_refused(&refused, "invalid", "oauth.tokenUrl: must be public");
}

#[tokio::test]
async fn a_token_does_not_follow_a_url_to_another_host() {
    let app = App::start().await;
    let (webhook, _server) = with_oauth(&app, json!({})).await;
    let api = app.with_key(42, false).await;
    let path = format!("/v1/webhooks/{}", text(&webhook["webhookId"]));
    let patch = async |body: Value| api.request(Method::PATCH, &path, body.to_string()).await;

    let on_the_same_host = patch(json!({"url": app.receiver.url("/other")})).await;
    let moved = patch(json!({"url": "https://example.com/"})).await;
    let moved_without = patch(json!({"url": "https://example.com/", "oauth": null})).await;

    assert_eq!(
        on_the_same_host.json()["webhook"]["oauth"]["clientId"],
        "pombo"
    );
    assert_refused(
        &moved.json(),
        "invalid",
        "oauth: the URL moves to another host",
    );
    assert_eq!(moved_without.status, 200);
}
