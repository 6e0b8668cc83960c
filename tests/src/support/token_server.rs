//! An OAuth token server on loopback, which numbers its tokens.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::Json;
use serde_json::{Value, json};

use super::receiver::Receiver;

/// Starts a server whose tokens are `token-number-1` and so on, and last for an hour.
pub(crate) async fn start() -> Receiver {
    let server = Receiver::start().await;
    let given = AtomicUsize::new(0);
    server.answer_with(move |_| {
        let token = format!("token-number-{}", given.fetch_add(1, Relaxed) + 1);
        Json(json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}))
    });
    server
}

/// The argument `oauth` for that server.
pub(crate) fn settings(server: &Receiver) -> Value {
    json!({"tokenUrl": server.url("/token"), "clientId": "pombo", "clientSecret": "a+b%c secret"})
}
