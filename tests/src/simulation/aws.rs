//! AWS as the SDK's HTTP client: it answers in process, takes its time, and goes wrong.

use std::{
    collections::BTreeMap,
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use aws_config::{BehaviorVersion, Region, SdkConfig, retry::RetryConfig};
use aws_sdk_sqs::config::{Credentials, SharedCredentialsProvider};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
};
use pombo_shared::base::variables::Variables;
use serde_json::json;

use super::{
    model::Rules,
    world::{INVOCATION, World},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Mishap {
    RefusedBefore,
    FailedAfter,
    KilledBefore,
    KilledAfter,
    /// The SDK retries these three itself.
    Throttled,
    ReplyLost,
    ReplyTooLate,
    /// Whatever can go wrong with this call in particular: a conflict, a stale index, or part of a batch.
    Particular,
    /// Every call fails for a while, so that even outcomes cannot be recorded.
    Outage,
}

#[derive(Default)]
pub(super) struct Weather {
    pub(super) chance: f32,
    /// One mishap, at the call with this number.
    pub(super) planned: Option<(u64, Mishap)>,
    pub(super) calls: u64,
    outage_until: i64,
    pub(super) index_pages: BTreeMap<String, String>,
}

impl Weather {
    pub(super) fn strikes(&self, dice: &mut fastrand::Rng) -> bool {
        dice.f32() < self.chance
    }

    fn next(&mut self, dice: &mut fastrand::Rng, now: i64) -> Option<Mishap> {
        use Mishap::*;
        self.calls += 1;
        if now < self.outage_until {
            return Some(RefusedBefore);
        }
        let usual = [
            RefusedBefore,
            FailedAfter,
            KilledBefore,
            KilledAfter,
            Throttled,
            ReplyLost,
            ReplyTooLate,
            Particular,
            Particular,
            Particular,
        ];
        if self.strikes(dice) {
            if dice.u8(..40) == 0 {
                self.outage_until = now + dice.i64(5_000..40_000);
                return Some(Outage);
            }
            return dice.choice(usual);
        }
        self.planned
            .filter(|(call, _)| *call == self.calls)
            .map(|(_, mishap)| mishap)
    }
}

pub(super) fn variables(rules: &Rules) -> Variables {
    let waits: Vec<String> = rules
        .waits_ms
        .iter()
        .map(|wait| format!("{wait}ms"))
        .collect();
    let tables = ["webhooks", "events", "deliveries", "accounts", "lines"]
        .map(|name| (format!("{name}_TABLE"), name.to_owned()));
    let queues = [
        "events",
        "rejected",
        "deliveries",
        "retries",
        "jobs",
        "lines",
    ]
    .map(|name| (format!("{name}_QUEUE"), format!("queue/{name}")));
    let settings = [
        ("RETRY_SCHEDULE", waits.join(",")),
        (
            "SUSPEND_AFTER_EVENTS",
            rules.suspend_after_events.to_string(),
        ),
        ("SUSPEND_AFTER", format!("{}ms", rules.suspend_after_ms)),
        ("MAIL_FROM", "pombo@example.com".to_owned()),
        ("OPERATOR_EMAIL", "operator@example.com".to_owned()),
        ("OPERATOR_COMPANY", "operator".to_owned()),
        ("SEALING_KEY", "k".repeat(32)),
    ];
    let all = settings
        .map(|(name, value)| (name.to_owned(), value))
        .into_iter()
        .chain(tables)
        .chain(queues);
    all.map(|(name, value)| (format!("POMBO_{}", name.to_uppercase()), value))
        .collect()
}

pub(super) fn config(world: &World) -> SdkConfig {
    // The SDK keeps one retry budget per region for the whole process, and a run must not inherit another's.
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let connector = SharedHttpConnector::new(world.clone());
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(format!("run-{}", RUNS.fetch_add(1, Relaxed))))
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
            "none",
            "none",
            None,
            None,
            "simulation",
        )))
        .retry_config(RetryConfig::standard())
        .endpoint_url("http://simulation.invalid")
        .http_client(http_client_fn(move |_, _| connector.clone()))
        .build()
}

impl HttpConnector for World {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let world = self.clone();
        HttpConnectorFuture::new(async move {
            let operation = request
                .headers()
                .get("x-amz-target")
                .map_or("SendEmail", |target| target.rsplit('.').next().unwrap());
            let (status, body) = world
                .answer(
                    operation,
                    str::from_utf8(request.body().bytes().unwrap()).unwrap(),
                )
                .await;
            Ok(HttpResponse::new(status.try_into().unwrap(), body.into()))
        })
    }
}

impl World {
    async fn answer(&self, operation: &str, request: &str) -> (u16, String) {
        use Mishap::*;
        let invocation = INVOCATION.get();
        self.travel().await;
        let (mishap, reply) = {
            let state = &mut *self.state();
            let mishap = state.weather.next(&mut state.dice, self.now());
            let has_effect = !matches!(
                mishap,
                Some(RefusedBefore | KilledBefore | Throttled | Outage)
            );
            if mishap.is_some() {
                state.tally.count("faults");
                state.invocations[invocation].met_a_fault = true;
            }
            if matches!(mishap, Some(KilledBefore | KilledAfter)) {
                state.tally.count("kills");
                state.invocations[invocation].kill.notify_one();
            }
            (
                mishap,
                has_effect.then(|| {
                    state.execute(operation, request, mishap == Some(Particular), self.now())
                }),
            )
        };
        if operation.contains("Message") {
            self.queues_changed.notify_one();
        }
        self.travel().await;
        match mishap {
            None | Some(Particular) => reply.unwrap(),
            Some(RefusedBefore | FailedAfter | Outage) => error(400, "InjectedFault"),
            Some(Throttled) => error(400, "ThrottlingException"),
            Some(ReplyLost) => error(500, "InternalServerError"),
            Some(KilledBefore | KilledAfter | ReplyTooLate) => std::future::pending().await,
        }
    }

    /// Mostly a few milliseconds. Now and then long enough for others to get in between two calls.
    async fn travel(&self) {
        let millis = {
            let dice = &mut self.state().dice;
            if dice.u8(..40) == 0 {
                dice.u64(100..900)
            } else {
                dice.u64(1..15)
            }
        };
        tokio::time::sleep(Duration::from_millis(millis)).await;
    }
}

pub(super) fn error(status: u16, kind: &str) -> (u16, String) {
    (
        status,
        json!({"__type": kind, "message": "injected"}).to_string(),
    )
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("World")
    }
}
