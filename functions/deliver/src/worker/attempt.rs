//! Signs and sends one POST.

use pombo_shared::{
    aws::fault::Fault,
    rules::{
        delivery::{Delivery, attempt::Attempt, request::Sending, work::Task},
        signing::Signing,
        webhook::outcome::AttemptOutcome,
    },
};

use super::Worker;
use crate::{
    redaction::excerpt,
    sender::{Post, PostError},
};

impl Worker<'_> {
    /// Makes the POST. Returns the attempt, and the reply's `Retry-After` header if it had one.
    ///
    /// A fault means that nothing was sent, and uses no attempt. Whatever else goes wrong is the
    /// attempt's outcome.
    pub(super) async fn attempt(
        &self,
        task: &Task,
        delivery: &Delivery,
        signing: Signing,
        sending: Sending<'_>,
    ) -> Result<(Attempt, Option<String>), Fault> {
        let started_at = self.services.now();
        let Sending {
            url,
            credentials,
            body,
            ..
        } = sending;
        let headers = delivery
            .request_headers(sending, started_at)
            .map_err(|cause| Fault::Unexpected(format!("cannot build the request: {cause}")))?;
        let post = Post {
            url: url.clone(),
            headers,
            body: body.to_owned(),
        };

        let (outcome, response, retry_after) = match self.transport.post(post).await {
            Ok(reply) => (
                AttemptOutcome::StatusCode(reply.status),
                Some(excerpt(&reply.start, reply.is_whole, credentials)),
                reply.retry_after,
            ),
            Err(PostError::Receiver(error)) => (AttemptOutcome::Error(error), None, None),
            Err(PostError::Own(cause)) => {
                return Err(Fault::Unexpected(format!("cannot dial: {cause}")));
            }
        };
        let duration = self.services.now().since(started_at);

        let attempt = Attempt {
            number: delivery.next_attempt_number(),
            trigger: delivery.trigger(task),
            started_at,
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
            url: url.to_string(),
            outcome,
            response,
            resend_id: task.resend_id().cloned(),
            signing: Some(signing),
            header_names: credentials.headers.names(),
        };
        Ok((attempt, retry_after))
    }
}
