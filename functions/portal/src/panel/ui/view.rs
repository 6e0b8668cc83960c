//! A page before it gets its frame.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};

#[derive(Clone)]
pub(crate) struct View {
    pub(crate) status: StatusCode,
    /// The address of its tab in the navigation.
    pub(crate) section: &'static str,
    pub(crate) title: String,
    pub(crate) lead: Markup,
    pub(crate) actions: Markup,
    pub(crate) content: Markup,
    pub(crate) is_waiting: bool,
}

impl View {
    pub(crate) fn new(section: &'static str, title: impl Into<String>, content: Markup) -> Self {
        let (lead, actions) = Default::default();
        Self {
            status: StatusCode::OK,
            section,
            title: title.into(),
            lead,
            actions,
            content,
            is_waiting: false,
        }
    }

    pub(crate) fn lead(self, lead: impl maud::Render) -> Self {
        Self {
            lead: html! { p.lead { (lead) } },
            ..self
        }
    }

    pub(crate) fn actions(self, actions: Markup) -> Self {
        Self { actions, ..self }
    }

    /// The page refreshes itself until what it waits for has happened.
    pub(crate) fn waiting(self, is_waiting: bool) -> Self {
        Self { is_waiting, ..self }
    }

    pub(crate) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn show<Failure>(self) -> Result<Response, Failure> {
        Ok(self.into_response())
    }
}

/// Handlers return it bare, and the guard frames it.
impl IntoResponse for View {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}
