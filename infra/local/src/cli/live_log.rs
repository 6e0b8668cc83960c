//! The functions' log as one readable line for each thing that happens.

use std::{collections::BTreeMap, fmt::Debug};

use pombo_shared::base::text::printable;
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{Layer, layer::Context};

use super::style::{BAD, FAINT, GOOD, WARNING, time_of_day};

/// A `tracing` layer that prints to standard output.
pub(super) struct LiveLog;

/// A log event's fields, as text that is safe to print.
#[derive(Default)]
struct Fields(BTreeMap<&'static str, String>);

impl tracing::field::Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), printable(value).into_owned());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl<S: Subscriber> Layer<S> for LiveLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);

        // A field that goes into the sentence is taken out. The rest follow it as `name=value`.
        let mut take = |name| fields.0.remove(name).unwrap_or_default();
        let message = take("message");
        let company = take("companyId");
        let event_id = take("eventId");
        let (headline, details) = match message.as_str() {
            // Its deliveries follow at once, and say more.
            "accepted" => return,
            "attempt" => {
                let number = take("number");
                let outcome = take("outcome");
                let ms = take("ms");
                (
                    take("status"),
                    format!("attempt {number} → {outcome} in {ms} ms"),
                )
            }
            "not sent" => (take("status"), "nothing sent".to_owned()),
            "unmatched" => (
                message,
                format!("no webhook listens to {}", take("eventType")),
            ),
            "refused" => (message, take("reason")),
            _ => (message, String::new()),
        };

        let colour = match (headline.as_str(), *event.metadata().level()) {
            ("delivered", _) => GOOD,
            ("abandoned" | "refused" | "suspended", _) | (_, Level::ERROR) => BAD,
            _ => WARNING,
        };
        let subject = if company.is_empty() {
            String::new()
        } else {
            format!("company {company} {event_id}  ")
        };
        let rest: String = fields
            .0
            .iter()
            .map(|(name, value)| format!("  {name}={value}"))
            .collect();
        anstream::println!(
            "{} {colour}{headline:<9}{colour:#} {subject}{details}{FAINT}{rest}{FAINT:#}",
            time_of_day()
        );
    }
}
