//! `pombo publish`: checks every event first, and only then sends them.

use std::{
    io,
    io::{IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use pombo_shared::{
    base::ids::CompanyId,
    rules::event::{EventType, intake::with_company},
};
use url::Url;

use super::{
    admin_function::{Target, next_batch},
    event_check::{Accepted, Checker, UnknownTypes, ordering_key},
    event_queue::{EventQueue, is_fifo},
    input::{Input, Refusals},
    json_file::Entry,
    style::counted,
};

#[derive(Args)]
pub(super) struct Publish {
    /// One JSON object, an array, or JSON Lines; standard input if absent or -
    file: Option<PathBuf>,
    /// Send this type's sample event instead of a file
    #[arg(
        long,
        value_name = "TYPE",
        conflicts_with = "file",
        requires = "company"
    )]
    sample: Option<EventType>,
    /// The company of the sample, or of the events that name none
    #[arg(long, value_name = "ID")]
    company: Option<CompanyId>,
    /// The events queue; without it, that of the running local stack
    #[arg(long, value_name = "URL")]
    queue_url: Option<Url>,
    /// Print the body that each event would get, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    target: Target,
}

impl Publish {
    pub(super) async fn run(self) -> Result<()> {
        let checker = self.checker().await?;
        let input = self.input(&checker).await?;
        if self.dry_run {
            return self.check(&checker, &input).await;
        }

        let url = self.events_queue_url()?;
        self.check(&checker, &input).await?;

        match self.queue_url {
            Some(_) => self.send_to_one_queue(&input, url).await,
            None => self.send_to_local_stack(&input, url).await,
        }
    }

    /// Sends every event to the queue that the user named.
    async fn send_to_one_queue(&self, input: &Input, url: Url) -> Result<()> {
        let mut queue = EventQueue::at(url.clone()).await;
        let (mut total, mut with_key) = (0, 0);
        for event in self.events(input, "sending")? {
            let event = event?;
            let key = ordering_key(&event.text);
            total += 1;
            with_key += usize::from(key.is_some());
            queue.add(event, key).await?;
        }
        queue.flush().await?;

        if with_key > 1 && !is_fifo(&url) {
            eprintln!(
                "warning: {with_key} events have an orderingKey, and a standard queue does not \
                 keep their order; the stack's OrderedEventsQueueUrl does"
            );
        }
        report(total, &url)
    }

    /// Sends the events that have a key to the FIFO queue, which keeps their order, and the others
    /// to the queue at `url`.
    async fn send_to_local_stack(&self, input: &Input, url: Url) -> Result<()> {
        let local = self.target.data_dir.running_stack()?;
        let fifo_url: Url = local.ordered_events_queue_url.parse()?;
        let mut standard = EventQueue::at(url.clone()).await;
        let mut fifo = EventQueue::at(fifo_url.clone()).await;

        let (mut without_key, mut with_key) = (0, 0);
        for event in self.events(input, "sending")? {
            let event = event?;
            let key = ordering_key(&event.text);
            let (queue, other, count) = match key {
                Some(_) => (&mut fifo, &mut standard, &mut with_key),
                None => (&mut standard, &mut fifo, &mut without_key),
            };
            // Only one batch waits at a time, so that a failure can name the first unsent line.
            other.flush().await?;
            queue.add(event, key).await?;
            *count += 1;
        }
        standard.flush().await?;
        fifo.flush().await?;

        report(without_key, &url)?;
        report(with_key, &fifo_url)
    }

    /// The sample event, if one is asked for, or else the file.
    async fn input(&self, checker: &Checker) -> Result<Input> {
        let (Some(name), Some(company)) = (&self.sample, &self.company) else {
            return Input::open(self.file.as_deref());
        };
        let sample = checker.sample(name, company).await?;
        Input::copy_of(sample.to_string().as_bytes())
    }

    /// The queue that `--queue-url` names, or else that of the running local stack.
    fn events_queue_url(&self) -> Result<Url> {
        if let Some(url) = &self.queue_url {
            return Ok(url.clone());
        }
        if self.target.function.is_some() {
            bail!("--function only checks the events; give that stack's --queue-url too");
        }
        let local = self.target.data_dir.running_stack()?;
        Ok(local.events_queue_url.parse()?)
    }

    /// Has the stack that will get the events check them, if it can be asked.
    async fn checker(&self) -> Result<Checker> {
        let local = self.target.data_dir.running_stack().ok();
        let is_for_local = local.is_some_and(|it| {
            let queues = [it.events_queue_url, it.ordered_events_queue_url];
            self.queue_url
                .as_ref()
                .is_none_or(|url| queues.contains(&url.to_string()))
        });
        if is_for_local || self.target.function.is_some() {
            return Ok(Checker::Stack(Box::new(self.target.connect().await?)));
        }

        match self.queue_url {
            Some(_) => Checker::alone(UnknownTypes::Allow),
            None => Checker::alone(UnknownTypes::Refuse),
        }
    }

    /// Reports every refusal, and fails if there is one.
    async fn check(&self, checker: &Checker, input: &Input) -> Result<()> {
        let mut events = self.events(input, "checking")?;
        let mut refusals = Refusals::default();
        let mut accepted = 0;

        while let Some(batch) = next_batch(&mut events) {
            // The checker gets only the entries that could be read, and has one result for each.
            let readable = batch.iter().flatten();
            let messages = readable.map(|entry| entry.text.as_str()).collect();
            let mut results = checker.check(messages).await?.into_iter();

            for entry in batch {
                let body = entry.and_then(|entry| {
                    self.accepted_body(&entry, results.next())
                        .with_context(|| format!("line {}", entry.line))
                });
                match body {
                    Ok(body) => {
                        accepted += 1;
                        self.show(&body)?;
                    }
                    Err(reason) => refusals.note(&reason),
                }
            }
        }

        refusals.end("nothing was sent")?;
        ensure!(accepted > 0, "the input holds no events");
        Ok(())
    }

    /// The body from an event's check. Fails if it was refused, is of another company, or does not
    /// suit the queue.
    fn accepted_body(&self, entry: &Entry, result: Option<Result<Accepted>>) -> Result<String> {
        let result = result.context("the check left it out")?;
        let event = result?;
        let is_its_own = self
            .company
            .as_ref()
            .is_none_or(|company| company.as_str() == event.company);
        ensure!(
            is_its_own,
            "the event is of company {}, which --company does not name",
            event.company
        );
        // Its group would become its key, so none is made up.
        let needs_key = self.queue_url.as_ref().is_some_and(is_fifo);
        ensure!(
            !needs_key || ordering_key(&entry.text).is_some(),
            "orderingKey: is required for a FIFO queue"
        );
        Ok(event.body)
    }

    /// Prints an event's body, on a dry run.
    fn show(&self, body: &str) -> Result<()> {
        if !self.dry_run {
            return Ok(());
        }
        if io::stdout().is_terminal() {
            return super::print(body);
        }
        // A pipe gets the exact bytes.
        Ok(writeln!(io::stdout(), "{body}")?)
    }

    /// Reads the events from the start, each as it will be sent, so that the check sees its size.
    fn events(
        &self,
        input: &Input,
        doing: &'static str,
    ) -> Result<impl Iterator<Item = Result<Entry>>> {
        let as_sent = |event: Entry| Entry {
            text: self.message_of(event.text),
            ..event
        };
        Ok(input.entries(doing)?.map(move |event| event.map(as_sent)))
    }

    /// Adds `--company` to an event that names none, and makes it fit for SQS.
    fn message_of(&self, event: String) -> String {
        let event = match &self.company {
            Some(company) => with_company(&event, company).unwrap_or(event),
            None => event,
        };
        // JSON may hold these two as they are, but SQS takes them only escaped.
        event
            .replace('\u{fffe}', "\\ufffe")
            .replace('\u{ffff}', "\\uffff")
    }
}

/// Says how many events went to a queue, if any did.
fn report(count: usize, queue: &Url) -> Result<()> {
    if count == 0 {
        return Ok(());
    }
    super::print(&format!("Published {} to {queue}", counted(count, "event")))
}
