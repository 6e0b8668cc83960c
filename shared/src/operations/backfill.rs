//! Giving a webhook the kept events that it never got.

use super::{
    argument_types::{Count, PeriodEnd},
    caller::Caller,
    command::commands,
    deliveries::{BadTest, check_type},
    error::Result,
    jobs::{JobReply, start_unless_running},
    webhooks::require_active,
};
use crate::{
    base::{ids::WebhookRef, refusal::Reason, time::Time},
    reasons,
    rules::{
        delivery::log_filter::LogFilter,
        event::EventType,
        job::{Job, ResendKey, USUAL_PACE, backfill, plan::Plan},
    },
};

commands! {
    /// Starts a job that sends a webhook each kept event of a period that it wants now, and never
    /// got.
    Backfill {
        webhook_id: WebhookRef,
        from: Time,
        to: Option<PeriodEnd>,
        /// One of the webhook's types. By default, all of them.
        event_type: Option<EventType>,
        per_second: Count<USUAL_PACE, 1000>,
    } -> JobReply,
    access: Manager, scope: OneCompany,
    example: {"webhookId": "wh_ID", "from": "2026-03-01T00:00:00Z"};
}

reasons! {
    enum BadBackfill {
        Future { now: Time }: Invalid =>
            "está no futuro; agora são {now}", "is in the future; it is now {now}";
    }
}

impl Backfill {
    async fn run(self, caller: &Caller<'_>) -> Result<JobReply> {
        let now = caller.services.now();
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        require_active(&webhook)?;

        if self.from > now {
            return Err(BadBackfill::Future { now }.about("from").into());
        }
        check_type(self.event_type.as_ref(), caller.services).await?;
        if let Some(name) = self.event_type.clone()
            && !webhook.settings.event_types.matches(&name)
        {
            return Err(BadTest::OtherType { name }.about("eventType").into());
        }
        let filter = LogFilter {
            event_type: self.event_type,
            from: Some(self.from),
            to: self.to.map(|end| end.0),
            ..LogFilter::default()
        };
        filter.check_period()?;

        let webhooks = caller.services.store.webhooks();
        webhooks.extend_log_back(&webhook, self.from).await?;

        let company = caller.company.clone();
        let per_second = self.per_second.0;
        let key = ResendKey::of_backfill(&filter, per_second, &webhook);
        let plan =
            backfill::Backfill::new(company.clone(), webhook.webhook_id, filter, per_second, now);
        let job = Job::new(Some(company), Plan::Backfill(Box::new(plan)), now);
        start_unless_running(caller, job, key).await
    }
}
