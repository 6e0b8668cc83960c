//! What some types and a filter would get, told before or when a webhook is saved.

use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    caller::Caller, command::commands, error::Result, json_arguments::FilterText,
    webhooks::resolve_types,
};
use crate::{
    aws::{fault::Fault, store::log::Search},
    rules::{
        delivery::log_filter::LogFilter,
        event::{
            BodyForm,
            catalogue::Listed,
            filter::{Filter, Verdict},
            logged::{EventOutcome, LoggedEvent},
            samples::sample,
            type_pattern::EventTypes,
        },
        webhook::{
            subscription::Subscription,
            warnings::{self, FieldSearch},
        },
    },
    services::catalogue::Edition,
};

/// How many of the company's latest events a preview tries.
const PREVIEWED_EVENTS: usize = 100;
/// The most rows of the log that it reads to find them.
const READ_BUDGET: usize = 4000;
/// The most bytes of samples and schemas in which a filter's fields are looked for.
const MAX_DETAIL_BYTES: usize = 4 << 20;
/// How many events, or types' samples and schemas, are read at once.
const READ_AT_ONCE: usize = 8;

commands! {
    /// Says how many of the company's latest 100 events these types and this filter would get.
    PreviewRouting {
        /// Names, or patterns such as `invoice.*` and `*`.
        event_types: EventTypes,
        /// An EventBridge event pattern over the event's data.
        filter: Option<FilterText>,
    } -> RoutingPreview,
    access: Reader, scope: OneCompany,
    example: {"eventTypes": ["invoice.*"], "filter": {"currency": ["usd"]}};
}

#[derive(Serialize, ToSchema)]
pub struct RoutingPreview {
    /// Fewer than 100 if the company has fewer, or if they are very large.
    pub checked: usize,
    pub matched: usize,
    /// What saving a webhook with these arguments would warn of.
    pub warnings: Vec<Warning>,
}

/// Something that is allowed, but will probably make a webhook miss events.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Warning {
    /// `eventTypes` or `filter`.
    pub field: String,
    pub message: String,
}

impl PreviewRouting {
    async fn run(self, caller: &Caller<'_>) -> Result<RoutingPreview> {
        let edition = caller.services.catalogue().await?;
        let types = resolve_types(&self.event_types, &edition.catalogue, &[])?;
        let filter = self.filter.as_ref().map(|filter| filter.0.as_str());
        let mut preview = RoutingPreview {
            checked: 0,
            matched: 0,
            warnings: caller.warnings(&edition, &types, filter).await?,
        };

        let mut subscription = Subscription::new(types, filter)?;
        for events in latest_events(caller).await?.chunks(READ_AT_ONCE) {
            if subscription.is_spent() {
                break;
            }
            preview.checked += events.len();
            preview.matched += count_wanted(caller, events, &mut subscription).await?;
        }
        Ok(preview)
    }
}

/// The company's latest events, less the refused ones, which no webhook can get.
async fn latest_events(caller: &Caller<'_>) -> Result<Vec<LoggedEvent>, Fault> {
    let search = Search {
        company: &caller.company,
        filter: &LogFilter::default(),
        newest_first: true,
        after: None,
        expected: PREVIEWED_EVENTS,
    };
    let mut log = caller.services.store.log().open_events(search).await?;

    let mut events = Vec::new();
    let mut rows_read = 0;
    while events.len() < PREVIEWED_EVENTS
        && rows_read < READ_BUDGET
        && let Some(step) = log.next().await?
    {
        rows_read += step.cost;
        events.extend(step.event.filter(|it| it.outcome != EventOutcome::Refused));
    }
    Ok(events)
}

/// Counts the events that the subscription wants. Only a filter needs their bodies.
async fn count_wanted(
    caller: &Caller<'_>,
    events: &[LoggedEvent],
    subscription: &mut Subscription,
) -> Result<usize, Fault> {
    let of_its_types: Vec<_> = events
        .iter()
        .filter(|it| subscription.may_want(it))
        .collect();
    if !subscription.has_filter() {
        return Ok(of_its_types.len());
    }

    let store = caller.services.store.events();
    let reads = of_its_types
        .iter()
        .map(|event| store.get(&caller.company, &event.id));
    let kept = try_join_all(reads).await?;
    let wanted = kept
        .iter()
        .flatten()
        .filter(|kept| !kept.erased && subscription.judge(&kept.event) == Verdict::Matches);
    Ok(wanted.count())
}

impl Caller<'_> {
    /// What is doubtful in a webhook's types and filter, in the caller's language.
    pub(super) async fn warnings(
        &self,
        edition: &Edition,
        types: &EventTypes,
        filter: Option<&str>,
    ) -> Result<Vec<Warning>> {
        let mut doubts = warnings::about_types(types, &edition.catalogue);
        if let Some(filter) = filter {
            let mut search = FieldSearch::new(&Filter::parse(filter)?);
            let is_whole = self.look_for_fields(&mut search, edition, types).await?;

            // The nine named types always have an envelope.
            let intake = &self.services.settings.intake;
            let has_envelope = intake.body == BodyForm::Envelope
                || (types.first().exactly()).is_some_and(|it| intake.preset.named(it).is_some());
            doubts.extend(search.warnings(is_whole, has_envelope));
        }

        let warnings = doubts.into_iter().map(|doubt| Warning {
            field: doubt.field.join("."),
            message: doubt.reason.sentence(self.language),
        });
        Ok(warnings.collect())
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
