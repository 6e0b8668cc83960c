//! The format of what is stored or queued. Only what uses a newer format's features is marked with it, so that the
//! code of both can run side by side during a deploy.

use serde::Serialize;

use crate::rules::{
    account::{
        access::{ApiKey, Pass},
        audit::AuditEntry,
        member::Membership,
    },
    delivery::{Delivery, stats::Rollup},
    event::{
        AcceptedEvent, EventType,
        catalogue::{RegisteredType, TypeDetails},
        trace::Trace,
        type_pattern::TypePattern,
    },
    job::{Job, plan::Plan},
    line::{Ticket, traffic::Handover},
    notice::{Notification, OwedReport, StreakReport, own_event::OwnEvent},
    signing::Signing,
    webhook::Webhook,
};

/// The newest that this build reads.
pub(super) const LATEST_FORMAT: u32 = 2;

pub(super) trait Formatted: Serialize {
    fn format(&self) -> u32;
}

fn second_if(is_new: bool) -> u32 {
    if is_new { 2 } else { 1 }
}

impl Formatted for Webhook {
    fn format(&self) -> u32 {
        let settings = &self.settings;
        let has_one_old_type =
            matches!(settings.event_types.entries(), [TypePattern::Exactly(only)] if only.needs_no_catalogue());
        let has_old_scheme = matches!(settings.signing, Signing::Forsign | Signing::Xsign | Signing::Standard);
        let has_more = settings.was_retyped || settings.filter.is_some() || settings.uid.is_some();
        let is_sent_otherwise =
            settings.limits.is_set() || settings.catch_up || settings.previous_secret_expires_at.is_some();
        second_if(!has_one_old_type || has_more || is_sent_otherwise || !has_old_scheme)
    }
}

impl Formatted for AcceptedEvent {
    fn format(&self) -> u32 {
        second_if(!self.event.event_type.needs_no_catalogue() || self.event.source.is_some())
    }
}

impl Formatted for Delivery {
    fn format(&self) -> u32 {
        second_if(!self.event_type.needs_no_catalogue())
    }
}

impl Formatted for Job {
    fn format(&self) -> u32 {
        second_if(match &self.plan {
            Plan::Resend(resend) => {
                resend.filter.missed_since.is_some()
                    || resend.filter.event_type.as_ref().is_some_and(|it| !it.needs_no_catalogue())
            }
            Plan::EraseEvent { .. } | Plan::EraseCompany { .. } => false,
            Plan::Requeue { .. } | Plan::Reseal { .. } => true,
        })
    }
}

impl Formatted for OwedReport {
    fn format(&self) -> u32 {
        format_of(&self.report)
    }
}

impl Formatted for Notification {
    fn format(&self) -> u32 {
        format_of(&self.report)
    }
}

fn format_of(report: &StreakReport) -> u32 {
    second_if(!report.event_type.exactly().is_some_and(EventType::needs_no_catalogue))
}

/// Each of these kinds is always of one format.
macro_rules! of_format {
    ($format:literal: $($kind:ty),*) => {$(
        impl $crate::aws::format::Formatted for $kind {
            fn format(&self) -> u32 {
                $format
            }
        }
    )*};
}
pub(super) use of_format;

of_format!(1: ApiKey, Membership, Pass);
of_format!(2: AuditEntry, Rollup, Trace, Handover, Ticket, OwnEvent, RegisteredType, TypeDetails);
