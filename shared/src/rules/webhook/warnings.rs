//! What is allowed in a webhook, but will probably make it miss events.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::{Quoted, near_miss, quoted},
    },
    reasons,
    rules::event::{
        EventType,
        filter::{Filter, FilterMatcher, paths::FieldPath},
        schema::named_fields::names_field,
        type_pattern::{EventTypes, TypePattern},
    },
};

/// The most fields of one filter that are looked for.
const MAX_FIELDS: usize = 50;

reasons! {
    enum Doubt {
        NearType { name: Quoted, meant: String }: Invalid =>
            "{name} não é um tipo conhecido; seria {meant}?",
            "{name} is not a known type; did you mean {meant}?";
        DataAsRoot { path: Quoted, meant: Quoted }: Invalid =>
            "a raiz de um filtro já é o data do evento, então {path} provavelmente nunca \
             corresponde; escreva {meant}",
            "a filter's root is already the event's data, so {path} will probably never match; \
             write {meant}";
        UnknownField { path: Quoted }: Invalid =>
            "{path} não aparece em nenhum exemplo ou esquema destes tipos; confira a grafia",
            "{path} is in no sample or schema of these types; check its spelling";
        NotFoundInTime { path: Quoted }: Invalid =>
            "{path} não foi encontrado, mas estes tipos são tantos que nem todos foram conferidos",
            "{path} was not found, but these types are too many for all of them to be checked";
        TooManyFields: Invalid =>
            "só os primeiros {MAX_FIELDS} campos foram conferidos",
            "only its first {MAX_FIELDS} fields were checked";
    }
}

/// The entries that match no known type.
pub fn unknown_entries<'a>(types: &'a EventTypes, known: &[EventType]) -> Vec<&'a TypePattern> {
    let is_unknown = |entry: &&TypePattern| !known.iter().any(|name| entry.matches(name));
    types.entries().iter().filter(is_unknown).collect()
}

/// Warns of each entry that matches no known type, but nearly does.
pub fn about_types(types: &EventTypes, known: &[EventType]) -> Vec<Refusal> {
    let names = || known.iter().map(EventType::name);
    let mut warnings = Vec::new();
    for entry in unknown_entries(types, known) {
        let meant = match entry {
            TypePattern::Exactly(name) => near_miss(name.name(), names()).map(str::to_owned),
            TypePattern::StartingWith(start) => {
                near_miss(start, names().flat_map(starts_of)).map(|meant| format!("{meant}*"))
            }
        };
        if let Some(meant) = meant {
            let name = quoted(&entry.to_string());
            warnings.push(Doubt::NearType { name, meant }.about("eventTypes"));
        }
    }
    warnings
}

/// Each start of a name after which a pattern may have its `*`.
fn starts_of(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices(['.', '/', ':'])
        .map(|(at, _)| &name[..=at])
}

/// Looks for a filter's fields in the samples and schemas of its types.
pub struct FieldSearch {
    unfound: Vec<FieldPath>,
    has_too_many_fields: bool,
    /// Whether any sample or schema has been seen. With none, nothing is known of the data.
    has_looked: bool,
}

impl FieldSearch {
    pub fn new(filter: &Filter) -> Self {
        let paths = filter.paths();
        Self {
            has_too_many_fields: paths.len() > MAX_FIELDS,
            unfound: paths.into_iter().take(MAX_FIELDS).collect(),
            has_looked: false,
        }
    }

    pub fn has_found_all(&self) -> bool {
        self.unfound.is_empty()
    }

    pub fn look_in_sample(&mut self, data: &str) {
        let sample = FilterMatcher::new(data);
        self.unfound.retain(|path| !sample.has(path));
        self.has_looked = true;
    }

    pub fn look_in_schema(&mut self, schema: &Value) {
        self.unfound.retain(|path| !names_field(schema, path));
        self.has_looked = true;
    }

    /// Warns of each field that was not found. `is_whole` says that every type was looked in, and
    /// `has_envelope` that receivers see the data under a field named `data`.
    pub fn warnings(self, is_whole: bool, has_envelope: bool) -> Vec<Refusal> {
        let shown = |path: &[Arc<str>]| quoted(&path.join("."));

        let mut doubts = Vec::new();
        for field in &self.unfound {
            let path = shown(field);
            if has_envelope && field.len() > 1 && field[0].eq_ignore_ascii_case("data") {
                let meant = shown(&field[1..]);
                doubts.push(Doubt::DataAsRoot { path, meant });
            } else if !is_whole {
                doubts.push(Doubt::NotFoundInTime { path });
            } else if self.has_looked {
                doubts.push(Doubt::UnknownField { path });
            }
        }
        if self.has_too_many_fields && self.has_looked {
            doubts.push(Doubt::TooManyFields);
        }
        doubts.into_iter().map(|it| it.about("filter")).collect()
    }
}
