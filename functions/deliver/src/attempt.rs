//! Signs and sends one POST.

use pombo_shared::{
    aws::fault::Fault,
    rules::{
        delivery::{Delivery, attempt::Attempt, work::Task},
        webhook::outcome::AttemptOutcome,
    },
};

use crate::{Target, Worker, redaction::excerpt, sender::Post};

impl Worker<'_> {
    /// A fault here comes before the attempt begins. Whatever goes wrong after that is the attempt's outcome.
    pub(crate) async fn attempt(
        &self,
        task: &Task,
        delivery: &Delivery,
        target: &Target,
        body: &str,
    ) -> Result<Attempt, Fault> {
        let started_at = self.services.now();
        let (settings, url) = (&target.webhook.settings, &target.webhook.settings.url);
        let credentials = target.credentials.as_ref().ok_or_else(|| Fault::Unexpected("no secret".to_owned()))?;
        let headers = delivery.request_headers(settings.signing.scheme(), credentials, body, started_at);
        let headers = headers.map_err(|cause| Fault::Unexpected(format!("cannot build the request: {cause}")))?;
        let (outcome, response) =
            match self.transport.post(Post { url: url.clone(), headers, body: body.to_owned() }).await {
                Ok(reply) => {
                    (AttemptOutcome::StatusCode(reply.status), Some(excerpt(&reply.start, reply.is_whole, credentials)))
                }
                Err(error) => (AttemptOutcome::Error(error), None),
            };
        Ok(Attempt {
            number: delivery.next_attempt_number(),
            trigger: delivery.trigger(task),
            started_at,
            duration_ms: self.services.now().since(started_at).as_millis().try_into().unwrap_or(u64::MAX),
            url: url.to_string(),
            outcome,
            response,
            resend_id: if let Task::Resend(id) = task { Some(id.clone()) } else { None },
        })
    }
}
