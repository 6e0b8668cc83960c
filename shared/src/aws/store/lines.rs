//! Tickets, and the item that says that a webhook has some.
//!
//! A writer puts its ticket and then opens the line. A runner marks the line as closing and then
//! looks for tickets. So whichever comes second sees the other.
//!
//! A ticket that comes by itself to a closed line is its *opener*, and is stored in the line's own
//! item. That is deleted with the opener, unless a writer has opened it for other tickets.

use futures::future::try_join_all;

use super::{
    Slice, Store,
    calls::Written,
    changes::Changes,
    deliveries::webhook_key,
    expression::Write,
    item::{Item, attribute, encode, texts},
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

/// The changes that keep a line's item whole, and in the sweep's index under a key of its own.
fn line_changes(webhook: &WebhookId) -> Changes {
    Changes::default()
        .set("format", LATEST_FORMAT)
        .set("webhookId", webhook)
        .set("waiting", webhook)
}

/// Webhooks' lines, and the tickets in them.
#[derive(Clone, Copy)]
pub struct LinesStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> LinesStore<'a> {
    /// Puts tickets in their webhook's line, and sees that it is open. True if the caller must now
    /// call the company's runner.
    pub async fn park(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        tickets: &[Ticket],
    ) -> Result<bool, Fault> {
        // Late work means that the workers are behind, and then the line is probably open. A look
        // at it first would only hold a worker for one more call.
        if let [only] = tickets
            && !only.work.is_late(self.store.now())
            && self.open_with(company, webhook, only).await?
        {
            return Ok(true);
        }

        try_join_all(tickets.iter().map(|ticket| self.add_ticket(ticket))).await?;
        match self.get(company, webhook).await? {
            Some(line) if line.takes_tickets() => Ok(false),
            Some(line) if line.alone => self.join_opener(company, webhook).await,
            _ => {
                self.wake_at(company, webhook, self.store.now()).await?;
                Ok(true)
            }
        }
    }

    /// Puts a poller's ticket in its webhook's line, and sees that the line is due by its deadline.
    pub async fn leave_for_poller(self, ticket: &Ticket) -> Result<(), Fault> {
        let deadline = ticket.polled_until.unwrap_or(self.store.now());
        let company = &ticket.work.company_id;
        let webhook = &ticket.work.delivery_id.webhook();
        self.add_ticket(ticket).await?;

        let line = self.get(company, webhook).await?;
        if line.is_some_and(|line| line.takes_tickets() && line.wake_at <= Some(deadline)) {
            return Ok(());
        }
        self.wake_by(company, webhook, deadline).await
    }

    /// Makes the ticket the opener of a closed line. False if the line is open, unless an earlier
    /// try has opened it with this very ticket.
    async fn open_with(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        ticket: &Ticket,
    ) -> Result<bool, Fault> {
        // A write whose condition fails costs five times as much as this read.
        if let Some(line) = self.get(company, webhook).await? {
            return Ok(line.opener.is_some_and(|it| it.place == ticket.place));
        }

        // Meeting our own opener means that the SDK repeated a call that had worked.
        let is_closed =
            "attribute_not_exists(lineKey) OR (#alone = :alone AND #opener.#place = :place)";
        let open = line_changes(webhook)
            .set("wakeAt", self.store.now())
            .set("opener", ticket)
            .set("alone", true)
            .to(&self.store.lines_table, line_key(company, webhook))
            .only_if(is_closed)
            .with(":place", &ticket.place);
        Ok(self.store.write(open).await?.is_done())
    }

    /// Makes a line that had only its opener take other tickets. True if it had closed meanwhile,
    /// and so needs a runner again.
    async fn join_opener(self, company: &CompanyId, webhook: &WebhookId) -> Result<bool, Fault> {
        let now = self.store.now();
        let join = line_changes(webhook)
            .set_if_absent("wakeAt", now)
            .remove(&["alone", "closing"])
            .to(&self.store.lines_table, line_key(company, webhook));
        let Written::Done(Some(line)) = self.store.write(join).await? else {
            return Ok(true);
        };
        Ok(line.get("wakeAt") == Some(&attribute(now)))
    }

    async fn add_ticket(self, ticket: &Ticket) -> Result<(), Fault> {
        let item = encode(ticket, ticket_key(ticket))?;
        let put = Write::put(&self.store.lines_table, item);
        self.store.write(put).await.map(drop)
    }

    /// Removes a line's opener, and the line with it if no other ticket has come.
    pub async fn remove_opener(self, opener: &Ticket) -> Result<(), Fault> {
        let table = &self.store.lines_table;
        let key = line_key(&opener.work.company_id, &opener.work.delivery_id.webhook());
        let close = Write::delete(table, key.clone())
            .only_if("#opener.#place = :place AND attribute_exists(#alone)")
            .with(":place", &opener.place);
        if self.store.write(close).await?.is_done() {
            return Ok(());
        }

        let remove = Write::update(table, key, "REMOVE #opener")
            .only_if("#opener.#place = :place AND attribute_not_exists(#alone)")
            .with(":place", &opener.place);
        self.store.write(remove).await.map(drop)
    }

    /// Removes different tickets together. None may be an opener.
    pub async fn remove_tickets(self, tickets: &[Ticket]) -> Result<(), Fault> {
        let keys: Vec<_> = tickets.iter().map(ticket_key).collect();
        self.store.delete_all(&self.store.lines_table, &keys).await
    }

    pub(crate) async fn remove_ticket(self, ticket: &Ticket) -> Result<(), Fault> {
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

    /// Reads the tickets at the head of a line, less its opener. Expired ones are included, or they
    /// would fill the head of the line, unseen, until TTL takes them.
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

    /// Reads a webhook's line. `None` if it is closed.
    pub async fn get(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
    ) -> Result<Option<Line>, Fault> {
        let key = line_key(company, webhook);
        self.store.get(&self.store.lines_table, key).await
    }

    /// Opens a line, and sets when it next needs a runner.
    pub async fn wake_at(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
        at: Time,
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
        let is_later = "attribute_not_exists(wakeAt) OR wakeAt > :wakeAt \
            OR (attribute_exists(#closing) AND attribute_not_exists(#opener))";
        let update = self.waking(company, webhook, by).only_if(is_later);
        match self.store.write(update).await? {
            Written::Refused {
                found: Some(line), ..
            } if line.contains_key("opener") => self.join_opener(company, webhook).await.map(drop),
            _ => Ok(()),
        }
    }

    /// The write that sets a line's time. It also ends its closing and its being alone, since
    /// another writer may have opened it with a ticket since this one looked.
    fn waking(self, company: &CompanyId, webhook: &WebhookId, at: Time) -> Write<'a> {
        line_changes(webhook)
            .set("wakeAt", at)
            .remove(&["alone", "closing"])
            .to(&self.store.lines_table, line_key(company, webhook))
    }

    /// Marks a line as closing. It stays due, so that the sweep finds it if its runner dies now.
    pub async fn begin_closing(
        self,
        company: &CompanyId,
        webhook: &WebhookId,
    ) -> Result<(), Fault> {
        let mark = line_changes(webhook)
            .set_if_absent("wakeAt", self.store.now())
            .set("closing", true)
            .to(&self.store.lines_table, line_key(company, webhook));
        self.store.write(mark).await.map(drop)
    }

    /// Deletes a line that is closing. Does nothing if a writer has opened it again.
    pub async fn close(self, company: &CompanyId, webhook: &WebhookId) -> Result<(), Fault> {
        let close = Write::delete(&self.store.lines_table, line_key(company, webhook))
            .only_if("attribute_exists(#closing) AND attribute_not_exists(#opener)");
        self.store.write(close).await.map(drop)
    }
}
