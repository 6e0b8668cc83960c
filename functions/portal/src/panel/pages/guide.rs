//! The guide for those who receive webhooks. Its text is the same for all, and its numbers are this
//! stack's.

use std::time::Duration;

use axum::Extension;
use maud::{Markup, PreEscaped, html};
use pombo_shared::rules::{event::built_in::Preset, settings::Settings};
use pulldown_cmark::{Options, Parser};

use crate::panel::{
    session::visit::Visit,
    ui::{parts::fact, problem::PageResult, view::View},
};

/// `GET /guide`. The title is the first line of the guide's Markdown.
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
    let title = title.trim_start_matches("# ").trim();
    let has_preset = visit.services.settings.intake.preset == Preset::On;

    let content = html! {
        (numbers(&visit))
        article.card.prose {
            (rendered(text))
            @if has_preset { (rendered(e_signature)) }
        }
    };
    View::new("/guide", title, content).show()
}

fn rendered(markdown: &str) -> Markup {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, Parser::new_ext(markdown, Options::ENABLE_TABLES));
    PreEscaped(html)
}

/// The settings that matter to a receiver.
fn numbers(visit: &Visit) -> Markup {
    let Settings {
        request_timeout,
        retries,
        suspension,
        retention,
        ..
    } = &visit.services.settings;
    let none = visit.say("Não há", "None");

    let timeout = duration_text(*request_timeout);
    let waits: Vec<_> = retries
        .schedule
        .0
        .iter()
        .copied()
        .map(duration_text)
        .collect();
    let waits = if waits.is_empty() {
        none.to_owned()
    } else {
        waits.join(", ")
    };
    let suspends = match suspension.after {
        Some(after) => {
            let count = suspension.after_events;
            let after = duration_text(after);
            visit.say(
                format!("{count} entregas abandonadas e {after} sem sucesso"),
                format!("{count} abandoned deliveries and {after} with no success"),
            )
        }
        None => none.to_owned(),
    };
    let retention = duration_text(*retention);

    html! {
        dl.card.facts {
            (fact(visit.say("Prazo para responder", "Time to answer"), timeout))
            (fact(visit.say("Esperas entre tentativas", "Waits between attempts"), waits))
            (fact(visit.say("Suspensão", "Suspension"), suspends))
            (fact(visit.say("Logs guardados por", "Logs are kept for"), retention))
            @if suspension.on_gone {
                (fact(visit.say("Suspende na hora", "Suspends at once"), "HTTP 410"))
            }
            (visit.outbound_addresses())
        }
    }
}

/// Writes a duration in the largest unit that is exact. The symbols are the same in both languages.
fn duration_text(duration: Duration) -> String {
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
