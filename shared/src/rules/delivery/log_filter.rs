//! Which of a company's deliveries someone is asking about.

use std::{collections::BTreeSet, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Delivery, DeliveryStatus};
use crate::{
    base::{
        ids::{DeliveryId, EventId, WebhookId},
        refusal::{Reason, Refusal},
        text::{Quoted, quoted},
        time::Time,
    },
    reasons,
    rules::{
        event::{EventType, OrderingKey, logged::LoggedEvent, searchable},
        webhook::Webhook,
    },
};

reasons! {
    pub enum BadFilter {
        Backwards { from: Time, to: Time }: Invalid =>
            "{from} vem depois do fim do período, que é {to}",
            "{from} is later than to, which is {to}";
        UnknownStatus { name: Quoted, known: String }: Invalid =>
            "{name} não é um de {known}",
            "{name} is not one of {known}";
        NotAFailure { status: DeliveryStatus }: Invalid =>
            "aqui só cabem entregas abandonadas, retidas ou em nova tentativa, e não {status}",
            "takes abandoned, held and retrying deliveries here, not {status}";
    }
}

/// A search of the delivery log. Each field that is set narrows it, except `shadow`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LogFilter {
    pub webhook_id: Option<WebhookId>,
    pub status: Statuses,
    pub event_type: Option<EventType>,
    pub event_id: Option<EventId>,
    pub external_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordering_key: Option<OrderingKey>,
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// Leaves out tests, and the abandoned and held deliveries that were dismissed.
    pub missed: bool,
    /// Takes in the deliveries of a shadow run too.
    pub shadow: bool,
    /// Leaves out all but the deliveries of a shadow run.
    pub only_shadow: bool,
    /// Only a catch-up of format 2 has this: the start of the outage whose deliveries it takes.
    #[serde(rename = "missedSince")]
    pub outage_since: Option<Time>,
}

impl LogFilter {
    /// All that a webhook has missed.
    pub fn missed_by(webhook: &WebhookId) -> Self {
        Self {
            webhook_id: Some(webhook.clone()),
            status: Statuses::ended_unsent(),
            missed: true,
            ..Self::default()
        }
    }

    /// Whether a delivery that was read is wanted. The webhook, the event's id and the period
    /// narrow what is read, and need no check here.
    pub(crate) fn matches(&self, delivery: &Delivery, webhook: &Webhook) -> bool {
        let fits_status = self.status.0.is_empty() || self.status.0.contains(&delivery.status);
        let fits_shadow = if delivery.shadow {
            self.shadow
        } else {
            !self.only_shadow
        };
        let is_still_tried = delivery.status == DeliveryStatus::Retrying;
        let fits_missed = !self.missed || is_still_tried || delivery.is_missed(webhook);
        let fits_outage = self
            .outage_since
            .is_none_or(|since| delivery.missed_at() >= since);
        let fits_type = self.takes_type(Some(&delivery.event_type));
        // Earlier formats stored an id with its outer spaces.
        let external_id = delivery.external_id.as_deref().and_then(searchable);
        let fits_external_id = self.external_id.is_none() || external_id == self.external_id;
        let fits_key = self.ordering_key.is_none() || delivery.ordering_key == self.ordering_key;

        fits_status
            && fits_shadow
            && fits_missed
            && fits_outage
            && fits_type
            && fits_external_id
            && fits_key
    }

    /// Whether an event that was read is wanted. Its period needs no check either.
    pub(crate) fn lists(&self, event: &LoggedEvent) -> bool {
        let fits_external_id = self.external_id.is_none() || event.external_id == self.external_id;
        fits_external_id && self.takes_type(event.event_type.as_ref())
    }

    pub(crate) fn takes_type(&self, event_type: Option<&EventType>) -> bool {
        self.event_type.is_none() || self.event_type.as_ref() == event_type
    }

    /// Whether all that matches lies at or after its webhook's bookmark of missed deliveries.
    pub(crate) fn wants_only_missed(&self) -> bool {
        self.missed && !self.status.0.contains(&DeliveryStatus::Retrying)
    }

    /// Whether it asks for held deliveries, a shadow run's included. The failures index lacks
    /// those.
    pub(crate) fn wants_shadow_deliveries(&self) -> bool {
        self.shadow && !self.missed && self.status.0.contains(&DeliveryStatus::Held)
    }

    /// Whether it asks only for statuses that the failures index holds.
    pub(crate) fn wants_only_failures(&self) -> bool {
        !self.status.0.is_empty() && self.status.0.iter().all(|status| status.is_failure())
    }

    pub(crate) fn check_period(&self) -> Result<(), Refusal> {
        match self.from.zip(self.to) {
            Some((from, to)) if from > to => Err(BadFilter::Backwards { from, to }.about("from")),
            _ => Ok(()),
        }
    }

    /// The ids of the period's deliveries lie between these two.
    pub(crate) fn id_bounds(&self) -> [DeliveryId; 2] {
        let from = self.from.unwrap_or(Time::from_millis(0));
        let to = self.to.unwrap_or(Time::from_millis(i64::MAX));
        [
            DeliveryId::first_at(from),
            DeliveryId::first_at(to + Duration::from_millis(1)),
        ]
    }
}

/// The statuses that a search wants. Empty for any.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Statuses(pub BTreeSet<DeliveryStatus>);

impl Statuses {
    fn ended_unsent() -> Self {
        Self([DeliveryStatus::Abandoned, DeliveryStatus::Held].into())
    }

    /// Checks the statuses of a request that is about failures alone. With none given, it means
    /// abandoned and held.
    pub(crate) fn of_failures(given: Option<Self>) -> Result<Self, Refusal> {
        let statuses = given
            .filter(|given| !given.0.is_empty())
            .unwrap_or_else(Self::ended_unsent);
        match statuses.0.iter().find(|status| !status.is_failure()) {
            Some(&status) => Err(BadFilter::NotAFailure { status }.about("status")),
            None => Ok(statuses),
        }
    }
}

impl FromStr for Statuses {
    type Err = Refusal;

    /// Reads names joined by commas. `error` stands for all that failed or are held.
    fn from_str(names: &str) -> Result<Self, Refusal> {
        use DeliveryStatus::{Abandoned, Held, Retrying};
        let mut statuses = BTreeSet::new();
        for name in names.split(',').map(str::trim) {
            if name.eq_ignore_ascii_case("error") {
                statuses.extend([Retrying, Abandoned, Held]);
            } else if let Ok(status) = name.parse() {
                statuses.insert(status);
            } else {
                let known = <DeliveryStatus as strum::VariantNames>::VARIANTS.join(", ");
                return Err(BadFilter::UnknownStatus {
                    name: quoted(name),
                    known,
                }
                .into());
            }
        }
        Ok(Self(statuses))
    }
}
