//! `pombo import --from-svix`, from another stack and from both generations of Svix's replies.

use std::{
    collections::HashSet,
    process::Output,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::support::{Dev, Folder, assert_fails, http, serve, stdout};

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const WITH_THE_API: [(&str, &str); 1] = [("POMBO_SVIX_API", "true")];

async fn import(folder: &Folder, url: &str, token: &str, flags: &[&str]) -> Output {
    let mut command = folder.pombo(&["import", "--from-svix", url]);
    command.args(flags).env("SVIX_AUTH_TOKEN", token);
    command.output().await.unwrap()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Calls a stack's Svix API with a route such as `GET /app`.
async fn svix(dev: &Dev, route: &str, body: Value) -> Value {
    let (method, path) = route.split_once(' ').unwrap();
    let url = format!("{}/api/v1{path}", dev.address("svixUrl"));
    let request = http().request(method.parse().unwrap(), url).json(&body);
    let reply = request
        .bearer_auth(dev.address("svixToken"))
        .send()
        .await
        .unwrap();
    let (status, text) = (reply.status(), reply.text().await.unwrap());
    assert!(status.is_success(), "{route}: {text}");
    text.parse().unwrap_or_default()
}

/// What a backend reads at a path, less the times.
async fn seen(dev: &Dev, path: &str) -> Value {
    let mut reply = svix(dev, &format!("GET {path}"), json!({})).await;
    reply
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !name.ends_with("At"));
    reply
}

#[tokio::test]
async fn one_stack_moves_to_another_with_its_ids_and_with_what_changed_meanwhile() {
    let (old_folder, folder) = (Folder::new(), Folder::new());
    let old = old_folder.dev(&[], &WITH_THE_API).await;
    let new = folder.dev(&[], &WITH_THE_API).await;
    let run = async |flags: &[&str]| {
        import(
            &folder,
            old.address("svixUrl"),
            old.address("svixToken"),
            flags,
        )
        .await
    };
    let event_type =
        json!({"name": "user_made", "description": "New.", "schemas": {"1": {}, "2": {}}});
    svix(&old, "POST /event-type", event_type).await;
    let application = json!({"name": "Acme", "uid": "42", "metadata": {"plan": "gold"}});
    let app = svix(&old, "POST /app", application).await["id"].take();
    let app = format!("/app/{}", app.as_str().unwrap());
    let mut paths = Vec::new();
    for details in [
        json!({"uid": "main", "channels": ["a"], "eventTypes": ["user_made"], "throttleRate": 5}),
        json!({"disabled": true, "metadata": {"team": "b"}, "headers": {"X-Tenant": "7"}}),
        json!({"description": "Soon deleted"}),
    ] {
        let mut endpoint = details;
        endpoint["url"] = json!("https://example.com/hook");
        let id = svix(&old, &format!("POST {app}/endpoint"), endpoint).await["id"].take();
        paths.push(format!("{app}/endpoint/{}", id.as_str().unwrap()));
    }

    let planned = stdout(&run(&["--paused", "--dry-run"]).await);
    assert!(planned.contains("Would create 3 webhooks"), "{planned}");
    assert_eq!(
        new.command(json!({"command": "listRegisteredTypes"})).await["items"],
        json!([])
    );
    stdout(&run(&["--paused"]).await);
    new.command(json!({"command": "putCompany", "name": "A", "returnUrl": "https://example.com/"}))
        .await;

    svix(
        &old,
        &format!("PATCH {}", paths[0]),
        json!({"uid": "renamed"}),
    )
    .await;
    svix(&old, &format!("POST {}/secret/rotate", paths[0]), json!({})).await;
    svix(&old, &format!("DELETE {}", paths[2]), json!({})).await;
    assert_fails(
        &run(&["--activate"]).await,
        "in uid, secret; --update applies the line",
    );
    let updated = run(&["--paused", "--update"]).await;
    assert!(stdout(&updated).contains("Created 0 webhooks, updated 1"));
    assert!(stderr(&updated).contains("is here but not in Svix"));
    assert!(stdout(&run(&["--activate"]).await).contains("Activated 1 webhook"));

    let mut compared = vec![app.clone(), "/event-type/user_made".to_owned()];
    for path in &paths[..2] {
        compared.extend(["", "/secret", "/headers"].map(|part| format!("{path}{part}")));
    }
    for path in compared {
        assert_eq!(seen(&new, &path).await, seen(&old, &path).await, "{path}");
    }
    let company = new.command(json!({"command": "getCompany"})).await;
    assert_eq!(company["company"]["returnUrl"], "https://example.com/");

    svix(
        &old,
        &format!("PATCH {}", paths[0]),
        json!({"disabled": true}),
    )
    .await;
    stdout(&run(&["--update", "--company", "42"]).await);
    assert_eq!(seen(&new, &paths[0]).await["disabled"], true);

    // An export has all that a Svix-style company needs, so importing it again changes nothing.
    let exported = stdout(&folder.run(&["export"]).await);
    folder.write("all.jsonl", &exported);
    assert!(
        exported.contains(r#""company":{"name":"Acme""#)
            && exported.contains(r#""channels":["a"]"#)
    );
    assert!(stdout(&folder.run(&["import", "all.jsonl"]).await).contains("3 there already"));
}

/// A server with Svix's replies. Every list comes an item at a time, and each URL is first
/// answered with a 429.
#[derive(Clone)]
struct Server {
    generation: u8,
    asked: Arc<Mutex<HashSet<String>>>,
}

impl Server {
    async fn start(generation: u8) -> String {
        let asked = Arc::default();
        serve(
            Router::new()
                .fallback(answer)
                .with_state(Self { generation, asked }),
        )
        .await
    }

    fn endpoints(&self) -> Value {
        let (types, pace) = match self.generation {
            1 => ("filterTypes", "rateLimit"),
            _ => ("eventTypes", "throttleRate"),
        };
        let url = "https://example.com/hook";
        json!([
            {"id": "ep_typed", "url": url, types: ["invoice.paid"], pace: 1000,
             "description": "a\nb"},
            {"id": "ep_hidden", "url": url, types: null, "description": ""},
            {"id": "ep_transformed", "url": url, "description": ""},
            {"id": "ep_private", "url": "https://10.0.0.1/hook", "description": ""},
        ])
    }
}

async fn answer(State(server): State<Server>, uri: Uri) -> Response {
    if server.asked.lock().unwrap().insert(uri.to_string()) {
        return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response();
    }
    let page = |all: Value| {
        let iterator = uri
            .query()
            .and_then(|query| query.split_once("iterator=")?.1.parse().ok());
        let position: usize = iterator.unwrap_or(0);
        let done = all.get(position + 1).is_none();
        let data = Vec::from_iter(all.get(position));
        json!({"data": data, "iterator": (position + 1).to_string(), "done": done})
    };
    let segments: Vec<_> = uri.path().split('/').skip(3).collect();
    let reply = match segments[..] {
        ["event-type"] => {
            page(json!([{"name": "invoice.paid", "description": "", "groupName": "Billing"}]))
        }
        ["app"] => page(json!([
            {"id": "app_1", "name": "No uid"},
            {"id": "app_2", "uid": "42", "name": "Acme"},
        ])),
        ["app", "app_1", "endpoint"] => page(json!([])),
        ["app", "app_2", "endpoint"] => page(server.endpoints()),
        [.., "secret"] => json!({"key": SECRET}),
        [.., "ep_hidden", "headers"] => json!({"headers": {}, "sensitive": ["Authorization"]}),
        [.., "headers"] => json!({"headers": {}, "sensitive": []}),
        [.., "ep_transformed", "transformation"] => json!({"enabled": true, "code": "…"}),
        _ => return StatusCode::NOT_IMPLEMENTED.into_response(),
    };
    Json(reply).into_response()
}

#[tokio::test]
async fn both_generations_are_read_whole_and_all_that_is_left_behind_is_named() {
    for generation in [1, 2] {
        let folder = Folder::new();
        let dev = folder.dev(&[], &[]).await;
        let url = Server::start(generation).await;
        let webhook = async |id: &str| {
            dev.command(json!({"command": "getWebhook", "webhookId": id}))
                .await["webhook"]
                .take()
        };

        let output = import(&folder, &url, "token", &["--paused"]).await;

        for part in [
            "asks to slow down",
            "Read the endpoints of 2 of 2 applications",
            "invoice.paid: groupName is not brought over",
            "ep_typed: its throttleRate is lowered to 300",
            "ep_hidden: Svix hides the value of Authorization",
            "ep_transformed: its transformation is not brought over",
            "not imported: application 42, endpoint ep_private: url",
            "1 item of Svix's could not be imported",
        ] {
            assert_fails(&output, part);
        }
        assert!(!stderr(&output).contains(SECRET));
        assert_eq!(
            webhook("ep_typed").await["eventTypes"],
            json!(["invoice.paid"])
        );
        assert_eq!(webhook("ep_hidden").await["eventTypes"], json!(["*"]));
        let company = dev
            .command(json!({"command": "getCompany", "companyId": "app_1"}))
            .await;
        assert_eq!(company["company"]["name"], "No uid");

        assert_fails(
            &import(&folder, &url, "token", &["--activate"]).await,
            "no webhook was changed",
        );
        let headers = json!({"authorization": "Bearer abc"});
        dev.command(
            json!({"command": "updateWebhook", "webhookId": "ep_hidden", "headers": headers}),
        )
        .await;
        import(&folder, &url, "token", &["--activate"]).await;

        assert_eq!(webhook("ep_hidden").await["status"], "active");
        assert_eq!(
            webhook("ep_hidden").await["headerNames"],
            json!(["authorization"])
        );
        assert_eq!(webhook("ep_transformed").await["status"], "paused");
    }
}

#[tokio::test]
async fn an_application_is_not_merged_into_another_products_company_with_its_id() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &[]).await;
    let url = Server::start(2).await;
    dev.command(
        json!({"command": "createWebhook", "url": "https://example.com/", "eventType": "*"}),
    )
    .await;
    let count = async || {
        dev.command(json!({"command": "listWebhooks"})).await["items"]
            .as_array()
            .unwrap()
            .len()
    };

    let refused = import(&folder, &url, "token", &["--paused", "--update"]).await;
    assert_fails(&refused, "application 42: another company here has that id");
    assert_eq!(count().await, 1);

    dev.command(json!({"command": "putCompany", "name": "Acme", "svixId": "app_2"}))
        .await;
    import(&folder, &url, "token", &["--paused"]).await;
    assert_eq!(count().await, 4);
}

#[tokio::test]
async fn a_server_that_cannot_be_read_whole_imports_nothing() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &WITH_THE_API).await;
    let page = json!({"data": [{"id": "app_1", "name": "A"}], "iterator": "same", "done": false});
    let endless = serve(Router::new().fallback(async move || Json(page))).await;

    assert_fails(
        &import(&folder, &endless, "token", &[]).await,
        "gives no new iterator",
    );
    assert_fails(
        &import(&folder, &endless, "", &[]).await,
        "set SVIX_AUTH_TOKEN",
    );
    assert_fails(
        &import(&folder, dev.address("svixUrl"), "wrong", &[]).await,
        "refused the token",
    );
    assert_fails(
        &import(&folder, "http://svix.example", "token", &[]).await,
        "must start with https://",
    );
    assert_eq!(
        dev.command(json!({"command": "listCompanies"})).await["items"],
        json!([])
    );
}
