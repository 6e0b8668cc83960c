//! The customer's server in the demo. It checks each signature, and fails when the story says.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use pombo_shared::{rules::signing::Schemes, services::system_clock};

use crate::cli::verify::verify;

#[derive(Default)]
pub(super) struct Behaviour {
    pub(super) secret: String,
    pub(super) failures_left: usize,
    pub(super) requests: usize,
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
    if verify(
        &Schemes::default(),
        &state.secret,
        &headers,
        &body,
        system_clock()(),
    )
    .is_err()
    {
        return StatusCode::UNAUTHORIZED;
    }
    state.last_verified = body;
    let should_fail = state.failures_left > 0;
    state.failures_left = state.failures_left.saturating_sub(1);
    if should_fail {
        StatusCode::SERVICE_UNAVAILABLE
    } else {
        StatusCode::OK
    }
}
