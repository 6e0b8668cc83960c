//! The customer's server in the demo. It checks each signature, and fails when it is told to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use pombo_shared::{rules::signing::Schemes, services::system_clock};

use crate::cli::verify::verify;

/// What the demo tells the receiver, and what the receiver has seen.
#[derive(Default)]
pub(super) struct Behaviour {
    pub(super) secret: String,
    pub(super) failures_left: usize,
    pub(super) requests: usize,
    /// The body of the last request whose signature was right.
    pub(super) last_verified: String,
}

#[derive(Clone, Default)]
pub(super) struct Receiver(Arc<Mutex<Behaviour>>);

impl Receiver {
    pub(super) fn state(&self) -> MutexGuard<'_, Behaviour> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn routes(&self) -> Router {
        Router::new()
            .route("/hook", post(receive))
            .with_state(self.clone())
    }
}

async fn receive(State(receiver): State<Receiver>, headers: HeaderMap, body: String) -> StatusCode {
    let mut state = receiver.state();
    state.requests += 1;

    let now = system_clock()();
    if verify(&Schemes::default(), &state.secret, &headers, &body, now).is_err() {
        return StatusCode::UNAUTHORIZED;
    }
    state.last_verified = body;

    if state.failures_left > 0 {
        state.failures_left -= 1;
        return StatusCode::SERVICE_UNAVAILABLE;
    }
    StatusCode::OK
}
