//! The JSON Schema that an operator may give a type's `data`.

use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use crate::{
    base::{
        refusal::Refusal,
        text::{printable, quoted},
    },
    invalid,
};

/// Keywords whose values are data, where a `$ref` is only a word.
const LITERALS: [&str; 4] = ["const", "default", "enum", "examples"];

pub struct DataSchema(Validator);

impl DataSchema {
    pub fn compile(schema: &Value) -> Result<Self, Refusal> {
        let texts_of = |keywords: &[&str]| {
            let mut found = Vec::new();
            collect(schema, keywords, &mut Vec::new(), &mut found);
            found
        };
        let ids = texts_of(&["$id", "id"]);
        for (place, reference) in texts_of(&["$ref", "$dynamicRef", "$recursiveRef"]) {
            let document = reference.split('#').next().unwrap_or_default();
            if !document.is_empty() && !ids.iter().any(|(_, id)| id.trim_end_matches('#').ends_with(document)) {
                return Err(invalid!(
                    "at {}, {} is outside the schema, and nothing is fetched",
                    quoted(&place),
                    quoted(reference)
                ));
            }
        }
        // This engine has no look-around, and so takes time linear in the event.
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        options
            .build(schema)
            .map(Self)
            .map_err(|error| invalid!("at {}, {}", place_of(&error), short(&error.to_string())))
    }

    /// A refusal names the place and the rule, and no value.
    pub fn check(&self, data: &str) -> Result<(), Refusal> {
        let data =
            serde_json::from_str(data).map_err(|cause| invalid!("cannot be checked against its schema: {cause}"))?;
        self.0.validate(&data).map_err(|error| {
            let (place, rule) = (place_of(&error), quoted(error.kind().keyword()));
            invalid!("at {place}, the schema's rule {rule} fails: {}", short(&error.masked().to_string()))
        })
    }
}

/// The text values of some keywords, each with its place.
fn collect<'a>(schema: &'a Value, keywords: &[&str], path: &mut Vec<String>, found: &mut Vec<(String, &'a str)>) {
    let children: Vec<(String, &Value)> = match schema {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(position, item)| (position.to_string(), item)).collect(),
        _ => return,
    };
    for (name, value) in children.into_iter().filter(|(name, _)| !LITERALS.contains(&name.as_str())) {
        let text = value.as_str().filter(|_| keywords.contains(&name.as_str()));
        path.push(name);
        found.extend(text.map(|text| (format!("/{}", path.join("/")), text)));
        collect(value, keywords, path, found);
        path.pop();
    }
}

fn place_of(error: &ValidationError) -> String {
    match error.instance_path().as_str() {
        "" => "the top".to_owned(),
        pointer => quoted(pointer).to_string(),
    }
}

/// The validator's words may quote a long list, or a key that SQS would not take.
fn short(sentence: &str) -> String {
    printable(&sentence[..sentence.floor_char_boundary(200)]).replace(['\u{fffe}', '\u{ffff}'], "?")
}
