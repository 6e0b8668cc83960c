//! Bulk resends.

use super::{
    argument_types::{Count, ExternalId, PeriodEnd},
    caller::{AnyCompany, Caller},
    command::commands,
    deliveries::check_type,
    error::Result,
    jobs::{JobReply, start_job},
    webhooks::require_active,
};
use crate::{
    base::{
        ids::{CompanyId, EventId, WebhookId},
        refusal::{Reason, Refusal},
        time::Time,
    },
    invalid, reasons, request,
    rules::{
        delivery::{
            DeliveryStatus::{self, Abandoned, Held},
            log_filter::{LogFilter, Statuses},
        },
        event::EventType,
        job::{
            USUAL_PACE,
            plan::{Plan, Resend},
        },
    },
};

commands! {
    /// Starts a job that resends a period's abandoned and held deliveries, oldest first.
    ResendMany { ..resend: BulkResend } -> JobReply,
    access: Manager, scope: OneCompany, example: {"from": "2026-03-01T00:00:00Z", "perSecond": 10};

    /// Starts a job like resendMany after an outage of your own, over all companies or the one that is named.
    ResendAll { ..resend: BulkResend } -> JobReply,
    access: Operator, scope: AnyCompany, example: {"from": "2026-03-01T00:00:00Z", "to": "2026-03-01T06:00:00Z"};
}

request! {
    pub struct BulkResend {
        from: Time,
        to: Option<PeriodEnd>,
        webhook_id: Option<WebhookId>,
        event_type: Option<EventType>,
        event_id: Option<EventId>,
        external_id: Option<ExternalId>,
        /// `abandoned` or `held`. Both by default.
        status: Option<Statuses>,
        per_second: Count<USUAL_PACE, 1000>,
    }
}

reasons! {
    pub enum BadResend {
        NotMissed { status: DeliveryStatus }: Invalid =>
            "um reenvio em massa abrange entregas abandonadas e retidas, e não {status}",
            "a bulk resend takes abandoned and held deliveries, not {status}";
    }
}

impl ResendMany {
    async fn run(self, caller: &Caller<'_>) -> Result<JobReply> {
        check_type(self.resend.event_type.as_ref(), caller.services).await?;
        let webhook = self.resend.webhook_id.clone();
        let plan = self.resend.plan(Some(&caller.company), caller.services.now())?;
        if let Some(id) = &webhook {
            require_active(&caller.live_webhook(id).await?)?;
        }
        start_job(caller, Some(&caller.company), plan).await
    }
}

impl ResendAll {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<JobReply> {
        if self.resend.webhook_id.is_some() {
            return Err(invalid!("is not for resendAll; for one webhook, use resendMany").about("webhookId").into());
        }
        check_type(self.resend.event_type.as_ref(), caller.services).await?;
        start_job(caller, None, self.resend.plan(caller.company.as_ref(), caller.services.now())?).await
    }
}

impl BulkResend {
    fn plan(self, company: Option<&CompanyId>, now: Time) -> Result<Plan, Refusal> {
        let Self { from, to, webhook_id, event_type, event_id, external_id, status, per_second } = self;
        let status = status.filter(|status| !status.0.is_empty()).unwrap_or(Statuses([Abandoned, Held].into()));
        if let Some(&status) = status.0.iter().find(|status| !matches!(status, Abandoned | Held)) {
            return Err(BadResend::NotMissed { status }.about("status"));
        }
        let (external_id, to) = (external_id.map(|id| id.0), to.map(|end| end.0));
        let filter = LogFilter {
            webhook_id,
            status,
            event_type,
            event_id,
            external_id,
            from: Some(from),
            to,
            missed_since: None,
        };
        filter.check_period()?;
        Ok(Plan::Resend(Box::new(Resend::new(filter, per_second.0, company.cloned(), now))))
    }
}
