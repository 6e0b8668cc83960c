//! What the user changed in the form, as the arguments of a command.
//!
//! An edit form carries hidden copies of the values that it opened with. Only what differs from
//! them is saved, so a form that was left open does not undo what someone else has changed since.

use indexmap::IndexSet;
use maud::{Markup, html};
use pombo_shared::{
    base::{
        names::Name,
        refusal::{Reason, Refusal},
    },
    operations::views::WebhookView,
    reasons,
    rules::{
        event::filter::{json_of, text::shown},
        webhook::destination::DestinationView,
    },
};
use serde_json::{Map, Value, json};
use url::{Origin, Url};

use super::{
    destination::changed_destination,
    headers::header_changes,
    proofs::{PROOFS, with_oauth},
    types::chosen_types,
};
use crate::{http::url_encoded::UrlEncoded, panel::ui::kind::Kind};

reasons! {
    enum StaleForm {
        UrlHasMoved: Conflict =>
            "alguém a mudou para outro host depois que você abriu este formulário; \
             abra-o de novo antes de salvar cabeçalhos, OAuth ou um certificado",
            "someone moved it to another host after you opened this form; \
             open it again before you save headers, OAuth or a certificate";
    }
}

/// What the name of a hidden copy starts with.
const OPENED_WITH: &str = "was.";

/// The fields that each give one argument of the same name.
const PLAIN_FIELDS: [&str; 12] = [
    "url",
    "name",
    "signing",
    "secret",
    "filter",
    "channels",
    "metadata",
    "perSecond",
    "maxInFlight",
    "catchUp",
    "ordered",
    "latestOnly",
];

/// The fields of a form that has just been opened on this webhook, with their hidden copies.
pub(super) fn opened_on(webhook: &WebhookView) -> UrlEncoded {
    let mut fields = fields_of(webhook);
    for (name, value) in fields.0.clone() {
        fields.push(&format!("{OPENED_WITH}{name}"), value);
    }
    fields
}

/// The copies as hidden inputs. They pass on even through a form that comes back with a refusal.
pub(super) fn hidden_copies(typed: &UrlEncoded) -> Markup {
    html! {
        @for (name, value) in typed.0.iter().filter(|(name, _)| name.starts_with(OPENED_WITH)) {
            input type="hidden" name=(name) value=(value);
        }
    }
}

/// The fields that the form opened with. If it has no copies, they are the webhook's present ones.
/// A new webhook's form has none.
pub(super) fn opening_fields(typed: &UrlEncoded, saved: Option<&WebhookView>) -> UrlEncoded {
    let Some(webhook) = saved else {
        return UrlEncoded::default();
    };

    let mut copies = UrlEncoded::default();
    for (name, value) in &typed.0 {
        if let Some(name) = name.strip_prefix(OPENED_WITH) {
            copies.push(name, value);
        }
    }
    if copies.is_empty() {
        fields_of(webhook)
    } else {
        copies
    }
}

/// A webhook's settings, as the form's fields.
fn fields_of(webhook: &WebhookView) -> UrlEncoded {
    let per_second = webhook.per_second.as_ref().map(ToString::to_string);
    let max_in_flight = webhook.max_in_flight.map(|most| most.to_string());
    let filter = webhook.filter.as_ref().map(shown);

    let metadata = (!webhook.metadata.is_empty()).then(|| json!(webhook.metadata).to_string());
    let mut fields = UrlEncoded::default()
        .with("url", webhook.url.as_deref().unwrap_or_default())
        .with("name", webhook.name.as_ref().map_or("", Name::as_str))
        .with("signing", webhook.signing)
        .with("perSecond", per_second.unwrap_or_default())
        .with("maxInFlight", max_in_flight.unwrap_or_default())
        .with("catchUp", if webhook.catch_up { "on" } else { "" })
        .with("ordered", if webhook.ordered { "on" } else { "" })
        .with("latestOnly", if webhook.latest_only { "on" } else { "" })
        .with("channels", &webhook.channels)
        .with("metadata", metadata.unwrap_or_default())
        .with("filter", filter.unwrap_or_default());
    if let Some(DestinationView::Aws { arn, role_arn }) = &webhook.destination {
        fields = fields.with("arn", arn).with("roleArn", role_arn);
    }
    if let Some(oauth) = &webhook.oauth {
        fields = with_oauth(fields, oauth);
    }
    for name in &webhook.header_names {
        fields.push("headerName", name);
    }
    for entry in &webhook.event_types {
        fields.push("eventType", entry);
    }
    fields
}

/// The arguments that a form gives to `createWebhook` or `updateWebhook`.
#[derive(Default)]
pub(super) struct Changes {
    pub(super) arguments: Map<String, Value>,
    /// One for each field that could not be read as an argument.
    pub(super) refusals: Vec<Refusal>,
}

impl Changes {
    /// Reads the fields that differ from those that the form opened with. For a new webhook, that
    /// is every field.
    pub(super) fn of(kind: Kind, typed: &UrlEncoded, saved: Option<&WebhookView>) -> Self {
        let opening = opening_fields(typed, saved);
        let mut changes = Self::default();
        for field in PLAIN_FIELDS {
            let text = typed.get(field).trim();
            let is_needed = saved.is_none() && (field != "url" || kind == Kind::Url);
            if is_needed || text != opening.get(field).trim() {
                changes.add(field, argument(field, text));
            }
        }
        if let Some(destination) = changed_destination(kind, typed, &opening, saved) {
            changes.add("destination", Ok(destination));
        }

        let types = match saved {
            Some(webhook) => changed_types(typed, &opening, webhook),
            None => Some(json!(chosen_types(typed))),
        };
        if let Some(types) = types {
            changes.add("eventTypes", Ok(types));
        }

        let saved_names: Vec<_> = opening.all("headerName").collect();
        let headers = header_changes(typed, &saved_names);
        let are_headers_unchanged = headers.as_ref().is_ok_and(Map::is_empty);
        if !are_headers_unchanged {
            changes.add("headers", headers.map(Value::Object));
        }
        for proof in PROOFS {
            if let Some(change) = proof.change(typed, &opening) {
                changes.add(proof.argument, change);
            }
        }

        if saved.is_some_and(|webhook| changes.would_send_secret_unseen(&opening, webhook)) {
            changes.refusals.push(StaleForm::UrlHasMoved.about("url"));
        }
        changes
    }

    /// Whether there is a new secret, and someone else has moved the webhook. What was typed for
    /// the URL on the screen must not go to a host that its user has not seen.
    fn would_send_secret_unseen(&self, opening: &UrlEncoded, saved: &WebhookView) -> bool {
        let given = |argument: &str| self.arguments.get(argument).and_then(Value::as_object);
        let has_new_header = given("headers").is_some_and(|it| it.values().any(Value::is_string));
        let has_new_proof = given("oauth").or(given("clientCertificate")).is_some();

        let keeps_url = !self.arguments.contains_key("url");
        let has_moved = saved.url.as_deref().and_then(origin) != origin(opening.get("url"));
        (has_new_header || has_new_proof) && keeps_url && has_moved
    }

    /// The arguments, or the first refusal if a field could not be read.
    pub(super) fn into_arguments(self) -> Result<Map<String, Value>, Refusal> {
        match self.refusals.into_iter().next() {
            Some(refusal) => Err(refusal),
            None => Ok(self.arguments),
        }
    }

    fn add(&mut self, field: &str, argument: Result<Value, Refusal>) {
        match argument {
            Ok(value) => {
                self.arguments.insert(field.to_owned(), value);
            }
            Err(refusal) => self.refusals.push(refusal),
        }
    }
}

fn origin(url: &str) -> Option<Origin> {
    Url::parse(url).ok().map(|url| url.origin())
}

/// A field's text as its argument. An empty optional field is null, which clears it.
fn argument(field: &str, text: &str) -> Result<Value, Refusal> {
    match (field, text) {
        ("url" | "name", _) => Ok(json!(text)),
        ("catchUp" | "ordered" | "latestOnly", _) => Ok(json!(!text.is_empty())),
        (_, "") => Ok(Value::Null),
        ("filter", _) => json_of(text).map_err(|cause| cause.about("filter")),
        // Text that is not JSON goes on as it is, and is refused as no object.
        ("metadata", _) => Ok(text.parse().unwrap_or_else(|_| json!(text))),
        _ => Ok(json!(text)),
    }
}

/// The webhook's present types in their order, less those that the user cleared, and then those
/// that they added. `None` if they did neither.
fn changed_types(typed: &UrlEncoded, opening: &UrlEncoded, saved: &WebhookView) -> Option<Value> {
    let chosen: IndexSet<&str> = chosen_types(typed).into_iter().collect();
    let ticked_before: IndexSet<&str> = opening.all("eventType").collect();
    if chosen == ticked_before {
        return None;
    }

    let was_cleared = |entry: &str| ticked_before.contains(entry) && !chosen.contains(entry);
    let mut types: IndexSet<String> = saved.event_types.iter().map(ToString::to_string).collect();
    types.retain(|entry| !was_cleared(entry));
    types.extend(chosen.difference(&ticked_before).map(ToString::to_string));
    Some(json!(types))
}
