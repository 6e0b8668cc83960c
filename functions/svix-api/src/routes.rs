//! Which handler answers which request.

use axum::http::Method;
use percent_encoding::percent_decode_str;
use pombo_shared::{base::text::quoted, operations::error::Result};

use crate::{
    call::Call,
    errors::BadCall,
    input::Input,
    reply::Reply,
    resources::{
        applications, attempts, endpoints, event_types, headers, message_list, messages, portal,
        recovery, secrets,
    },
};

/// The decoded segments of a path, after `/api/v1`. Extra slashes do not count.
pub(crate) struct Path(Vec<String>);

impl Path {
    pub(crate) fn of(text: &str) -> Result<Self, BadCall> {
        let mut segments = text.split('/').filter(|segment| !segment.is_empty());
        if [segments.next(), segments.next()] != [Some("api"), Some("v1")] {
            return Err(BadCall::OutsideTheApi);
        }
        let decoded = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        Ok(Self(segments.map(decoded).collect()))
    }

    pub(crate) fn segments(&self) -> Vec<&str> {
        self.0.iter().map(String::as_str).collect()
    }

    pub(crate) fn is_of_new_messages(&self) -> bool {
        matches!(self.segments()[..], ["app", _, "msg"])
    }
}

#[rustfmt::skip]
pub(crate) async fn dispatch(
    call: &Call<'_>,
    method: &Method,
    path: &Path,
    input: Input,
) -> Result<Reply> {
    match (method.as_str(), &path.segments()[..]) {
        ("GET", ["app"]) => applications::list(call, input).await,
        ("POST", ["app"]) => applications::create(call, input).await,
        ("GET", ["app", app]) => applications::get(call, app, input).await,
        ("PUT", ["app", app]) => applications::put(call, app, input).await,
        ("PATCH", ["app", app]) => applications::patch(call, app, input).await,
        ("DELETE", ["app", app]) => applications::delete(call, app, input).await,

        ("GET", ["app", app, "msg"]) => message_list::list(call, app, input).await,
        ("POST", ["app", app, "msg"]) => messages::create(call, app, input).await,
        ("GET", ["app", app, "msg", id]) => messages::get(call, app, id, input).await,
        ("POST", ["app", app, "msg", id, "endpoint", endpoint, "resend"]) =>
            recovery::resend(call, app, id, endpoint, input).await,

        ("GET", ["app", app, "endpoint"]) => endpoints::list(call, app, input).await,
        ("POST", ["app", app, "endpoint"]) => endpoints::create(call, app, input).await,
        ("GET", ["app", app, "endpoint", id]) => endpoints::get(call, app, id, input).await,
        ("PUT", ["app", app, "endpoint", id]) => endpoints::put(call, app, id, input).await,
        ("PATCH", ["app", app, "endpoint", id]) => endpoints::patch(call, app, id, input).await,
        ("DELETE", ["app", app, "endpoint", id]) => endpoints::delete(call, app, id, input).await,

        ("GET", ["app", app, "endpoint", id, "secret"]) =>
            secrets::get(call, app, id, input).await,
        ("POST", ["app", app, "endpoint", id, "secret", "rotate"]) =>
            secrets::rotate(call, app, id, input).await,
        ("GET", ["app", app, "endpoint", id, "headers"]) =>
            headers::get(call, app, id, input).await,
        ("PUT", ["app", app, "endpoint", id, "headers"]) =>
            headers::put(call, app, id, input).await,
        ("PATCH", ["app", app, "endpoint", id, "headers"]) =>
            headers::patch(call, app, id, input).await,
        ("POST", ["app", app, "endpoint", id, "recover"]) =>
            recovery::recover(call, app, id, input).await,
        ("POST", ["app", app, "endpoint", id, "replay-missing"]) =>
            recovery::replay_missing(call, app, id, input).await,

        ("GET", ["app", app, "attempt", "endpoint", id]) =>
            attempts::of_endpoint(call, app, id, input).await,
        ("GET", ["app", app, "attempt", "msg", id]) =>
            attempts::of_message(call, app, id, input).await,

        ("GET", ["event-type"]) => event_types::list(call, input).await,
        ("POST", ["event-type"]) => event_types::create(call, input).await,
        ("GET", ["event-type", name]) => event_types::get(call, name, input).await,
        ("PUT", ["event-type", name]) => event_types::put(call, name, input).await,
        ("PATCH", ["event-type", name]) => event_types::patch(call, name, input).await,
        ("DELETE", ["event-type", name]) => event_types::delete(call, name, input).await,

        ("POST", ["auth", "app-portal-access", app]) => portal::access(call, app, input).await,

        (_, segments) => {
            let path = quoted(&format!("/api/v1/{}", segments.join("/")));
            Err(BadCall::NoRoute { method: method.clone(), path }.into())
        }
    }
}
