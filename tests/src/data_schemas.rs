//! A type's schema: what it means, and that no schema or event can take the function down.

use pombo_shared::rules::event::{MAX_EVENT_BYTES, schema::DataSchema};
use serde_json::{Map, Value, json};

use crate::support::{App, assert_contains, event_of, with};

fn schema_of(schema: &Value) -> DataSchema {
    DataSchema::new(&schema.to_string()).unwrap_or_else(|refusal| panic!("{refusal}"))
}

fn refusal_of(schema: &Value, data: &Value) -> String {
    schema_of(schema)
        .check(&data.to_string())
        .unwrap_err()
        .to_string()
}

fn nested(levels: usize, innermost: Value) -> Value {
    (0..levels).fold(innermost, |inner, _| json!({"a": inner}))
}

/// A schema whose property `a` leads through `length` definitions, each made by `link` from a
/// reference to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value, end: Value) -> Value {
    let reference = |position: usize| json!({"$ref": format!("#/$defs/{position}")});
    let mut definitions: Map<String, Value> = (0..length)
        .map(|position| (position.to_string(), link(reference(position + 1))))
        .collect();
    definitions.insert(length.to_string(), end);
    json!({"properties": {"a": reference(0)}, "$defs": definitions})
}

#[tokio::test]
async fn a_deep_event_that_fails_a_recursive_choice_is_refused_by_place_and_rule() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["*"]})).await;
    for choice in ["oneOf", "anyOf"] {
        let node = json!({"$ref": "#/$defs/node"});
        let branch = |other: &str| {
            json!({
                "type": "object",
                "properties": {"a": node},
                "not": {"required": [other]},
            })
        };
        let branches = json!([with(branch("x"), json!({"required": ["a"]})), branch("a")]);
        let schema = json!({"properties": {"a": node}, "$defs": {"node": {choice: branches}}});
        app.command("putEventType", json!({"name": "tree", "schema": schema}))
            .await;

        app.send(event_of("bad", "tree", nested(60, json!("private"))))
            .await;
        assert_eq!(
            app.only_refusal().await,
            format!(r#"data: at "/a", the schema's rule "{choice}" fails"#)
        );
        app.send(event_of(choice, "tree", nested(60, json!({}))))
            .await;
    }
    assert_eq!(app.receiver.count(), 2);
}

#[tokio::test]
async fn a_chain_of_4000_references_is_followed_to_its_end() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["*"]})).await;
    let schema = chain(4000, |next| next, json!({"type": "integer"}));
    app.command(
        "putEventType",
        json!({"name": "chain", "schema": schema, "sample": {"a": 1}}),
    )
    .await;

    app.send(event_of("good", "chain", json!({"a": 1}))).await;
    app.send(event_of("bad", "chain", json!({"a": "1"}))).await;

    assert_eq!(app.receiver.count(), 1);
    assert_contains(
        &app.only_refusal().await,
        r#"at "/a", the schema's rule "type""#,
    );
}

#[test]
fn the_longest_chains_fit_the_stack_or_are_refused() {
    let negated = |next| (0..50).fold(next, |inner, _| json!({"not": inner}));
    let all_of = |next| (0..25).fold(next, |inner, _| json!({"allOf": [inner]}));
    let end = json!({"type": "integer"});
    for schema in [
        chain(6000, |next| next, end.clone()),
        chain(400, negated, end.clone()),
        chain(500, all_of, end),
    ] {
        assert!(schema.to_string().len() < 180 * 1024);
        let schema = schema_of(&schema);
        assert!(schema.check(r#"{"a": 1}"#).is_ok());
        assert!(schema.check(r#"{"a": "1"}"#).is_err());
    }

    // Each level of the data walks the whole chain again.
    let around = chain(6000, |next| next, json!({"$ref": "#"}));
    assert_contains(
        &refusal_of(&around, &nested(62, json!({}))),
        "nest too deeply",
    );
}

#[test]
fn choices_that_double_at_each_reference_are_refused_by_place() {
    let schema = chain(
        60,
        |next| json!({"anyOf": [next, next]}),
        json!({"type": "integer"}),
    );
    assert_eq!(
        refusal_of(&schema, &json!({"a": "1"})),
        r#"at "/a", the schema's rule "anyOf" fails"#
    );
}

#[test]
fn the_largest_event_is_checked_unless_its_schema_multiplies_the_work() {
    let data = json!({"a": vec![1; 120_000]});
    let rules = |count: i64| {
        let each: Vec<Value> = (0..count)
            .map(|number| json!({"items": {"minimum": -number}}))
            .collect();
        json!({"properties": {"a": {"allOf": each}}})
    };
    assert!(schema_of(&rules(10)).check(&data.to_string()).is_ok());
    assert_contains(&refusal_of(&rules(2000), &data), "within 10000000 steps");
}

#[test]
fn nullable_lets_null_through_and_nothing_else() {
    let text = json!({"$ref": "#/$defs/text"});
    for draft in [
        "https://json-schema.org/draft/2020-12/schema",
        "http://json-schema.org/draft-04/schema#",
    ] {
        for rule in [
            json!({"type": "string"}),
            json!({"type": "string", "enum": ["x"]}),
            text.clone(),
            json!({"allOf": [text]}),
            json!({"oneOf": [text, {"type": "boolean"}]}),
        ] {
            for is_nullable in [true, false] {
                // The property is named as a keyword is, and is still a schema.
                let properties =
                    json!({"default": with(rule.clone(), json!({"nullable": is_nullable}))});
                let schema = json!({
                    "$schema": draft,
                    "properties": properties,
                    "$defs": {"text": {"type": "string"}},
                });
                let schema = schema_of(&schema);
                let verdicts = ["null", "\"x\"", "1"]
                    .map(|it| schema.check(&format!(r#"{{"default": {it}}}"#)).is_ok());
                assert_eq!(verdicts, [is_nullable, true, false], "{rule} in {draft}");
            }
        }
    }
}

#[test]
fn a_reference_into_a_nullable_schema_still_holds() {
    let properties = json!({
        "a": {"nullable": true, "allOf": [{"type": "string"}]},
        "b": {"$ref": "#/properties/a/allOf/0"},
    });
    let schema = json!({"properties": properties});
    assert_contains(
        &refusal_of(&schema, &json!({"a": null, "b": null})),
        r#"at "/b""#,
    );
}

#[test]
fn a_relative_reference_is_taken_only_if_the_schema_defines_its_document() {
    for root in [
        json!({}),
        json!({"$id": "https://example.com/schemas/order.json"}),
    ] {
        let schema = |reference: &str| {
            let address = json!({"$id": "address.json", "required": ["city"]});
            with(
                root.clone(),
                json!({"properties": {"to": {"$ref": reference}}, "$defs": {"address": address}}),
            )
        };
        assert_contains(
            &refusal_of(&schema("./address.json"), &json!({"to": {}})),
            r#"rule "required""#,
        );
        let refusal = DataSchema::new(&schema("dress.json").to_string())
            .err()
            .unwrap();
        assert_contains(
            &refusal.to_string(),
            r#"at "/properties/to/$ref", "dress.json" is outside the schema"#,
        );
    }
}

#[test]
fn look_around_is_refused_by_name() {
    for (schema, place) in [
        (
            json!({"properties": {"a": {"pattern": "^(?!x)"}}}),
            "/properties/a/pattern",
        ),
        (
            json!({"patternProperties": {"(?<=a)b": {"type": "string"}}}),
            "/patternProperties",
        ),
    ] {
        let refusal = DataSchema::new(&schema.to_string()).err().unwrap();
        assert_contains(
            &refusal.to_string(),
            &format!("at \"{place}\", a pattern has look-around"),
        );
    }
    schema_of(&json!({"pattern": r"\(?=[(?=]"}));
}

#[test]
fn format_is_enforced_under_no_draft() {
    for draft in [
        "https://json-schema.org/draft/2020-12/schema",
        "http://json-schema.org/draft-07/schema#",
    ] {
        let schema = schema_of(&json!({"$schema": draft, "properties": {"a": {"format": "date"}}}));
        assert!(schema.check(r#"{"a": "soon"}"#).is_ok());
    }
}

#[test]
fn an_ordinary_schema_gets_through_the_largest_event_to_its_last_value() {
    let count = json!({"type": "integer", "minimum": 0, "maximum": 9});
    let line = json!({
        "type": "object",
        "required": ["sku", "count"],
        "additionalProperties": false,
        "properties": {
            "sku": {"type": "string", "pattern": "^[A-Z]-[0-9]+$"},
            "count": {"oneOf": [{"$ref": "#/$defs/count"}, {"type": "null"}]},
        },
    });

    for (item, rule) in [
        (json!(1), "count"),
        (json!({"sku": "A-1", "count": 1}), "line"),
    ] {
        let schema = json!({
            "properties": {"a": {"type": "array", "items": {"$ref": format!("#/$defs/{rule}")}}},
            "$defs": {"count": count, "line": line},
        });
        let length = MAX_EVENT_BYTES / (item.to_string().len() + 1);
        let mut data = json!({"a": vec![item; length]});
        assert!(
            schema_of(&schema).check(&data.to_string()).is_ok(),
            "{rule}"
        );

        data["a"][length - 1] = json!("wrong");
        assert_contains(
            &refusal_of(&schema, &data),
            &format!("\"/a/{}\"", length - 1),
        );
    }
}

#[test]
fn rules_that_compare_or_count_items_see_numbers_by_value_and_keys_in_any_order() {
    let unique = json!({"uniqueItems": true});
    let draft_7 = "http://json-schema.org/draft-07/schema#";
    let one_item = json!({"$schema": draft_7, "items": [{}], "additionalItems": false});

    assert!(
        schema_of(&unique)
            .check(r#"[1, "1", [1], {"a": 1}]"#)
            .is_ok()
    );
    assert_contains(
        &refusal_of(&unique, &json!([{"a": 1, "b": 2}, {"b": 2.0, "a": 1}])),
        "uniqueItems",
    );
    assert_contains(
        &refusal_of(&one_item, &json!([1, 2, 3])),
        "more items than 1",
    );
}
