//! Filters mean what EventBridge's patterns do.

use std::collections::HashSet;

use axum::http::Method;
use pombo_shared::{
    operations::payload::Payload,
    rules::event::filter::{Filter, FilterMatcher, Verdict},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::{App, assert_contains, assert_refused, event_of, pluck, text, with};

fn passes(pattern: &str, data: &str) -> bool {
    let filter = Filter::parse(pattern).unwrap_or_else(|refusal| panic!("{pattern}: {refusal}"));
    FilterMatcher::new(data).judge(&filter) == Verdict::Matches
}

/// A pattern, then data that matches it (`+`) and data that does not (`-`). Two spaces part them,
/// and an indented line goes on with the case above it.
const CASES: &str = r#"
{"a": ["x", "y"], "b": [1]}  + {"a": "y", "b": 1}  - {"a": "y"}  - {"a": "Y", "b": 1}
  - {"a": "z", "b": 1}
{"a": [300]}  + {"a": 300.0}  + {"a": 3e2}  + {"a": [[1], [[300]]]}  - {"a": "300"}  - {"a": 300.5}
  - {"a": {"b": 300}}
{"a": [0]}  + {"a": -0}  + {"a": 0.0}  - {"a": false}  - {"a": null}
{"a": [9007199254740993]}  + {"a": 9007199254740993}  - {"a": 9007199254740992}
{"a": [0.30000000000000004]}  + {"a": 0.30000000000000004}  - {"a": 0.3}
{"a": ["é"]}  + {"\u0061": "\u00e9"}  - {"a": "e"}
{"a": [true]}  + {"a": true}  - {"a": "true"}  - {"a": 1}
{"a": [null]}  + {"a": null}  + {"a": [null]}  - {}  - {"a": ""}  - {"a": []}
{"a": [""]}  + {"a": ""}  - {"a": null}  - {}
{"a": [{"prefix": "1"}]}  + {"a": "12"}  - {"a": 12}  - {"a": "21"}
{"a": [{"suffix": ".png"}]}  + {"a": ["x", "y.png"]}  - {"a": "y.PNG"}
{"a": [{"exists": true}]}  + {"a": null}  + {"a": [0]}  - {}  - {"a": []}  - {"a": {}}
  - {"a": {"b": 1}}
{"a": {"b": [{"exists": false}]}}  + {}  + {"a": 1}  + {"a": {"b": []}}  + {"a": {"b": {"c": 1}}}
  - {"a": {"b": null}}
{"a": {"b": [{"exists": false}], "c": [2]}}  + {"a": [{"c": 2}]}  + {"a": [{"b": 1}, {"c": 2}]}
  - {"a": [{"b": 1, "c": 2}, {"c": 3}]}
{"lines": {"sku": ["B"], "tax": [{"exists": false}]}}
  + {"lines": [{"sku": "A", "tax": 5}, {"sku": "B"}]}
  - {"lines": [{"sku": "A"}, {"sku": "B", "tax": 5}]}
{"a": {"b": [{"exists": false}]}}  + {"a": [{"c": 1}, {"c": 2}]}  - {"a": [{"b": 1}, {"c": 2}]}
{"a.b": [{"exists": false}], "a.c": [{"exists": false}]}  + {"a": []}  + {"a": [{"b": 1}, {}]}
  - {"a": [{"b": 1}, {"c": 2}]}
{"a": {"id": [1], "b": {"c": [{"exists": false}]}}}
  + {"a": [{"id": 0, "b": {"c": 1}}, {"id": 1, "b": [{}]}]}
  - {"a": [{"id": 1, "b": [{}, {"c": 1}]}]}
{"a": [18446744073709551617]}  + {"a": 18446744073709551617}  + {"a": 1.8446744073709551617e19}
  - {"a": 18446744073709551616}  - {"a": -18446744073709551617}
{"a": [{"numeric": ["<", -18446744073709551617]}]}  + {"a": -18446744073709551618}
  - {"a": -18446744073709551617}  - {"a": -18446744073709551616}
{"a": [{"anything-but": 1e40}]}  + {"a": 10000000000000000000000000000000000000001}
  - {"a": 10000000000000000000000000000000000000000}
{"a": [{"prefix": "ab"}, {"prefix": "a"}, {"prefix": "abc"}, {"prefix": "ca"}]}  + {"a": "az"}
  + {"a": "cab"}  - {"a": "b"}  - {"a": "c"}  - {"a": ""}
{"a": [{"suffix": "ba"}, {"suffix": "a"}, {"suffix": "cba"}, {"suffix": "éc"}]}  + {"a": "za"}
  + {"a": "béc"}  - {"a": "b"}  - {"a": "èc"}  - {"a": ""}
{"a": [{"anything-but": "x"}]}  + {"a": "y"}  + {"a": null}  + {"a": 1}  + {"a": ["x", "y"]}
  - {"a": "x"}  - {}  - {"a": []}  - {"a": {}}
{"a": [{"anything-but": [1, 2]}]}  + {"a": 3}  + {"a": "1"}  - {"a": 2.0}
{"a": [{"anything-but": {"prefix": ["x", "y"]}}]}  + {"a": "z"}  + {"a": 1}  - {"a": "yes"}
{"a": [{"anything-but": {"suffix": "x"}}, {"exists": false}]}  + {}  + {"a": "xy"}  - {"a": "yx"}
{"a": [{"numeric": [">", 0, "<=", 5]}]}  + {"a": 5}  + {"a": 1e-9}  - {"a": 0}  - {"a": "3"}
  - {"a": [-1, 6]}
{"a": [{"numeric": ["=", 1e3]}]}  + {"a": 1000}  - {"a": 1000.1}
{"a": [{"numeric": [">=", 9007199254740993]}]}  + {"a": 1e400}  - {"a": 9007199254740992}
{"a": {"b": [1], "c": [2]}}  + {"a": [{"b": 0}, {"b": 1, "c": [2]}]}  + {"a.b": 1, "a": {"c": 2}}
  - {"a": [{"b": 1}, {"c": 2}]}
{"a.b": [1], "a.c": [2]}  + {"a": {"b": 1, "c": 2}}  + {"a.b": 1, "a.c": 2}
  - {"a": [{"b": 1}, {"c": 2}]}
{"c": [3], "$or": [{"a": [1]}, {"$or": [{"b": [1]}, {"b": [2]}]}]}  + {"a": 1, "c": 3}
  + {"b": 2, "c": 3}  - {"a": 1}  - {"c": 3}
{"a": {"b": [1]}, "$or": [{"a": {"c": [2]}}, {"d": [3]}]}  + {"a": [{"b": 1, "c": 2}]}
  + {"a.b": 1, "d": 3}  - {"a": [{"b": 1}, {"c": 2}]}
{"prefix": ["x"]}  + {"prefix": "x"}  - {"prefix": "y"}
"#;

#[test]
fn each_case_has_eventbridges_answer() {
    for case in CASES.trim().replace("\n  ", "  ").lines() {
        let mut parts = case.split("  ");
        let pattern = parts.next().unwrap();
        for (sign, data) in parts.map(|part| part.split_at(1)) {
            assert_eq!(
                passes(pattern, data.trim()),
                sign == "+",
                "{pattern} on {data}"
            );
        }
    }
}

#[tokio::test]
async fn a_bad_filter_is_refused_by_place() {
    let app = App::start().await;
    let tangled = (0..14).fold(
        json!({"z": [1]}),
        |inner, n| json!({"$or": [{format!("a.x{n}"): [1]}, {format!("a.y{n}"): [1]}], "a": inner}),
    );
    for (filter, cause) in [
        (
            json!({}),
            "filter: must be a JSON object with at least one field",
        ),
        (json!(["a"]), "filter: must be a JSON object"),
        (json!({"a": {"b": 1}}), "filter.a.b: must be a list"),
        (json!({"a": {}}), "filter.a: must be a JSON object"),
        (json!({"a": []}), "filter.a: the list must not be empty"),
        (json!({"a": [[1]]}), "another list"),
        (
            json!({"a": {"prefix": "x"}}),
            "filter.a.prefix: is an operator",
        ),
        (
            json!({"a": [{"prefix": "x", "suffix": "y"}]}),
            "exactly one key",
        ),
        (
            json!({"a": [{"wildcard": "*"}]}),
            "filter.a: the operator \"wildcard\" is not supported",
        ),
        (json!({"a": [{"cidr": "10.0.0.0/8"}]}), "\"cidr\""),
        (
            json!({"a": [{"prefix": {"equals-ignore-case": "x"}}]}),
            "filter.a.prefix: the operator \"equals-ignore-case\"",
        ),
        (
            json!({"a": [{"anything-but": {"wildcard": "x"}}]}),
            "filter.a.anything-but: the operator \"wildcard\"",
        ),
        (
            json!({"a": [{"anything-but": ["x", 1]}]}),
            "only one of those kinds",
        ),
        (
            json!({"a": [{"anything-but": null}]}),
            "filter.a.anything-but: takes",
        ),
        (
            json!({"a": [{"prefix": 1}]}),
            "filter.a.prefix: must be a string",
        ),
        (
            json!({"a": [{"exists": "true"}]}),
            "filter.a.exists: must be true or false",
        ),
        (
            json!({"a": [{"numeric": ["!=", 1]}]}),
            "filter.a.numeric: takes one comparison",
        ),
        (
            json!({"a": [{"numeric": ["<", 5, ">", 0]}]}),
            "filter.a.numeric: ",
        ),
        (
            json!({"a": [{"numeric": [">", 5, "<", 5]}]}),
            "filter.a.numeric: ",
        ),
        (
            json!({"$or": [{"a": [1]}]}),
            "filter.$or: must be a list of two or more",
        ),
        (
            json!({"$or": [{"a": [1]}, {"numeric": [1]}]}),
            "filter.$or.1.numeric: is an operator",
        ),
        (
            json!({"a": [1], "$or": [{"a": [2]}, {"b": [1]}]}),
            "filter.a: is given twice",
        ),
        (
            json!({"a.b": [1], "a": {"b": [2]}}),
            "filter.a.b: is given twice",
        ),
        (
            json!({"a".repeat(4096): [1]}),
            "filter: is larger than 4 KiB",
        ),
        (json!({"a.".repeat(100): [1]}), "more than 64 levels"),
        (tangled, "too many combinations"),
    ] {
        let details = json!({"url": app.receiver.url("/"), "eventType": "*", "filter": filter});
        assert_refused(
            &app.try_command("createWebhook", details).await,
            "invalid",
            cause,
        );
    }
}

#[tokio::test]
async fn a_filter_sees_the_data_that_the_receiver_would_get_and_spares_tests() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"filter": {"Id": [7], "FormFields": [{"exists": false}]}}))
        .await;

    app.send(event_of(
        "respelled-and-emptied",
        "DocumentSigned",
        json!({"id": 7, "form_fields": ["private"]}),
    ))
    .await;
    app.send(event_of("other", "DocumentSigned", json!({"Id": 8})))
        .await;
    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "eventId"),
        json!(["respelled-and-emptied"])
    );

    app.command("sendTest", webhook.clone()).await;
    assert!(
        app.command("updateWebhook", with(webhook.clone(), json!({"name": "x"})))
            .await["webhook"]["filter"]
            .is_object()
    );
    app.command("updateWebhook", with(webhook, json!({"filter": null})))
        .await;
    app.send(event_of("other", "DocumentSigned", json!({"Id": 8})))
        .await;
    assert_eq!(app.receiver.count(), 3);
}

#[tokio::test]
async fn a_long_number_in_a_filter_keeps_its_digits_at_every_door() {
    let app = App::start().await;
    let filter = r#"{"n":[18446744073709551617]}"#;
    let url = app.receiver.url("/hook");
    let arguments = format!(r#""url": "{url}", "eventTypes": ["a.b"], "filter": {filter}"#);

    let command = format!(r#"{{"command": "createWebhook", "companyId": 42, {arguments}}}"#);
    let Payload(command) = serde_json::from_str(&command).unwrap();
    let created = pombo_admin::handle(&app.stack.services, command)
        .await
        .unwrap();
    app.with_key(42, false)
        .await
        .request(Method::POST, "/v1/webhooks", format!("{{{arguments}}}"))
        .await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    browser
        .submit(
            "/webhooks/new",
            &[("url", &url), ("otherType", "a.b"), ("filter", filter)],
        )
        .await;
    // What a reply shows can be given again.
    app.create(json!({"eventTypes": ["a.b"], "filter": created["webhook"]["filter"]}))
        .await;

    let webhooks = app.command("listWebhooks", json!({})).await;
    assert_eq!(
        pluck(&webhooks["items"], "filter"),
        json!([filter, filter, filter, filter])
    );
    assert_eq!(
        app.command("listAudit", json!({}))
            .await
            .to_string()
            .matches("18446744073709551617")
            .count(),
        4
    );
    let form = browser
        .get(&format!(
            "/webhooks/{}/edit",
            text(&created["webhook"]["id"])
        ))
        .await;
    assert_contains(&form.text, ">{&quot;n&quot;:[18446744073709551617]}<");
    for (number, deliveries) in [("18446744073709551616", 0), ("18446744073709551617", 4)] {
        app.send(format!(
            r#"{{"companyId": 42, "type": "a.b", "data": {{"n": {number}}}}}"#
        ))
        .await;
        assert_eq!(app.receiver.count(), deliveries);
    }
}

#[test]
fn whole_numbers_compare_exactly_past_the_range_of_a_double() {
    let [below, number, above] = [6, 7, 8].map(|last| format!("1{}{last}", "0".repeat(400)));
    for condition in [
        number.clone(),
        format!(r#"{{"numeric": [">", {below}, "<", {above}]}}"#),
    ] {
        let pattern = format!(r#"{{"n": [{condition}]}}"#);
        let verdicts = [&below, &number, &above]
            .map(|given| passes(&pattern, &format!(r#"{{"n": {given}}}"#)));
        assert_eq!(verdicts, [false, true, false]);
    }
}

/// A leaf, with its path and the position in each array on the way there.
type FlatLeaf = (String, Vec<(String, usize)>, Value);

fn flattened(value: &Value, path: &str, places: &[(String, usize)]) -> Vec<FlatLeaf> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| flattened(value, &format!("{path}.{key}"), places))
            .collect(),
        Value::Array(items) => {
            let array = format!("{path}{places:?}");
            let item = |(position, item)| {
                flattened(item, path, &[places, &[(array.clone(), position)]].concat())
            };
            items.iter().enumerate().flat_map(item).collect()
        }
        leaf => vec![(path.to_owned(), places.to_vec(), leaf.clone())],
    }
}

/// Every way to choose among the `$or`s, each as a list of paths and their conditions.
fn expanded(pattern: &Value, path: &str) -> Vec<Vec<(String, Value)>> {
    pattern
        .as_object()
        .unwrap()
        .iter()
        .fold(vec![Vec::new()], |so_far, (key, value)| {
            let choices = match value {
                Value::Array(branches) if key == "$or" => branches
                    .iter()
                    .flat_map(|branch| expanded(branch, path))
                    .collect(),
                Value::Array(_) => vec![vec![(format!("{path}.{key}"), value.clone())]],
                _ => expanded(value, &format!("{path}.{key}")),
            };
            so_far
                .iter()
                .flat_map(|before| {
                    choices
                        .iter()
                        .map(move |choice| [before.clone(), choice.clone()].concat())
                })
                .collect()
        })
}

fn leaf_fits(test: &Value, leaf: &Value) -> bool {
    match test.as_object().and_then(|operator| operator.iter().next()) {
        None => test == leaf,
        Some((name, operand)) => match name.as_str() {
            "prefix" => leaf
                .as_str()
                .is_some_and(|text| text.starts_with(operand.as_str().unwrap())),
            "anything-but" => leaf != operand,
            "numeric" => leaf.as_f64() > operand[1].as_f64(),
            _ => operand == true,
        },
    }
}

/// As EventBridge's matcher works: one leaf for each path, no two from different elements of one
/// array.
fn naively_matches(
    fields: &[(String, Value)],
    leaves: &[FlatLeaf],
    chosen: &[(String, usize)],
) -> bool {
    let Some(((path, tests), rest)) = fields.split_first() else {
        return true;
    };
    let tests = tests.as_array().unwrap();
    let mut here = leaves.iter().filter(|(at, ..)| at == path).peekable();
    if here.peek().is_none() {
        return tests.contains(&json!({"exists": false})) && naively_matches(rest, leaves, chosen);
    }
    here.any(|(_, places, leaf)| {
        let agrees = places.iter().all(|(array, at)| {
            chosen
                .iter()
                .all(|(other, there)| other != array || there == at)
        });
        agrees
            && tests.iter().any(|test| leaf_fits(test, leaf))
            && naively_matches(rest, leaves, &[chosen, places].concat())
    })
}

/// Pombo's rule for absence: fields that part ways in a list hold in one element, and a field alone
/// is judged on all.
fn matches_by_element(fields: &[(Vec<&str>, &Value)], values: &[&Value]) -> bool {
    let unlisted: Vec<&Value> = values.iter().copied().flat_map(elements_of).collect();
    let (ending, going_on): (Vec<_>, Vec<_>) =
        fields.iter().partition(|(steps, _)| steps.is_empty());
    let leaves: Vec<_> = unlisted.iter().filter(|value| !value.is_object()).collect();
    let leaves_fit = ending.iter().all(|(_, tests)| {
        tests.as_array().unwrap().iter().any(|test| {
            (leaves.is_empty() && *test == json!({"exists": false}))
                || leaves.iter().any(|leaf| leaf_fits(test, leaf))
        })
    });
    let keys: HashSet<&str> = going_on.iter().map(|(steps, _)| steps[0]).collect();
    let all_fit = |objects: &[&Value]| {
        keys.iter().all(|key| {
            let under = going_on.iter().filter(|(steps, _)| steps[0] == *key);
            let under: Vec<_> = under
                .map(|(steps, tests)| (steps[1..].to_vec(), *tests))
                .collect();
            matches_by_element(
                &under,
                &objects
                    .iter()
                    .filter_map(|object| object.get(key))
                    .collect::<Vec<_>>(),
            )
        })
    };
    let objects: Vec<&Value> = unlisted
        .iter()
        .copied()
        .filter(|value| value.is_object())
        .collect();
    let is_alone = going_on.len() == 1 || objects.is_empty();
    let go_on_together = keys.len() == 1 && going_on.iter().all(|(steps, _)| steps.len() > 1);
    leaves_fit
        && if is_alone || go_on_together {
            all_fit(&objects)
        } else {
            objects.iter().any(|it| all_fit(&[it]))
        }
}

fn elements_of(value: &Value) -> Vec<&Value> {
    value.as_array().map_or(vec![value], |items| {
        items.iter().flat_map(elements_of).collect()
    })
}

fn object_of(value: impl Strategy<Value = Value>, least: usize) -> impl Strategy<Value = Value> {
    prop::collection::btree_map("[abc]", value, least..3).prop_map(|fields| json!(fields))
}

fn any_data() -> impl Strategy<Value = Value> {
    let leaf = prop::sample::select(vec![json!(1), json!(2), json!("x"), json!(null)]);
    let value = leaf.prop_recursive(3, 30, 3, |inner| {
        prop_oneof![
            object_of(inner.clone(), 0),
            prop::collection::vec(object_of(inner.clone(), 1), 2..4).prop_map(Value::from),
            prop::collection::vec(inner, 0..3).prop_map(Value::from)
        ]
    });
    object_of(value, 2)
}

fn any_pattern() -> impl Strategy<Value = Value> {
    let tests = json!([
        1,
        "x",
        null,
        {"prefix": "x"},
        {"anything-but": 1},
        {"numeric": [">", 1]},
        {"exists": true},
        {"exists": false},
    ]);
    let list = prop::collection::vec(
        prop::sample::select(tests.as_array().unwrap().clone()),
        1..4,
    )
    .prop_map(Value::from)
    .boxed();
    object_of(list.clone(), 1).prop_recursive(3, 12, 2, move |inner| {
        let fields = object_of(prop_oneof![list.clone(), inner.clone()], 1);
        (fields, prop::option::of([inner.clone(), inner])).prop_map(|(fields, branches)| {
            match branches {
                Some(branches) => with(fields, json!({"$or": branches})),
                None => fields,
            }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]


    #[test]
    fn a_filter_agrees_with_trying_every_choice_of_leaves(
        pattern in any_pattern(),
        events in prop::collection::vec(any_data(), 8),
    ) {
        let choices = expanded(&pattern, "");
        let repeats = |fields: &Vec<(String, Value)>| {
            fields
                .iter()
                .map(|(path, _)| path)
                .collect::<HashSet<_>>()
                .len()
                < fields.len()
        };
        let filter = Filter::parse(&pattern.to_string());
        prop_assert_eq!(filter.is_err(), choices.iter().any(repeats), "{:?}", filter);

        for data in events.iter().filter(|_| filter.is_ok()) {
            let passed = passes(&pattern.to_string(), &data.to_string());
            let by_leaves = choices
                .iter()
                .any(|fields| naively_matches(fields, &flattened(data, "", &[]), &[]));
            let by_element = choices.iter().any(|fields| {
                let fields: Vec<_> = fields
                    .iter()
                    .map(|(path, tests)| (path[1..].split('.').collect(), tests))
                    .collect();
                matches_by_element(&fields, &[data])
            });
            prop_assert_eq!(passed, by_element, "{} on {}", pattern, data);
            // The two differ only where a field is absent from one element and present in another.
            let asks_for_absence = pattern.to_string().contains(r#""exists":false"#);
            prop_assert!(
                passed == by_leaves || (passed && asks_for_absence),
                "{} on {}",
                pattern,
                data
            );
        }
    }
}
