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
    event_check::{Accepted, Checker, UnknownTypes},
    event_queue::EventQueue,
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
            self.check(&checker, &input).await?;
            return Ok(());
        }

        let url = self.events_queue_url()?;
        let total = self.check(&checker, &input).await?;

        let mut queue = EventQueue::at(url.clone()).await;
        for event in self.events(&input, "sending")? {
            queue.add(event?).await?;
        }
        queue.flush().await?;
        super::print(&format!("Published {} to {url}", counted(total, "event")))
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
            self.queue_url
                .as_ref()
                .is_none_or(|url| url.as_str() == it.events_queue_url)
        });
        if is_for_local || self.target.function.is_some() {
            return Ok(Checker::Stack(Box::new(self.target.connect().await?)));
        }

        match self.queue_url {
            Some(_) => Checker::alone(UnknownTypes::Allow),
            None => Checker::alone(UnknownTypes::Refuse),
        }
    }

    /// Reports every refusal, and returns how many events there are if none is refused.
    async fn check(&self, checker: &Checker, input: &Input) -> Result<usize> {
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
                    self.accepted_body(results.next())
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
        Ok(accepted)
    }

    /// The body from an event's check. Fails if it was refused, or is of another company.
    fn accepted_body(&self, result: Option<Result<Accepted>>) -> Result<String> {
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
