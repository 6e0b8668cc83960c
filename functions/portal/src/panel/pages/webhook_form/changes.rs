//! What the user changed in the form, as the arguments of a command.
//!
//! An edit form carries hidden copies of the values that it opened with. Only what differs from them is saved, so a
//! form that was left open does not undo what someone else has changed since.

use indexmap::IndexSet;
use maud::{Markup, html};
use pombo_shared::{
    base::{
        names::Name,
        refusal::{Reason, Refusal},
    },
    operations::views::WebhookView,
    reasons,
    rules::event::filter::{json_of, text::shown},
};
use serde_json::{Map, Value, json};
use url::{Origin, Url};

use super::{headers::header_changes, types::chosen_types};
use crate::http::url_encoded::UrlEncoded;

reasons! {
    enum StaleForm {
        UrlHasMoved: Conflict =>
            "alguém a mudou para outro host depois que você abriu este formulário; abra-o de novo antes de salvar cabeçalhos",
            "someone moved it to another host after you opened this form; open it again before you save headers";
    }
}

/// What the name of a hidden copy starts with.
const OPENED_WITH: &str = "was.";

/// The fields of a form that has just been opened on this webhook.
pub(super) fn opened_on(webhook: &WebhookView) -> UrlEncoded {
    let mut fields = fields_of(webhook);
    let copies: Vec<_> = fields
        .0
        .iter()
        .map(|(name, value)| (format!("{OPENED_WITH}{name}"), value.clone()))
        .collect();
    fields.0.extend(copies);
    fields
}

/// Passes the copies on, also through a form that comes back with a refusal.
pub(super) fn hidden_copies(typed: &UrlEncoded) -> Markup {
    html! {
        @for (name, value) in typed.0.iter().filter(|(name, _)| name.starts_with(OPENED_WITH)) {
            input type="hidden" name=(name) value=(value);
        }
    }
}

/// The fields that the form opened with. One that has no copies is compared with the webhook as it is now.
pub(super) fn opening_fields(typed: &UrlEncoded, saved: &WebhookView) -> UrlEncoded {
    let copies = typed
        .0
        .iter()
        .filter_map(|(name, value)| Some((name.strip_prefix(OPENED_WITH)?, value)));
    let copies: Vec<_> = copies
        .map(|(name, value)| (name.to_owned(), value.clone()))
        .collect();
    if copies.is_empty() {
        fields_of(saved)
    } else {
        UrlEncoded(copies)
    }
}

fn fields_of(webhook: &WebhookView) -> UrlEncoded {
    let mut fields = UrlEncoded::default()
        .with("url", &webhook.url)
        .with("name", webhook.name.as_ref().map_or("", Name::as_str))
        .with("signing", webhook.signing)
        .with(
            "perSecond",
            webhook
                .per_second
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
        )
        .with(
            "maxInFlight",
            webhook
                .max_in_flight
                .map(|most| most.to_string())
                .unwrap_or_default(),
        )
        .with("catchUp", if webhook.catch_up { "on" } else { "" })
        .with(
            "filter",
            webhook.filter.as_ref().map(shown).unwrap_or_default(),
        );
    fields.0.extend(
        webhook
            .header_names
            .iter()
            .map(|name| ("headerName".to_owned(), name.clone())),
    );
    fields.0.extend(
        webhook
            .event_types
            .iter()
            .map(|entry| ("eventType".to_owned(), entry.to_string())),
    );
    fields
}

#[derive(Default)]
pub(super) struct Changes {
    pub(super) arguments: Map<String, Value>,
    /// One for each field that could not be read as an argument.
    pub(super) refusals: Vec<Refusal>,
}

impl Changes {
    /// For a new webhook, that is every field.
    pub(super) fn of(typed: &UrlEncoded, saved: Option<&WebhookView>) -> Self {
        let opening = saved
            .map(|webhook| opening_fields(typed, webhook))
            .unwrap_or_default();
        let mut changes = Self::default();
        for field in [
            "url",
            "name",
            "signing",
            "secret",
            "filter",
            "perSecond",
            "maxInFlight",
            "catchUp",
        ] {
            let text = typed.get(field).trim();
            if saved.is_none() || text != opening.get(field).trim() {
                changes.add(field, argument(field, text));
            }
        }

        let types = match saved {
            Some(webhook) => changed_types(typed, &opening, webhook),
            None => Some(json!(chosen_types(typed))),
        };
        if let Some(types) = types {
            changes.add("eventTypes", Ok(types));
        }

        let mut headers = header_changes(typed, &opening.all("headerName").collect::<Vec<_>>());
        // A value that was typed for the URL on the screen must not go to a host that its user has not seen.
        let has_new_value = headers
            .as_ref()
            .is_ok_and(|headers| headers.values().any(Value::is_string));
        let keeps_url = !changes.arguments.contains_key("url");
        if has_new_value
            && keeps_url
            && saved.is_some_and(|webhook| origin(&webhook.url) != origin(opening.get("url")))
        {
            headers = Err(StaleForm::UrlHasMoved.about("url"));
        }
        if !headers.as_ref().is_ok_and(Map::is_empty) {
            changes.add("headers", headers.map(Value::Object));
        }
        changes
    }

    /// The arguments, unless a field could not be read.
    pub(super) fn whole(self) -> Result<Map<String, Value>, Refusal> {
        self.refusals
            .into_iter()
            .next()
            .map_or(Ok(self.arguments), Err)
    }

    fn add(&mut self, field: &str, argument: Result<Value, Refusal>) {
        match argument {
            Ok(value) => self.arguments.extend([(field.to_owned(), value)]),
            Err(refusal) => self.refusals.push(refusal),
        }
    }
}

fn origin(url: &str) -> Option<Origin> {
    Url::parse(url).ok().map(|url| url.origin())
}

fn argument(field: &str, text: &str) -> Result<Value, Refusal> {
    match field {
        "url" | "name" => Ok(json!(text)),
        "catchUp" => Ok(json!(!text.is_empty())),
        _ if text.is_empty() => Ok(Value::Null),
        "filter" => json_of(text).map_err(|cause| cause.about("filter")),
        _ => Ok(json!(text)),
    }
}

/// The webhook's present types in their order, less those that the user cleared, and then those that they added.
/// `None` if they did neither.
fn changed_types(typed: &UrlEncoded, opening: &UrlEncoded, saved: &WebhookView) -> Option<Value> {
    let chosen: IndexSet<&str> = chosen_types(typed).into_iter().collect();
    let ticked_before: IndexSet<&str> = opening.all("eventType").collect();
    if chosen == ticked_before {
        return None;
    }
    let mut types: IndexSet<String> = saved.event_types.iter().map(ToString::to_string).collect();
    types
        .retain(|entry| chosen.contains(entry.as_str()) || !ticked_before.contains(entry.as_str()));
    types.extend(chosen.difference(&ticked_before).map(ToString::to_string));
    Some(json!(types))
}
