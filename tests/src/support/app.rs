//! The real handlers on the embedded engines, with a clock that only the test moves.

use std::{
    cell::RefCell,
    net::Ipv4Addr,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use aws_lambda_events::sqs::{SqsEvent, SqsMessage};
use pombo::stack::{ORDERED_EVENTS, Source, Stack, StackOptions, local_aws};
use pombo_deliver::sender::{Sender, resolver::Lookup};
use pombo_shared::{
    aws::tls::Tls,
    base::time::{Clock, Time},
    services::Services,
};
use serde_json::Value;

use super::{log_lines, receiver::Receiver, rights::under_role, seconds, tap::Tap};

/// When each test's clock starts. It is far enough ahead that the engine's own TTL, on the real
/// clock, deletes nothing.
pub(crate) const START: &str = "2100-01-01T00:00:00.000Z";
const QUEUES: [&str; 5] = ["events", "jobs", "deliveries", "retries", "lines"];
/// How long a record that its handler failed takes to come back.
const VISIBILITY: Duration = seconds(10);
const SEALING_KEY: (&str, &str) = (
    "POMBO_SEALING_KEY",
    "a key for tests, at least 32 characters long",
);

/// One test's stack and receiver. No handler runs until the test asks for it.
pub(crate) struct App {
    pub(crate) stack: Stack,
    pub(crate) receiver: Receiver,
    pub(crate) tap: Tap,
    sender: Sender,
    sources: [(&'static str, Source); 5],
    now: Arc<Mutex<Time>>,
    /// The messages taken off the engine's queues, which wait here on the test's clock.
    waiting: RefCell<Vec<Waiting>>,
}

/// A message that no handler has finished yet.
#[derive(Clone)]
pub(crate) struct Waiting {
    pub(crate) queue: &'static str,
    pub(crate) visible_at: Time,
    pub(crate) record: SqsMessage,
}

impl App {
    pub(crate) async fn start() -> Self {
        Self::with(&[]).await
    }

    /// Starts an app with these `POMBO_` settings.
    pub(crate) async fn with(settings: &[(&str, &str)]) -> Self {
        log_lines::start();
        let now = Arc::new(Mutex::new(START.parse().unwrap()));
        let time = now.clone();
        let clock: Clock = Arc::new(move || *time.lock().unwrap());
        let tap = Tap::new(clock.clone());

        let options = StackOptions::new([SEALING_KEY].iter().chain(settings).copied().collect());
        let stack = Stack::start(StackOptions {
            clock: clock.clone(),
            http_client: tap.client(),
            ..options
        })
        .await
        .unwrap();

        let sender = Sender::new(
            &stack.services.settings,
            &Tls::trusting(Vec::new()).unwrap(),
            stub_lookup(),
        )
        .on_clock(clock);
        let sources = QUEUES.map(|queue| (queue, stack.source(queue)));
        Self {
            sources,
            stack,
            receiver: Receiver::start().await,
            tap,
            sender,
            now,
            waiting: RefCell::default(),
        }
    }

    /// Makes deliver trust this certificate authority.
    pub(crate) fn trusting(self, authority_der: &[u8]) -> Self {
        let authorities = Tls::trusting(vec![authority_der.to_vec().into()]).unwrap();
        self.sending_with(&authorities, stub_lookup())
    }

    /// Makes deliver look names up with `lookup`.
    pub(crate) fn resolving_with(self, lookup: Lookup) -> Self {
        let authorities = Tls::trusting(Vec::new()).unwrap();
        self.sending_with(&authorities, lookup)
    }

    fn sending_with(self, authorities: &Tls, lookup: Lookup) -> Self {
        let time = self.now.clone();
        let sender = Sender::new(&self.stack.services.settings, authorities, lookup);
        Self {
            sender: sender.on_clock(Arc::new(move || *time.lock().unwrap())),
            ..self
        }
    }

    /// Services on the same tables and clock, but with caches and settings of their own, as another
    /// Lambda function has.
    pub(crate) fn another_function(&self) -> Services {
        self.function_with(&[])
    }

    /// The same as `another_function`, with these settings changed.
    pub(crate) fn function_with(&self, settings: &[(&str, &str)]) -> Services {
        let mut variables = self.stack.variables(None);
        let time = self.now.clone();
        variables.0.extend(
            settings
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        );
        let aws = local_aws(&self.stack.origin())
            .into_builder()
            .http_client(self.tap.client())
            .build();
        Services::new(&variables, &aws, Arc::new(move || *time.lock().unwrap())).unwrap()
    }

    /// Replaces the handlers' services, as a deploy that changes these settings would.
    pub(crate) fn restart_with(&mut self, settings: &[(&str, &str)]) {
        self.stack.services = Arc::new(self.function_with(settings));
    }

    /// A client whose calls pass through the tap, as a handler's do.
    pub(crate) fn tapped_dynamodb(&self) -> aws_sdk_dynamodb::Client {
        let config = self.stack.dynamodb.config().to_builder();
        aws_sdk_dynamodb::Client::from_conf(config.http_client(self.tap.client()).build())
    }

    pub(crate) fn now(&self) -> Time {
        *self.now.lock().unwrap()
    }

    /// Moves the clock and runs nothing.
    pub(crate) fn skip(&self, duration: Duration) {
        let later = self.now() + duration;
        *self.now.lock().unwrap() = later;
    }

    /// Lives through `duration`, handling each message when it falls due.
    pub(crate) async fn advance(&self, duration: Duration) {
        let end = self.now() + duration;
        self.run().await;
        let next_due = || {
            self.waiting
                .borrow()
                .iter()
                .map(|waiting| waiting.visible_at)
                .min()
        };
        while let Some(next) = next_due().filter(|at| *at <= end) {
            self.skip(next.since(self.now()));
            self.run().await;
        }
        self.skip(end.since(self.now()));
    }

    /// Handles messages until none is due.
    pub(crate) async fn run(&self) {
        for _ in 0..1000 {
            let mut handled = 0;
            self.queued().await;
            for queue in QUEUES {
                let count = self.run_known_batch(queue).await;
                if count > 0 {
                    self.queued().await;
                }
                handled += count;
            }
            if handled == 0 {
                return;
            }
        }
        panic!("the queues never came to rest");
    }

    /// One invocation, on up to ten due messages of a queue. Returns how many it got.
    pub(crate) async fn run_batch(&self, queue: &'static str) -> usize {
        self.queued().await;
        self.run_known_batch(queue).await
    }

    /// The same, without first asking the engine for new messages, which takes most of a test's
    /// time.
    async fn run_known_batch(&self, queue: &'static str) -> usize {
        let is_due =
            |waiting: &mut Waiting| waiting.queue == queue && waiting.visible_at <= self.now();
        let records: Vec<_> = self
            .waiting
            .borrow_mut()
            .extract_if(.., is_due)
            .take(10)
            .map(|due| due.record)
            .collect();
        let count = records.len();
        for record in self.invoke(queue, records).await {
            self.requeue(Waiting {
                queue,
                visible_at: self.now() + VISIBILITY,
                record,
            });
        }
        count
    }

    /// Runs a queue's handler on these records, under its role. Returns the records that it failed.
    pub(crate) async fn invoke(
        &self,
        queue: &str,
        mut records: Vec<SqsMessage>,
    ) -> Vec<SqsMessage> {
        let mut event = SqsEvent::default();
        event.records = records.clone();
        let services = &self.stack.services;
        let response = match queue {
            "events" | ORDERED_EVENTS => {
                let handler = Box::pin(pombo_ingest::handle(services, event));
                under_role("IngestRole", handler).await
            }
            "jobs" => {
                let handler = Box::pin(pombo_jobs::handle(services, event));
                under_role("JobsRole", handler).await
            }
            _ => {
                let handler = Box::pin(pombo_deliver::handle(services, &self.sender, event));
                under_role("DeliverRole", handler).await
            }
        };

        let failed = response.batch_item_failures;
        records.retain(|record| {
            failed
                .iter()
                .any(|failed| record.message_id.as_ref() == Some(&failed.item_identifier))
        });
        records
    }

    /// Takes the new messages off the engine's queues, and returns every message that no handler
    /// has finished yet.
    pub(crate) async fn queued(&self) -> Vec<Waiting> {
        for (queue, source) in &self.sources {
            loop {
                let batch = source.receive(0).await.unwrap().records;
                if batch.is_empty() {
                    break;
                }
                source.delete(&batch).await.unwrap();
                for record in batch {
                    self.keep_until_due(queue, record);
                }
            }
        }
        self.waiting.borrow().clone()
    }

    /// Adds a new message to those that wait, with its times on the test's clock.
    fn keep_until_due(&self, queue: &'static str, mut record: SqsMessage) {
        let sent_at = self.now().millis().to_string();
        record
            .attributes
            .insert("SentTimestamp".to_owned(), sent_at);

        let body = record.body.as_ref().unwrap();
        let mut visible_at = self.tap.take_visible_at(body).unwrap_or(self.now());
        // A call comes early and its runner waits out the rest, but here no time passes while it
        // waits.
        if queue == "lines" {
            let call: Value = body.parse().unwrap_or_default();
            if let Some(due_at) = call["dueAt"].as_str() {
                visible_at = due_at.parse().unwrap();
            }
        }
        self.requeue(Waiting {
            queue,
            visible_at,
            record,
        });
    }

    pub(crate) fn requeue(&self, waiting: Waiting) {
        self.waiting.borrow_mut().push(waiting);
    }

    /// Loses every queued message.
    pub(crate) async fn purge_queues(&self) {
        self.queued().await;
        self.waiting.take();
    }

    /// The log lines that this test has caused.
    pub(crate) fn log(&self) -> Vec<Value> {
        log_lines::all()
    }
}

/// A bare stack that keeps its data in a folder, as `pombo dev` does. No handler runs.
pub(crate) async fn stack_in(folder: &Path) -> Stack {
    let options = StackOptions {
        folder: Some(folder.to_owned()),
        ..StackOptions::new([SEALING_KEY].into_iter().collect())
    };
    Stack::start(options).await.unwrap()
}

/// A resolver that knows one name, which is the test's own receiver.
fn stub_lookup() -> Lookup {
    Arc::new(|host| {
        let found = (host == "receiver.test").then(|| vec![Ipv4Addr::LOCALHOST.into()]);
        Box::pin(async { found.ok_or(std::io::ErrorKind::NotFound.into()) })
    })
}
