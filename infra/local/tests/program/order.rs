//! Order by key, through the FIFO queue of `pombo dev`.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use aws_sdk_sqs::Client;
use axum::{
    Router,
    http::{HeaderMap, StatusCode},
};
use pombo::stack::local_aws;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::{Dev, Folder, assert_fails, serve, stdout};

const STEPS: [&str; 3] = ["DocumentSigned", "CompletedOperation", "DocumentReady"];
const OPERATIONS: u64 = 100;
const SEED: u64 = 1;

/// A request, as the receiver saw it.
#[derive(Debug, Clone)]
struct Request {
    sequence: Option<usize>,
    body: Value,
    has_failed: bool,
}

/// The requests so far, in the order of their arrival.
struct Requests(watch::Receiver<Vec<Request>>);

impl Requests {
    /// Waits until `is_enough` holds, and returns them all.
    async fn until(&mut self, is_enough: impl Fn(&[Request]) -> bool) -> Vec<Request> {
        let enough = self.0.wait_for(|requests| is_enough(requests));
        let enough = tokio::time::timeout(Duration::from_mins(3), enough).await;
        enough
            .expect("the requests stopped coming")
            .unwrap()
            .clone()
    }
}

/// Gives company 42 an ordered webhook. `fails` is given how many requests have come before.
async fn ordered_webhook(dev: &Dev, fails: fn(usize) -> bool) -> Requests {
    let (log, requests) = watch::channel(Vec::new());
    let receive = async move |headers: HeaderMap, body: String| {
        let sequence = headers.get("webhook-sequence");
        let mut status = StatusCode::OK;
        log.send_modify(|log| {
            let has_failed = fails(log.len());
            if has_failed {
                status = StatusCode::INTERNAL_SERVER_ERROR;
            }
            log.push(Request {
                sequence: sequence.map(|number| number.to_str().unwrap().parse().unwrap()),
                body: body.parse().unwrap(),
                has_failed,
            });
        });
        status
    };
    let url = serve(Router::new().fallback(receive)).await;
    let webhook =
        json!({"command": "createWebhook", "url": url, "eventType": "*", "ordered": true});
    let created = dev.command(webhook).await;
    assert_eq!(created["webhook"]["ordered"], true, "{created}");
    Requests(requests)
}

fn fails_a_fifth(request_number: usize) -> bool {
    let mut hasher = DefaultHasher::new();
    (SEED, request_number).hash(&mut hasher);
    hasher.finish().is_multiple_of(5)
}

/// Sends one step of every operation to the FIFO queue, whose group is the key.
async fn publish_step(dev: &Dev, step: &str) {
    let sqs = Client::new(&local_aws(dev.address("sqsEndpoint")));
    for operation in 1..=OPERATIONS {
        let id = format!("{step}-{operation}");
        let event = json!({
            "id": id,
            "companyId": 42,
            "type": step,
            "operationId": operation,
            "data": {"Id": operation},
        });
        sqs.send_message()
            .queue_url(dev.address("orderedEventsQueueUrl"))
            .message_body(event.to_string())
            .message_group_id(format!("operation-{operation}"))
            .message_deduplication_id(id)
            .send()
            .await
            .unwrap();
    }
}

/// The steps that each operation's receiver has taken, less any immediate repeat.
fn steps_taken(requests: &[Request]) -> BTreeMap<u64, Vec<&str>> {
    let mut taken: BTreeMap<u64, Vec<&str>> = BTreeMap::new();
    for Request { body, .. } in requests.iter().filter(|request| !request.has_failed) {
        let operation = body["OperationId"].as_u64().unwrap();
        let steps = taken.entry(operation).or_default();
        steps.push(body["Action"].as_str().unwrap());
        steps.dedup();
    }
    taken
}

fn finished_operations(requests: &[Request]) -> u64 {
    let taken = steps_taken(requests).into_values();
    taken.filter(|steps| steps.contains(&STEPS[2])).count() as u64
}

#[tokio::test]
async fn each_operations_events_arrive_in_order_through_failures_and_a_kill() {
    // A delivery fails all 21 attempts once in 5 to the power of 21.
    let schedule = ["1s"; 20].join(",");
    let settings = [("POMBO_RETRY_SCHEDULE", schedule.as_str())];
    let folder = Folder::new();
    let mut dev = folder.dev(&[], &settings).await;
    let mut requests = ordered_webhook(&dev, fails_a_fifth).await;
    for step in STEPS {
        publish_step(&dev, step).await;
    }

    requests.until(|so_far| so_far.len() >= 100).await;
    dev.process.kill().await.unwrap();
    let at_the_kill = requests.until(|_| true).await;
    let _dev = folder.dev(&[], &settings).await;
    let all = requests
        .until(|so_far| finished_operations(so_far) == OPERATIONS)
        .await;

    assert!(finished_operations(&at_the_kill) < OPERATIONS);
    assert!(all.iter().filter(|request| request.has_failed).count() > 50);
    for (operation, steps) in steps_taken(&all) {
        assert_eq!(steps, STEPS, "operation {operation}");
    }
    // This counts the failed requests too.
    let mut highest = BTreeMap::new();
    for request in &all {
        let sequence = request.sequence.unwrap();
        let before = highest.insert(request.body["OperationId"].as_u64(), sequence);
        assert!(before <= Some(sequence), "{request:?} after {before:?}");
        assert_eq!(request.body["Action"], STEPS[sequence - 1]);
    }
}

/// A line of a file. `key_field` is empty, or a field and its comma.
fn line(number: usize, key_field: &str) -> String {
    format!(r#"{{{key_field} "companyId": 42, "type": "a.b", "data": {{"n": {number}}}}}"#) + "\n"
}

#[tokio::test]
async fn publish_keeps_a_files_order_for_the_events_that_have_a_key() {
    let folder = Folder::new();
    let dev = folder.dev(&[], &[]).await;
    let mut requests = ordered_webhook(&dev, |_| false).await;
    // All three are one key.
    let spellings = [
        r#""orderingKey": "7","#,
        r#""ordering_key": 7,"#,
        r#""OrderingKey": " 7","#,
    ];
    let keyed = |number: usize| line(number, spellings[number % 3]);
    let mut lines: Vec<String> = (1..=30).map(keyed).collect();
    lines.insert(15, line(0, ""));
    folder.write("events", lines.concat());

    let said = stdout(&folder.run(&["publish", "events"]).await);

    assert_eq!(
        said,
        format!(
            "Published 1 event to {}\nPublished 30 events to {}\n",
            dev.address("eventsQueueUrl"),
            dev.address("orderedEventsQueueUrl")
        )
    );
    let all = requests.until(|so_far| so_far.len() == 31).await;
    let numbers: Vec<usize> = all.iter().filter_map(|request| request.sequence).collect();
    assert_eq!(numbers, (1..=30).collect::<Vec<_>>());
    for request in all {
        assert_eq!(request.body["data"]["n"], request.sequence.unwrap_or(0));
    }
}

#[tokio::test]
async fn publish_needs_keys_for_a_fifo_queue_and_warns_of_them_on_a_standard_one() {
    let folder = Folder::new();
    let dev = folder.dev(&["--no-workers"], &[]).await;
    let keyed = line(1, r#""orderingKey": "k","#).repeat(2);
    folder.write("keyed", &keyed);
    folder.write("mixed", keyed + &line(2, ""));
    let publish = async |file, queue| {
        let arguments = ["publish", file, "--queue-url", dev.address(queue)];
        folder.run(&arguments).await
    };

    let refused = publish("mixed", "orderedEventsQueueUrl").await;
    let in_order = publish("keyed", "orderedEventsQueueUrl").await;
    let warned = publish("keyed", "eventsQueueUrl").await;

    assert_fails(&refused, "line 3: orderingKey: is required");
    assert_eq!(String::from_utf8_lossy(&in_order.stderr), "");
    assert!(stdout(&warned).starts_with("Published 2 events"));
    assert!(String::from_utf8_lossy(&warned.stderr).contains("does not keep their order"));
    let status = json!({"command": "getStatus", "companyId": null});
    let status = dev.command(status).await;
    let mut queues = status["queues"].as_array().unwrap().iter();
    let fifo = queues.find(|queue| queue["name"] == "orderedEvents");
    assert_eq!(fifo.unwrap()["waiting"], 2, "{status}");
}

#[tokio::test]
async fn a_dry_run_takes_a_key_and_refuses_a_bad_one_with_or_without_a_stack() {
    let folder = Folder::new();
    folder.write("good", line(1, r#""orderingKey": "inv-7","#));
    folder.write("bad", line(1, r#""orderingKey": "inv 7","#));
    let check = async || {
        let good = folder.run(&["publish", "good", "--dry-run"]).await;
        assert!(stdout(&good).contains(r#""data":{"n":1}"#));
        let bad = folder.run(&["publish", "bad", "--dry-run"]).await;
        assert_fails(&bad, "line 1: orderingKey: \"inv 7\" may have only");
    };

    check().await;
    let _dev = folder.dev(&["--no-workers"], &[]).await;
    check().await;
}
