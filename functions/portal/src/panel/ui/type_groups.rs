//! Event types, grouped by the first part of their names.

use indexmap::IndexMap;
use maud::{Markup, html};
use pombo_shared::rules::event::catalogue::Listed;

use crate::panel::session::visit::Visit;

/// A list of more types than this has its groups folded, and can be searched.
pub(crate) const MOST_UNFOLDED: usize = 20;

pub(crate) struct TypeGroup<'a> {
    /// The pattern that matches the group, such as `invoice.*`. The names that have only one part
    /// form a group with none.
    pub(crate) pattern: Option<String>,
    pub(crate) types: Vec<Listed<'a>>,
}

/// Groups the types. Each group stands where its first type stood.
pub(crate) fn grouped(types: Vec<Listed<'_>>) -> Vec<TypeGroup<'_>> {
    let mut by_pattern: IndexMap<Option<String>, Vec<Listed>> = IndexMap::new();
    for listed in types {
        let name = listed.name.name();
        let separator = name.find(['.', '/', ':']);
        let pattern = separator.map(|end| format!("{}*", name[..=end].to_ascii_lowercase()));
        by_pattern.entry(pattern).or_default().push(listed);
    }
    by_pattern
        .into_iter()
        .map(|(pattern, types)| TypeGroup { pattern, types })
        .collect()
}

impl TypeGroup<'_> {
    /// The group as a fold with `rows` in it. The script searches the rows that have `data-type`.
    pub(crate) fn fold(&self, visit: &Visit, is_open: bool, rows: Markup) -> Markup {
        html! {
            details data-type-group open[is_open] {
                summary {
                    @match &self.pattern {
                        Some(pattern) => code { (pattern) },
                        None => (visit.say("Sem prefixo", "No prefix")),
                    }
                    " " span.faint { "(" (self.types.len()) ")" }
                }
                (rows)
            }
        }
    }
}

/// What stands in place of the groups when a search finds none.
pub(crate) fn no_type_found(visit: &Visit, is_shown: bool) -> Markup {
    html! {
        p.faint data-no-type role="status" hidden[!is_shown] {
            (visit.say("Nenhum tipo encontrado.", "No type found."))
        }
    }
}
