//! No key of the sweep's indexes is shared by companies, and the sweep still finds everything.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{
    App, SCHEDULE, START, event, event_of, hours, minutes, pluck,
    tap::{Call, Failure},
    text, with,
};

#[tokio::test]
async fn two_companies_share_no_key_of_an_index() {
    let settings = [
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_OPERATOR_COMPANY", "operator"),
    ];
    let app = App::with(&settings).await;
    let companies = [json!({"companyId": "one"}), json!({"companyId": "two"})];
    let send = async |id: &str, event_type: &str| {
        for company in &companies {
            let event = event_of(id, event_type, json!({}));
            app.publish(with(event, company.clone())).await;
        }
    };
    for company in &companies {
        for event_type in ["a.down", "a.back", "a.paced"] {
            let details = json!({"eventType": event_type, "maxInFlight": 1});
            app.webhook_with(with(details, company.clone())).await;
        }
    }
    // A suspension whose report and event are still owed.
    app.receiver.answer(500);
    send("down", "a.down").await;
    send("lost", "a.back").await;
    app.advance(SCHEDULE).await;
    app.skip(hours(24));
    // A follow-up, which the sweep leaves for later.
    app.receiver.answer(200);
    send("back", "a.back").await;
    app.run().await;
    app.tap.fail_when(|call| {
        let ends_a_debt = call.is("DeleteItem", "accounts");
        ends_a_debt.then_some(Failure::Before)
    });
    let swept = pombo_suspend_check::handle(&app.stack.services).await;
    assert!(swept.is_err());
    // An open line, and a job.
    send("paced", "a.paced").await;
    app.run_batch("events").await;
    app.run_batch("deliveries").await;
    for company in &companies {
        let arguments = with(json!({"from": START}), company.clone());
        app.command("resendMany", arguments).await;
    }

    let mut owners: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for item in app.stored_text().await.lines() {
        let item: Value = item.parse().unwrap();
        for attribute in ["troubled", "owed", "waiting"] {
            if let Some(key) = item[attribute].as_str() {
                let company = item.get("lineKey").unwrap_or(&item["companyId"]);
                let owners = owners.entry(format!("{attribute} {key}")).or_default();
                owners.insert(text(company).to_owned());
            }
        }
    }

    let kinds = [
        "troubled wh_",
        "waiting wh_",
        "waiting followUp",
        "owed job",
        "owed announcement",
        "owed event",
    ];
    for kind in kinds {
        let keys = owners.keys().filter(|key| key.starts_with(kind));
        assert_eq!(keys.count(), 2, "{kind} in {owners:?}");
    }
    assert_eq!(owners.len(), 2 * kinds.len());
    assert!(owners.values().all(|companies| companies.len() == 1));
}

fn looks_for_lines(call: &Call) -> bool {
    call.is("Scan", "NOT begins_with(waiting")
}

#[tokio::test]
async fn a_sweep_that_runs_out_of_pages_leaves_the_rest_of_an_index_to_the_next() {
    let app = App::start().await;
    app.webhook_with(json!({"maxInFlight": 1})).await;
    app.publish(event("behind many")).await;
    app.run_batch("events").await;
    app.run_batch("deliveries").await;
    app.purge_queues().await;
    app.skip(minutes(1));

    // An index whose first 40 pages hold nothing that is due. Each page's key has its number.
    app.tap.fail_when(|call| {
        let start = call.request["ExclusiveStartKey"]["place"]["S"].as_str();
        let pages_read: u32 = start.map_or(0, |number| number.parse().unwrap());
        let first = json!({"S": "0"});
        let place = json!({"S": (pages_read + 1).to_string()});
        let key = json!({"waiting": first, "wakeAt": first, "lineKey": first, "place": place});
        let page = json!({"Items": [], "LastEvaluatedKey": key});
        (looks_for_lines(call) && pages_read < 40).then_some(Failure::Answer(200, page))
    });
    let pages_of_a_sweep = async || {
        app.tap.take_calls();
        app.sweep().await;
        let calls = app.tap.take_calls();
        app.run().await;
        calls.iter().filter(|call| looks_for_lines(call)).count()
    };

    assert_eq!((pages_of_a_sweep().await, app.receiver.count()), (32, 0));
    assert!(json!(app.log()).to_string().contains("the next sweep"));
    assert_eq!((pages_of_a_sweep().await, app.receiver.count()), (9, 1));
    assert_eq!(pages_of_a_sweep().await, 32);
}

#[tokio::test]
async fn an_idle_sweep_makes_five_reads_of_half_a_unit() {
    let app = App::start().await;
    app.webhook_with(json!({"perSecond": 1})).await;
    app.send(event("long ago")).await;
    app.tap.take_calls();

    app.sweep().await;

    let calls = app.tap.take_calls();
    let units: Vec<f64> = calls.iter().map(|call| call.capacity_units).collect();
    assert_eq!(units, [0.5; 5]);
}

#[tokio::test]
async fn the_operator_pages_through_every_companys_troubled_webhooks_once() {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    app.receiver.answer(500);
    let fail = async |companies: &[&str]| {
        for company in companies {
            let company = json!({"companyId": company});
            app.webhook_with(company.clone()).await;
            app.send(with(event("fails"), company)).await;
        }
    };
    fail(&["a", "c", "e"]).await;
    app.advance(hours(24)).await;
    app.sweep().await;
    fail(&["b", "d"]).await;

    let list = async |command: &str| {
        let arguments = json!({"companyId": null, "limit": 2});
        let listed = pluck(&app.all_pages(command, arguments).await, "companyId");
        let mut companies: Vec<_> = listed.as_array().unwrap().iter().map(text).collect();
        companies.sort_unstable();
        companies.concat()
    };
    assert_eq!(list("listSuspended").await, "ace");
    assert_eq!(list("listFailing").await, "abcde");
}
