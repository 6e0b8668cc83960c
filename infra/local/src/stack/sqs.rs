//! The embedded SQS. The engine keeps its messages in memory, so a journal on disk follows each
//! call.

use std::{net::SocketAddr, path::Path, sync::Arc};

use anyhow::{Result, ensure};
use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    extract::{State, rejection::BytesRejection},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use rustack_sqs_core::{config::SqsConfig, handler::RustackSqsHandler, provider::RustackSqs};
use rustack_sqs_http::{
    dispatch::dispatch_operation,
    response::{error_to_response, json_response},
    router::resolve_operation,
};
use rustack_sqs_model::{error::SqsError, operations::SqsOperation};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{journal::Journal, large_messages};

/// The header that names a call's operation.
const TARGET: &str = "x-amz-target";

/// The engine, and its journal unless the stack is all in memory.
pub(super) struct Sqs {
    engine: Arc<RustackSqs>,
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
            engine: Arc::new(RustackSqs::new(config)),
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
            let queue = self.find_or_create_queue(&kept.queue).await?;
            let mut request = kept.request.clone();
            request["QueueUrl"] = queue["QueueUrl"].clone();
            let sent = self.ask("SendMessage", &request).await?;
            journal.restored(kept, &sent);
        }
        Ok(())
    }

    /// Finds one of the stack's queues, or makes again one that the developer had created.
    async fn find_or_create_queue(&self, name: &str) -> Result<Value> {
        let request = json!({"QueueName": name});
        match self.ask("GetQueueUrl", &request).await {
            Ok(queue) => Ok(queue),
            Err(_) => self.ask("CreateQueue", &request).await,
        }
    }

    /// Calls the engine directly, leaving the journal as it is.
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

    /// Hands one call to the engine.
    async fn dispatch(&self, headers: &HeaderMap, body: Bytes) -> Response {
        let reply = async { self.run(resolve_operation(headers)?, body).await };
        reply.await.unwrap_or_else(|error| refusal(&error))
    }

    /// Runs one operation. Those that depend on a message's size go through `large_messages`.
    async fn run(&self, operation: SqsOperation, body: Bytes) -> Result<Response, SqsError> {
        let engine = &self.engine;
        match operation {
            SqsOperation::SendMessage => reply(large_messages::send(engine, input(&body)?).await?),
            SqsOperation::SendMessageBatch => {
                reply(large_messages::send_batch(engine, input(&body)?).await?)
            }
            SqsOperation::ReceiveMessage => {
                reply(large_messages::receive(engine, input(&body)?).await?)
            }
            SqsOperation::GetQueueAttributes => {
                reply(large_messages::queue_attributes(engine, input(&body)?).await?)
            }
            _ => {
                let handler = RustackSqsHandler::new(engine.clone());
                let response = dispatch_operation(&handler, operation, body).await?;
                Ok(response.map(Body::new))
            }
        }
    }

    /// Hands one call to the engine, and if it succeeds, writes it down before answering.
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

        // The lock is held across a send, so that nobody receives and deletes a message before it
        // is written down.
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
        let request = serde_json::from_slice(&body).unwrap_or_default();
        journal.record_call(operation, &request, &mut reply)?;

        let content_type = [("content-type", "application/x-amz-json-1.0")];
        Ok((content_type, reply.to_string()).into_response())
    }
}

fn input<Input: DeserializeOwned>(body: &[u8]) -> Result<Input, SqsError> {
    serde_json::from_slice(body).map_err(|cause| {
        SqsError::invalid_parameter_value(format!("The request cannot be read: {cause}"))
    })
}

fn reply(output: impl Serialize) -> Result<Response, SqsError> {
    let json =
        serde_json::to_vec(&output).map_err(|cause| SqsError::internal_error(cause.to_string()))?;
    Ok(json_response(json, "local").map(Body::new))
}

fn refusal(error: &SqsError) -> Response {
    error_to_response(error, "local").map(Body::new)
}

/// The HTTP handler of every SQS call.
pub(super) async fn call(
    State(sqs): State<Arc<Sqs>>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Response {
    let body = match body {
        Ok(body) => body,
        Err(unread) if unread.status() == StatusCode::PAYLOAD_TOO_LARGE => {
            return refusal(&large_messages::too_long());
        }
        Err(unread) => return unread.into_response(),
    };
    let Some(journal) = &sqs.journal else {
        return sqs.dispatch(&headers, body).await;
    };
    match sqs.dispatch_and_journal(journal, &headers, body).await {
        Ok(response) => response,
        Err(error) => {
            let message = format!("cannot write the journal: {error:#}");
            let failure = json!({"__type": "InternalError", "message": message});
            (StatusCode::INTERNAL_SERVER_ERROR, Json(failure)).into_response()
        }
    }
}
