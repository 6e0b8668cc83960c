//! Colours for the terminal. `anstream` removes them when the output is a pipe or `NO_COLOR` is set.

use anstyle::{AnsiColor, Style};

pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default();
pub(super) const FAINT: Style = Style::new().dimmed();

pub(super) fn time_of_day() -> String {
    format!("{FAINT}{}{FAINT:#}", pombo_shared::services::system_clock()().timestamp().strftime("%H:%M:%SZ"))
}
