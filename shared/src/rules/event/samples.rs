//! Sample events, for tests and for the catalogue.

use super::{
    data::find,
    json::{Json, key},
};
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::EventType;
use crate::base::ids::CompanyId;

static SAMPLES: LazyLock<Map<String, Value>> =
    LazyLock::new(|| serde_json::from_str(include_str!("samples.json")).expect("samples.json holds one object"));

/// An event that a producer could publish. Its ids are 0 or start with `test-`, so that none is taken for a real one.
/// A type outside the catalogue gets a plain one.
pub fn sample(event_type: &EventType, company: &CompanyId) -> Value {
    let mut event = json!({"companyId": as_producers_give_it(company), "type": event_type, "data": {"sample": true}});
    for (name, value) in SAMPLES.get(event_type.name()).and_then(Value::as_object).into_iter().flatten() {
        event[name] = value.clone();
    }
    event
}
/// The event with a `companyId`, if it is well formed and has none.
pub fn with_company(event: &str, company: &CompanyId) -> Option<String> {
    let Json::Object(mut fields) = Json::parse(event).ok()? else { return None };
    if find(&fields, "companyId").is_some() {
        return None;
    }
    fields.push((key("companyId"), Json::Scalar(as_producers_give_it(company).to_string().into())));
    Some(Json::Object(fields).to_string())
}

/// A numeric id is mostly given as a number, and a receiver's parser may rely on that.
fn as_producers_give_it(company: &CompanyId) -> Value {
    let number = company.as_str().parse::<u64>().ok().filter(|number| number.to_string() == company.as_str());
    number.map_or(json!(company), Value::from)
}
