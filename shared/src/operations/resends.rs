//! Bulk resends.

use super::{
    argument_types::{Count, ExternalId, PeriodEnd},
    arguments::BadArgument,
    caller::{AnyCompany, Caller},
    command::commands,
    deliveries::check_type,
    error::Result,
    jobs::{JobReply, start_unless_running},
    webhooks::require_active,
};
use crate::{
    base::{
        ids::{CompanyId, EventId, WebhookRef},
        refusal::{Reason, Refusal},
        time::Time,
    },
    invalid, request,
    rules::{
        delivery::log_filter::{LogFilter, Statuses},
        event::EventType,
        job::{Job, ResendKey, USUAL_PACE, plan::Resend},
    },
};

commands! {
    /// Starts a job that resends a period's abandoned and held deliveries, oldest first.
    ResendMany { ..resend: BulkResend } -> JobReply,
    access: Manager, scope: OneCompany, example: {"from": "2026-03-01T00:00:00Z", "perSecond": 10};

    /// Starts a job like resendMany after an outage of your own, over all companies or the one that
    /// is named.
    ResendAll {
        /// True resends the deliveries that a shadow run held, and no others.
        shadow: Option<bool>,
        ..resend: BulkResend,
    } -> JobReply,
    access: Operator, scope: AnyCompany,
    example: {"from": "2026-03-01T00:00:00Z", "to": "2026-03-01T06:00:00Z"};
}

request! {
    /// The arguments that `resendMany` and `resendAll` share.
    pub struct BulkResend {
        /// Required, unless `missed` is true.
        from: Option<Time>,
        to: Option<PeriodEnd>,
        webhook_id: Option<WebhookRef>,
        event_type: Option<EventType>,
        event_id: Option<EventId>,
        external_id: Option<ExternalId>,
        /// `abandoned`, `held` or `retrying`, or `error` for all three. By default, the first two.
        status: Option<Statuses>,
        /// True starts at each webhook's `missedSince`, and leaves out what was dismissed.
        missed: Option<bool>,
        per_second: Count<USUAL_PACE, 1000>,
    }
}

impl ResendMany {
    async fn run(self, caller: &Caller<'_>) -> Result<JobReply> {
        let mut filter = self.resend.filter()?;
        check_type(filter.event_type.as_ref(), caller.services).await?;
        if let Some(id) = &self.resend.webhook_id {
            let webhook = caller.live_webhook(id).await?;
            require_active(&webhook)?;
            filter.webhook_id = Some(webhook.webhook_id);
        }
        let company = Some(&caller.company);
        start_resend(caller, company, company, filter, self.resend.per_second.0).await
    }
}

impl ResendAll {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<JobReply> {
        let shadow = self.shadow == Some(true);
        let filter = LogFilter {
            shadow,
            only_shadow: shadow,
            ..self.resend.filter()?
        };
        if self.resend.webhook_id.is_some() {
            let cause = invalid!("is not for resendAll; for one webhook, use resendMany");
            return Err(cause.about("webhookId").into());
        }
        if filter.shadow && filter.missed {
            let cause = BadArgument::Excludes { other: "missed" };
            return Err(cause.about("shadow").into());
        }
        check_type(filter.event_type.as_ref(), caller.services).await?;

        let company = caller.company.as_ref();
        start_resend(caller, None, company, filter, self.resend.per_second.0).await
    }
}

impl BulkResend {
    /// Checks the arguments, and makes the search for the deliveries to resend, over all webhooks.
    fn filter(&self) -> Result<LogFilter, Refusal> {
        let missed = self.missed == Some(true);
        if self.from.is_none() && !missed {
            return Err(BadArgument::Required.about("from"));
        }
        let filter = LogFilter {
            status: Statuses::of_failures(self.status.clone())?,
            event_type: self.event_type.clone(),
            event_id: self.event_id.clone(),
            external_id: self.external_id.as_ref().map(|id| id.0.clone()),
            from: self.from,
            to: self.to.map(|end| end.0),
            missed,
            ..LogFilter::default()
        };
        filter.check_period()?;
        Ok(filter)
    }
}

/// Starts a job of `owner` that searches `company`, or all. If one with the same arguments runs,
/// that is the reply.
async fn start_resend<Company>(
    caller: &Caller<'_, Company>,
    owner: Option<&CompanyId>,
    company: Option<&CompanyId>,
    filter: LogFilter,
    per_second: u32,
) -> Result<JobReply> {
    let services = caller.services;
    let key = ResendKey::new(&filter, per_second, company);
    let resend = Resend::new(filter, per_second, company.cloned(), services.now());
    let job = Job::resending(owner.cloned(), resend, services.now());
    start_unless_running(caller, job, key).await
}
