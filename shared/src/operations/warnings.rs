//! Checks a webhook's types, filter and pace for what is probably a mistake.

use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::{caller::Caller, error::Result};
use crate::{
    aws::{fault::Fault, store::log::Search},
    base::refusal::Refusal,
    rules::{
        delivery::log_filter::LogFilter,
        event::{
            BodyForm,
            catalogue::Listed,
            filter::Filter,
            logged::{EventOutcome, LoggedEvent},
            samples::sample,
            type_pattern::EventTypes,
        },
        line::capacity::warning_about_pace,
        webhook::{
            Webhook,
            warnings::{self, FieldSearch},
        },
    },
    services::catalogue::Edition,
};

/// How many of the company's latest events are looked at.
const LATEST_EVENTS: usize = 100;
/// The most rows of the log that are read to find them.
const READ_BUDGET: usize = 4000;
/// The most bytes of samples and schemas in which a filter's fields are looked for.
const MAX_DETAIL_BYTES: usize = 4 << 20;
/// How many types' samples and schemas are read at once.
const READ_AT_ONCE: usize = 8;

/// Something that is allowed, but will probably make a webhook miss events or get them late.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Warning {
    /// `eventTypes`, `filter` or `perSecond`.
    pub field: String,
    pub message: String,
}

impl Caller<'_> {
    /// What is doubtful in a webhook, in the caller's language.
    pub(super) async fn warnings_about(
        &self,
        edition: &Edition,
        webhook: &Webhook,
    ) -> Result<Vec<Warning>> {
        let settings = &webhook.settings;
        let filter = settings.filter.as_deref();
        let mut warnings = self
            .warnings(edition, &settings.event_types, filter)
            .await?;

        if let Some(memory_mb) = self.services.deliver_memory_mb {
            let doubt = warning_about_pace(settings.limits, memory_mb);
            warnings.extend(doubt.map(|doubt| self.warning(doubt)));
        }
        Ok(warnings)
    }

    fn warning(&self, doubt: Refusal) -> Warning {
        Warning {
            field: doubt.field.join("."),
            message: doubt.reason.sentence(self.language),
        }
    }

    /// What is doubtful in a webhook's types and filter, in the caller's language.
    pub(super) async fn warnings(
        &self,
        edition: &Edition,
        types: &EventTypes,
        filter: Option<&str>,
    ) -> Result<Vec<Warning>> {
        let mut known: Vec<_> = edition.catalogue.listed().map(|it| it.name).collect();
        // A type that is being sent need not be in the catalogue.
        if !warnings::unknown_entries(types, &known).is_empty() {
            let latest = self.latest_events().await?;
            known.extend(latest.into_iter().filter_map(|event| event.event_type));
        }

        let mut doubts = warnings::about_types(types, &known);
        if let Some(filter) = filter {
            let mut search = FieldSearch::new(&Filter::parse(filter)?);
            let is_whole = self.look_for_fields(&mut search, edition, types).await?;

            // The nine named types always have an envelope.
            let intake = &self.services.settings.intake;
            let is_of_the_nine = |name| intake.preset.named(name).is_some();
            let has_envelope = intake.body == BodyForm::Envelope
                || types.first().exactly().is_some_and(is_of_the_nine);
            doubts.extend(search.warnings(is_whole, has_envelope));
        }

        Ok(doubts.into_iter().map(|it| self.warning(it)).collect())
    }

    /// The company's latest events, less the refused ones, which no webhook can get.
    pub(super) async fn latest_events(&self) -> Result<Vec<LoggedEvent>, Fault> {
        let search = Search {
            company: &self.company,
            filter: &LogFilter::default(),
            newest_first: true,
            after: None,
            expected: LATEST_EVENTS,
        };
        let mut log = self.services.store.log().open_events(search).await?;

        let mut events = Vec::new();
        let mut rows_read = 0;
        while events.len() < LATEST_EVENTS
            && rows_read < READ_BUDGET
            && let Some(step) = log.next().await?
        {
            rows_read += step.cost;
            events.extend(step.event.filter(|it| it.outcome != EventOutcome::Refused));
        }
        Ok(events)
    }

    /// Looks in each of the types until all the fields are found. False if the budget ran out.
    async fn look_for_fields(
        &self,
        search: &mut FieldSearch,
        edition: &Edition,
        types: &EventTypes,
    ) -> Result<bool> {
        let listed: Vec<Listed> = edition
            .catalogue
            .listed()
            .filter(|listed| types.matches(&listed.name))
            .collect();

        let mut bytes_read = 0;
        for some in listed.chunks(READ_AT_ONCE) {
            if search.has_found_all() {
                break;
            }
            if bytes_read > MAX_DETAIL_BYTES {
                return Ok(false);
            }
            let reads = some.iter().map(|it| edition.details(self.services, it));
            for (listed, details) in some.iter().zip(try_join_all(reads).await?) {
                bytes_read += listed.registered.map_or(0, |it| it.detail_bytes);
                if let Some(data) = &details.sample {
                    search.look_in_sample(data);
                }
                if let Some(schema) = details.schema.as_ref().and_then(|it| it.parse().ok()) {
                    search.look_in_schema(&schema);
                }
                if listed.built_in.is_some() {
                    let sample = sample(listed, &details, &self.company);
                    let intake = &self.services.settings.intake;
                    let event = intake.sample_event(&sample, self.services.now())?;
                    search.look_in_sample(event.data());
                }
            }
        }
        Ok(true)
    }
}
