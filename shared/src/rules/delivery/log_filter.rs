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
    rules::event::{EventType, searchable},
};

reasons! {
    pub enum BadFilter {
        Backwards { from: Time, to: Time }: Invalid =>
            "{from} vem depois do fim do período, que é {to}", "{from} is later than to, which is {to}";
        UnknownStatus { name: Quoted, known: String }: Invalid =>
            "{name} não é um de {known}", "{name} is not one of {known}";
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
    /// For a catch-up. The period goes by acceptance, which may be long before an outage.
    pub missed_since: Option<Time>,
}

impl LogFilter {
    /// What a webhook has missed since then.
    pub fn missed_by(webhook: &WebhookId, since: Time) -> Self {
        let status = Statuses([DeliveryStatus::Abandoned, DeliveryStatus::Held].into());
        Self { webhook_id: Some(webhook.clone()), status, missed_since: Some(since), ..Self::default() }
    }

    /// The rest of the filter narrows what is read, and needs no check here.
    pub fn matches(&self, delivery: &Delivery) -> bool {
        (self.status.0.is_empty() || self.status.0.contains(&delivery.status))
            && self.missed_since.is_none_or(|since| delivery.missed_at() >= since)
            && self.event_type.as_ref().is_none_or(|wanted| delivery.event_type == *wanted)
            && self.external_id.clone().map(searchable).is_none_or(|id| delivery.external_id == Some(id))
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
        let (from, to) = (self.from.unwrap_or(Time::from_millis(0)), self.to.unwrap_or(Time::from_millis(i64::MAX)));
        [DeliveryId::first_at(from), DeliveryId::first_at(to + Duration::from_millis(1))]
    }
}

/// Empty for any.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Statuses(pub BTreeSet<DeliveryStatus>);

impl FromStr for Statuses {
    type Err = Refusal;

    /// Names joined by commas. `error` stands for all that failed or are held.
    fn from_str(names: &str) -> Result<Self, Refusal> {
        use DeliveryStatus::{Abandoned, Held, Retrying};
        let mut statuses = BTreeSet::new();
        for name in names.split(',').map(str::trim) {
            match name.parse::<DeliveryStatus>() {
                Ok(status) => statuses.extend([status]),
                Err(_) if name.eq_ignore_ascii_case("error") => statuses.extend([Retrying, Abandoned, Held]),
                Err(_) => {
                    let known = <DeliveryStatus as strum::VariantNames>::VARIANTS.join(", ");
                    return Err(BadFilter::UnknownStatus { name: quoted(name), known }.into());
                }
            }
        }
        Ok(Self(statuses))
    }
}
