//! The form's choice of event types.

use std::collections::HashSet;

use indexmap::IndexSet;
use maud::{Markup, html};
use pombo_shared::rules::event::catalogue::{Catalogue, Listed};

use crate::{http::url_encoded::UrlEncoded, panel::ui::form::Form};

/// The ticked ones, and then those that were typed.
pub(super) fn chosen_types(typed: &UrlEncoded) -> Vec<&str> {
    let others = typed
        .all("otherType")
        .flat_map(|text| text.split([',', ';', ' ', '\n', '\r', '\t']));
    typed
        .all("eventType")
        .chain(others)
        .filter(|entry| !entry.is_empty())
        .collect()
}

pub(super) fn type_fields(form: &Form, catalogue: &Catalogue) -> Markup {
    let (visit, ticked): (_, IndexSet<&str>) = (form.visit, form.typed.all("eventType").collect());
    let offered: Vec<Listed> = catalogue
        .listed()
        .filter(|it| !it.is_archived() || ticked.contains(it.name.name()))
        .collect();
    let names: HashSet<&str> = offered
        .iter()
        .map(|it| it.name.name())
        .chain(["*", ""])
        .collect();
    let option = |name: &str, about: &str| {
        html! {
            label.check {
                input type="checkbox" name="eventType" value=(name) checked[ticked.contains(name)];
                span { code { (name) } " " span.faint { (about) } }
            }
        }
    };
    html! {
        fieldset aria-describedby=[form.error_id("eventTypes")] {
            legend { (visit.say("Tipos de evento", "Event types")) }
            @if offered.len() > 20 {
                input type="search" data-search=".choices label" hidden
                    aria-label=(visit.say("Buscar tipos", "Search types")) placeholder=(visit.say("Buscar", "Search"));
            }
            div.choices {
                (option("*", visit.say("Todos, inclusive os que vierem a existir", "All, including future ones")))
                @for entry in ticked.iter().filter(|entry| !names.contains(*entry)).take(100) { (option(entry, "")) }
                @for listed in &offered { (option(listed.name.name(), listed.description(visit.language))) }
            }
            label {
                (visit.say(
                    "Mais tipos ou padrões, separados por vírgula", "More types or patterns, separated by commas",
                ))
                input name="otherType" value=(form.typed.get("otherType")) placeholder="invoice.*, orders/*"
                    autocomplete="off";
            }
            (form.error("eventTypes"))
        }
    }
}
