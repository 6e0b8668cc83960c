//! Tickets, and the item that says that a webhook has some.
//!
//! A writer puts its ticket and then opens the line. A runner marks the line as closing and then looks for tickets. So
//! whichever comes second sees the other.

use super::{
    Slice, Store,
    changes::Changes,
    deliveries::webhook_key,
    expression::Write,
    item::{Item, encode, texts},
    reads::Query,
};
use crate::{
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::{
        ids::{CompanyId, WebhookId},
        time::Time,
    },
    rules::line::{Line, Ticket},
};

/// The value of `waiting`, which puts an item in the sweep's index.
pub(super) const WAITING: &str = "yes";

/// An item of the company itself, beside its lines.
pub(super) fn company_key(company: &CompanyId, place: &str) -> Item {
    texts([("lineKey", company), ("place", &place)])
}

fn line_key(company: &CompanyId, webhook: &WebhookId) -> Item {
    company_key(company, &format!("line#{webhook}"))
}

fn ticket_key(ticket: &Ticket) -> Item {
    texts([
        (
            "lineKey",
            &webhook_key(&ticket.work.company_id, &ticket.work.delivery_id.webhook()),
        ),
        ("place", &ticket.place),
    ])
}

/// Webhooks' lines, and the tickets in them.
#[derive(Clone, Copy)]
pub struct LinesStore<'a> {
    pub(super) store: &'a Store,
}

impl LinesStore<'_> {
    pub async fn add_ticket(self, ticket: &Ticket) -> Result<(), Fault> {
        self.store
            .write(Write::put(
                &self.store.lines_table,
                encode(ticket, ticket_key(ticket))?,
            ))
            .await
            .map(drop)
    }

    pub async fn remove_ticket(self, ticket: &Ticket) -> Result<(), Fault> {
        self.store
            .write(Write::delete(&self.store.lines_table, ticket_key(ticket)))
            .await
            .map(drop)
    }

    pub async fn first_tickets(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        count: usize,
    ) -> Result<Slice<Ticket>, Fault> {
        let mut query = Query::new(&self.store.lines_table, None, "lineKey = :line")
            .with(":line", webhook_key(company, webhook));
        // Otherwise they would fill the head of the line, unseen, until TTL takes them.
        query.finds_expired = true;
        self.store.query(&query, None, Some(count)).await
    }

    pub async fn of_company(self, company: &CompanyId) -> Result<Vec<Line>, Fault> {
        let query = Query::new(
            &self.store.lines_table,
            None,
            "lineKey = :company AND begins_with(#place, :line)",
        );
        self.store
            .query_all(&query.with(":company", company).with(":line", "line#"))
            .await
    }

    pub async fn is_open(self, company: &CompanyId, webhook: &WebhookId) -> Result<bool, Fault> {
        Ok(self
            .store
            .get(&self.store.lines_table, line_key(company, webhook))
            .await?
            .is_some_and(|line: Line| line.wake_at.is_some()))
    }

    /// With no time, the line is closing.
    pub async fn wake_at(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        at: Option<Time>,
    ) -> Result<(), Fault> {
        let changes = Changes::default()
            .set("format", LATEST_FORMAT)
            .set("webhookId", webhook)
            .set("waiting", WAITING)
            .set("wakeAt", at);
        self.store
            .write(changes.to(&self.store.lines_table, line_key(company, webhook)))
            .await
            .map(drop)
    }

    /// Does nothing if a writer has opened it again.
    pub async fn close(self, company: &CompanyId, webhook: &WebhookId) -> Result<(), Fault> {
        let close = Write::delete(&self.store.lines_table, line_key(company, webhook));
        self.store
            .write(close.only_if("attribute_not_exists(wakeAt)"))
            .await
            .map(drop)
    }
}
