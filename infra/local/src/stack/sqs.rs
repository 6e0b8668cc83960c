//! The embedded SQS. The engine keeps its messages in memory, so a journal on disk follows each call.

use std::{net::SocketAddr, path::Path, sync::Arc};

use anyhow::{Result, ensure};
use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use rustack_sqs_core::{config::SqsConfig, handler::RustackSqsHandler, provider::RustackSqs};
use rustack_sqs_http::{
    dispatch::dispatch_operation, response::error_to_response, router::resolve_operation,
};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::journal::Journal;

const TARGET: &str = "x-amz-target";

pub(super) struct Sqs {
    engine: RustackSqsHandler,
    journal: Option<Mutex<Journal>>,
}

impl Sqs {
    pub(super) fn new(address: SocketAddr, journal: Option<&Path>) -> Result<Self> {
        let config = SqsConfig {
            host: address.ip().to_string(),
            port: address.port(),
            ..SqsConfig::default()
        };
        let journal = journal.map(Journal::open).transpose()?.map(Mutex::new);
        Ok(Self {
            engine: RustackSqsHandler::new(Arc::new(RustackSqs::new(config))),
            journal,
        })
    }

    /// Gives the engine each message that an earlier process acknowledged and nobody deleted.
    pub(super) async fn restore(&self) -> Result<()> {
        let Some(journal) = &self.journal else {
            return Ok(());
        };
        let mut journal = journal.lock().await;
        for kept in journal.kept()? {
            // A queue of the developer's own is made again. For one of the stack's, this finds it.
            let found = self
                .ask("GetQueueUrl", &json!({"QueueName": kept.queue}))
                .await;
            let queue = match found {
                Ok(queue) => queue,
                Err(_) => {
                    self.ask("CreateQueue", &json!({"QueueName": kept.queue}))
                        .await?
                }
            };
            let mut request = kept.request.clone();
            request["QueueUrl"] = queue["QueueUrl"].clone();
            journal.restored(kept, &self.ask("SendMessage", &request).await?);
        }
        Ok(())
    }

    async fn ask(&self, operation: &str, request: &Value) -> Result<Value> {
        let mut headers = HeaderMap::new();
        headers.insert(TARGET, format!("AmazonSQS.{operation}").parse()?);
        let response = self.dispatch(&headers, request.to_string().into()).await;
        let status = response.status();
        let reply = to_bytes(response.into_body(), usize::MAX).await?;
        ensure!(
            status.is_success(),
            "cannot restore the queues: {}",
            String::from_utf8_lossy(&reply)
        );
        Ok(serde_json::from_slice(&reply)?)
    }

    async fn dispatch(&self, headers: &HeaderMap, body: Bytes) -> Response {
        let reply =
            async { dispatch_operation(&self.engine, resolve_operation(headers)?, body).await };
        reply
            .await
            .unwrap_or_else(|error| error_to_response(&error, "local"))
            .map(Body::new)
    }

    async fn dispatch_and_journal(
        &self,
        journal: &Mutex<Journal>,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response> {
        let operation = headers
            .get(TARGET)
            .and_then(|target| target.to_str().ok()?.rsplit('.').next())
            .unwrap_or_default();
        // Held across a send, so that nobody receives and deletes a message before it is written down.
        let early_guard = if operation.starts_with("Send") {
            Some(journal.lock().await)
        } else {
            None
        };
        let (head, reply) = self.dispatch(headers, body.clone()).await.into_parts();
        if !head.status.is_success() {
            return Ok(Response::from_parts(head, reply));
        }
        let mut reply: Value =
            serde_json::from_slice(&to_bytes(reply, usize::MAX).await?).unwrap_or(json!({}));
        let mut journal = match early_guard {
            Some(guard) => guard,
            None => journal.lock().await,
        };
        journal.follow(
            operation,
            &serde_json::from_slice(&body).unwrap_or_default(),
            &mut reply,
        )?;
        Ok((
            [("content-type", "application/x-amz-json-1.0")],
            reply.to_string(),
        )
            .into_response())
    }
}

pub(super) async fn call(State(sqs): State<Arc<Sqs>>, headers: HeaderMap, body: Bytes) -> Response {
    let Some(journal) = &sqs.journal else {
        return sqs.dispatch(&headers, body).await;
    };
    sqs.dispatch_and_journal(journal, &headers, body).await.unwrap_or_else(|error| {
        let failure = json!({"__type": "InternalError", "message": format!("cannot write the journal: {error:#}")});
        (StatusCode::INTERNAL_SERVER_ERROR, Json(failure)).into_response()
    })
}
