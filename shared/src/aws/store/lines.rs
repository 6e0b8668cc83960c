//! Tickets, and the item that says that a webhook has some.
//!
//! A writer puts its ticket and then opens the line. A runner marks the line as closing and then
//! looks for tickets. So whichever comes second sees the other.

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

/// The key of an item in the company's own partition of the lines table.
pub(super) fn company_key(company: &CompanyId, place: &str) -> Item {
    texts([("lineKey", company), ("place", &place)])
}

fn line_key(company: &CompanyId, webhook: &WebhookId) -> Item {
    company_key(company, &format!("line#{webhook}"))
}

/// The key of a ticket. Each webhook's tickets have a partition of their own.
fn ticket_key(ticket: &Ticket) -> Item {
    let line = webhook_key(&ticket.work.company_id, &ticket.work.delivery_id.webhook());
    texts([("lineKey", &line), ("place", &ticket.place)])
}

/// Webhooks' lines, and the tickets in them.
#[derive(Clone, Copy)]
pub struct LinesStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> LinesStore<'a> {
    /// Puts a ticket in its webhook's line. The caller then opens the line, with `wake_at`.
    pub async fn add_ticket(self, ticket: &Ticket) -> Result<(), Fault> {
        let item = encode(ticket, ticket_key(ticket))?;
        let put = Write::put(&self.store.lines_table, item);
        self.store.write(put).await.map(drop)
    }

    pub async fn remove_ticket(self, ticket: &Ticket) -> Result<(), Fault> {
        self.store
            .write(Write::delete(&self.store.lines_table, ticket_key(ticket)))
            .await
            .map(drop)
    }

    pub(crate) async fn ticket(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        place: &str,
    ) -> Result<Option<Ticket>, Fault> {
        let key = texts([
            ("lineKey", &webhook_key(company, webhook)),
            ("place", &place),
        ]);
        self.store.get(&self.store.lines_table, key).await
    }

    /// Reads the tickets at the head of a line. Expired ones are included, or they would fill the
    /// head of the line, unseen, until TTL takes them.
    pub async fn first_tickets(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        count: usize,
    ) -> Result<Slice<Ticket>, Fault> {
        let query = Query::new(&self.store.lines_table, "lineKey = :line")
            .with(":line", webhook_key(company, webhook))
            .including_expired();
        self.store.query(&query, None, Some(count)).await
    }

    /// Reads a company's lines that are open or closing.
    pub async fn of_company(self, company: &CompanyId) -> Result<Vec<Line>, Fault> {
        let condition = "lineKey = :company AND begins_with(#place, :line)";
        let query = Query::new(&self.store.lines_table, condition)
            .with(":company", company)
            .with(":line", "line#");
        self.store.query_all(&query).await
    }

    /// When the webhook's line next needs a runner. `None` if it is closed or closing.
    pub async fn wakes_at(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
    ) -> Result<Option<Time>, Fault> {
        let key = line_key(company, webhook);
        let line: Option<Line> = self.store.get(&self.store.lines_table, key).await?;
        Ok(line.and_then(|line| line.wake_at))
    }

    /// Opens a line, and sets when it next needs a runner. With no time, marks it as closing.
    pub async fn wake_at(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        at: Option<Time>,
    ) -> Result<(), Fault> {
        let update = self.waking(company, webhook, at);
        self.store.write(update).await.map(drop)
    }

    /// Opens a line that needs a runner by then, unless it is to get one sooner.
    pub async fn wake_by(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        by: Time,
    ) -> Result<(), Fault> {
        let update = self
            .waking(company, webhook, Some(by))
            .only_if("attribute_not_exists(wakeAt) OR wakeAt > :wakeAt");
        self.store.write(update).await.map(drop)
    }

    fn waking(self, company: &CompanyId, webhook: &WebhookId, at: Option<Time>) -> Write<'a> {
        Changes::default()
            .set("format", LATEST_FORMAT)
            .set("webhookId", webhook)
            .set("waiting", WAITING)
            .set("wakeAt", at)
            .to(&self.store.lines_table, line_key(company, webhook))
    }

    /// Deletes a line that is closing. Does nothing if a writer has opened it again.
    pub async fn close(self, company: &CompanyId, webhook: &WebhookId) -> Result<(), Fault> {
        let close = Write::delete(&self.store.lines_table, line_key(company, webhook));
        self.store
            .write(close.only_if("attribute_not_exists(wakeAt)"))
            .await
            .map(drop)
    }
}
