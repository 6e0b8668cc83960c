//! Log lines carry ids, and never a secret, a URL or a payload.

use tracing::{Level, Subscriber};
use tracing_subscriber::{Layer, filter::Targets, fmt::MakeWriter, registry::LookupSpan};

/// Passes all of Pombo's own lines. Other crates' lines could hold a payload or a URL, so only
/// their errors pass.
pub fn filter() -> Targets {
    Targets::new()
        .with_default(Level::ERROR)
        .with_target("pombo", Level::DEBUG)
}

/// The filter where each byte is billed. It leaves out the `DEBUG` lines of an event that goes
/// well, which the event log has too, unless the function's log level in Lambda asks for them.
pub fn filter_in_lambda(log_level: Option<&str>) -> Targets {
    match log_level {
        Some("DEBUG" | "TRACE") => filter(),
        _ => filter().with_target("pombo", Level::INFO),
    }
}

/// Writes each event as one line of JSON, with its fields at the top level.
pub fn json_lines<S>(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) -> impl Layer<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false)
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false)
}
