//! The form's choice of event types.

use std::collections::HashSet;

use indexmap::IndexSet;
use maud::{Markup, html};
use pombo_shared::rules::event::catalogue::{Catalogue, Listed};

use crate::{
    http::url_encoded::UrlEncoded,
    panel::ui::{
        form::Form,
        type_groups::{MOST_UNFOLDED, TypeGroup, grouped, no_type_found},
    },
};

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

/// A checkbox for each type and each group, and a field in which to type more. An archived type is
/// offered only if it is already ticked.
pub(super) fn type_fields(form: &Form, catalogue: &Catalogue) -> Markup {
    let visit = form.visit;
    let ticked: IndexSet<&str> = form.typed.all("eventType").collect();
    let offered: Vec<Listed> = catalogue
        .listed()
        .filter(|it| !it.is_archived() || ticked.contains(it.name.name()))
        .collect();
    let is_long = offered.len() > MOST_UNFOLDED;

    let mut groups = grouped(offered);
    let has_tick = |group: &TypeGroup| entries(group).any(|entry| ticked.contains(entry));
    if is_long {
        // What is ticked comes first, where it is seen without scrolling.
        groups.sort_by_cached_key(|group| !has_tick(group));
    }

    let mut listed_names = HashSet::from(["*", ""]);
    listed_names.extend(groups.iter().flat_map(entries));
    let unlisted = ticked
        .iter()
        .filter(|entry| !listed_names.contains(*entry))
        .take(MOST_UNLISTED);

    let option = |name: &str, about: &str| {
        html! {
            label.check data-type {
                input type="checkbox" name="eventType" value=(name) checked[ticked.contains(name)];
                span { code { (name) } " " span.faint { (about) } }
            }
        }
    };
    let about_all = visit.say(
        "Todos, inclusive os que vierem a existir",
        "All, including future ones",
    );
    let about_group = visit.say(
        "Todo o grupo, inclusive os que vierem a existir",
        "The whole group, including future ones",
    );
    let options_of = |group: &TypeGroup| {
        html! {
            @if let Some(pattern) = &group.pattern { (option(pattern, about_group)) }
            @for listed in &group.types {
                (option(listed.name.name(), listed.description(visit.language)))
            }
        }
    };
    let search_label = visit.say("Buscar tipos", "Search types");
    let more_label = visit.say(
        "Mais tipos ou padrões, separados por vírgula",
        "More types or patterns, separated by commas",
    );
    html! {
        fieldset aria-describedby=[form.error_id("eventTypes")] {
            legend { (visit.say("Tipos de evento", "Event types")) }
            // The search needs the script, so it is hidden until that runs.
            @if is_long {
                input type="search" data-type-search hidden aria-label=(search_label)
                    placeholder=(search_label);
            }
            div.choices {
                (option("*", about_all))
                @for entry in unlisted { (option(entry, "")) }
                @for group in &groups {
                    (group.fold(visit, !is_long || has_tick(group), options_of(group)))
                }
                (no_type_found(visit, false))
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

/// What can be ticked in a group: its pattern and its types.
fn entries<'a>(group: &'a TypeGroup) -> impl Iterator<Item = &'a str> {
    let names = group.types.iter().map(|it| it.name.name());
    group.pattern.as_deref().into_iter().chain(names)
}
