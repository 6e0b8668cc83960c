//! Sample events, for tests and for the catalogue.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::catalogue::{Listed, TypeDetails};
use crate::base::ids::CompanyId;

static SAMPLES: LazyLock<Map<String, Value>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("samples.json")).expect("samples.json holds one object")
});

/// An event that a producer could publish. A type with no sample gets a plain one.
///
/// The ids in a built-in sample are 0 or start with `test-`, so that none is taken for a real one.
pub fn sample(listed: &Listed, details: &TypeDetails, company: &CompanyId) -> Value {
    let data = details
        .sample
        .as_ref()
        .and_then(|text| text.parse().ok())
        .or_else(|| example_in(details.shown_schemas.as_deref()?))
        .unwrap_or(json!({"sample": true}));
    let mut event =
        json!({"companyId": as_producers_give_it(company), "type": listed.name, "data": data});

    if let Some(entry) = listed.built_in
        && let Some(fields) = SAMPLES[entry.name].as_object()
    {
        for (name, value) in fields {
            event[name] = value.clone();
        }
    }
    event
}

/// The first of the `examples` of the newest shown schema, which is where Svix keeps a sample.
fn example_in(shown_schemas: &str) -> Option<Value> {
    let by_version: Map<String, Value> = shown_schemas.parse().ok()?;
    // Versions are numbers as text, so a longer one is newer.
    let newest = by_version
        .iter()
        .max_by_key(|(version, _)| (version.len(), *version));
    let (_, schema) = newest?;
    Some(schema["examples"][0].clone()).filter(Value::is_object)
}

/// A company's id as JSON: a number if it is one. Producers mostly give it so, and a receiver's
/// parser may rely on that.
pub(super) fn as_producers_give_it(company: &CompanyId) -> Value {
    match company.as_str().parse::<u64>() {
        Ok(number) if number.to_string() == company.as_str() => json!(number),
        _ => json!(company),
    }
}
