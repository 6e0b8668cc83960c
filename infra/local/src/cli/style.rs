//! Colours for the terminal. `anstream` removes them when the output is a pipe or `NO_COLOR` is set.

use anstyle::{AnsiColor, Style};
use pombo_shared::base::text::printable_lines;

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const FAINT: Style = Style::new().dimmed();

pub(super) fn time_of_day() -> String {
    format!(
        "{FAINT}{}{FAINT:#}",
        pombo_shared::services::system_clock()()
            .timestamp()
            .strftime("%H:%M:%SZ")
    )
}

/// Standard error, for a logger that writes whole lines.
pub(super) struct PrintableErrors;

impl std::io::Write for PrintableErrors {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        std::io::stderr()
            .write_all(printable_lines(&String::from_utf8_lossy(line)).as_bytes())
            .map(|()| line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub(super) fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
