//! Which of a company's webhooks an event goes to.

use super::Webhook;
use crate::{
    base::{ids::WebhookId, refusal::Refusal},
    rules::event::{
        Event,
        filter::{Filter, Sieve},
        type_pattern::EventTypes,
    },
};

/// All that ingest needs of a company's webhooks.
#[derive(Debug, Default)]
pub struct Routes(Vec<Route>);

#[derive(Debug)]
struct Route {
    webhook_id: WebhookId,
    event_types: EventTypes,
    filter: Option<Filter>,
    bytes: usize,
}

#[derive(Default)]
pub struct Routing {
    pub targets: Vec<WebhookId>,
    /// Those that listen to the type, but whose filters said no.
    pub filtered: Vec<WebhookId>,
    /// The filters took all the comparisons that one event may have, so some passed it unchecked.
    pub is_unchecked: bool,
}

impl Routes {
    pub fn of(webhooks: Vec<Webhook>) -> Result<Self, Refusal> {
        let route = |Webhook { webhook_id, settings, .. }| {
            // A rough size in memory, for the cache.
            let bytes =
                200 + 100 * settings.event_types.entries().len() + 40 * settings.filter.as_ref().map_or(0, String::len);
            let filter = settings.filter.as_deref().map(Filter::parse).transpose()?;
            Ok(Route { webhook_id, event_types: settings.event_types, filter, bytes })
        };
        webhooks.into_iter().filter(|webhook| !webhook.is_deleted()).map(route).collect::<Result<_, _>>().map(Self)
    }

    pub fn route(&self, event: &Event) -> Routing {
        let (mut sieve, mut routing) = (Sieve::new(event.data()), Routing::default());
        for route in self.0.iter().filter(|route| route.event_types.matches(&event.event_type)) {
            let passes = route.filter.as_ref().is_none_or(|filter| sieve.passes(filter));
            if passes { &mut routing.targets } else { &mut routing.filtered }.push(route.webhook_id.clone());
        }
        Routing { is_unchecked: sieve.is_exhausted(), ..routing }
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|route| route.bytes).sum()
    }
}
