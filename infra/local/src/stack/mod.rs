//! The whole stack in one process: embedded engines, and the real handlers talking to them through
//! the AWS SDK.

mod endpoints;
mod engines;
mod invoke;
mod journal;
mod large_messages;
mod layout;
mod poller;
mod sqs;
mod workers;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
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

pub(crate) use self::invoke::MAX_PAYLOAD_BYTES;
use self::{
    endpoints::{Endpoints, queue_url},
    layout::REGION,
    sqs::Sqs,
};
pub use self::{
    layout::ORDERED_EVENTS,
    poller::{Source, within_payload_limit},
    workers::CONCURRENCY,
};

/// How to start a stack.
pub struct StackOptions {
    /// Where SQS, SES and commands listen. Port 0 takes a free one.
    pub address: SocketAddr,
    /// Where the tables and the queues are kept. Without it they are in memory.
    pub folder: Option<PathBuf>,
    /// The `POMBO_` variables. They must hold `POMBO_SEALING_KEY`.
    pub settings: Variables,
    pub clock: Clock,
    /// What the handlers' AWS calls go through.
    pub http_client: SharedHttpClient,
}

impl StackOptions {
    /// Options for a stack in memory, on a free port of loopback and the real clock.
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

/// A running stack. It stops when it is dropped.
pub struct Stack {
    pub services: Arc<Services>,
    pub sqs: aws_sdk_sqs::Client,
    pub dynamodb: aws_sdk_dynamodb::Client,
    endpoints: Endpoints,
    /// Absent unless `POMBO_SVIX_API` is true.
    svix_url: Option<String>,
    settings: Variables,
    tasks: JoinSet<()>,
}

impl Stack {
    /// Starts the engines and the portal, and makes the tables and queues. Nothing reads the queues
    /// until `start_workers`.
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
        let for_dynamodb = TcpListener::bind((address.ip(), 0)).await?;
        let portal = bind_beside(address, 1).await?;
        let host = if address.ip().is_unspecified() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            address.ip()
        };
        let port = |listener: &TcpListener| listener.local_addr().map(|address| address.port());
        let endpoints = Endpoints {
            host,
            front: port(&front)?,
            dynamodb: port(&for_dynamodb)?,
            portal: port(&portal)?,
        };

        let variables = endpoints.variables(&settings, &endpoints.host_name());
        let aws = local_aws(&endpoints.origin());
        let aws_for_handlers = aws.to_builder().http_client(http_client).build();
        let services = Arc::new(Services::new(&variables, &aws_for_handlers, clock)?);

        let database = open_database(folder.as_deref())?;
        let journal = folder.map(|folder| folder.join("queues.sqlite"));
        let queues = Arc::new(Sqs::new(
            SocketAddr::new(host, endpoints.front),
            journal.as_deref(),
        )?);

        let routes = engines::routes(queues.clone()).merge(invoke::routes(services.clone()));
        let mut tasks = JoinSet::new();
        tasks.spawn(delete_expired(database.clone()));
        tasks.spawn(dynoxide::server::serve_on(for_dynamodb, database));
        tasks.spawn(serve(front, routes));
        tasks.spawn(serve(portal, pombo_portal::router(services.clone())));
        let mut svix_url = None;
        if services.settings.svix_api {
            let listener = bind_beside(address, 2).await?;
            svix_url = Some(format!(
                "http://{}:{}",
                endpoints.host_name(),
                port(&listener)?
            ));
            tasks.spawn(serve(listener, svix_routes(services.clone())));
        }

        let sqs = aws_sdk_sqs::Client::new(&aws);
        let dynamodb_endpoint = variables.required("POMBO_DYNAMODB_ENDPOINT")?;
        let dynamodb = aws_sdk_dynamodb::Client::new(&local_aws(&dynamodb_endpoint));
        layout::create_queues(&sqs).await?;
        queues.restore().await?;
        layout::create_tables(&dynamodb).await?;
        Ok(Self {
            services,
            sqs,
            dynamodb,
            endpoints,
            svix_url,
            settings,
            tasks,
        })
    }

    /// The URL of the server for SQS, SES and commands.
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

    pub fn svix_url(&self) -> Option<&str> {
        self.svix_url.as_deref()
    }

    pub fn mailbox_url(&self) -> String {
        self.origin() + engines::MAILBOX_PATH
    }

    /// The environment of a function that reaches this stack at `host`, or else where it listens.
    pub fn variables(&self, host: Option<&str>) -> Variables {
        self.endpoints
            .variables(&self.settings, host.unwrap_or(&self.endpoints.host_name()))
    }

    /// A reader of the queue with this name.
    pub fn source(&self, name: &str) -> Source {
        Source::new(&self.origin(), name)
    }
}

/// Listens this many ports after `front` if that is free, and otherwise on any.
///
/// The portal has an origin of its own, so that its pages cannot reach the engines.
async fn bind_beside(front: SocketAddr, distance: u16) -> Result<TcpListener> {
    let next_port = match front.port() {
        0 => 0,
        port => port.wrapping_add(distance),
    };
    let choices = [next_port, 0].map(|port| SocketAddr::new(front.ip(), port));
    Ok(TcpListener::bind(&choices[..]).await?)
}

fn svix_routes(services: Arc<Services>) -> axum::Router {
    let answer = async move |request| pombo_svix_api::handle(&services, request).await;
    axum::Router::new().fallback(answer)
}

/// Opens the tables' database in `folder`, or else in memory.
fn open_database(folder: Option<&Path>) -> Result<Database> {
    let database = match folder {
        Some(folder) => {
            let path = folder.join("tables.sqlite");
            Database::new(&path.to_string_lossy())
                .with_context(|| format!("cannot open {}", path.display()))?
        }
        None => Database::memory()?,
    };
    // Waits for the disk at checkpoints and not at each write. A killed process still loses
    // nothing.
    database.disable_bulk_loading()?;
    Ok(database)
}

/// The SDK's configuration for a local endpoint. It reads no profile, variable or metadata service,
/// so nothing local can reach real AWS.
pub fn local_aws(endpoint: &str) -> SdkConfig {
    let credentials = Credentials::new("local", "local", None, None, "pombo");
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(REGION))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .retry_config(RetryConfig::standard())
        .endpoint_url(endpoint)
        .http_client(plain_http())
        .build()
}

fn plain_http() -> SharedHttpClient {
    aws_smithy_http_client::Builder::new().build_http()
}

/// Serves HTTP until its task is dropped.
pub(crate) async fn serve(listener: TcpListener, routes: axum::Router) {
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!(%error, "a server stopped");
    }
}

/// Plays DynamoDB's time to live: deletes the expired items once a minute.
async fn delete_expired(database: Database) {
    loop {
        tokio::time::sleep(Duration::from_mins(1)).await;
        if let Err(error) = database.sweep_ttl() {
            tracing::error!(%error, "cannot delete expired items");
        }
    }
}
