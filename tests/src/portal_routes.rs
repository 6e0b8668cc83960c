//! Every route that the portal's router has, tried by those who must not get through.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, START,
    browser::{Answer, Browser},
    event, text,
};

/// The only routes that need no credential. The sign-in link is one itself.
const PUBLIC: [&str; 8] = [
    "/assets/brand.css",
    "/assets/dot.svg",
    "/assets/panel.css",
    "/assets/panel.js",
    "/assets/pombo.svg",
    "/openapi.json",
    "/sign-in/{token}",
    "/v1/{*unknown}",
];
/// What someone who only reads may still post, since it changes nothing of the company's.
const HARMLESS: [&str; 4] = [
    "/language",
    "/notifications/{id}/read",
    "/sign-out",
    "/v1/preview-routing",
];

/// axum has no list of a router's paths, but prints them.
fn paths(app: &App) -> Vec<String> {
    let printed = format!("{:?}", pombo_portal::router(app.stack.services.clone()));
    let quoted = printed
        .split('"')
        .skip(1)
        .step_by(2)
        .filter(|text| text.starts_with('/') && !text.contains("__private__"));
    quoted
        .map(str::to_owned)
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}

/// One thing of each kind that company 42 owns, by the first word of its routes.
async fn possessions(app: &App) -> Value {
    app.manager("ana@example.com", None).await;
    let webhook = app.webhook_with(json!({"name": "confidential"})).await["webhookId"].take();
    app.send(event("own")).await;
    app.abandon(1).await;
    app.sweep().await;
    let delivery = app.deliveries(json!({})).await[0]["id"].take();
    let job = app.command("resendMany", json!({"from": START})).await;
    let notifications = app
        .command("listNotifications", json!({"email": "ana@example.com"}))
        .await;
    let key = app
        .command("createApiKey", json!({"name": "confidential"}))
        .await;
    json!({
        "webhooks": webhook,
        "deliveries": delivery,
        "logs": delivery,
        "events": "own",
        "jobs": job["job"]["id"],
        "notifications": notifications["items"][0]["id"],
        "api-keys": key["apiKey"]["id"],
    })
}

async fn call(browser: &Browser, method: &Method, path: &str) -> Answer {
    let body = if path.starts_with("/v1/") && path.ends_with("/backfill") {
        json!({"from": START}).to_string()
    } else if path.starts_with("/v1/") {
        "{}".to_owned()
    } else {
        format!("csrf={}", browser.csrf)
    };
    browser.request(method.clone(), path, body).await
}

#[tokio::test]
async fn no_route_lets_in_a_stranger_another_company_or_a_reader() {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    let owned = possessions(&app).await;
    let outsiders = [
        app.signed_in(43, "eve@example.com", true).await,
        app.with_key(43, false).await,
    ];
    let readers = [
        app.signed_in(42, "bob@example.com", false).await,
        app.with_key(42, true).await,
    ];
    let forger = Browser {
        csrf: outsiders[0].csrf.clone(),
        ..app.signed_in(42, "ana@example.com", true).await
    };
    let stored_before = app.stored_text().await;
    let mut tried = 0;

    let (public, guarded): (Vec<_>, Vec<_>) = paths(&app)
        .into_iter()
        .partition(|path| PUBLIC.contains(&path.as_str()));
    assert_eq!(public, PUBLIC);
    for route in &guarded {
        let is_api = route.starts_with("/v1/");
        let kind = route.trim_start_matches("/v1").split('/').nth(1).unwrap();
        let path = if route.contains('{') {
            route.replace("{id}", text(&owned[kind]))
        } else {
            route.clone()
        };
        let outsider = &outsiders[usize::from(is_api)];
        let reader = &readers[usize::from(is_api)];
        let allowed = call(outsider, &Method::TRACE, &path)
            .await
            .header("allow")
            .to_owned();
        for method in allowed
            .split(',')
            .map(|method| method.parse::<Method>().unwrap())
            .filter(|method| method != Method::HEAD)
        {
            let what = format!("{method} {route}");
            // A cookie opens no API route, and a key no page.
            for stranger in [&app.stranger(), &readers[usize::from(!is_api)]] {
                assert_eq!(call(stranger, &method, &path).await.status, 401, "{what}");
            }
            if route != "/sign-out" {
                let answer = call(outsider, &method, &path).await;
                assert!(
                    answer.status < 500
                        && !answer.text.contains("confidential")
                        && !answer.text.contains("lost-"),
                    "{what}"
                );
                assert_eq!(answer.status == 404, route.contains('{'), "{what}");
            }
            if method != Method::GET && !HARMLESS.contains(&route.as_str()) {
                assert_eq!(call(reader, &method, &path).await.status, 403, "{what}");
            }
            if method != Method::GET && !is_api {
                assert_eq!(call(&forger, &method, &path).await.status, 403, "{what}");
            }
            tried += 1;
        }
    }

    assert!(tried >= 50, "only {tried} routes were found");
    let of_42 = |stored: String| {
        stored
            .lines()
            .filter(|item| item.contains(r#""companyId":"42""#))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let before = of_42(stored_before);
    assert!(!before.is_empty() && before == of_42(app.stored_text().await));
}
