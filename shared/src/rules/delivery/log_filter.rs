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
        event::{EventType, searchable},
        webhook::Webhook,
    },
};

reasons! {
    pub enum BadFilter {
        Backwards { from: Time, to: Time }: Invalid =>
            "{from} vem depois do fim do período, que é {to}", "{from} is later than to, which is {to}";
        UnknownStatus { name: Quoted, known: String }: Invalid =>
            "{name} não é um de {known}", "{name} is not one of {known}";
        NotAFailure { status: DeliveryStatus }: Invalid =>
            "aqui só cabem entregas abandonadas, retidas ou em nova tentativa, e não {status}",
            "takes abandoned, held and retrying deliveries here, not {status}";
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LogFilter {
    pub webhook_id: Option<WebhookId>,
    pub status: Statuses,
    pub event_type: Option<EventType>,
    pub event_id: Option<EventId>,
    pub external_id: Option<String>,
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// Leaves out tests, and the abandoned and held deliveries that were dismissed.
    pub missed: bool,
    /// Takes in the deliveries of a shadow run too.
    pub shadow: bool,
    /// Leaves out all others.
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

    /// The rest of the filter narrows what is read, and needs no check here.
    pub(crate) fn matches(&self, delivery: &Delivery, webhook: &Webhook) -> bool {
        let is_still_tried = delivery.status == DeliveryStatus::Retrying;
        (self.status.0.is_empty() || self.status.0.contains(&delivery.status))
            && (if delivery.shadow {
                self.shadow
            } else {
                !self.only_shadow
            })
            && (!self.missed || is_still_tried || delivery.is_missed(webhook))
            && self
                .outage_since
                .is_none_or(|since| delivery.missed_at() >= since)
            && self
                .event_type
                .as_ref()
                .is_none_or(|wanted| delivery.event_type == *wanted)
            && self
                .external_id
                .clone()
                .map(searchable)
                .is_none_or(|id| delivery.external_id == Some(id))
    }

    /// Whether all that matches lies at or after its webhook's bookmark of missed deliveries.
    pub(crate) fn wants_only_missed(&self) -> bool {
        self.missed && !self.status.0.contains(&DeliveryStatus::Retrying)
    }

    pub(crate) fn wants_shadow_deliveries(&self) -> bool {
        self.shadow && !self.missed && self.status.0.contains(&DeliveryStatus::Held)
    }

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
        let (from, to) = (
            self.from.unwrap_or(Time::from_millis(0)),
            self.to.unwrap_or(Time::from_millis(i64::MAX)),
        );
        [
            DeliveryId::first_at(from),
            DeliveryId::first_at(to + Duration::from_millis(1)),
        ]
    }
}

/// Empty for any.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Statuses(pub BTreeSet<DeliveryStatus>);

impl Statuses {
    fn ended_unsent() -> Self {
        Self([DeliveryStatus::Abandoned, DeliveryStatus::Held].into())
    }

    /// For a request that is about failures alone. With none given, it means abandoned and held.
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

    /// Names joined by commas. `error` stands for all that failed or are held.
    fn from_str(names: &str) -> Result<Self, Refusal> {
        use DeliveryStatus::{Abandoned, Held, Retrying};
        let mut statuses = BTreeSet::new();
        for name in names.split(',').map(str::trim) {
            match name.parse::<DeliveryStatus>() {
                Ok(status) => statuses.extend([status]),
                Err(_) if name.eq_ignore_ascii_case("error") => {
                    statuses.extend([Retrying, Abandoned, Held])
                }
                Err(_) => {
                    let known = <DeliveryStatus as strum::VariantNames>::VARIANTS.join(", ");
                    return Err(BadFilter::UnknownStatus {
                        name: quoted(name),
                        known,
                    }
                    .into());
                }
            }
        }
        Ok(Self(statuses))
    }
}
