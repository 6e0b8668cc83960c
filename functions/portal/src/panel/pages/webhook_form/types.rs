//! The form's choice of event types.

use std::collections::HashSet;

use indexmap::IndexSet;
use maud::{Markup, html};
use pombo_shared::rules::event::catalogue::{Catalogue, Listed};

use crate::{http::url_encoded::UrlEncoded, panel::ui::form::Form};

/// A list of more types than this gets a search box.
const MOST_WITHOUT_SEARCH: usize = 20;
/// The most checkboxes for chosen types and patterns that the catalogue does not list.
const MOST_UNLISTED: usize = 100;

/// The types and patterns that were ticked, and then those that were typed.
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

/// A checkbox for each type, and a field in which to type more. An archived type is offered only
/// if it is already ticked.
pub(super) fn type_fields(form: &Form, catalogue: &Catalogue) -> Markup {
    let visit = form.visit;
    let ticked: IndexSet<&str> = form.typed.all("eventType").collect();
    let offered: Vec<Listed> = catalogue
        .listed()
        .filter(|it| !it.is_archived() || ticked.contains(it.name.name()))
        .collect();

    let mut listed_names = HashSet::from(["*", ""]);
    listed_names.extend(offered.iter().map(|it| it.name.name()));
    let unlisted = ticked
        .iter()
        .filter(|entry| !listed_names.contains(*entry))
        .take(MOST_UNLISTED);

    let option = |name: &str, about: &str| {
        html! {
            label.check {
                input type="checkbox" name="eventType" value=(name) checked[ticked.contains(name)];
                span { code { (name) } " " span.faint { (about) } }
            }
        }
    };
    let about_all = visit.say(
        "Todos, inclusive os que vierem a existir",
        "All, including future ones",
    );
    let more_label = visit.say(
        "Mais tipos ou padrões, separados por vírgula",
        "More types or patterns, separated by commas",
    );
    html! {
        fieldset aria-describedby=[form.error_id("eventTypes")] {
            legend { (visit.say("Tipos de evento", "Event types")) }
            @if offered.len() > MOST_WITHOUT_SEARCH { (visit.type_search(".choices label")) }
            div.choices {
                (option("*", about_all))
                @for entry in unlisted { (option(entry, "")) }
                @for listed in &offered {
                    (option(listed.name.name(), listed.description(visit.language)))
                }
            }
            label {
                (more_label)
                input name="otherType" value=(form.typed.get("otherType"))
                    placeholder="invoice.*, orders/*" autocomplete="off";
            }
            (form.error("eventTypes"))
        }
    }
}
