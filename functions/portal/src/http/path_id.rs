//! The id in a route's path.

use std::str::FromStr;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};

use super::status::BadRequest;

/// One that could not be an id is simply not found.
#[derive(Clone)]
pub(crate) struct Id<T>(Option<T>);

impl<T> Id<T> {
    pub(crate) fn get(self) -> Result<T, BadRequest> {
        self.0.ok_or(BadRequest::NothingHere)
    }
}

impl<T: FromStr, State: Send + Sync> FromRequestParts<State> for Id<T> {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, state: &State) -> Result<Self, Self::Rejection> {
        Ok(Self(
            Path::<String>::from_request_parts(parts, state)
                .await
                .ok()
                .and_then(|Path(text)| text.parse().ok()),
        ))
    }
}
