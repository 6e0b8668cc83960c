//! The demo's stack and receiver, and the actions that its steps are made of.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pombo_shared::base::variables::Variables;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::receiver::Receiver;
use crate::{
    cli::data_dir::new_sealing_key,
    stack::{Stack, StackOptions, serve},
};

const STEP_TIMEOUT: Duration = Duration::from_secs(25);

pub(super) struct Demo {
    stack: Stack,
    pub(super) receiver: Receiver,
    pub(super) receiver_url: String,
}

impl Demo {
    /// Starts a stack in memory with these settings, and a receiver on a free port.
    pub(super) async fn start(settings: &[(&str, &str)]) -> Result<Self> {
        let mut settings: Variables = settings.iter().copied().collect();
        settings
            .0
            .insert("POMBO_SEALING_KEY".to_owned(), new_sealing_key()?);
        let mut stack = Stack::start(StackOptions::new(settings)).await?;
        stack.start_workers()?;
        let receiver = Receiver::default();
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let receiver_url = format!("http://{}/hook", listener.local_addr()?);
        tokio::spawn(serve(listener, receiver.routes()));
        Ok(Self {
            stack,
            receiver,
            receiver_url,
        })
    }

    /// Runs a command for company 42. A refusal is an error.
    pub(super) async fn command(&self, name: &str, mut arguments: Value) -> Result<Value> {
        arguments["command"] = json!(name);
        arguments["companyId"] = json!(42);
        let reply = pombo_admin::handle(&self.stack.services, arguments).await?;
        ensure!(
            reply["error"].is_null(),
            "{name} was refused: {}",
            reply["error"]
        );
        Ok(reply)
    }

    /// Puts an event of company 42 on the events queue.
    pub(super) async fn publish(&self, id: &str) -> Result<()> {
        let event = json!({
            "id": id,
            "companyId": 42,
            "type": "invoice.paid",
            "externalId": "INV-77",
            "data": {"total": 1200},
        });
        let request = self
            .stack
            .sqs
            .send_message()
            .queue_url(self.stack.queue_url("events"));
        request.message_body(event.to_string()).send().await?;
        Ok(())
    }

    /// Waits for an event's delivery to reach `status`, and prints its attempts.
    pub(super) async fn expect(&self, event: &str, status: &str) -> Result<Value> {
        let delivery = eventually(&format!("{event} to be {status}"), async || {
            let page = self
                .command(
                    "listDeliveries",
                    json!({"eventId": event, "status": status}),
                )
                .await?;
            Ok(page["items"].get(0).cloned())
        })
        .await?;
        let attempts = delivery["attempts"].as_array().into_iter().flatten();
        let replies: Vec<String> = attempts
            .map(|attempt| attempt["statusCode"].to_string())
            .collect();
        let replies = if replies.is_empty() {
            "nothing sent".to_owned()
        } else {
            replies.join(" → ")
        };
        println!("   {event}  {status:<9}  {replies}");
        Ok(delivery)
    }

    /// Waits until the mailbox has a mail, and returns it.
    pub(super) async fn first_mail(&self) -> Result<Value> {
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()?;
        eventually("the suspension mail", async || {
            let response = http.get(self.stack.mailbox_url()).send().await?;
            let mails: Vec<Value> = response.json().await?;
            Ok(mails.into_iter().next())
        })
        .await
    }
}

/// Repeats `check` until it finds something, or until the step's time is up.
async fn eventually(what: &str, check: impl AsyncFn() -> Result<Option<Value>>) -> Result<Value> {
    let watch = async {
        loop {
            if let Some(found) = check().await? {
                return Ok(found);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(STEP_TIMEOUT, watch)
        .await
        .with_context(|| format!("waited in vain for {what}"))?
}
