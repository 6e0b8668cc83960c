//! Makes one attempt, to whichever kind of destination the webhook has.

use pombo_shared::{
    aws::{fault::Fault, queues::without_what_sqs_refuses},
    rules::{
        delivery::{Delivery, attempt::Attempt, request::Sending, work::Task},
        webhook::destination::Destination,
    },
};

use super::{Target, Worker, exchange::Exchange};

impl Worker<'_> {
    /// Signs and sends. Returns the attempt, and the reply's `Retry-After` header if it had one.
    ///
    /// A fault means that nothing was sent, and uses no attempt. Whatever else goes wrong is the
    /// attempt's outcome.
    pub(super) async fn attempt(
        &self,
        task: &Task,
        delivery: &Delivery,
        target: &Target,
        mut sending: Sending<'_>,
    ) -> Result<(Attempt, Option<String>), Fault> {
        let started_at = self.services.now();
        let escaped;
        if matches!(sending.destination, Destination::Aws(_)) {
            escaped = without_what_sqs_refuses(sending.body);
            sending.body = &escaped;
        }
        let headers = delivery
            .request_headers(sending, started_at)
            .map_err(|cause| Fault::Unexpected(format!("cannot build the request: {cause}")))?;

        let exchange: Exchange = match sending.destination {
            Destination::Url(url) => Box::pin(self.post(target, url, headers, sending)),
            Destination::Aws(aws) => {
                Box::pin(self.send_to_aws(aws, delivery, task, headers, sending.body))
            }
            Destination::Poll => unreachable!("the verdict is never to send to a poller"),
        };
        let sent = self.timer.time(exchange).await?;
        let duration = self.services.now().since(started_at);

        let settings = &target.webhook.settings;
        let mut header_names = settings.header_names.clone();
        if settings.oauth.is_some() {
            header_names.push("Authorization".to_owned());
        }
        let attempt = Attempt {
            number: delivery.next_attempt_number(),
            trigger: delivery.trigger(task),
            started_at,
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
            url: sending.destination.to_string(),
            outcome: sent.outcome,
            response: sent.response,
            resend_id: task.resend_id().cloned(),
            signing: Some(settings.signing),
            header_names,
        };
        Ok((attempt, sent.retry_after))
    }
}
