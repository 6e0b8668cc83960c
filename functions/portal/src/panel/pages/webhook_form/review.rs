//! What the form says of its types and filter before it saves them.

use maud::{Markup, html};
use pombo_shared::{
    base::text::digest,
    operations::{
        error::Error,
        routing::{PreviewRouting, RoutingPreview},
        views::WebhookView,
        warnings::Warning,
    },
    rules::event::{catalogue::Catalogue, type_pattern::TypePattern},
};
use serde_json::{Map, Value, json};

use super::changes::Changes;
use crate::panel::{session::visit::Visit, ui::kind::Kind};

/// The field of the button "Save anyway".
pub(super) const ANYWAY: &str = "anyway";

/// The arguments that decide which events a webhook gets.
const ROUTING_FIELDS: [&str; 3] = ["eventTypes", "channels", "filter"];

/// The warnings and the preview of a form that is not saved yet.
pub(super) struct Review {
    preview: RoutingPreview,
    /// Stands for the types and the filter that were reviewed. "Save anyway" sends it back, and so
    /// does not cover ones that were typed afterwards.
    pub(super) token: String,
}

impl Review {
    /// The review to show in place of saving: one that was asked for, or one with a warning that
    /// the user has not accepted. A form whose types or filter are wrong gets none, since saving it
    /// says what is wrong.
    pub(super) async fn before_saving(
        visit: &Visit,
        kind: Kind,
        saved: Option<&WebhookView>,
    ) -> Result<Option<Self>, Error> {
        let is_asked_for = visit.fields.has("preview");
        let changes = Changes::of(kind, &visit.fields, saved).into_arguments()?;
        let changes_routing = ROUTING_FIELDS.iter().any(|it| changes.contains_key(*it));

        let edition = visit.services.catalogue().await?;
        let routing = routing_after(&changes, saved, &edition.catalogue);
        let token = digest(&routing.to_string(), 16);
        let is_accepted = visit.fields.get(ANYWAY) == token;
        if !is_asked_for && (is_accepted || !changes_routing) {
            return Ok(None);
        }

        let preview = match preview(visit, routing).await {
            Ok(preview) => preview,
            Err(Error::Refused(_)) if !is_asked_for => return Ok(None),
            Err(error) => return Err(error),
        };
        let review = Self { preview, token };
        Ok((is_asked_for || review.has_warnings()).then_some(review))
    }

    pub(super) fn has_warnings(&self) -> bool {
        !self.preview.warnings.is_empty()
    }

    /// The alert at the top of the form.
    pub(super) fn alert(&self, visit: &Visit) -> Markup {
        let RoutingPreview {
            checked,
            matched,
            warnings,
        } = &self.preview;
        let count = if *checked == 0 {
            visit
                .say(
                    "Ainda não há eventos para testar.",
                    "There are no events to try yet.",
                )
                .to_owned()
        } else {
            visit.say(
                format!("Dos seus eventos mais recentes, ele receberia {matched} de {checked}."),
                format!("Of your latest events, it would get {matched} of {checked}."),
            )
        };
        let label = |warning: &Warning| match warning.field.as_str() {
            "filter" => visit.say("Filtro: ", "Filter: "),
            _ => visit.say("Tipos de evento: ", "Event types: "),
        };
        let (title, what_next) = if self.has_warnings() {
            visit.say(
                (
                    "Este webhook pode perder eventos",
                    "Nada foi salvo ainda. Corrija abaixo, ou escolha Salvar mesmo assim.",
                ),
                (
                    "This webhook may miss events",
                    "Nothing is saved yet. Correct it below, or choose Save anyway.",
                ),
            )
        } else {
            visit.say(
                ("Prévia", "Nada foi salvo ainda."),
                ("Preview", "Nothing is saved yet."),
            )
        };
        html! {
            div.alert.review.warning[self.has_warnings()] #review role="alert" {
                h2 { (title) }
                @for warning in warnings {
                    p {
                        strong { (label(warning)) } (warning.message)
                        @if !warning.message.ends_with('?') { "." }
                    }
                }
                p { (count) }
                p { (what_next) }
            }
        }
    }
}

/// The `ROUTING_FIELDS` that the webhook would have, as the arguments of `previewRouting`.
fn routing_after(
    changes: &Map<String, Value>,
    saved: Option<&WebhookView>,
    catalogue: &Catalogue,
) -> Value {
    let saved_types = saved.map_or(&[][..], |webhook| &webhook.event_types);
    let mut routing = json!({
        "eventTypes": saved_types,
        "channels": saved.map(|webhook| &webhook.channels),
        "filter": saved.and_then(|webhook| webhook.filter.as_ref()),
    });
    for field in ROUTING_FIELDS {
        if let Some(changed) = changes.get(field) {
            routing[field] = changed.clone();
        }
    }

    // A webhook may keep a type that has left the catalogue, which a preview would refuse.
    let gone: Vec<&str> = saved_types
        .iter()
        .filter_map(TypePattern::exactly)
        .filter(|name| catalogue.resolve(name).is_err())
        .map(|name| name.name())
        .collect();
    if let Some(types) = routing["eventTypes"].as_array_mut() {
        types.retain(|entry| !gone.iter().any(|name| entry == name));
    }
    routing
}

/// The preview, with one more warning if a filter that looks right stops every event of its types.
async fn preview(visit: &Visit, routing: Value) -> Result<RoutingPreview, Error> {
    let has_filter = !routing["filter"].is_null();
    let types_alone = json!({"eventTypes": routing["eventTypes"], "channels": routing["channels"]});
    let mut preview = visit.run_with::<PreviewRouting>(routing).await?;
    if !has_filter || preview.matched > 0 || !preview.warnings.is_empty() {
        return Ok(preview);
    }

    let unfiltered = visit.run_with::<PreviewRouting>(types_alone).await?;
    if unfiltered.matched > 0 {
        let message = visit.say(
            "não deixa passar nenhum dos eventos recentes destes tipos; confira os valores",
            "it lets none of the latest events of these types through; check its values",
        );
        preview.warnings.push(Warning {
            field: "filter".to_owned(),
            message: message.to_owned(),
        });
    }
    Ok(preview)
}
