//! What a job is to do, and how far it has got.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::USUAL_PACE;
use crate::{
    base::{
        ids::{CompanyId, DeliveryId, EventId, WebhookId},
        position::Position,
        time::Time,
    },
    rules::{
        delivery::log_filter::LogFilter,
        webhook::{Webhook, follow_up::FollowUp},
    },
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Plan {
    Resend(Box<Resend>),
    EraseEvent {
        company_id: CompanyId,
        event_id: EventId,
        is_second_pass: bool,
    },
    EraseCompany {
        company_id: CompanyId,
        table: Table,
        position: Option<Position>,
        is_second_pass: bool,
    },
    Requeue {
        position: Option<Position>,
    },
    Reseal {
        key_version: u64,
        position: Option<Position>,
    },
}

/// In the order of an erasure: webhooks first, so that no new event is stored, and credentials next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr)]
#[serde(into = "usize", try_from = "usize")]
pub enum Table {
    Webhooks,
    Accounts,
    Deliveries,
    Events,
    /// A pass has been through them all.
    Finished,
}

impl Table {
    pub fn next(self) -> Self {
        Self::from_repr(self as usize + 1).unwrap_or(Self::Finished)
    }
}

impl From<Table> for usize {
    fn from(table: Table) -> Self {
        table as Self
    }
}

impl TryFrom<usize> for Table {
    type Error = &'static str;

    fn try_from(number: usize) -> Result<Self, Self::Error> {
        Self::from_repr(number).ok_or("no table has that number")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resend {
    pub filter: LogFilter,
    pub per_second: u32,
    /// Those still to search, the last one first.
    pub companies: Vec<CompanyId>,
    pub more_companies: MoreCompanies,
    /// The last delivery that was examined in the company being searched.
    pub after: Option<DeliveryId>,
    /// The earliest time for the next attempt, which keeps the pace.
    pub next_slot: Time,
    pub awaited: Vec<Awaited>,
    pub second_pass: Option<SecondPass>,
    /// Webhooks that take their resends more slowly than the job finds them, the one that has waited longest first.
    #[serde(default)]
    pub set_aside: VecDeque<SetAside>,
    /// Those of the company being searched that were set aside, which the main search passes by.
    #[serde(default)]
    pub left_out: Vec<WebhookId>,
    /// How many the search itself has skipped. Their rows do not show that the job has counted them.
    #[serde(default)]
    pub skipped_unmarked: u64,
    /// The follow-up for which the sweep started it, if no person did.
    pub catch_up_of: Option<FollowUp>,
}

/// A webhook that the job searches apart from the rest, so that it holds up no other.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetAside {
    pub company_id: CompanyId,
    pub webhook_id: WebhookId,
    /// The last delivery of it that was examined.
    pub after: Option<DeliveryId>,
    /// How many of its resends may wait unsent.
    pub allowance: usize,
}

/// Finds what a worker wrote as held after a reactivation, having read the webhook before it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SecondPass {
    pub company_id: CompanyId,
    pub at: Time,
}

impl Resend {
    /// Over one company, or else all.
    pub fn new(filter: LogFilter, per_second: u32, company: Option<CompanyId>, now: Time) -> Self {
        Self {
            // A period that ends in the future would keep the job running for as long as failures keep coming.
            filter: LogFilter {
                to: Some(filter.to.map_or(now, |to| to.min(now))),
                ..filter
            },
            per_second,
            more_companies: if company.is_some() {
                MoreCompanies::No
            } else {
                MoreCompanies::FromStart
            },
            companies: company.into_iter().collect(),
            after: None,
            next_slot: now,
            awaited: Vec::new(),
            second_pass: None,
            set_aside: VecDeque::new(),
            left_out: Vec::new(),
            skipped_unmarked: 0,
            catch_up_of: None,
        }
    }

    /// Of all that a webhook has missed.
    pub fn of_missed(webhook: &Webhook, now: Time) -> Self {
        Self::new(
            LogFilter::missed_by(&webhook.webhook_id),
            USUAL_PACE,
            Some(webhook.company_id.clone()),
            now,
        )
    }

    /// Whether the main search has yet to reach its end.
    pub fn has_companies_left(&self) -> bool {
        !self.companies.is_empty() || !matches!(self.more_companies, MoreCompanies::No)
    }

    /// Whether any other company may have deliveries that it has yet to queue.
    pub fn has_others_than(&self, company: &CompanyId) -> bool {
        let mut companies = self
            .companies
            .iter()
            .chain(self.set_aside.iter().map(|aside| &aside.company_id));
        !matches!(self.more_companies, MoreCompanies::No) || companies.any(|other| other != company)
    }

    pub fn has_more_to_search(&self) -> bool {
        self.has_companies_left() || !self.set_aside.is_empty()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MoreCompanies {
    FromStart,
    From(Position),
    No,
}

/// A resend whose attempt the job has not yet seen recorded.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Awaited {
    pub company_id: CompanyId,
    pub delivery_id: DeliveryId,
    pub due_at: Time,
    /// When to assume that its message was lost.
    pub requeue_at: Time,
}
