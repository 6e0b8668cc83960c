//! A file of JSON objects, or standard input, that is checked whole before anything is done with
//! it.

use std::{
    fs::File,
    io::{self, BufReader, Seek},
    path::Path,
};

use anyhow::{Context, Result, bail};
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
    pub(super) fn copy_of(mut source: impl io::Read) -> Result<Self> {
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
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(progress.wrap_read(file));
        Ok(JsonFile::new(BufReader::new(text)))
    }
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
