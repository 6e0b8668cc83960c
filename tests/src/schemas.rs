//! The JSON Schemas agree with the parser and with the samples.

use pombo_shared::rules::event::{
    built_in::{BUILT_IN_TYPES, Preset, body_schema},
    catalogue::{Catalogue, TypeDetails},
    intake::{Arrival, Intake},
    samples::sample,
};
use serde_json::{Value, json};

#[test]
fn an_event_fits_its_schema_exactly_when_it_is_accepted_and_its_body_fits_too() {
    let validator = |schema: &str| jsonschema::validator_for(&schema.parse().unwrap()).unwrap();
    let published = validator(include_str!("../../shared/schemas/event.json"));
    let fields = [
        "id",
        "companyId",
        "type",
        "data",
        "createdAt",
        "externalId",
        "operationId",
        "operationMemberId",
        "success",
        "message",
        "actionCode",
        "unknown",
    ];
    let values = json!([
        null,
        true,
        false,
        5,
        1.5,
        "",
        "a b",
        "a.b",
        "2026-03-01 14:30:00",
        "1999-03-01T14:30:00Z",
        [],
        {},
        {"Id": 1},
        {"Id": null},
        {"Id": 1, "Members": 2},
    ]);

    let catalogue = Catalogue::new(Vec::new(), Preset::On);
    for entry in &BUILT_IN_TYPES {
        let sample = sample(
            &catalogue.entry(entry.name.parse().unwrap()),
            &TypeDetails::default(),
            &"42".parse().unwrap(),
        );
        let body = validator(body_schema(entry.kind));
        let changed = fields
            .iter()
            .flat_map(|field| {
                values
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(move |value| (field, value))
            })
            .map(|(field, value)| {
                let mut event = sample.clone();
                event[*field] = value.clone();
                event
            });
        assert!(published.is_valid(&sample));
        for event in changed.chain([sample.clone()]) {
            // The schema cannot know which names are registered, so here all are.
            let arrival = Arrival {
                message_id: "message",
                sent_at: jiff::Timestamp::UNIX_EPOCH,
            };
            let parsed =
                Intake::default().parse(&event.to_string(), arrival, &|name| Ok(name.clone()));
            assert_eq!(
                published.is_valid(&event),
                parsed.is_ok(),
                "{event}: {parsed:?}"
            );
            if let Some(parsed) = parsed.ok().filter(|_| event["type"] == sample["type"]) {
                assert!(
                    body.is_valid(&parsed.body.parse::<Value>().unwrap()),
                    "{}",
                    parsed.body
                );
            }
        }
        assert!(!body.is_valid(&sample));
    }
}
