//! The id in a route's path.

use std::str::FromStr;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};

use super::status::BadRequest;

/// Extracts the id in the path. It never rejects a request, so that the handler chooses when to
/// refuse a malformed id.
#[derive(Clone)]
pub(crate) struct Id<T>(Option<T>);

impl<T> Id<T> {
    /// The id, or "not found" if the text could not be one.
    pub(crate) fn get(self) -> Result<T, BadRequest> {
        self.0.ok_or(BadRequest::NothingHere)
    }
}

impl<T: FromStr, State: Send + Sync> FromRequestParts<State> for Id<T> {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, state: &State) -> Result<Self, Self::Rejection> {
        let path = Path::<String>::from_request_parts(parts, state).await;
        let id = path.ok().and_then(|Path(text)| text.parse().ok());
        Ok(Self(id))
    }
}
