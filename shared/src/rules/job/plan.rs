//! What a job is to do, and how far it has got.

use std::collections::VecDeque;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::{USUAL_PACE, backfill::Backfill, queued::Awaited};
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

/// The kind of a job, with its arguments and its progress.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Plan {
    /// Sends again the deliveries that match a filter.
    Resend(Box<Resend>),
    /// Gives a webhook the kept events that it wants and never got.
    Backfill(Box<Backfill>),
    /// Erases one event's body and its deliveries, in two passes.
    EraseEvent {
        company_id: CompanyId,
        event_id: EventId,
        is_second_pass: bool,
    },
    /// Erases all that a company has, table by table, in two passes.
    EraseCompany {
        company_id: CompanyId,
        #[serde(deserialize_with = "table_by_name_or_number")]
        table: Table,
        position: Option<Position>,
        is_second_pass: bool,
    },
    /// Queues the head of each of a webhook's chains, after a reactivation or when order is turned
    /// off.
    ResumeKeys {
        company_id: CompanyId,
        webhook_id: WebhookId,
        position: Option<Position>,
    },
    /// Queues overdue deliveries again.
    Requeue { position: Option<Position> },
    /// Seals every webhook's credentials under one version of the key.
    Reseal {
        key_version: u64,
        position: Option<Position>,
    },
}

/// The table that an erasure has reached. It is stored by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Table {
    Webhooks,
    /// The webhooks' certificates, in the same table.
    Certificates,
    /// Their OAuth tokens, in the lines table.
    Tokens,
    Accounts,
    Deliveries,
    Events,
    /// A pass has been through them all.
    Finished,
}

impl Table {
    /// The table to erase after this one. Webhooks come first, so that no new event is stored, and
    /// all credentials next.
    pub fn next(self) -> Self {
        match self {
            Self::Webhooks => Self::Certificates,
            Self::Certificates => Self::Tokens,
            Self::Tokens => Self::Accounts,
            Self::Accounts => Self::Deliveries,
            Self::Deliveries => Self::Events,
            Self::Events | Self::Finished => Self::Finished,
        }
    }
}

/// Reads a table's name, or the number that formats 1 and 2 stored for it.
fn table_by_name_or_number<'de, D: Deserializer<'de>>(stored: D) -> Result<Table, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Name(Table),
        Number(u64),
    }

    match Stored::deserialize(stored)? {
        Stored::Name(table) => Ok(table),
        Stored::Number(0) => Ok(Table::Webhooks),
        Stored::Number(1) => Ok(Table::Accounts),
        Stored::Number(2) => Ok(Table::Deliveries),
        Stored::Number(3) => Ok(Table::Events),
        Stored::Number(4) => Ok(Table::Finished),
        Stored::Number(_) => Err(D::Error::custom("no table has that number")),
    }
}

/// A bulk resend: what it looks for, how far its search has got, and what it waits for.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resend {
    pub filter: LogFilter,
    pub per_second: u32,
    /// The companies still to search, the last one first.
    pub companies: Vec<CompanyId>,
    pub more_companies: MoreCompanies,
    /// The last delivery that was examined in the company being searched.
    pub after: Option<DeliveryId>,
    /// The earliest time for the next attempt, which keeps the pace.
    pub next_slot: Time,
    /// The resends that have been queued, and not yet counted.
    pub awaited: Vec<Awaited>,
    pub second_pass: Option<SecondPass>,
    /// Webhooks that take their resends more slowly than the job finds them, the one that has
    /// waited longest first.
    #[serde(default)]
    pub set_aside: VecDeque<SetAside>,
    /// The webhooks of the company being searched that were set aside, which the main search passes
    /// by.
    #[serde(default)]
    pub left_out: Vec<WebhookId>,
    /// How many the search itself has skipped. Their rows do not show that the job has counted
    /// them.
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

/// A later search of the same company. It finds what a worker wrote as held after a reactivation,
/// having read the webhook before it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SecondPass {
    pub company_id: CompanyId,
    pub at: Time,
}

impl Resend {
    /// A resend over one company, or else over all.
    pub fn new(filter: LogFilter, per_second: u32, company: Option<CompanyId>, now: Time) -> Self {
        // A period that ends in the future would keep the job running for as long as failures keep
        // coming.
        let end = filter.to.map_or(now, |to| to.min(now));
        let (companies, more_companies) = match company {
            Some(company) => (vec![company], MoreCompanies::No),
            None => (Vec::new(), MoreCompanies::FromStart),
        };

        Self {
            filter: LogFilter {
                to: Some(end),
                ..filter
            },
            per_second,
            companies,
            more_companies,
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

    /// A resend of all that a webhook has missed.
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
        !matches!(self.more_companies, MoreCompanies::No)
            || self.companies.iter().any(|other| other != company)
            || self
                .set_aside
                .iter()
                .any(|aside| aside.company_id != *company)
    }

    /// Whether the main search, or that of a webhook that was set aside, has yet to reach its end.
    pub fn has_more_to_search(&self) -> bool {
        self.has_companies_left() || !self.set_aside.is_empty()
    }
}

/// Where the scan for more companies to search goes on.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum MoreCompanies {
    FromStart,
    From(Position),
    No,
}

#[cfg(test)]
mod tests {

    use serde_json::{Value, json};

    use super::*;

    /// Each table in the order of an erasure, with its name and its old number.
    const TABLES: [(Table, &str, u64); 5] = [
        (Table::Webhooks, "webhooks", 0),
        (Table::Accounts, "accounts", 1),
        (Table::Deliveries, "deliveries", 2),
        (Table::Events, "events", 3),
        (Table::Finished, "finished", 4),
    ];

    fn erasure_at(table: Value) -> Value {
        json!({"eraseCompany": {
            "companyId": "42",
            "table": table,
            "position": null,
            "isSecondPass": false,
        }})
    }

    /// Reads the plan as the store does, from a DynamoDB attribute.
    fn table_of(plan: Value) -> Result<Table, serde_dynamo::Error> {
        let stored: serde_dynamo::AttributeValue = serde_dynamo::to_attribute_value(plan)?;
        match serde_dynamo::from_attribute_value(stored)? {
            Plan::EraseCompany { table, .. } => Ok(table),
            other => panic!("not an erasure: {other:?}"),
        }
    }

    fn company(id: &str) -> CompanyId {
        id.parse().unwrap()
    }

    fn resend_over(company: Option<CompanyId>) -> Resend {
        Resend::new(LogFilter::default(), 10, company, Time::from_millis(0))
    }

    #[test]
    fn an_erasure_stores_its_table_by_name() {
        for (table, name, _) in TABLES {
            let plan = Plan::EraseCompany {
                company_id: company("42"),
                table,
                position: None,
                is_second_pass: false,
            };

            assert_eq!(json!(plan), erasure_at(json!(name)));
            assert_eq!(table_of(json!(plan)).unwrap(), table);
        }
    }

    #[test]
    fn the_number_that_formats_1_and_2_stored_for_a_table_is_still_read() {
        for (table, _, number) in TABLES {
            assert_eq!(table_of(erasure_at(json!(number))).unwrap(), table);
        }
    }

    #[test]
    fn an_unknown_table_is_not_read() {
        for unknown in [json!(5), json!(-1), json!("lines")] {
            assert!(table_of(erasure_at(unknown)).is_err());
        }
    }

    #[test]
    fn an_erasure_goes_through_the_tables_in_order() {
        use Table::{Accounts, Certificates, Deliveries, Events, Finished, Tokens, Webhooks};
        let order = [
            Webhooks,
            Certificates,
            Tokens,
            Accounts,
            Deliveries,
            Events,
            Finished,
        ];
        for pair in order.windows(2) {
            assert_eq!(pair[0].next(), pair[1]);
        }
        assert_eq!(Table::Finished.next(), Table::Finished);
    }

    #[test]
    fn the_period_of_a_resend_ends_by_the_time_that_it_starts() {
        let now = Time::from_millis(100);
        for (asked, kept) in [(None, 100), (Some(101), 100), (Some(99), 99)] {
            let filter = LogFilter {
                to: asked.map(Time::from_millis),
                ..LogFilter::default()
            };

            let resend = Resend::new(filter, 10, None, now);

            assert_eq!(resend.filter.to, Some(Time::from_millis(kept)));
        }
    }

    #[test]
    fn a_resend_over_all_companies_has_others_before_it_has_listed_any() {
        let resend = resend_over(None);

        assert!(resend.has_companies_left());
        assert!(resend.has_others_than(&company("42")));
    }

    #[test]
    fn a_resend_over_one_company_has_no_others_and_ends_with_it() {
        let mut resend = resend_over(Some(company("42")));
        assert!(resend.has_more_to_search());
        assert!(!resend.has_others_than(&company("42")));

        resend.companies.pop();

        assert!(!resend.has_more_to_search());
    }

    #[test]
    fn a_webhook_that_was_set_aside_is_searched_after_its_company() {
        let mut resend = resend_over(Some(company("42")));
        resend.companies.pop();

        resend.set_aside.push_back(SetAside {
            company_id: company("42"),
            webhook_id: "wh_1".parse().unwrap(),
            after: None,
            allowance: 1,
        });

        assert!(!resend.has_companies_left());
        assert!(resend.has_more_to_search());
        assert!(resend.has_others_than(&company("43")));
    }
}
