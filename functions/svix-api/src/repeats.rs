//! Gives a POST that repeats an `idempotency-key` the first one's reply.

use axum::http::{Method, request::Parts};
use pombo_shared::{
    aws::fault::Fault,
    base::ids::KeyId,
    operations::error::{Error, Result},
    services::{
        Services,
        idempotency::{IdempotencyKey, Turn},
    },
};

use crate::{
    call::Call,
    errors::BadCall,
    input::Input,
    reply::Reply,
    routes::{Path, dispatch},
};

/// A request's key, if it is a POST and has one. As in Svix, it counts for one token and one URL.
pub(crate) fn key_of<'a>(
    services: &'a Services,
    head: &Parts,
    path: &Path,
    key_id: &KeyId,
) -> Option<IdempotencyKey<'a>> {
    let given = head.headers.get("idempotency-key")?;
    if head.method != Method::POST || given.is_empty() {
        return None;
    }
    // A header may hold any bytes, and two keys must not become one.
    let given = given.as_bytes().escape_ascii().to_string();
    let query = head.uri.query().unwrap_or_default();
    let mut parts = vec![key_id.as_str(), &given, query];
    parts.extend(path.segments());
    Some(IdempotencyKey::new(services, &parts))
}

/// Runs the request's handler, unless an earlier request with its key has succeeded.
pub(crate) async fn answer_once(
    mut call: Call<'_>,
    method: &Method,
    path: &Path,
    input: Input,
) -> Result<Reply> {
    let Some(key) = call.idempotency_key.take() else {
        return dispatch(&call, method, path, input).await;
    };
    let held_until;
    (call.origin, held_until) = match key.take_turn().await? {
        Turn::Run(origin, until) => (origin, until),
        Turn::Replay(stored) => {
            let reply = Reply::from_stored(&stored);
            return Ok(reply.ok_or(Fault::unreadable("a stored reply", "it has no status"))?);
        }
        Turn::Busy => return Err(BadCall::StillRunning.into()),
    };

    let result = dispatch(&call, method, path, input).await;
    let noted = match &result {
        Ok(reply) => key.finish(&reply.to_stored()).await,
        Err(Error::Refused(_)) if !call.origin.is_repeat => key.forget().await,
        // Part of the work may be done, and a repeat needs the seed to find it.
        Err(_) => key.release(held_until).await,
    };
    // The result stands either way. A repeat then runs again, once the lease has ended.
    if let Err(fault) = noted {
        tracing::warn!(%fault, "idempotency key not updated");
    }
    result
}
