//! Everything that a handler works with, wired from environment variables.

pub mod catalogue;
pub(crate) mod counting;
pub mod metrics;
mod missed;
pub mod read_once;
pub mod repairs;
mod routes;

use std::{sync::Arc, time::Duration};

use aws_config::{
    SdkConfig, stalled_stream_protection::StalledStreamProtectionConfig, timeout::TimeoutConfig,
};
use tokio::sync::Semaphore;

use self::{catalogue::CatalogueCache, metrics::Metrics, routes::RoutesCache};
use crate::{
    aws::{keyring::Keyring, mailer::Mailer, queues::Queues, store::Store},
    base::{
        refusal::Refusal,
        time::{Clock, Time},
        variables::Variables,
    },
    rules::{line::worker_time::WorkerTime, settings::Settings},
};

/// A fan-out stays far below Lambda's 1,024 file descriptors, and does not burst into DynamoDB's throttle.
const MAX_CALLS_IN_FLIGHT: usize = 32;

pub fn system_clock() -> Clock {
    Arc::new(|| jiff::Timestamp::now().into())
}

impl Variables {
    pub fn from_environment() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        std::env::vars_os()
            .map(|(name, value)| (text(name), text(value)))
            .collect()
    }
}

pub struct Services {
    pub settings: Settings,
    pub store: Store,
    pub queues: Queues,
    pub keyring: Keyring,
    pub mailer: Mailer,
    pub metrics: Metrics,
    pub worker_time: WorkerTime,
    /// Absent where there is no portal, and in functions that make no links.
    pub(crate) portal_url: Option<String>,
    catalogue: CatalogueCache,
    routes: RoutesCache,
    clock: Clock,
}

impl Services {
    pub fn new(variables: &Variables, aws: &SdkConfig, clock: Clock) -> Result<Self, Refusal> {
        let settings = Settings::read(variables)?;
        // Left alone, the SDK waits five minutes for a reply, which is longer than a function lives.
        let timeouts = TimeoutConfig::builder()
            .operation_attempt_timeout(Duration::from_secs(4))
            .operation_timeout(Duration::from_secs(10))
            .build();
        // With those time-outs, watching each body for a stall would only cost CPU.
        let aws = aws
            .to_builder()
            .timeout_config(timeouts)
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build();
        let at = |endpoint: &str| match variables.get(endpoint) {
            Some(url) => aws.to_builder().endpoint_url(url).build(),
            None => aws.clone(),
        };
        let calls = Arc::new(Semaphore::new(MAX_CALLS_IN_FLIGHT));
        Ok(Self {
            store: Store::new(
                variables,
                at("POMBO_DYNAMODB_ENDPOINT"),
                calls.clone(),
                clock.clone(),
            )?,
            queues: Queues::new(
                variables,
                at("POMBO_SQS_ENDPOINT"),
                calls,
                clock.clone(),
                settings.fair_queues,
            )?,
            keyring: Keyring::new(variables, aws.clone())?,
            mailer: Mailer::new(at("POMBO_SES_ENDPOINT")),
            metrics: Metrics::default(),
            worker_time: WorkerTime::default(),
            portal_url: variables.get("POMBO_PORTAL_URL").map(str::to_owned),
            catalogue: CatalogueCache::default(),
            routes: RoutesCache::default(),
            settings,
            clock,
        })
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }
}
