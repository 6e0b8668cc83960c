//! A file of JSON objects, or standard input, that is checked whole before anything is done with
//! it.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};
use pombo_shared::base::text::printable;

use super::json_file::{Entry, JsonFile};

/// The input as a file on disk, because it may be read twice and be larger than memory.
pub(super) struct Input(File);

impl Input {
    /// Opens a file, or standard input for no path or `-`. Anything but a plain file is copied.
    pub(super) fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| path.as_os_str() != "-") else {
            return Self::copy_of(io::stdin());
        };
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        if file.metadata()?.is_file() {
            Ok(Self(file))
        } else {
            Self::copy_of(file)
        }
    }

    /// Copies `source` to a temporary file.
    pub(super) fn copy_of(mut source: impl Read) -> Result<Self> {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut source, &mut copy).context("cannot read the input")?;
        Ok(Self(copy))
    }

    /// Reads the objects from the start. If the file is large and a terminal is watching, a
    /// progress bar shows `doing`.
    pub(super) fn entries(
        &self,
        doing: &'static str,
    ) -> Result<impl Iterator<Item = Result<Entry>>> {
        let mut file = &self.0;
        file.rewind()?;
        let bytes = file.metadata()?.len();
        let progress = if bytes > 1 << 20 {
            progress_bar(doing, bytes)?
        } else {
            ProgressBar::hidden()
        };
        let text = decoded(progress.wrap_read(file));
        Ok(JsonFile::new(BufReader::new(text)))
    }

    /// The text of the input's one object.
    pub(super) fn only_entry(&self) -> Result<String> {
        let mut entries = self.entries("reading")?;
        let first = entries.next().context("the input holds no JSON object")??;
        if let Some(second) = entries.next() {
            bail!("line {}: the input must hold only one object", second?.line);
        }
        Ok(first.text)
    }

    /// The whole input as text, unless it is over `max_bytes`.
    pub(super) fn text(&self, max_bytes: usize) -> Result<String> {
        let mut file = &self.0;
        file.rewind()?;
        let mut bytes = Vec::new();
        decoded(file)
            .take(max_bytes as u64 + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() <= max_bytes,
            "the input is larger than the limit of {max_bytes} bytes"
        );
        String::from_utf8(bytes).context("the text is not UTF-8; save the file as UTF-8")
    }
}

/// Drops a byte order mark, and turns the text into UTF-8 if that mark says that it is not.
fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

pub(super) fn progress_bar(doing: &'static str, total: u64) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")?;
    Ok(ProgressBar::new(total)
        .with_style(style)
        .with_message(doing))
}

/// Prints refusals in the order in which they come. The last one is the error itself, so each waits
/// for the next.
#[derive(Default)]
pub(super) struct Refusals {
    latest: Option<String>,
    count: usize,
}

impl Refusals {
    pub(super) fn note(&mut self, reason: &anyhow::Error) {
        self.count += 1;
        if let Some(earlier) = self.latest.replace(format!("{reason:#}")) {
            eprintln!("{}", printable(&earlier));
        }
    }

    /// Fails if anything was refused. `consequence` says what was therefore not done.
    pub(super) fn end(self, consequence: &str) -> Result<()> {
        match self.latest {
            Some(reason) => bail!("{reason} ({} refused, so {consequence})", self.count),
            None => Ok(()),
        }
    }
}
