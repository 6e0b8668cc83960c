//! Sits at the SDK's HTTP layer. It records calls, fails them on request, and turns SQS delays into
//! test time.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use aws_smithy_runtime_api::{
    client::{
        http::{
            HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector,
            http_client_fn,
        },
        orchestrator::{HttpRequest, HttpResponse},
    },
    http::StatusCode,
};
use aws_smithy_types::{body::SdkBody, byte_stream::ByteStream};
use pombo_shared::base::time::{Clock, Time};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{rights, seconds};

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub(crate) operation: String,
    /// The request's JSON. For SES, which takes a form, its text.
    pub(crate) request: Value,
    pub(crate) capacity_units: f64,
}

impl Call {
    pub(crate) fn is(&self, operation: &str, mentioning: &str) -> bool {
        self.operation == operation && self.request.to_string().contains(mentioning)
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Failure {
    /// AWS refuses the call.
    Before,
    /// The call takes effect, and its answer is an error.
    After,
    /// The call takes effect and never answers. The test drops the handler once
    /// `has_stopped_a_call` returns.
    Kill,
    /// `has_stopped_a_call` returns, and the call waits for `resume`.
    Stall,
    /// The call does nothing, and this is its answer.
    Answer(u16, Value),
}

type Rule = Box<dyn FnMut(&Call) -> Option<Failure> + Send>;

#[derive(Clone)]
pub(crate) struct Tap {
    engines: SharedHttpConnector,
    clock: Clock,
    state: Arc<Mutex<State>>,
    stopped: Arc<Notify>,
    resumed: Arc<Notify>,
}

#[derive(Default)]
struct State {
    calls: Vec<Call>,
    rule: Option<Rule>,
    visible_at: Vec<(String, Time)>,
}

impl Tap {
    pub(crate) fn new(clock: Clock) -> Self {
        let engines =
            SharedHttpConnector::new(aws_smithy_http_client::Connector::builder().build_http());
        Self {
            engines,
            clock,
            state: Arc::default(),
            stopped: Arc::default(),
            resumed: Arc::default(),
        }
    }

    pub(crate) fn client(&self) -> SharedHttpClient {
        let connector = SharedHttpConnector::new(self.clone());
        http_client_fn(move |_, _| connector.clone())
    }

    pub(crate) fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.state.lock().unwrap().calls)
    }

    pub(crate) fn fail_when(&self, rule: impl FnMut(&Call) -> Option<Failure> + Send + 'static) {
        self.state.lock().unwrap().rule = Some(Box::new(rule));
    }

    /// Fails the next `times` calls of `operation` whose request has `mentioning` in it.
    pub(crate) fn fail(
        &self,
        times: usize,
        operation: &'static str,
        mentioning: &'static str,
        failure: Failure,
    ) {
        let mut failures = std::iter::repeat_n(failure, times);
        self.fail_when(move |call| {
            if call.is(operation, mentioning) {
                failures.next()
            } else {
                None
            }
        });
    }

    pub(crate) async fn has_stopped_a_call(&self) {
        self.stopped.notified().await;
    }

    pub(crate) fn resume(&self) {
        self.resumed.notify_one();
    }

    /// When a message with this body would have come out of SQS.
    pub(super) fn take_visible_at(&self, body: &str) -> Option<Time> {
        let times = &mut self.state.lock().unwrap().visible_at;
        times
            .iter()
            .position(|(sent, _)| sent == body)
            .map(|position| times.remove(position).1)
    }

    async fn pass_on(&self, mut request: HttpRequest, call: &mut Call) -> HttpResponse {
        let mut body = call.request.clone();
        if call.operation == "ChangeMessageVisibility" && !call.is(&call.operation, "/rejected") {
            // The app has taken the message off the engine's queue, and brings it back itself.
            return answer(200, &json!({}));
        }
        if call.operation == "SendMessageBatch" {
            for entry in body["Entries"].as_array_mut().unwrap() {
                let delay = entry["DelaySeconds"].take().as_u64().unwrap_or(0);
                assert!(delay <= 900, "SQS refuses a delay of {delay} s");
                let sent = (
                    entry["MessageBody"].as_str().unwrap().to_owned(),
                    (self.clock)() + seconds(delay),
                );
                self.state.lock().unwrap().visible_at.push(sent);
            }
        }
        let is_dynamodb = request
            .headers()
            .get("x-amz-target")
            .is_some_and(|target| target.starts_with("DynamoDB"));
        if is_dynamodb {
            body["ReturnConsumedCapacity"] = json!("TOTAL");
        }
        if body.is_object() {
            request.headers_mut().remove("content-length");
            *request.body_mut() = body.to_string().into();
        }
        let mut response = self.engines.call(request).await.unwrap();
        let bytes = ByteStream::new(response.take_body())
            .collect()
            .await
            .unwrap()
            .to_vec();
        if is_dynamodb {
            let reply: Value = serde_json::from_slice(&bytes).unwrap();
            // A transaction reports a list, with an entry for each table.
            let consumed = &reply["ConsumedCapacity"];
            let tables = consumed
                .as_array()
                .map_or(std::slice::from_ref(consumed), Vec::as_slice);
            call.capacity_units = tables
                .iter()
                .filter_map(|it| it["CapacityUnits"].as_f64())
                .sum();
        }
        *response.body_mut() = bytes.into();
        response
    }
}

impl HttpConnector for Tap {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let tap = self.clone();
        HttpConnectorFuture::new(async move {
            let body = String::from_utf8(request.body().bytes().unwrap().to_vec()).unwrap();
            let target = request.headers().get("x-amz-target").unwrap_or("SendEmail");
            let operation = target.rsplit('.').next().unwrap().to_owned();
            let mut call = Call {
                operation,
                request: serde_json::from_str(&body).unwrap_or(json!(body)),
                capacity_units: 0.0,
            };
            rights::assert_allowed(&call);
            let failure = tap
                .state
                .lock()
                .unwrap()
                .rule
                .as_mut()
                .and_then(|rule| rule(&call));
            // Not an error that the SDK retries, so that Pombo itself meets it.
            let injected = || {
                answer(
                    400,
                    &json!({"__type": "InjectedFault", "message": "injected"}),
                )
            };
            let response = match failure {
                Some(Failure::Before) => injected(),
                Some(Failure::After) => {
                    tap.pass_on(request, &mut call).await;
                    injected()
                }
                Some(Failure::Kill) => {
                    tap.pass_on(request, &mut call).await;
                    tap.stopped.notify_one();
                    std::future::pending().await
                }
                Some(Failure::Stall) => {
                    tap.stopped.notify_one();
                    tap.resumed.notified().await;
                    tap.pass_on(request, &mut call).await
                }
                Some(Failure::Answer(status, body)) => answer(status, &body),
                None => tap.pass_on(request, &mut call).await,
            };
            tap.state.lock().unwrap().calls.push(call);
            Ok(response)
        })
    }
}

impl fmt::Debug for Tap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tap")
    }
}

pub(crate) fn answer(status: u16, body: &Value) -> HttpResponse {
    HttpResponse::new(
        StatusCode::try_from(status).unwrap(),
        SdkBody::from(body.to_string()),
    )
}
