//! The guide for those who receive. Its text is the same for all, and its numbers are this stack's.

use std::time::Duration;

use axum::Extension;
use maud::{Markup, PreEscaped, html};
use pombo_shared::rules::{event::built_in::Preset, settings::Settings};
use pulldown_cmark::{Options, Parser};

use crate::panel::{
    session::visit::Visit,
    ui::{problem::PageResult, view::View},
};

pub(crate) async fn show(visit: Extension<Visit>) -> PageResult {
    let general = visit.say(
        include_str!("../../../guide/pt-BR.md"),
        include_str!("../../../guide/en.md"),
    );
    let e_signature = visit.say(
        include_str!("../../../guide/e-signature.pt-BR.md"),
        include_str!("../../../guide/e-signature.en.md"),
    );
    let (title, text) = general.split_once('\n').unwrap_or_default();
    let content = html! {
        (numbers(&visit))
        article.card.prose {
            (rendered(text))
            @if visit.services.settings.intake.preset == Preset::On { (rendered(e_signature)) }
        }
    };
    View::new("/guide", title.trim_start_matches("# ").trim(), content).show()
}

fn rendered(markdown: &str) -> Markup {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, Parser::new_ext(markdown, Options::ENABLE_TABLES));
    PreEscaped(html)
}

fn numbers(visit: &Visit) -> Markup {
    let Settings {
        request_timeout,
        retries,
        suspension,
        retention,
        ..
    } = &visit.services.settings;
    let none = || visit.say("Não há", "None").to_owned();
    let waits = retries
        .schedule
        .iter()
        .map(|wait| span(*wait))
        .reduce(|all, next| format!("{all}, {next}"));
    let suspends = suspension.after.map(|after| {
        let (count, after) = (suspension.after_events, span(after));
        visit.say(
            format!("{count} entregas abandonadas e {after} sem sucesso"),
            format!("{count} abandoned deliveries and {after} with no success"),
        )
    });
    let facts = [
        (
            visit.say("Prazo para responder", "Time to answer"),
            span(*request_timeout),
        ),
        (
            visit.say("Esperas entre tentativas", "Waits between attempts"),
            waits.unwrap_or_else(none),
        ),
        (
            visit.say("Suspensão", "Suspension"),
            suspends.unwrap_or_else(none),
        ),
        (
            visit.say("Logs guardados por", "Logs are kept for"),
            span(*retention),
        ),
    ];
    html! {
        dl.card.facts {
            @for (label, value) in facts { div { dt { (label) } dd { (value) } } }
            @if suspension.on_gone {
                div { dt { (visit.say("Suspende na hora", "Suspends at once")) } dd { "HTTP 410" } }
            }
            (visit.outbound_addresses())
        }
    }
}

/// In the largest unit that is exact. The symbols are the same in both languages.
fn span(duration: Duration) -> String {
    let units = [
        (86_400_000, "d"),
        (3_600_000, "h"),
        (60_000, "min"),
        (1000, "s"),
    ];
    let (size, symbol) = units
        .into_iter()
        .find(|(size, _)| duration.as_millis().is_multiple_of(*size))
        .unwrap_or((1, "ms"));
    format!("{} {symbol}", duration.as_millis() / size)
}
