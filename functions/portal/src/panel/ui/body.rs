//! An event's body, on a page or as a download.

use axum::{
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use maud::{Markup, html};

use super::parts::json_block;
use crate::panel::session::visit::Visit;

/// The most of a body that a page shows. Escapes and the copy button make it up to ten times as
/// large, and Lambda replies with at most 6 MB.
const SHOWN_BYTES: usize = 64 * 1024;

/// The body under its heading, or only the start of a large one. `download` is the address of the
/// whole.
pub(crate) fn body_section(visit: &Visit, body: &str, download: &str) -> Markup {
    let shown = &body[..body.floor_char_boundary(SHOWN_BYTES)];
    let is_whole = shown.len() == body.len();

    let shown_kib = SHOWN_BYTES / 1024;
    let whole_kib = body.len().div_ceil(1024);
    let only_the_start = visit.say(
        format!("Estes são os primeiros {shown_kib} de {whole_kib} KiB. Baixe o corpo inteiro."),
        format!("These are the first {shown_kib} of {whole_kib} KiB. Download it for the whole."),
    );
    html! {
        div.heading {
            h2 { (visit.say("Corpo", "Body")) }
            div.actions {
                @if is_whole { (visit.copy_button(body)) }
                a.button href=(download) { (visit.say("Baixar", "Download")) }
            }
        }
        @if !is_whole { div.alert { p { (only_the_start) } } }
        (json_block(shown))
    }
}

/// The body's exact bytes, as a file to save.
pub(crate) fn download(body: String) -> Response {
    // With this type, the reply goes to Lambda in base64, whose size does not depend on the text.
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, "attachment; filename=\"body.json\""),
    ];
    (headers, body).into_response()
}
