//! A company's server on loopback, which answers as the test tells it to.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch};

#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .unwrap_or_else(|| panic!("no {name} header"))
            .to_str()
            .unwrap()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

type Script = Box<dyn Fn(&Request) -> Response + Send>;

#[derive(Clone)]
pub(crate) struct Receiver {
    pub(crate) port: u16,
    script: Arc<Mutex<Script>>,
    requests: watch::Sender<Vec<Request>>,
    held_path: watch::Sender<Option<&'static str>>,
}

impl Receiver {
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver = Self {
            port: listener.local_addr().unwrap().port(),
            script: Arc::new(Mutex::new(Box::new(|_| "ok".into_response()))),
            requests: watch::Sender::default(),
            held_path: watch::Sender::default(),
        };
        let routes = Router::new().fallback(receive).with_state(receiver.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        receiver
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Answers every request from now on with this status.
    pub(crate) fn answer(&self, status: u16) {
        self.answer_with(move |_| StatusCode::from_u16(status).unwrap());
    }

    /// Answers every request from now on with what `script` makes of it.
    pub(crate) fn answer_with<Reply: IntoResponse>(
        &self,
        script: impl Fn(&Request) -> Reply + Send + 'static,
    ) {
        *self.script.lock().unwrap() = Box::new(move |request| script(request).into_response());
    }

    /// Holds back the answers to requests for this path until `release`. Each is chosen on arrival.
    pub(crate) fn hold(&self, path: &'static str) {
        self.held_path.send_replace(Some(path));
    }

    pub(crate) fn release(&self) {
        self.held_path.send_replace(None);
    }

    /// Waits until `count` requests have arrived in all.
    pub(crate) async fn has_received(&self, count: usize) {
        self.requests
            .subscribe()
            .wait_for(|requests| requests.len() >= count)
            .await
            .unwrap();
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.borrow().clone()
    }

    /// The `id` of each request's body, in order.
    pub(crate) fn event_ids(&self) -> Value {
        self.requests()
            .iter()
            .map(|it| it.json()["id"].take())
            .collect()
    }

    pub(crate) fn count(&self) -> usize {
        self.requests.borrow().len()
    }

    pub(crate) fn last(&self) -> Request {
        self.requests().pop().expect("nothing was received")
    }
}

async fn receive(
    State(receiver): State<Receiver>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let request = Request {
        path: uri.to_string(),
        headers,
        body,
    };
    let response = receiver.script.lock().unwrap()(&request);
    receiver
        .requests
        .send_modify(|requests| requests.push(request));
    receiver
        .held_path
        .subscribe()
        .wait_for(|held| *held != Some(uri.path()))
        .await
        .unwrap();
    response
}
