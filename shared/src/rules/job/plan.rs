//! What a job is to do, and how far it has got.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    base::{
        ids::{CompanyId, DeliveryId, EventId},
        time::Time,
    },
    rules::delivery::log_filter::LogFilter,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Plan {
    Resend(Box<Resend>),
    EraseEvent { company_id: CompanyId, event_id: EventId, is_second_pass: bool },
    EraseCompany { company_id: CompanyId, table: Table, position: Option<Position>, is_second_pass: bool },
    Requeue { position: Option<Position> },
    Reseal { key_version: u64, position: Option<Position> },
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
            filter: LogFilter { to: Some(filter.to.map_or(now, |to| to.min(now))), ..filter },
            per_second,
            more_companies: if company.is_some() { MoreCompanies::No } else { MoreCompanies::FromStart },
            companies: company.into_iter().collect(),
            after: None,
            next_slot: now,
            awaited: Vec::new(),
            second_pass: None,
        }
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

/// The key at which a read of a table stopped.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Position(pub(crate) BTreeMap<String, String>);

impl Position {
    pub(crate) fn has_keys(&self, sorted_names: &[&str]) -> bool {
        self.0.keys().eq(sorted_names) && self.0.values().all(|value| (1..=1024).contains(&value.len()))
    }
}
