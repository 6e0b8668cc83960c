//! An HTTP client for the SDK that plays AWS: it answers in process, with delays and faults.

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
    fifo_queue,
    model::Rules,
    world::{INVOCATION, World},
};

/// What can go wrong with one call. "Before" and "after" say whether the call has had its effect.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    RefusedBefore,
    FailedAfter,
    KilledBefore,
    KilledAfter,
    /// The SDK retries these three itself.
    Throttled,
    ReplyLost,
    ReplyTooLate,
    /// Whatever can go wrong with this call in particular: a conflict, a stale index, or part of a
    /// batch.
    Particular,
    /// Every call fails for a while, so that even outcomes cannot be recorded.
    Outage,
}

/// Decides which calls meet a fault.
#[derive(Default)]
pub(super) struct Faults {
    /// The chance of a fault at each call, from 0 to 1.
    pub(super) chance: f32,
    /// One fault, at the call with this number.
    pub(super) planned: Option<(u64, Fault)>,
    /// How many calls have been made.
    pub(super) calls: u64,
    outage_until: i64,
    /// The last page that each query of an index got, which a stale read gets again.
    pub(super) index_pages: BTreeMap<String, String>,
}

impl Faults {
    /// Draws whether something goes wrong this time.
    pub(super) fn occurs(&self, rng: &mut fastrand::Rng) -> bool {
        rng.f32() < self.chance
    }

    /// Counts a call, and returns the fault that it meets, if any.
    fn next(&mut self, rng: &mut fastrand::Rng, now: i64) -> Option<Fault> {
        use Fault::*;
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
        if self.occurs(rng) {
            if rng.u8(..40) == 0 {
                self.outage_until = now + rng.i64(5_000..40_000);
                return Some(Outage);
            }
            return rng.choice(usual);
        }

        match self.planned {
            Some((call, fault)) if call == self.calls => Some(fault),
            _ => None,
        }
    }
}

/// The environment of the simulated functions.
pub(super) fn variables(rules: &Rules) -> Variables {
    let waits: Vec<String> = rules
        .waits_ms
        .iter()
        .map(|wait| format!("{wait}ms"))
        .collect();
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

    let mut variables = Vec::new();
    let mut set = |name: &str, value: String| {
        variables.push((format!("POMBO_{}", name.to_uppercase()), value));
    };
    for (name, value) in settings {
        set(name, value);
    }
    for table in ["webhooks", "events", "deliveries", "accounts", "lines"] {
        set(&format!("{table}_TABLE"), table.to_owned());
    }
    for queue in [
        "events",
        "rejected",
        "deliveries",
        "retries",
        "jobs",
        "lines",
    ] {
        set(&format!("{queue}_QUEUE"), format!("queue/{queue}"));
    }
    set(
        "ORDERED_EVENTS_QUEUE",
        format!("queue/{}", fifo_queue::NAME),
    );
    variables.into_iter().collect()
}

/// The SDK's configuration, with `world` as its HTTP client.
pub(super) fn config(world: &World) -> SdkConfig {
    // The SDK keeps one retry budget per region for the whole process, and a run must not inherit
    // another's.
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
            let request_body = str::from_utf8(request.body().bytes().unwrap()).unwrap();
            let (status, body) = world.answer(operation, request_body).await;
            Ok(HttpResponse::new(status.try_into().unwrap(), body.into()))
        })
    }
}

impl World {
    /// Plays one call: the way there, its effect, and the way back.
    async fn answer(&self, operation: &str, request: &str) -> (u16, String) {
        use Fault::*;

        self.network_delay().await;
        let (fault, reply) = self.arrive(operation, request);
        if operation.contains("Message") {
            self.queues_changed.notify_one();
        }
        self.network_delay().await;

        match fault {
            None | Some(Particular) => reply.unwrap(),
            Some(RefusedBefore | FailedAfter | Outage) => error(400, "InjectedFault"),
            Some(Throttled) => error(400, "ThrottlingException"),
            Some(ReplyLost) => error(500, "InternalServerError"),
            Some(KilledBefore | KilledAfter | ReplyTooLate) => std::future::pending().await,
        }
    }

    /// Draws the call's fault, and carries the call out unless that fault comes first.
    fn arrive(&self, operation: &str, request: &str) -> (Option<Fault>, Option<(u16, String)>) {
        use Fault::*;
        let invocation = INVOCATION.get();
        let state = &mut *self.state();

        let fault = state.faults.next(&mut state.rng, self.now());
        if fault.is_some() {
            state.tally.count("faults");
            state.invocations[invocation].met_a_fault = true;
        }
        self.trace(format_args!(
            "#{invocation} {operation} {fault:?} {request}"
        ));
        if matches!(fault, Some(KilledBefore | KilledAfter)) {
            state.tally.count("kills");
            state.invocations[invocation].kill.notify_one();
        }
        if matches!(
            fault,
            Some(RefusedBefore | KilledBefore | Throttled | Outage)
        ) {
            return (fault, None);
        }

        let reply = state.execute(operation, request, fault == Some(Particular), self.now());
        self.trace(format_args!("#{invocation} got {reply:?}"));
        (fault, Some(reply))
    }

    /// Waits as the network would: mostly a few milliseconds, and now and then long enough for
    /// others to get in between two calls.
    async fn network_delay(&self) {
        let millis = {
            let rng = &mut self.state().rng;
            if rng.u8(..40) == 0 {
                rng.u64(100..900)
            } else {
                rng.u64(1..15)
            }
        };
        tokio::time::sleep(Duration::from_millis(millis)).await;
    }
}

/// The status and body of an AWS error.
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
