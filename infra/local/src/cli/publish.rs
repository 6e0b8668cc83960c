//! `pombo publish`: checks every event first, and only then sends them.

use std::{
    fs::File,
    io::{self, BufReader, IsTerminal, Seek, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};
use pombo_shared::{
    base::{ids::CompanyId, text::printable},
    rules::event::{
        Event, EventType,
        samples::{sample, with_company},
    },
    services::system_clock,
};
use url::Url;

use super::{
    data_dir::DataDir,
    event_file::{EventFile, FileEvent},
    event_queue::EventQueue,
};

#[derive(Args)]
pub(super) struct Publish {
    /// One JSON object, an array, or JSON Lines; standard input if absent or -
    file: Option<PathBuf>,
    /// Send this type's sample event instead of a file
    #[arg(long, value_name = "TYPE", conflicts_with = "file", requires = "company")]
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
    data_dir: DataDir,
}

impl Publish {
    pub(super) async fn run(self) -> Result<()> {
        if self.dry_run {
            return self.check(&self.input()?).map(drop);
        }
        let url = match &self.queue_url {
            Some(url) => url.clone(),
            None => self.data_dir.running_stack()?.events_queue_url.parse()?,
        };
        let input = self.input()?;
        let total = self.check(&input)?;
        let mut queue = EventQueue::at(url.clone()).await;
        for event in self.events(&input, "sending")? {
            queue.add(event?).await?;
        }
        queue.flush().await?;
        super::print(&format!("Published {total} event{} to {url}", if total == 1 { "" } else { "s" }))
    }

    /// Always a file, because it is read twice and may be larger than memory.
    fn input(&self) -> Result<File> {
        let mut source: Box<dyn io::Read> = match (&self.file, self.sample.as_ref().zip(self.company.as_ref())) {
            (_, Some((event_type, company))) => Box::new(io::Cursor::new(sample(event_type, company).to_string())),
            (Some(path), _) if path.as_os_str() != "-" => {
                let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
                if file.metadata()?.is_file() {
                    return Ok(file);
                }
                Box::new(file)
            }
            _ => Box::new(io::stdin()),
        };
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut source, &mut copy).context("cannot read the events")?;
        Ok(copy)
    }

    /// Reports every refusal, and returns how many events there are if none is refused.
    fn check(&self, input: &File) -> Result<u64> {
        let parse = |event: FileEvent| {
            let (line, parsed) = (event.line, Event::parse(&event.text, "the-sqs-message-id", system_clock()()));
            let parsed = parsed.with_context(|| format!("line {line}"))?;
            let other = self.company.as_ref().filter(|company| **company != parsed.company_id);
            ensure!(
                other.is_none(),
                "line {line}: the event is of company {}, which --company does not name",
                parsed.company_id
            );
            Ok(parsed)
        };
        let (mut accepted, mut refused, mut first_reason) = (0, 0, None);
        for event in self.events(input, "checking")? {
            match event.and_then(parse) {
                Ok(event) if self.dry_run && io::stdout().is_terminal() => super::print(&event.body)?,
                // A pipe gets the exact bytes.
                Ok(event) if self.dry_run => writeln!(io::stdout(), "{}", event.body)?,
                Ok(_) => {}
                Err(reason) => {
                    refused += 1;
                    let reason = printable(&format!("{reason:#}")).into_owned();
                    // The first comes last, as the error itself.
                    if first_reason.is_some() {
                        eprintln!("{reason}")
                    } else {
                        first_reason = Some(reason)
                    }
                    continue;
                }
            }
            accepted += 1;
        }
        if let Some(reason) = first_reason {
            bail!("{reason} ({refused} refused, so nothing was sent)");
        }
        ensure!(accepted > 0, "the input holds no events");
        Ok(accepted)
    }

    fn events(&self, file: &File, doing: &'static str) -> Result<impl Iterator<Item = Result<FileEvent>>> {
        let complete = |event: FileEvent| match &self.company {
            Some(company) => FileEvent { text: with_company(&event.text, company).unwrap_or(event.text), ..event },
            None => event,
        };
        Ok(events(file, doing)?.map(move |event| event.map(complete)))
    }
}

/// From the start of the file, with a progress bar when it is large and a terminal is watching.
fn events(mut file: &File, doing: &'static str) -> Result<impl Iterator<Item = Result<FileEvent>>> {
    file.rewind()?;
    let bytes = file.metadata()?.len();
    let progress = if bytes > 1 << 20 { ProgressBar::new(bytes) } else { ProgressBar::hidden() };
    let progress = progress
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")?)
        .with_message(doing);
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(progress.wrap_read(file));
    Ok(EventFile::new(BufReader::new(text)))
}
