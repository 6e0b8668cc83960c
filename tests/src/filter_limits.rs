//! The largest filters and events that are legal get the right answer, or none and a trace that
//! says why.

use futures::future::join_all;
use pombo_shared::rules::event::{
    MAX_EVENT_BYTES,
    filter::{Filter, FilterMatcher, MAX_STEPS, Verdict},
};
use serde_json::{Map, Value, json};

use crate::support::{App, assert_contains, event_of, pluck};

/// Takes about 200 steps for each element of `a`.
fn filter_of_100_branches() -> Value {
    let branches: Vec<Value> = (0..100)
        .map(|number| json!({"b": [number], "c": [{"prefix": "x"}]}))
        .collect();
    json!({"a": {"$or": branches}})
}

/// Elements that fit no branch of that filter.
fn misfits(count: usize) -> Value {
    json!({"a": vec![json!({"b": 7, "c": "y"}); count]})
}

fn deep_key(first_step: &str) -> String {
    format!("{first_step}{}", ".a".repeat(62))
}

#[tokio::test]
async fn a_company_with_the_most_and_largest_filters_keeps_under_4_mb_of_routes() {
    let app = App::start().await;
    let create = |webhook: usize| {
        let branches: Vec<Value> = (0..29)
            .map(|branch| json!({deep_key(&format!("k{branch}")): [webhook]}))
            .collect();
        app.webhook_with(json!({"filter": {"$or": branches}}))
    };
    let mut webhooks = Vec::new();
    for start in (0..200).step_by(10) {
        webhooks.extend(join_all((start..start + 10).map(create)).await);
    }

    let routes = app
        .stack
        .services
        .routes(&"42".parse().unwrap())
        .await
        .unwrap();
    assert!(routes.bytes() < 4 << 20, "{}", routes.bytes());

    // Most of these filters are kept as text.
    let wanted: Vec<usize> = (0..200).step_by(20).collect();
    app.send(event_of(
        "e",
        "DocumentSigned",
        json!({"Id": 1, deep_key("k28"): wanted}),
    ))
    .await;
    let reached = pluck(&app.deliveries(json!({})).await, "webhookId");
    let reached = reached.as_array().unwrap();
    assert_eq!(reached.len(), wanted.len());
    assert!(
        wanted
            .iter()
            .all(|position| reached.contains(&webhooks[*position]["webhookId"]))
    );
}

#[test]
fn an_event_of_dotted_keys_costs_a_filter_only_the_path_that_it_names() {
    let data: Map<String, Value> = (0..1800)
        .map(|number| (deep_key(&format!("k{number}")), json!(number)))
        .collect();
    let data = Value::from(data).to_string();
    let mut matcher = FilterMatcher::new(&data);

    assert_eq!(
        matcher.judge(&Filter::parse(&json!({deep_key("k7"): [7]}).to_string()).unwrap()),
        Verdict::Matches
    );
    assert!(matcher.steps() < 200, "{}", matcher.steps());
}

#[test]
fn steps_grow_as_the_event_does_and_each_filter_has_its_own() {
    let filter = Filter::parse(&filter_of_100_branches().to_string()).unwrap();
    let steps = |elements| {
        let data = misfits(elements).to_string();
        let mut matcher = FilterMatcher::new(&data);
        assert_eq!(matcher.judge(&filter), Verdict::DoesNotMatch);
        matcher.steps()
    };
    let [few, more, most] = [500, 1000, 1500].map(steps);
    assert_eq!(most - more, more - few);

    let largest = misfits(9000).to_string();
    let mut matcher = FilterMatcher::new(&largest);
    assert_eq!(matcher.judge(&filter), Verdict::TooCostly);
    assert!(matcher.steps() <= MAX_STEPS);
    assert_eq!(
        matcher.judge(&Filter::parse(r#"{"a.b": [7]}"#).unwrap()),
        Verdict::Matches
    );
    assert_eq!(
        matcher.judge(&Filter::parse(r#"{"a.b": [8]}"#).unwrap()),
        Verdict::DoesNotMatch
    );
}

#[tokio::test]
async fn an_event_of_8000_values_reaches_only_its_own_tenant_among_40() {
    let app = App::start().await;
    let mut webhooks = Vec::new();
    for tenant in 0..40 {
        let prefixes: Vec<Value> = (0..100)
            .map(|number| json!({"prefix": format!("t{tenant}/{number}/")}))
            .collect();
        webhooks.push(
            app.webhook_with(json!({"filter": {"paths": prefixes}}))
                .await,
        );
    }
    let mut paths: Vec<String> = (0..7999)
        .map(|number| format!("t0/other/{number}"))
        .collect();
    paths.push("t0/99/last".to_owned());

    app.send(event_of(
        "e",
        "DocumentSigned",
        json!({"Id": 1, "paths": paths}),
    ))
    .await;

    assert_eq!(
        app.delivery("e").await["webhookId"],
        webhooks[0]["webhookId"]
    );
    let trace = app.command("traceEvent", json!({"eventId": "e"})).await;
    assert_eq!(
        pluck(&trace["webhooks"], "reason").as_array().unwrap()[1..],
        vec![json!("filtered"); 39]
    );
}

#[tokio::test]
async fn a_filter_that_runs_out_of_steps_lets_nothing_through_and_the_trace_says_so() {
    let app = App::start().await;
    app.webhook_with(json!({"eventTypes": ["a.b"], "filter": filter_of_100_branches()}))
        .await;
    app.send(event_of("unmatched", "a.b", misfits(9000))).await;
    app.webhook_with(json!({"eventTypes": ["a.b"], "filter": {"a.b": [7]}}))
        .await;
    app.send(event_of("accepted", "a.b", misfits(9000))).await;

    assert_eq!(app.receiver.count(), 1);
    for (id, reasons) in [
        ("unmatched", ["filter_too_costly", "created_later"]),
        ("accepted", ["delivery", "filter_too_costly"]),
    ] {
        let trace = app.command("traceEvent", json!({"eventId": id})).await;
        assert_eq!(pluck(&trace["webhooks"], "reason"), json!(reasons));
    }
    let page = app
        .signed_in(42, "ana@example.com", false)
        .await
        .get("/trace?eventId=unmatched")
        .await;
    assert_contains(&page.text, "limite de trabalho");
}

#[test]
fn an_ordinary_filter_gets_through_the_largest_event_to_its_last_value() {
    let line = json!({"sku": "A-1", "quantity": 1, "price": {"amount": 5, "currency": "eur"}});
    let wanted = json!({"sku": "B-2", "quantity": 3, "price": {"amount": 9, "currency": "usd"}});
    let of_lines = json!({"a": {
        "sku": [{"anything-but": ["X", "Y"]}],
        "quantity": [{"numeric": [">", 0, "<", 10]}],
        "$or": [{"price": {"currency": ["usd", "brl"]}}, {"price.amount": [{"numeric": [">", 7]}]}],
    }});

    for (filler, last, filter) in [
        (line, wanted, of_lines),
        (json!(1), json!(7), json!({"a": [7, 8, 9]})),
        (json!(100), json!(7), json!({"a": [{"numeric": ["<", 9]}]})),
        (
            json!({"b": 1}),
            json!({"b": 1, "c": 2}),
            json!({"a": {"b": [1], "c": [2]}}),
        ),
    ] {
        let mut list = vec![&filler; MAX_EVENT_BYTES / (filler.to_string().len() + 1)];
        list.push(&last);
        let data = json!({"a": list}).to_string();
        let parsed = Filter::parse(&filter.to_string()).unwrap();

        assert_eq!(
            FilterMatcher::new(&data).judge(&parsed),
            Verdict::Matches,
            "{filter}"
        );
    }
}
