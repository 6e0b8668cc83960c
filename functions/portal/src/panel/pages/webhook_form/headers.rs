//! The form's custom headers.

use std::collections::HashSet;

use maud::{Markup, html};
use pombo_shared::{
    base::{
        refusal::{Reason, Refusal},
        text::quoted_name,
    },
    rules::signing::header_names::BadHeaderName,
};
use serde_json::{Map, Value, json};

use crate::{http::url_encoded::UrlEncoded, panel::session::visit::Visit};

/// The name and value of each row that is not blank. A row that has no value gets an empty one.
fn header_rows(typed: &UrlEncoded) -> Vec<(&str, &str)> {
    let mut values = typed.all("headerValue");
    let mut rows = Vec::new();
    for name in typed.all("headerName").map(str::trim) {
        let value = values.next().unwrap_or_default();
        if !name.is_empty() || !value.is_empty() {
            rows.push((name, value));
        }
    }
    rows
}

/// The `headers` argument: a value for each header to set, and null for each to remove. A saved
/// header whose value is left empty stays as it is, since the form cannot show that value.
pub(super) fn header_changes(
    typed: &UrlEncoded,
    saved: &[&str],
) -> Result<Map<String, Value>, Refusal> {
    let removed: HashSet<&str> = typed.all("remove").collect();
    let mut changes = Map::new();
    for (name, value) in header_rows(typed) {
        let change = if removed.contains(name) {
            Value::Null
        } else if value.is_empty() && saved.contains(&name) {
            continue;
        } else {
            json!(value)
        };

        let earlier = changes.insert(name.to_owned(), change);
        if earlier.is_some() {
            let name = quoted_name(name);
            return Err(BadHeaderName::Repeated { name }.about("headers"));
        }
    }
    Ok(changes)
}

/// A row for each header, and a blank one for the next. `saved` names those that the webhook has.
pub(super) fn header_fields(visit: &Visit, saved: &[&str], typed: &UrlEncoded) -> Markup {
    let removed: HashSet<&str> = typed.all("remove").collect();
    let name_label = visit.say("Cabeçalho", "Header");
    let value_label = visit.say("Valor", "Value");
    let row = |name: &str, value: &str| {
        let is_saved = saved.contains(&name);
        let placeholder = if is_saved {
            visit.say("Sem alteração", "Unchanged")
        } else {
            value_label
        };
        let is_removed = removed.contains(name);
        html! {
            div.pair {
                input name="headerName" value=(name) readonly[is_saved] aria-label=(name_label)
                    placeholder=(name_label) autocomplete="off";
                input name="headerValue" value=(value) aria-label=(value_label) autocomplete="off"
                    placeholder=(placeholder);
                @if is_saved {
                    label.check {
                        input type="checkbox" name="remove" value=(name) checked[is_removed];
                        (visit.say("Remover", "Remove"))
                    }
                }
            }
        }
    };

    let hint = visit.say(
        "Vão em toda requisição. Os valores não são exibidos depois de salvos.",
        "Sent with every request. Values are not shown once they are saved.",
    );
    html! {
        fieldset {
            legend { (visit.say("Cabeçalhos personalizados", "Custom headers")) }
            p.faint { (hint) }
            @for (name, value) in header_rows(typed) { (row(name, value)) }
            (row("", ""))
            button.link type="button" data-add-row {
                (visit.say("+ Adicionar outro", "+ Add another"))
            }
        }
    }
}
