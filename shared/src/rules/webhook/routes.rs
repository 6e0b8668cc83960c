//! Which of a company's webhooks an event goes to.

use std::slice;

use super::Webhook;
use crate::{
    base::{ids::WebhookId, refusal::Refusal},
    rules::event::{
        Channels, Event,
        filter::{Filter, FilterMatcher, MAX_STEPS, Verdict},
        type_pattern::EventTypes,
    },
};

/// The memory that one company's parsed filters may keep. The rest stay as text, and are parsed for
/// each event.
const MAX_PARSED_BYTES: usize = 2 << 20;
/// Upper estimates of a route's memory, apart from its filter.
const BYTES_PER_ROUTE: usize = 200;
const BYTES_PER_TYPE: usize = 200;
const BYTES_OF_CHANNELS: usize = 2000;
/// From this size up, the index of an event's data can take megabytes.
const LARGE_DATA_BYTES: usize = 16 * 1024;

/// All that ingest needs of a company's webhooks.
#[derive(Debug, Default)]
pub struct Routes {
    routes: Vec<Route>,
    bytes: usize,
}

#[derive(Debug)]
struct Route {
    webhook_id: WebhookId,
    event_types: EventTypes,
    channels: Channels,
    filter: Option<KeptFilter>,
    is_ordered: bool,
}

#[derive(Debug)]
enum KeptFilter {
    Parsed(Filter),
    Text(String),
}

/// Routes one event a webhook at a time, so that its caller can let other events go in between.
pub struct Router<'a> {
    event: &'a Event,
    remaining: slice::Iter<'a, Route>,
    matcher: FilterMatcher<'a>,
    has_parsed_a_filter: bool,
    routing: Routing,
}

/// The webhooks that listen to an event's type, sorted by what their channels and filters said.
#[derive(Default)]
pub struct Routing {
    pub targets: Vec<WebhookId>,
    /// Those whose filters said no.
    pub filtered: Vec<WebhookId>,
    /// Those whose filters used up their steps, and which get no delivery either.
    pub too_costly: Vec<WebhookId>,
    /// Those that listen only on other channels.
    pub other_channel: Vec<WebhookId>,
}

impl Routes {
    /// The routes of all but the deleted webhooks. Filters are kept parsed up to
    /// `MAX_PARSED_BYTES`.
    pub fn of(webhooks: Vec<Webhook>) -> Result<Self, Refusal> {
        let mut all = Self::default();
        let mut parsed_bytes = 0;
        for webhook in webhooks {
            if webhook.is_deleted() {
                continue;
            }

            let settings = webhook.settings;
            let mut route = Route {
                webhook_id: webhook.webhook_id,
                event_types: settings.event_types,
                channels: settings.channels,
                filter: None,
                is_ordered: settings.ordered,
            };
            all.bytes += BYTES_PER_ROUTE + BYTES_PER_TYPE * route.event_types.entries().len();
            if !route.channels.is_empty() {
                all.bytes += BYTES_OF_CHANNELS;
            }
            if let Some(text) = settings.filter {
                let filter = Filter::parse(&text)?;
                if parsed_bytes + filter.bytes() <= MAX_PARSED_BYTES {
                    parsed_bytes += filter.bytes();
                    route.filter = Some(KeptFilter::Parsed(filter));
                } else {
                    all.bytes += text.len();
                    route.filter = Some(KeptFilter::Text(text));
                }
            }
            all.routes.push(route);
        }
        all.bytes += parsed_bytes;
        Ok(all)
    }

    pub fn router<'a>(&'a self, event: &'a Event) -> Router<'a> {
        Router {
            event,
            remaining: self.routes.iter(),
            matcher: FilterMatcher::new(event.data()),
            has_parsed_a_filter: false,
            routing: Routing::default(),
        }
    }

    /// Whether this webhook gets the events of one key one at a time.
    pub fn is_ordered(&self, webhook: &WebhookId) -> bool {
        let mut routes = self.routes.iter();
        routes.any(|route| route.is_ordered && route.webhook_id == *webhook)
    }

    /// Whether the company has no webhook at all.
    pub fn is_empty(&self) -> bool {
        self.routes.is_empty()
    }

    /// About how much memory they take, erring high.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Router<'_> {
    /// Judges the next webhook that listens to the event's type. False when none is left.
    pub fn advance(&mut self) -> bool {
        let Some(route) = self
            .remaining
            .find(|route| route.event_types.matches(&self.event.event_type))
        else {
            return false;
        };
        if !route.channels.admits(&self.event.channels) {
            self.routing.other_channel.push(route.webhook_id.clone());
            return true;
        }

        let verdict = match &route.filter {
            None => Verdict::Matches,
            Some(KeptFilter::Parsed(filter)) => self.matcher.judge(filter),
            Some(KeptFilter::Text(text)) => {
                self.has_parsed_a_filter = true;
                let filter = Filter::parse(text).expect("it was parsed when its route was made");
                self.matcher.judge(&filter)
            }
        };
        let group = match verdict {
            Verdict::Matches => &mut self.routing.targets,
            Verdict::DoesNotMatch => &mut self.routing.filtered,
            Verdict::TooCostly => &mut self.routing.too_costly,
        };
        group.push(route.webhook_id.clone());
        true
    }

    /// Whether going on may take much memory or time.
    pub fn is_heavy(&self) -> bool {
        let is_large = self.event.data().len() >= LARGE_DATA_BYTES;
        let has_been_costly = self.has_parsed_a_filter || self.matcher.steps() >= MAX_STEPS / 2;
        let has_more_filters = || self.remaining.clone().any(|route| route.filter.is_some());
        (is_large || has_been_costly) && has_more_filters()
    }

    /// Judges all the webhooks that are left.
    pub fn finish(mut self) -> Routing {
        while self.advance() {}
        self.routing
    }
}
