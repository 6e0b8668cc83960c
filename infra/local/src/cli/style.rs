//! Colours for the terminal. `anstream` removes them when the output is a pipe or `NO_COLOR` is
//! set.

use anstyle::{AnsiColor, Style};
use pombo_shared::base::text::printable_lines;

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const FAINT: Style = Style::new().dimmed();

/// The time in UTC, dimmed, for the start of a line.
pub(super) fn time_of_day() -> String {
    let now = pombo_shared::services::system_clock()().timestamp();
    format!("{FAINT}{}{FAINT:#}", now.strftime("%H:%M:%SZ"))
}

/// Standard error with control characters made safe, for a logger that writes whole lines.
pub(super) struct PrintableErrors;

impl std::io::Write for PrintableErrors {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        let text = String::from_utf8_lossy(line);
        std::io::stderr().write_all(printable_lines(&text).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// A count with its noun, such as "1 event" or "2 events".
pub(super) fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
