//! Log lines carry ids, and never a secret, a URL or a payload.

use tracing::{Level, Subscriber};
use tracing_subscriber::{Layer, filter::Targets, fmt::MakeWriter, registry::LookupSpan};

/// Other crates' lines could hold a payload or a URL, so only their errors pass.
pub fn filter() -> Targets {
    Targets::new()
        .with_default(Level::ERROR)
        .with_target("pombo", Level::INFO)
}

pub fn json_lines<S>(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) -> impl Layer<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false);
    lines
        .json()
        .flatten_event(true)
        .with_current_span(false)
        .with_span_list(false)
}
