//! A client of Svix's API, which calls the handler under its role.

use axum::{body::to_bytes, extract::Request};
use serde_json::{Value, json};

use super::{App, browser::Answer, rights::under_role, text, with};

#[derive(Clone)]
pub(crate) struct Svix<'a> {
    app: &'a App,
    pub(crate) token: String,
    idempotency_key: Option<String>,
}

impl App {
    /// A client with a new operator key, and an application whose uid is `42`.
    pub(crate) async fn svix(&self) -> Svix<'_> {
        let arguments = json!({"companyId": null, "name": "Backend"});
        let svix = Svix {
            app: self,
            token: text(&self.command("createOperatorKey", arguments).await["key"]).to_owned(),
            idempotency_key: None,
        };
        let application = json!({"name": "Acme", "uid": "42"});
        svix.ok("POST /app?get_if_exists=true", application).await;
        svix
    }
}

impl Svix<'_> {
    pub(crate) fn with_key(&self, key: &str) -> Self {
        Self {
            idempotency_key: Some(key.to_owned()),
            ..self.clone()
        }
    }

    /// Sends a request such as `GET /app`. A null body is none, and a string is sent as it is.
    pub(crate) async fn send(&self, route: &str, body: Value) -> Answer {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = Request::builder()
            .method(method)
            .uri(format!("/api/v1{path}"))
            .header("authorization", format!("Bearer {}", self.token));
        if let Some(key) = &self.idempotency_key {
            request = request.header("idempotency-key", key);
        }
        let body = match body {
            Value::Null => String::new(),
            Value::String(text) => text,
            json => json.to_string(),
        };

        let request = request.body(body.into()).unwrap();
        let handler = Box::pin(pombo_svix_api::handle(&self.app.stack.services, request));
        let (head, body) = under_role("SvixApiRole", handler).await.into_parts();
        let bytes = to_bytes(body, usize::MAX).await.unwrap();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            text: String::from_utf8(bytes.into()).unwrap(),
        }
    }

    /// The same, but anything other than a success fails the test.
    pub(crate) async fn ok(&self, route: &str, body: Value) -> Value {
        let answer = self.send(route, body).await;
        assert!(answer.status < 300, "{route}: {answer:?}");
        answer.text.parse().unwrap_or_default()
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null).await
    }

    /// Makes an endpoint of application 42 to the receiver, and returns its path.
    pub(crate) async fn endpoint(&self, details: Value) -> String {
        let endpoint = with(json!({"url": self.app.receiver.url("/hook")}), details);
        let made = self.ok("POST /app/42/endpoint", endpoint).await;
        format!("/app/42/endpoint/{}", text(&made["id"]))
    }

    /// Sends a message to application 42, and delivers nothing yet.
    pub(crate) async fn message(&self, details: Value) -> Answer {
        let message = json!({"eventType": "invoice.paid", "payload": {"total": 1200}});
        self.send("POST /app/42/msg", with(message, details)).await
    }

    /// The items of every page of a list, whose `path` has a query.
    pub(crate) async fn pages(&self, path: &str) -> Vec<Value> {
        let mut pages = Vec::new();
        let mut iterator = String::new();
        while pages.len() < 100 {
            let mut page = self.get(&format!("{path}&iterator={iterator}")).await;
            pages.push(page["data"].take());
            if page["done"] == true {
                return pages;
            }
            iterator = text(&page["iterator"]).to_owned();
        }
        panic!("{path} never ends");
    }
}
