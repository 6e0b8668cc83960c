//! Who changed what. An entry is made from what replies show, so it cannot hold a secret.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    base::{
        ids::{CompanyId, KeyId, in_order},
        names::{Email, Name},
        secret_parts::without_query,
        time::{Expiry, Time},
    },
    rules::{
        event::filter,
        job::{Job, plan::Plan},
        webhook::{Webhook, headers::MASK, oauth::OAuthClient},
    },
};

const KEPT_FOR: Duration = Duration::from_hours(366 * 24);

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Actor {
    Member { email: Email },
    Key { id: KeyId, name: Name },
    Operator,
    // Someone who is no member, under the label that their sign-in link gave them.
    Link { label: Name },
}

/// One change in a company's audit trail.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditEntry {
    /// Absent for a job over all companies.
    pub(crate) owner: Option<CompanyId>,
    pub(crate) entry_id: String,
    pub(crate) at: Time,
    pub(crate) actor: Actor,
    pub(crate) action: String,
    pub(crate) target: String,
    /// A `Difference`, as JSON text.
    pub(crate) changes: String,
    pub(crate) expires_at: Expiry,
}

/// Each field that differs, as `{from, to}`.
pub(crate) struct Difference(Map<String, Value>);

impl AuditEntry {
    pub(crate) fn new(
        owner: Option<&CompanyId>,
        (actor, action): (&Actor, String),
        target: String,
        changes: Difference,
        at: Time,
    ) -> Self {
        let changes = without_queries(changes.0).to_string();
        let expires_at = Expiry::at(at + KEPT_FOR);
        Self {
            owner: owner.cloned(),
            entry_id: in_order(at),
            at,
            actor: actor.clone(),
            action,
            target,
            changes,
            expires_at,
        }
    }

    /// The changes as a reply shows them. An entry of an earlier release holds whole URLs, so they
    /// are cut here too.
    pub(crate) fn shown_changes(&self) -> Value {
        without_queries(self.changes.parse().unwrap_or_default())
    }
}

/// Cuts the query off each URL. One whose query alone has changed stays in the entry, the same on
/// both sides.
fn without_queries(mut changes: Map<String, Value>) -> Value {
    for (field, change) in &mut changes {
        let is_url = field == "url" || field.ends_with("Url");
        if is_url && let Value::Object(sides) = change {
            for side in sides.values_mut() {
                if let Value::String(url) = side {
                    url.truncate(without_query(url).len());
                }
            }
        }
    }
    changes.into()
}

/// A webhook's OAuth settings, as the trail shows them. The version tells that a secret changed.
fn shown_oauth(client: &OAuthClient) -> Value {
    let mut shown = json!(client);
    shown["tokenUrl"] = without_query(client.token_url.as_str()).into();
    shown
}

impl Difference {
    /// Compares two objects field by field. Null stands for a thing that is not there yet, or is
    /// gone.
    pub(crate) fn between(before: &Value, after: &Value) -> Self {
        let names = [after, before]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(Map::keys);

        let mut changes = Map::new();
        for name in names {
            if before[name] != after[name] {
                let change = json!({"from": before[name], "to": after[name]});
                changes.insert(name.clone(), change);
            }
        }
        Self(changes)
    }

    /// What changed in a webhook's settings. A change of its credentials is listed, masked, under
    /// the name `sealed`.
    pub(crate) fn of_webhook(before: Option<&Webhook>, after: &Webhook, sealed: &str) -> Self {
        let shown = |Webhook { settings, .. }: &Webhook| {
            // A switch that is off and an empty list are null, so a new webhook's entry omits them.
            let has_headers = !settings.header_names.is_empty();
            json!({
                "url": settings.destination.url(),
                "destination": settings.destination.view(),
                "name": settings.name,
                "uid": settings.uid,
                "svixId": settings.svix_id,
                "metadata": (!settings.metadata.is_empty()).then_some(&settings.metadata),
                "status": settings.status,
                "shadow": settings.shadow.then_some(true),
                "eventTypes": settings.event_types.entries(),
                "filter": settings.filter.as_deref().map(filter::text::to_value),
                "channels": (!settings.channels.is_empty()).then_some(&settings.channels),
                "signing": settings.signing,
                "headerNames": has_headers.then_some(&settings.header_names),
                "perSecond": settings.limits.per_second,
                "maxInFlight": settings.limits.max_in_flight,
                "catchUp": settings.catch_up.then_some(true),
                "ordered": settings.ordered.then_some(true),
                "latestOnly": settings.latest_only.then_some(true),
                "oauth": settings.oauth.as_ref().map(shown_oauth),
                "clientCertificate": settings.client_certificate,
                "trustedAuthority": settings.trusted_authority,
                "retrySchedule": settings.retry_schedule,
            })
        };
        let mut difference = Self::between(&before.map(shown).unwrap_or_default(), &shown(after));
        let has_new_credentials =
            before.is_some_and(|it| it.settings.credentials != after.settings.credentials);
        if has_new_credentials && !after.is_deleted() {
            difference
                .0
                .insert(sealed.to_owned(), json!({"from": MASK, "to": MASK}));
        }
        difference
    }

    /// What a job was asked to do.
    pub(crate) fn of_job(job: &Job) -> Self {
        let asked = match &job.plan {
            Plan::Resend(resend) => {
                let filter = &resend.filter;
                json!({
                    "from": filter.from,
                    "to": filter.to,
                    "webhookId": filter.webhook_id,
                    "eventType": filter.event_type,
                })
            }
            Plan::Backfill(backfill) => json!({
                "from": backfill.filter.from,
                "to": backfill.filter.to,
                "webhookId": backfill.webhook_id,
                "eventType": backfill.filter.event_type,
            }),
            Plan::EraseEvent { event_id, .. } => json!({"eventId": event_id}),
            _ => Value::Null,
        };
        Self::between(&Value::Null, &asked)
    }

    /// Lists one more field, as newly set.
    pub(crate) fn add(&mut self, name: &str, value: Value) {
        self.0
            .insert(name.to_owned(), json!({"from": null, "to": value}));
    }

    pub(crate) fn into_fields(self) -> Vec<String> {
        self.0.into_iter().map(|(field, _)| field).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
