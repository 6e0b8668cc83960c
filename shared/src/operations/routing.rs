//! What some types and a filter would get, told before a webhook is saved.

use futures::future::try_join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::{
    caller::Caller, command::commands, error::Result, json_arguments::FilterText,
    warnings::Warning, webhooks::resolve_types,
};
use crate::{
    aws::fault::Fault,
    rules::{
        event::{Channels, filter::Verdict, logged::LoggedEvent, type_pattern::EventTypes},
        webhook::subscription::Subscription,
    },
};

/// How many events are read at once. Each may be 1 MiB.
const READ_AT_ONCE: usize = 8;

commands! {
    /// Says how many of the company's latest 100 events these types and this filter would get.
    PreviewRouting {
        /// Names, or patterns such as `invoice.*` and `*`.
        event_types: EventTypes,
        /// An EventBridge event pattern over the event's data.
        filter: Option<FilterText>,
        channels: Option<Channels>,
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

        let mut subscription = Subscription::new(types, self.channels.unwrap_or_default(), filter)?;
        for events in caller.latest_events().await?.chunks(READ_AT_ONCE) {
            if subscription.is_spent() {
                break;
            }
            preview.checked += events.len();
            preview.matched += count_wanted(caller, events, &mut subscription).await?;
        }
        Ok(preview)
    }
}

/// Counts the events that the subscription wants. Only channels and a filter need to read them.
async fn count_wanted(
    caller: &Caller<'_>,
    events: &[LoggedEvent],
    subscription: &mut Subscription,
) -> Result<usize, Fault> {
    let of_its_types: Vec<_> = events
        .iter()
        .filter(|it| subscription.may_want(it))
        .collect();
    if !subscription.needs_whole_events() {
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
