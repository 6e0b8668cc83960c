//! Signs and sends one POST.

use http::{HeaderMap, HeaderName, HeaderValue};
use pombo_shared::{
    Fault,
    rules::{
        attempt::{Attempt, Outcome},
        delivery::Delivery,
        time::Time,
        webhook::signing::Signable,
        work::Task,
    },
    sender::Post,
};

use crate::{Target, Worker, redaction::excerpt};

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
        let url = &target.webhook.url;
        let headers = headers(delivery, target, body, started_at)
            .map_err(|cause| Fault::Unexpected(format!("cannot build the request: {cause}")))?;
        let (outcome, response) =
            match self.transport.post(Post { url: url.clone(), headers, body: body.to_owned() }).await {
                Ok(reply) => (
                    Outcome::StatusCode(reply.status),
                    Some(excerpt(&String::from_utf8_lossy(&reply.body_start), reply.is_whole, &target.credentials)),
                ),
                Err(error) => (Outcome::Error(error), None),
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

fn headers(
    delivery: &Delivery,
    target: &Target,
    body: &str,
    at: Time,
) -> Result<HeaderMap, Box<dyn std::error::Error>> {
    let delivery_id = delivery.delivery_id.as_str();
    let signable = Signable { delivery_id, event_type: delivery.event_type.name(), body, at };
    let mut own = vec![
        ("Content-Type", "application/json".to_owned()),
        ("Webhook-Id", delivery_id.to_owned()),
        ("Webhook-Attempt", delivery.next_attempt_number().to_string()),
    ];
    own.extend(delivery.test.then(|| ("Webhook-Test", "true".to_owned())));
    own.extend(target.webhook.signing.headers(&target.credentials.secret, &signable)?);
    let all = own.iter().map(|(name, value)| (*name, value.as_str())).chain(target.credentials.headers.iter());
    all.map(|(name, value)| Ok((HeaderName::try_from(name)?, HeaderValue::try_from(value)?))).collect()
}
