//! Everything that a handler works with, wired from environment variables.

pub mod catalogue;
mod chains;
pub(crate) mod counting;
pub mod idempotency;
pub mod in_series;
pub mod ingest;
pub mod metrics;
mod missed;
pub mod read_once;
pub mod repairs;
mod routes;
mod svix_applications;
pub mod tokens;
mod wake_ups;

use std::{sync::Arc, time::Duration};

use aws_config::{
    SdkConfig, stalled_stream_protection::StalledStreamProtectionConfig, timeout::TimeoutConfig,
};
use tokio::sync::Semaphore;

use self::{catalogue::CatalogueCache, metrics::Metrics, routes::RoutesCache, tokens::TokenCache};
use crate::{
    aws::{
        company_accounts::CompanyAccounts, keyring::Keyring, mailer::Mailer, queues::Queues,
        store::Store,
    },
    base::{
        refusal::Refusal,
        time::{Clock, Time},
        variables::Variables,
    },
    rules::{
        line::worker_time::WorkerTime,
        settings::{Settings, values},
    },
};

/// The most calls to DynamoDB and SQS at once. With it, a fan-out stays far below Lambda's 1,024
/// file descriptors, and does not burst into DynamoDB's throttle.
const MAX_CALLS_IN_FLIGHT: usize = 32;
const DELIVER_MEMORY: &str = "POMBO_DELIVER_MEMORY";

/// The real time. Tests give `Services` a clock of their own.
pub fn system_clock() -> Clock {
    Arc::new(|| jiff::Timestamp::now().into())
}

impl Variables {
    /// Reads the process's environment variables.
    pub fn from_environment() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        std::env::vars_os()
            .map(|(name, value)| (text(name), text(value)))
            .collect()
    }
}

/// What a handler is given: the settings, the connections to AWS, and what the process keeps
/// between invocations.
pub struct Services {
    pub settings: Settings,
    pub store: Store,
    pub queues: Queues,
    pub keyring: Keyring,
    pub mailer: Mailer,
    /// Absent unless the operator allows AWS destinations.
    pub company_accounts: Option<CompanyAccounts>,
    pub metrics: Metrics,
    pub worker_time: WorkerTime,
    /// Absent where there is no portal, and in functions that make no links.
    pub(crate) portal_url: Option<String>,
    /// Deliver's memory, which sets its CPU. Absent where Lambda does not run it.
    pub(crate) deliver_memory_mb: Option<u32>,
    catalogue: CatalogueCache,
    routes: RoutesCache,
    tokens: TokenCache,
    clock: Clock,
}

impl Services {
    /// Reads the settings and prepares the clients. It makes no call to AWS.
    pub fn new(variables: &Variables, aws: &SdkConfig, clock: Clock) -> Result<Self, Refusal> {
        let settings = Settings::read(variables)?;
        let aws = with_timeouts(aws);
        // A variable may point a service at another endpoint, as on one machine.
        let config_for = |endpoint: &str| match variables.get(endpoint) {
            Some(url) => aws.to_builder().endpoint_url(url).build(),
            None => aws.clone(),
        };
        let calls = Arc::new(Semaphore::new(MAX_CALLS_IN_FLIGHT));
        let company_accounts = settings
            .aws_destinations
            .then(|| CompanyAccounts::new(variables, &aws, clock.clone()))
            .transpose()?;
        let deliver_memory_mb = variables
            .get(DELIVER_MEMORY)
            .map(|text| values::count(text).map_err(|cause| cause.about(DELIVER_MEMORY)))
            .transpose()?;
        Ok(Self {
            store: Store::new(
                variables,
                config_for("POMBO_DYNAMODB_ENDPOINT"),
                calls.clone(),
                clock.clone(),
            )?,
            queues: Queues::new(
                variables,
                config_for("POMBO_SQS_ENDPOINT"),
                calls,
                clock.clone(),
                settings.fair_queues,
            )?,
            keyring: Keyring::new(variables, aws.clone())?,
            mailer: Mailer::new(config_for("POMBO_SES_ENDPOINT")),
            company_accounts,
            metrics: Metrics::default(),
            worker_time: WorkerTime::default(),
            portal_url: variables.get("POMBO_PORTAL_URL").map(str::to_owned),
            deliver_memory_mb,
            catalogue: CatalogueCache::default(),
            routes: RoutesCache::default(),
            tokens: TokenCache::default(),
            settings,
            clock,
        })
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }
}

/// Adds Pombo's time-outs to the SDK's configuration. Left alone, the SDK waits five minutes for a
/// reply, which is longer than a function lives.
fn with_timeouts(aws: &SdkConfig) -> SdkConfig {
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(Duration::from_secs(4))
        .operation_timeout(Duration::from_secs(10))
        .build();
    // With those time-outs, watching each body for a stall would only cost CPU.
    aws.to_builder()
        .timeout_config(timeouts)
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .build()
}
