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

/// What a page's handler returns.
pub(crate) type PageResult = Result<Response, Problem>;

/// What is shown in place of the page that was asked for.
#[derive(Clone)]
pub(crate) enum Problem {
    SignedOut,
    /// The sign-in link is malformed, expired or used.
    DeadLink,
    /// The form came from another site or another session.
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
    /// The whole page for someone who is not signed in, with a link back to the product if their
    /// company has one.
    pub(crate) fn show_to(self, stranger: &Stranger) -> Response {
        let profile = stranger.profile.as_ref();
        let return_url = profile.and_then(|profile| profile.return_url.as_ref());
        let back = html! {
            @if let Some(url) = return_url {
                a.button.primary href=(url) target="_top" {
                    (stranger.language.pick("Abrir o painel de novo", "Open the panel again"))
                }
            }
        };

        let view = self.clone().view(stranger.services, stranger.language);
        let page = layout::for_stranger(stranger, view.actions(back));
        match &self {
            Self::Refused(refusal) => with_retry_after(page, refusal),
            _ => page,
        }
    }

    /// Says what went wrong, and what to do. A fault is also logged here.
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
            Self::Refused(refusal) => return refusal_view(refusal, language),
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

fn refusal_view(refusal: &Refusal, language: Language) -> View {
    let title = match refusal.code() {
        Code::NotFound => language.pick("Não encontrado", "Not found"),
        _ => language.pick("Não foi possível fazer isso", "That could not be done"),
    };
    // The page has no field to name.
    let refusal = Refusal {
        field: Vec::new(),
        ..refusal.clone()
    };
    View::new("", title, alert(&refusal, language)).with_status(status_of(refusal.code()))
}

/// Picks out a refusal of what was typed, which the form shows itself. Any other error is a
/// problem, and gets a page of its own.
pub(crate) fn input_refusal(error: Error) -> Result<Refusal, Problem> {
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

/// A redirect, as a handler's result.
pub(crate) fn go_to(address: &str) -> PageResult {
    Ok(Redirect::to(address).into_response())
}

/// The response only carries the problem, as an extension. The guard makes the page from it.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (StatusCode::INTERNAL_SERVER_ERROR, Extension(self)).into_response()
    }
}
