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

fn header_rows(typed: &UrlEncoded) -> impl Iterator<Item = (&str, &str)> {
    let rows = typed
        .all("headerName")
        .zip(typed.all("headerValue").chain(std::iter::repeat("")));
    rows.map(|(name, value)| (name.trim(), value))
        .filter(|(name, value)| !name.is_empty() || !value.is_empty())
}

/// A saved header whose value is left empty stays as it is, since the form cannot show that value.
pub(super) fn header_changes(
    typed: &UrlEncoded,
    saved: &[&str],
) -> Result<Map<String, Value>, Refusal> {
    let (mut changes, removed): (_, HashSet<&str>) = (Map::new(), typed.all("remove").collect());
    for (name, value) in header_rows(typed) {
        let change = match value {
            _ if removed.contains(name) => Value::Null,
            "" if saved.contains(&name) => continue,
            value => json!(value),
        };
        if changes.insert(name.to_owned(), change).is_some() {
            return Err(BadHeaderName::Repeated {
                name: quoted_name(name),
            }
            .about("headers"));
        }
    }
    Ok(changes)
}

pub(super) fn header_fields(visit: &Visit, saved: &[&str], typed: &UrlEncoded) -> Markup {
    let removed: HashSet<&str> = typed.all("remove").collect();
    let (name_label, value_label) = (
        visit.say("Cabeçalho", "Header"),
        visit.say("Valor", "Value"),
    );
    html! {
        fieldset {
            legend { (visit.say("Cabeçalhos personalizados", "Custom headers")) }
            p.faint {
                (visit.say(
                    "Vão em toda requisição. Os valores não são exibidos depois de salvos.",
                    "Sent with every request. Values are not shown once they are saved.",
                ))
            }
            @for (name, value) in header_rows(typed).chain([("", "")]) {
                @let is_saved = saved.contains(&name);
                div.pair {
                    input name="headerName" value=(name) readonly[is_saved] aria-label=(name_label)
                        placeholder=(name_label) autocomplete="off";
                    input name="headerValue" value=(value) aria-label=(value_label) autocomplete="off"
                        placeholder=(if is_saved { visit.say("Sem alteração", "Unchanged") } else { value_label });
                    @if is_saved {
                        label.check {
                            input type="checkbox" name="remove" value=(name) checked[removed.contains(name)];
                            (visit.say("Remover", "Remove"))
                        }
                    }
                }
            }
            button.link type="button" data-add-row { (visit.say("+ Adicionar outro", "+ Add another")) }
        }
    }
}
