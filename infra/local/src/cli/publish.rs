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
    event_check::{Accepted, Checker},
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
        let input = match self.sample.as_ref().zip(self.company.as_ref()) {
            Some((name, company)) => {
                Input::copy_of(checker.sample(name, company).await?.to_string().as_bytes())?
            }
            None => Input::open(self.file.as_deref())?,
        };
        if self.dry_run {
            return self.check(&checker, &input).await.map(drop);
        }
        let url = match (&self.queue_url, &self.target.function) {
            (Some(url), _) => url.clone(),
            (None, Some(_)) => {
                bail!("--function only checks the events; give that stack's --queue-url too")
            }
            (None, None) => self
                .target
                .data_dir
                .running_stack()?
                .events_queue_url
                .parse()?,
        };
        let total = self.check(&checker, &input).await?;
        let mut queue = EventQueue::at(url.clone()).await;
        for event in self.events(&input, "sending")? {
            queue.add(event?).await?;
        }
        queue.flush().await?;
        super::print(&format!("Published {} to {url}", counted(total, "event")))
    }

    async fn checker(&self) -> Result<Checker> {
        let local = self.target.data_dir.running_stack().ok();
        let is_for_local = local.is_some_and(|it| {
            self.queue_url
                .as_ref()
                .is_none_or(|url| url.as_str() == it.events_queue_url)
        });
        if is_for_local || self.target.function.is_some() {
            return Ok(Checker::Stack(self.target.connect().await?));
        }
        Checker::alone(self.queue_url.is_some())
    }

    /// Reports every refusal, and returns how many events there are if none is refused.
    async fn check(&self, checker: &Checker, input: &Input) -> Result<usize> {
        let mut events = self.events(input, "checking")?;
        let mut refusals = Refusals::default();
        let mut accepted = 0;
        while let Some(batch) = Some(next_batch(&mut events)).filter(|batch| !batch.is_empty()) {
            let mut results = checker
                .check(
                    batch
                        .iter()
                        .flatten()
                        .map(|entry| entry.text.as_str())
                        .collect(),
                )
                .await?
                .into_iter();
            for entry in batch {
                let mut body_of = |entry: Entry| {
                    let event = results
                        .next()
                        .context("the check left it out")
                        .and_then(|result| self.of_the_company(result?));
                    event.with_context(|| format!("line {}", entry.line))
                };
                match entry.and_then(&mut body_of) {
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

    fn of_the_company(&self, event: Accepted) -> Result<String> {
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

    fn show(&self, body: &str) -> Result<()> {
        match (self.dry_run, io::stdout().is_terminal()) {
            (false, _) => Ok(()),
            (true, true) => super::print(body),
            // A pipe gets the exact bytes.
            (true, false) => Ok(writeln!(io::stdout(), "{body}")?),
        }
    }

    fn events(
        &self,
        input: &Input,
        doing: &'static str,
    ) -> Result<impl Iterator<Item = Result<Entry>>> {
        let complete = |event: Entry| match &self.company {
            Some(company) => Entry {
                text: with_company(&event.text, company).unwrap_or(event.text),
                ..event
            },
            None => event,
        };
        Ok(input.entries(doing)?.map(move |event| event.map(complete)))
    }
}
