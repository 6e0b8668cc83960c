//! A page before it gets its layout.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};

/// What a page's handler decides. The layout adds the rest.
#[derive(Clone)]
pub(crate) struct View {
    pub(crate) status: StatusCode,
    /// The address of its tab in the navigation.
    pub(crate) section: &'static str,
    pub(crate) title: String,
    /// The line under the title.
    pub(crate) lead: Markup,
    /// The buttons beside the title.
    pub(crate) actions: Markup,
    pub(crate) content: Markup,
    pub(crate) is_waiting: bool,
}

impl View {
    pub(crate) fn new(section: &'static str, title: impl Into<String>, content: Markup) -> Self {
        Self {
            status: StatusCode::OK,
            section,
            title: title.into(),
            lead: Markup::default(),
            actions: Markup::default(),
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

    /// Makes the page refresh itself, for as long as it waits for something to happen.
    pub(crate) fn waiting(self, is_waiting: bool) -> Self {
        Self { is_waiting, ..self }
    }

    pub(crate) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// The view as a handler's result.
    pub(crate) fn show<Failure>(self) -> Result<Response, Failure> {
        Ok(self.into_response())
    }
}

/// The response only carries the view, as an extension. The guard makes the page from it.
impl IntoResponse for View {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}
