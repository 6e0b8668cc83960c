//! The whole stack in one process: embedded engines, and the real handlers talking to them through the AWS SDK.

mod endpoints;
mod engines;
mod invoke;
mod journal;
mod layout;
mod poller;
mod sqs;
mod workers;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use aws_config::{BehaviorVersion, Region, SdkConfig, retry::RetryConfig};
use aws_sdk_sqs::config::{Credentials, SharedCredentialsProvider, SharedHttpClient};
use axum::serve::ListenerExt;
use dynoxide::Database;
use pombo_shared::{
    base::{time::Clock, variables::Variables},
    services::{Services, system_clock},
};
use tokio::{net::TcpListener, task::JoinSet};

use self::{
    endpoints::{Endpoints, queue_url},
    layout::REGION,
    sqs::Sqs,
};
pub use self::{poller::Source, workers::CONCURRENCY};

pub struct StackOptions {
    pub address: SocketAddr,
    /// Where the tables and the queues are kept. Without it they are in memory.
    pub folder: Option<PathBuf>,
    /// Must hold `POMBO_SEALING_KEY`.
    pub settings: Variables,
    pub clock: Clock,
    /// What the handlers' AWS calls go through.
    pub http_client: SharedHttpClient,
}

impl StackOptions {
    pub fn new(settings: Variables) -> Self {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Self {
            address,
            folder: None,
            settings,
            clock: system_clock(),
            http_client: plain_http(),
        }
    }
}

/// Stops when it is dropped.
pub struct Stack {
    pub services: Arc<Services>,
    pub sqs: aws_sdk_sqs::Client,
    pub dynamodb: aws_sdk_dynamodb::Client,
    endpoints: Endpoints,
    settings: Variables,
    tasks: JoinSet<()>,
}

impl Stack {
    pub async fn start(options: StackOptions) -> Result<Self> {
        let StackOptions {
            address,
            folder,
            settings,
            clock,
            http_client,
        } = options;
        let front = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; try another --port"))?;
        let back = TcpListener::bind((address.ip(), 0)).await?;
        // The portal has an origin of its own, so that its pages cannot reach the engines. The next port, if it is
        // free.
        let next_port = if address.port() == 0 {
            0
        } else {
            address.port().wrapping_add(1)
        };
        let portal = TcpListener::bind(
            &[
                SocketAddr::new(address.ip(), next_port),
                SocketAddr::new(address.ip(), 0),
            ][..],
        )
        .await?;
        let host = if address.ip().is_unspecified() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            address.ip()
        };
        let port = |listener: &TcpListener| listener.local_addr().map(|address| address.port());
        let endpoints = Endpoints {
            host,
            front: port(&front)?,
            dynamodb: port(&back)?,
            portal: port(&portal)?,
        };

        let variables = endpoints.variables(&settings, &endpoints.host_name());
        let aws = local_aws(&endpoints.origin());
        let services = Arc::new(Services::new(
            &variables,
            &aws.to_builder().http_client(http_client).build(),
            clock,
        )?);

        let database = match folder.as_ref().map(|folder| folder.join("tables.sqlite")) {
            Some(path) => Database::new(&path.to_string_lossy())
                .with_context(|| format!("cannot open {}", path.display()))?,
            None => Database::memory()?,
        };
        // Waits for the disk at checkpoints and not at each write. A killed process still loses nothing.
        database.disable_bulk_loading()?;
        let journal = folder.map(|folder| folder.join("queues.sqlite"));
        let queues = Arc::new(Sqs::new(
            SocketAddr::new(host, endpoints.front),
            journal.as_deref(),
        )?);
        let routes = engines::routes(queues.clone()).merge(invoke::routes(services.clone()));
        let mut tasks = JoinSet::new();
        tasks.spawn(delete_expired(database.clone()));
        tasks.spawn(dynoxide::server::serve_on(back, database));
        tasks.spawn(serve(front, routes));
        tasks.spawn(serve(portal, pombo_portal::router(services.clone())));

        let sqs = aws_sdk_sqs::Client::new(&aws);
        let dynamodb = aws_sdk_dynamodb::Client::new(&local_aws(
            &variables.required("POMBO_DYNAMODB_ENDPOINT")?,
        ));
        layout::create_queues(&sqs).await?;
        queues.restore().await?;
        layout::create_tables(&dynamodb).await?;
        Ok(Self {
            services,
            sqs,
            dynamodb,
            endpoints,
            settings,
            tasks,
        })
    }

    pub fn origin(&self) -> String {
        self.endpoints.origin()
    }

    pub fn queue_url(&self, name: &str) -> String {
        queue_url(&self.origin(), name)
    }

    pub fn admin_url(&self) -> String {
        self.origin() + invoke::ADMIN_PATH
    }

    pub fn portal_url(&self) -> String {
        self.endpoints.portal_url()
    }

    pub fn mailbox_url(&self) -> String {
        self.origin() + engines::MAILBOX_PATH
    }

    /// The environment of a function that reaches this stack at `host`, or else where it listens.
    pub fn variables(&self, host: Option<&str>) -> Variables {
        self.endpoints
            .variables(&self.settings, host.unwrap_or(&self.endpoints.host_name()))
    }

    pub fn source(&self, name: &str) -> Source {
        Source::new(&self.origin(), name)
    }
}

/// Reads no profile, variable or metadata service, so nothing local can reach real AWS.
pub fn local_aws(endpoint: &str) -> SdkConfig {
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(REGION))
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
            "local", "local", None, None, "pombo",
        )))
        .retry_config(RetryConfig::standard())
        .endpoint_url(endpoint)
        .http_client(plain_http())
        .build()
}

fn plain_http() -> SharedHttpClient {
    aws_smithy_http_client::Builder::new().build_http()
}

pub(crate) async fn serve(listener: TcpListener, routes: axum::Router) {
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "a server stopped");
    }
}

async fn delete_expired(database: Database) {
    loop {
        tokio::time::sleep(Duration::from_mins(1)).await;
        if let Err(error) = database.sweep_ttl() {
            tracing::error!(%error, "cannot delete expired items");
        }
    }
}
