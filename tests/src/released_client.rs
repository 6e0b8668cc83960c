//! A client that was generated from the last release's OpenAPI document must keep working.
//!
//! The fixture is that release's `/openapi.json`, less `webhooks`, which follows the catalogue.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{App, text};

/// Each of these has its step to upgrade in the changelog. A release empties the list.
const ACCEPTED_BREAKS: [&str; 18] = [
    "Api Keys: type may be link",
    "Audit: type may be link",
    "Deliveries: status may be superseded",
    "Event Types: defaultSigning may be svix",
    "Events: reason may be filter_too_costly, other_channel, shadow_run",
    "Events: status may be superseded",
    "Notifications: abandoned may be absent",
    "Notifications: kind may be keys, missed",
    "Notifications: lastError may be absent",
    "Notifications: since may be absent",
    "Notifications: suspendsAt may be absent",
    "Notifications: suspendsAt may be null",
    "Notifications: url may be absent",
    "Notifications: webhookId may be absent",
    "Webhooks: signing may be svix",
    "Webhooks: status may be superseded",
    "Webhooks: url may be absent",
    "Webhooks: url may be null",
];

/// What a schema allows at one place in a value.
#[derive(Debug, Default)]
struct Allowed {
    types: BTreeSet<String>,
    /// The strings, if they are listed.
    words: BTreeSet<String>,
    allows_any_string: bool,
    /// How many of the schema's alternatives are objects here.
    objects: usize,
    /// How many of the objects around this place require it.
    required_by: usize,
}

/// What is allowed at each place, such as `reply.items[].id`.
#[derive(Default)]
struct Places(BTreeMap<String, Allowed>);

impl Places {
    fn add(&mut self, document: &Value, place: &str, schema: &Value) {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.add(document, place, document.pointer(&reference[1..]).unwrap());
        }
        for alternative in ["oneOf", "anyOf", "allOf"]
            .iter()
            .flat_map(|key| list(&schema[key]))
        {
            self.add(document, place, alternative);
        }

        let allowed = self.0.entry(place.to_owned()).or_default();
        let types: Vec<_> = list(&schema["type"]).into_iter().map(text).collect();
        let words: Vec<_> = list(&schema["enum"])
            .into_iter()
            .filter_map(Value::as_str)
            .collect();
        allowed.allows_any_string |= types.contains(&"string") && words.is_empty();
        allowed.objects += usize::from(types.contains(&"object"));
        allowed.types.extend(types.into_iter().map(str::to_owned));
        allowed.words.extend(words.into_iter().map(str::to_owned));

        if schema["items"].is_object() {
            self.add(document, &format!("{place}[]"), &schema["items"]);
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let inner = format!("{place}.{name}");
            self.add(document, &inner, property);
            let is_required = list(&schema["required"]).contains(&&json!(name));
            self.0.entry(inner).or_default().required_by += usize::from(is_required);
        }
    }

    fn is_required(&self, place: &str) -> bool {
        let parent = place
            .rsplit_once('.')
            .and_then(|(parent, _)| self.0.get(parent));
        match (self.0.get(place), parent) {
            (Some(allowed), Some(parent)) => allowed.required_by >= parent.objects.max(1),
            _ => false,
        }
    }
}

impl Allowed {
    /// The types and words that this allows and `other` does not.
    fn beyond(&self, other: &Self) -> Vec<String> {
        let mut more: Vec<_> = self.types.difference(&other.types).cloned().collect();
        if !other.allows_any_string {
            more.extend(self.words.difference(&other.words).cloned());
            if self.allows_any_string && !other.words.is_empty() {
                more.push("any string".to_owned());
            }
        }
        more
    }
}

/// One value is a list of one, and null is an empty one.
fn list(value: &Value) -> Vec<&Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().collect(),
        one => vec![one],
    }
}

fn request_of(document: &Value, operation: &Value) -> Places {
    let mut parameters = json!({"type": "object", "properties": {}, "required": []});
    for parameter in list(&operation["parameters"]) {
        parameters["properties"][text(&parameter["name"])] = parameter["schema"].clone();
        if parameter["required"] == true {
            parameters["required"]
                .as_array_mut()
                .unwrap()
                .push(parameter["name"].clone());
        }
    }
    let mut places = Places::default();
    places.add(document, "parameters", &parameters);
    places.add(
        document,
        "body",
        &operation["requestBody"]["content"]["application/json"]["schema"],
    );
    places
}

fn reply_of(document: &Value, operation: &Value) -> Places {
    let mut places = Places::default();
    for (status, response) in operation["responses"].as_object().unwrap() {
        places.add(
            document,
            status,
            &response["content"]["application/json"]["schema"],
        );
    }
    places
}

/// What an old client may send, and the new server no longer takes.
fn request_breaks(old: &Places, new: &Places) -> Vec<String> {
    let mut breaks = Vec::new();
    for (place, sent) in &old.0 {
        match new.0.get(place).map(|taken| sent.beyond(taken)) {
            None => breaks.push(format!("{place} is gone")),
            Some(refused) if refused.is_empty() => {}
            Some(refused) => breaks.push(format!("{place} no longer takes {}", refused.join(", "))),
        }
    }
    for place in new.0.keys() {
        // An old client sends no object that is new, so what that requires breaks nothing.
        let (object, _) = place.rsplit_once('.').unwrap_or((place, ""));
        if old.0.contains_key(object) && new.is_required(place) && !old.is_required(place) {
            breaks.push(format!("{place} is now required"));
        }
    }
    breaks
}

/// What the new server may answer, and an old client does not expect.
fn reply_breaks(old: &Places, new: &Places) -> Vec<String> {
    let mut breaks = Vec::new();
    for (place, expected) in &old.0 {
        let Some(answered) = new.0.get(place) else {
            breaks.push(format!("{place} is gone"));
            continue;
        };
        let unexpected = answered.beyond(expected);
        if !unexpected.is_empty() {
            breaks.push(format!("{place} may be {}", unexpected.join(", ")));
        }
        if old.is_required(place) && !new.is_required(place) {
            breaks.push(format!("{place} may be absent"));
        }
    }
    breaks
}

/// Each break once, by the last name of its place, since many routes share their schemas.
fn breaks_between(old: &Value, new: &Value) -> BTreeSet<String> {
    let mut breaks = BTreeSet::new();
    for (path, methods) in old["paths"].as_object().unwrap() {
        for (method, was) in methods.as_object().unwrap() {
            let is = &new["paths"][path][method];
            if is["operationId"] != was["operationId"] {
                breaks.insert(format!("{method} {path} is gone or renamed"));
                continue;
            }
            let mut found = request_breaks(&request_of(old, was), &request_of(new, is));
            found.extend(reply_breaks(&reply_of(old, was), &reply_of(new, is)));
            for what in found {
                breaks.insert(format!(
                    "{}: {}",
                    text(&was["tags"][0]),
                    what.rsplit('.').next().unwrap()
                ));
            }
        }
    }
    breaks
}

fn released() -> Value {
    include_str!("../fixtures/released-openapi.json")
        .parse()
        .unwrap()
}

#[tokio::test]
async fn todays_document_breaks_it_only_on_purpose() {
    let today = App::start()
        .await
        .stranger()
        .get("/openapi.json")
        .await
        .json();

    let breaks = breaks_between(&released(), &today);

    assert_eq!(Vec::from_iter(breaks), ACCEPTED_BREAKS);
}

#[test]
fn each_kind_of_break_is_found() {
    let schemas = "/components/schemas";
    for (pointer, value, expected) in [
        (
            "/paths/~1v1~1audit".to_owned(),
            json!({}),
            "get /v1/audit is gone or renamed",
        ),
        (
            format!("{schemas}/NewApiKey/required"),
            json!(["name", "readOnly"]),
            "readOnly is now required",
        ),
        (
            format!("{schemas}/NewApiKey/properties/name"),
            json!({"type": "integer"}),
            "name no longer takes string",
        ),
        (
            format!("{schemas}/Member/properties"),
            json!({}),
            "email is gone",
        ),
        (
            format!("{schemas}/Member/required"),
            json!([]),
            "email may be absent",
        ),
        (
            format!("{schemas}/JobStatus/enum"),
            json!(["stuck"]),
            "status may be stuck",
        ),
    ] {
        let mut changed = released();
        *changed.pointer_mut(&pointer).unwrap() = value;

        let breaks = breaks_between(&released(), &changed);

        assert!(
            breaks.iter().any(|it| it.ends_with(expected)),
            "{expected} is not in {breaks:?}"
        );
    }
}
