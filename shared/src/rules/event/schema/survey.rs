//! What Pombo needs to know of a schema beside its meaning: its size, its references and its
//! patterns.

use std::collections::HashSet;

use serde_json::{Map, Value};
use url::Url;

use super::subschemas;
use crate::{
    base::{refusal::Refusal, text::quoted},
    invalid,
};

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const LOOK_AROUNDS: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];
/// What the validator resolves relative ids against.
const DEFAULT_BASE: &str = "json-schema:///";
/// A refusal quotes only the start of a place, so no more of it is kept.
const MAX_PLACE_BYTES: usize = 100;

#[derive(Default)]
pub(super) struct Survey {
    /// How many of its schemas have any keyword.
    pub(super) subschemas: usize,
    pub(super) has_references: bool,
    pub(super) has_one_of: bool,
    pub(super) has_any_of: bool,
    /// The place of the first pattern that has look-around.
    pub(super) look_around: Option<String>,
    /// Draft 4 says `id` where later ones say `$id`.
    id_keyword: &'static str,
    /// The documents that the schema itself defines.
    defined: HashSet<Url>,
    named: Vec<NamedDocument>,
}

/// A reference that names a document, and not only a place in its own.
struct NamedDocument {
    place: String,
    reference: String,
    document: Option<Url>,
}

impl Survey {
    pub(super) fn of(schema: &mut Value) -> Self {
        let is_draft_4 = schema["$schema"]
            .as_str()
            .is_some_and(|draft| draft.contains("draft-04"));
        let mut survey = Self {
            id_keyword: if is_draft_4 { "id" } else { "$id" },
            ..Self::default()
        };
        if let Some(schema) = schema.as_object_mut() {
            survey.visit(schema, "", &Url::parse(DEFAULT_BASE).expect("it is a URL"));
        }
        survey
    }

    /// Refuses a reference to a document that the schema does not define.
    pub(super) fn check_references(&self) -> Result<(), Refusal> {
        let is_defined = |named: &NamedDocument| {
            named
                .document
                .as_ref()
                .is_some_and(|it| self.defined.contains(it))
        };
        match self.named.iter().find(|named| !is_defined(named)) {
            Some(NamedDocument {
                place, reference, ..
            }) => Err(invalid!(
                "at {}, {} is outside the schema, and nothing is fetched",
                quoted(place),
                quoted(reference)
            )),
            None => Ok(()),
        }
    }

    /// Notes what this schema has, and then each one inside it. `place` is its JSON pointer.
    fn visit(&mut self, schema: &mut Map<String, Value>, place: &str, outer_base: &Url) {
        let text = |keyword: &str| schema.get(keyword).and_then(Value::as_str);
        let own_base = text(self.id_keyword).and_then(|id| document_of(id, outer_base));
        let base = own_base.as_ref().unwrap_or(outer_base);
        if let Some(document) = &own_base {
            self.defined.insert(document.clone());
        }
        self.subschemas += usize::from(!schema.is_empty());
        self.has_one_of |= schema.contains_key("oneOf");
        self.has_any_of |= schema.contains_key("anyOf");
        for keyword in REFERENCES {
            let Some(reference) = text(keyword) else {
                continue;
            };
            self.has_references = true;
            if !reference.is_empty() && !reference.starts_with('#') {
                let document = document_of(reference, base);
                let place = format!("{place}/{keyword}");
                self.named.push(NamedDocument {
                    place,
                    reference: reference.to_owned(),
                    document,
                });
            }
        }
        if text("pattern").is_some_and(has_look_around) {
            self.look_around
                .get_or_insert_with(|| format!("{place}/pattern"));
        }
        let name_patterns = schema.get("patternProperties").and_then(Value::as_object);
        if name_patterns
            .is_some_and(|patterns| patterns.keys().any(|pattern| has_look_around(pattern)))
        {
            self.look_around
                .get_or_insert_with(|| format!("{place}/patternProperties"));
        }
        for (step, inner) in subschemas::inside(schema) {
            let inner_place = format!("{place}{step}");
            self.visit(
                inner,
                &inner_place[..inner_place.floor_char_boundary(MAX_PLACE_BYTES)],
                base,
            );
        }
    }
}

/// The document that a reference leads to, without the place inside it.
fn document_of(reference: &str, base: &Url) -> Option<Url> {
    let mut document = base.join(reference).ok()?;
    document.set_fragment(None);
    Some(document)
}

fn has_look_around(pattern: &str) -> bool {
    let unescaped = pattern.replace(r"\\", "").replace(r"\(", "");
    LOOK_AROUNDS.iter().any(|start| unescaped.contains(start))
}
