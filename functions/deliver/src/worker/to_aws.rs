//! An attempt to a queue, a topic or a bus in the company's own AWS account.

use pombo_shared::{
    aws::{
        company_accounts::{AwsMessage, CallError},
        fault::Fault,
    },
    base::text::digest,
    rules::{
        delivery::{Delivery, request::RequestHeaders, work::Task},
        webhook::{
            aws_target::AwsTarget,
            outcome::{AttemptOutcome, SendError, Taker},
        },
    },
};
use tokio::time::timeout;

use super::{Worker, exchange::Sent};

impl Worker<'_> {
    pub(super) async fn send_to_aws(
        &self,
        target: &AwsTarget,
        delivery: &Delivery,
        task: &Task,
        attributes: RequestHeaders,
        body: &str,
    ) -> Result<Sent, Fault> {
        // The delivery then shows as missed, and can be resent once the setting is back.
        let Some(accounts) = &self.services.company_accounts else {
            return Ok(Sent::failure(SendError::AwsOff, None));
        };

        // A FIFO target should drop a retry whose first try got through, but never a resend.
        let resend: Option<String> = task.resend_id().cloned().map(Into::into);
        let send = format!("{}#{}", delivery.delivery_id, resend.unwrap_or_default());
        let message = AwsMessage {
            body,
            attributes: &attributes,
            event_type: delivery.event_type.name(),
            group_id: match &delivery.ordering_key {
                Some(key) => key.as_str(),
                None => delivery.company_id.as_str(),
            },
            deduplication_id: &digest(&send, 32),
            is_test: delivery.test,
        };

        let time_limit = self.services.settings.request_timeout;
        match timeout(time_limit, accounts.send(target, &message, time_limit)).await {
            Ok(Ok(())) => Ok(Sent {
                outcome: AttemptOutcome::TakenBy(Taker::Aws),
                response: None,
                retry_after: None,
            }),
            Ok(Err(CallError::Company { error, code })) => Ok(Sent::failure(error, code)),
            Ok(Err(CallError::Own(fault))) => Err(fault),
            Err(_) => Ok(Sent::failure(SendError::Timeout, None)),
        }
    }
}
