//! Why a page cannot be shown or a form was refused, in the reader's language.

use axum::{
    Extension,
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use pombo_shared::{
    aws::fault::Fault,
    base::{
        language::Language,
        refusal::{Code, Refusal},
    },
    operations::error::Error,
    services::Services,
};

use super::{layout, view::View};
use crate::{
    http::{
        request_limit::with_retry_after,
        status::{report, status_of},
    },
    panel::session::stranger::Stranger,
};

pub(crate) type PageResult = Result<Response, Problem>;

#[derive(Clone)]
pub(crate) enum Problem {
    SignedOut,
    DeadLink,
    ForeignForm,
    TooLarge,
    Refused(Refusal),
    Fault(Fault),
}

impl<Cause: Into<Error>> From<Cause> for Problem {
    fn from(cause: Cause) -> Self {
        match cause.into() {
            Error::Refused(refusal) => Self::Refused(refusal),
            Error::Fault(fault) => Self::Fault(fault),
        }
    }
}

impl Problem {
    pub(crate) fn alone(self, stranger: &Stranger) -> Response {
        let back = stranger
            .profile
            .as_ref()
            .and_then(|profile| profile.return_url.as_ref());
        let back = html! {
            @if let Some(url) = back {
                a.button.primary href=(url) target="_top" {
                    (stranger.language.pick("Abrir o painel de novo", "Open the panel again"))
                }
            }
        };
        let page = layout::alone(
            stranger,
            self.clone()
                .view(stranger.services, stranger.language)
                .actions(back),
        );
        if let Self::Refused(refusal) = &self {
            with_retry_after(page, refusal)
        } else {
            page
        }
    }

    pub(crate) fn view(self, services: &Services, language: Language) -> View {
        let open_again = language.pick(
            "Abra o painel de novo a partir da sua conta no produto.",
            "Open the panel again from your account in the product.",
        );
        let (status, title, advice) = match &self {
            Self::SignedOut => (
                StatusCode::UNAUTHORIZED,
                language.pick("Você não está conectado", "You are not signed in"),
                open_again,
            ),
            Self::DeadLink => (
                StatusCode::UNAUTHORIZED,
                language.pick(
                    "Este link expirou ou já foi usado",
                    "This link has expired or been used",
                ),
                open_again,
            ),
            Self::ForeignForm => (
                StatusCode::FORBIDDEN,
                language.pick(
                    "Este formulário não vale mais",
                    "This form is no longer valid",
                ),
                language.pick(
                    "Volte, recarregue a página e tente de novo.",
                    "Go back, reload the page and try again.",
                ),
            ),
            Self::TooLarge => (
                StatusCode::PAYLOAD_TOO_LARGE,
                language.pick("O formulário é grande demais", "The form is too large"),
                language.pick(
                    "O limite é de 64 KiB. Volte e encurte os valores.",
                    "The limit is 64 KiB. Go back and shorten the values.",
                ),
            ),
            Self::Refused(refusal) => {
                let title = match refusal.code() {
                    Code::NotFound => language.pick("Não encontrado", "Not found"),
                    _ => language.pick("Não foi possível fazer isso", "That could not be done"),
                };
                // The page has no field to name.
                let refusal = Refusal {
                    field: Vec::new(),
                    ..refusal.clone()
                };
                return View::new("", title, alert(&refusal, language))
                    .with_status(status_of(refusal.code()));
            }
            Self::Fault(fault) => {
                report(services, fault);
                let title =
                    language.pick("Algo falhou do nosso lado", "Something failed on our side");
                (
                    StatusCode::INTERNAL_SERVER_ERROR,
                    title,
                    language.pick("Tente de novo em instantes.", "Try again in a moment."),
                )
            }
        };
        View::new("", title, html! { p { (advice) } }).with_status(status)
    }
}

/// Keeps a refusal of what was typed on the form's own page. Anything else gets a page of its own.
pub(crate) fn of_input(error: Error) -> Result<Refusal, Problem> {
    match error {
        Error::Refused(refusal) if matches!(refusal.code(), Code::Invalid | Code::Limit) => {
            Ok(refusal)
        }
        other => Err(other.into()),
    }
}

pub(crate) fn alert(refusal: &Refusal, language: Language) -> Markup {
    html! { div.alert.bad #refusal role="alert" { p.sentence { (refusal.message(language)) } } }
}

pub(crate) fn go_to(address: &str) -> PageResult {
    Ok(Redirect::to(address).into_response())
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (StatusCode::INTERNAL_SERVER_ERROR, Extension(self)).into_response()
    }
}
