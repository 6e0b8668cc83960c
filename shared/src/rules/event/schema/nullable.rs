//! Rewrites OpenAPI 3.0's `"nullable": true` in JSON Schema's own words.

use serde_json::{Map, Value, json};

use super::subschemas;

/// The keywords other than `type` and `enum` that can refuse a null.
const OTHER_RULES: [&str; 9] = [
    "$ref", "allOf", "anyOf", "const", "else", "if", "not", "oneOf", "then",
];

/// The schema, with each part that is `nullable` letting null through.
pub(super) fn with_nulls_allowed(mut schema: Value) -> Value {
    let draft = schema["$schema"].as_str().unwrap_or_default();
    let is_before_draft_7 = draft.contains("draft-04") || draft.contains("draft-06");
    let mut rewriter = Rewriter {
        knows_if: !is_before_draft_7,
        moves: Vec::new(),
    };
    if let Some(schema) = schema.as_object_mut() {
        rewriter.allow_nulls(schema, "#");
        if !rewriter.moves.is_empty() {
            rewriter.follow_moves(schema);
        }
    }
    schema
}

struct Rewriter {
    /// Whether the schema's draft has `if` and `else`.
    knows_if: bool,
    /// The pointer to each rule that was moved, and where it went. Inner ones come first.
    moves: Vec<(String, String)>,
}

impl Rewriter {
    fn allow_nulls(&mut self, schema: &mut Map<String, Value>, place: &str) {
        for (step, inner) in subschemas::inside(schema) {
            self.allow_nulls(inner, &format!("{place}{step}"));
        }
        if schema.get("nullable") != Some(&Value::Bool(true)) {
            return;
        }
        if let Some(types) = schema.get_mut("type") {
            if types.is_string() {
                *types = json!([types.take()]);
            }
            add_once(types, json!("null"));
        }
        if let Some(values) = schema.get_mut("enum") {
            add_once(values, Value::Null);
        }
        self.spare_null_from_other_rules(schema, place);
    }

    /// Moves the `OTHER_RULES` to where they apply only to a value that is not null.
    fn spare_null_from_other_rules(&mut self, schema: &mut Map<String, Value>, place: &str) {
        let new_home = if self.knows_if { "else" } else { "anyOf/1" };
        let mut rules = Map::new();
        for keyword in OTHER_RULES {
            let Some(rule) = schema.shift_remove(keyword) else {
                continue;
            };
            rules.insert(keyword.to_owned(), rule);
            self.moves.push((
                format!("{place}/{keyword}"),
                format!("{place}/{new_home}/{keyword}"),
            ));
        }
        if rules.is_empty() {
            return;
        }
        // Under `else` a refusal still names the very rule that failed, which under `anyOf` it does
        // not.
        if self.knows_if {
            schema.insert("if".to_owned(), json!({"type": "null"}));
            schema.insert("else".to_owned(), rules.into());
        } else {
            schema.insert("anyOf".to_owned(), json!([{"type": "null"}, rules]));
        }
    }

    /// Points each `$ref` into a moved rule at its new place.
    fn follow_moves(&self, schema: &mut Map<String, Value>) {
        if let Some(Value::String(reference)) = schema.get_mut("$ref") {
            for (old, new) in &self.moves {
                let rest = reference
                    .strip_prefix(old)
                    .filter(|rest| rest.is_empty() || rest.starts_with('/'));
                if let Some(rest) = rest {
                    *reference = format!("{new}{rest}");
                }
            }
        }
        for (_, inner) in subschemas::inside(schema) {
            self.follow_moves(inner);
        }
    }
}

fn add_once(list: &mut Value, item: Value) {
    if let Some(list) = list.as_array_mut().filter(|list| !list.contains(&item)) {
        list.push(item);
    }
}
