//! The form that creates or edits a webhook.

mod headers;
mod types;

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::{ids::WebhookId, names::Name, refusal::Refusal},
    operations::{
        checks::webhook_refusals,
        error::Error,
        views::WebhookView,
        webhooks::{CreateWebhook, GetWebhook, UpdateWebhook},
    },
    rules::{
        event::filter::{json_of, text::shown},
        signing::Signing,
    },
};
use serde_json::{Value, json};

use self::{
    headers::{header_changes, header_fields},
    types::{chosen_types, type_fields},
};
use super::secret;
use crate::{
    http::{path_id::Id, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            form::Form,
            problem::{PageResult, go_to, of_input},
            view::View,
        },
    },
};

const FIELDS: [&str; 9] =
    ["perSecond", "maxInFlight", "url", "eventTypes", "name", "headers", "filter", "signing", "secret"];

pub(crate) async fn blank(visit: Extension<Visit>) -> PageResult {
    page(visit.manager()?, None, &visit.fields.only(&["eventType"]), Vec::new()).await
}

pub(crate) async fn create(visit: Extension<Visit>) -> PageResult {
    let typed = &visit.manager()?.fields;
    let created = async { visit.run_with::<CreateWebhook>(arguments(typed, None)?).await };
    match created.await {
        Ok(reply) => secret::shown_once(&visit, &reply).show(),
        Err(error) => page(&visit, None, typed, all_refusals(&visit, None, of_input(error)?).await?).await,
    }
}

pub(crate) async fn filled(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit.manager()?.run(GetWebhook { webhook_id: id.get()? }).await?.webhook;
    let mut saved = UrlEncoded::default()
        .with("url", &webhook.url)
        .with("name", webhook.name.as_ref().map_or("", Name::as_str))
        .with("signing", webhook.signing)
        .with("perSecond", webhook.per_second.as_ref().map(ToString::to_string).unwrap_or_default())
        .with("maxInFlight", webhook.max_in_flight.map(|most| most.to_string()).unwrap_or_default())
        .with("catchUp", if webhook.catch_up { "on" } else { "" })
        .with("filter", webhook.filter.as_ref().map(shown).unwrap_or_default());
    saved.0.extend(webhook.header_names.iter().map(|name| ("headerName".to_owned(), name.clone())));
    saved.0.extend(webhook.event_types.iter().map(|entry| ("eventType".to_owned(), entry.to_string())));
    page(&visit, Some(&webhook), &saved, Vec::new()).await
}

pub(crate) async fn update(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let typed = &visit.manager()?.fields;
    let webhook = visit.run(GetWebhook { webhook_id: id.get()? }).await?.webhook;
    let updated = async { visit.run_with::<UpdateWebhook>(arguments(typed, Some(&webhook))?).await };
    match updated.await {
        Ok(_) => go_to(&format!("/webhooks/{}", webhook.id)),
        Err(error) => {
            page(&visit, Some(&webhook), typed, all_refusals(&visit, Some(&webhook), of_input(error)?).await?).await
        }
    }
}

/// Saving stops at the first, and a form should show them all.
async fn all_refusals(visit: &Visit, saved: Option<&WebhookView>, first: Refusal) -> Result<Vec<Refusal>, Error> {
    let (mut arguments, mut refusals) = readable_arguments(&visit.fields, saved);
    if let Some(saved) = saved {
        // What is saved already stays, even if it would be refused today.
        let is_kept = |field: &str| arguments[field] == json!(saved)[field];
        let stand_ins = [("url", json!("https://example.com/")), ("eventTypes", json!(["*"]))];
        let stand_ins: Vec<_> = stand_ins.into_iter().filter(|(field, _)| is_kept(field)).collect();
        stand_ins.into_iter().chain([("webhookId", Value::Null)]).for_each(|(field, value)| arguments[field] = value);
    }
    refusals.extend(webhook_refusals(&visit.services, &visit.company, arguments).await?);
    refusals.retain(|refusal| refusal.field.first() != first.field.first());
    refusals.insert(0, first);
    Ok(refusals)
}

fn arguments(typed: &UrlEncoded, saved: Option<&WebhookView>) -> Result<Value, Refusal> {
    let (arguments, refusals) = readable_arguments(typed, saved);
    refusals.into_iter().next().map_or(Ok(arguments), Err)
}

fn readable_arguments(typed: &UrlEncoded, saved: Option<&WebhookView>) -> (Value, Vec<Refusal>) {
    let mut refusals = Vec::new();
    let mut or_note = |read: Result<Value, Refusal>| read.map_err(|refusal| refusals.push(refusal)).unwrap_or_default();
    let mut arguments = typed.only(&["signing", "secret"]).json();
    let filter = Some(typed.get("filter").trim()).filter(|text| !text.is_empty());
    arguments["webhookId"] = json!(saved.map(|webhook| &webhook.id));
    arguments["url"] = json!(typed.get("url"));
    arguments["name"] = json!(typed.get("name"));
    arguments["eventTypes"] = json!(in_saved_order(chosen_types(typed), saved));
    arguments["filter"] = or_note(filter.map_or(Ok(Value::Null), json_of).map_err(|cause| cause.about("filter")));
    for limit in ["perSecond", "maxInFlight"] {
        arguments[limit] = json!(Some(typed.get(limit).trim()).filter(|text| !text.is_empty()));
    }
    arguments["catchUp"] = json!(!typed.get("catchUp").is_empty());
    arguments["headers"] = or_note(header_changes(typed, saved.map_or(&[], |webhook| &webhook.header_names)));
    (arguments, refusals)
}

/// The form lists types in the catalogue's order, and saving it must not change which one is first.
fn in_saved_order<'a>(mut chosen: Vec<&'a str>, saved: Option<&WebhookView>) -> Vec<&'a str> {
    let saved: Vec<String> = saved.iter().flat_map(|webhook| &webhook.event_types).map(ToString::to_string).collect();
    chosen.sort_by_cached_key(|entry| saved.iter().position(|it| it == entry).unwrap_or(usize::MAX));
    chosen
}

async fn page(visit: &Visit, saved: Option<&WebhookView>, typed: &UrlEncoded, refusals: Vec<Refusal>) -> PageResult {
    let (form, edition) = (Form { visit, typed, refusals }, visit.services.catalogue().await?);
    let is_advanced = ["filter", "secret", "perSecond", "maxInFlight"].iter().any(|name| !typed.get(name).is_empty())
        || form.error_id("signing").is_some();
    let content = html! {
        form.card.narrow.stack method="post" {
            (visit.csrf())
            (form.summary(&FIELDS))
            (form.text(
                "url",
                "URL",
                visit.say(
                    "Pública e https, como https://example.com/webhooks.",
                    "Public and https, such as https://example.com/webhooks.",
                ),
            ))
            (form.text("name", visit.say("Nome (opcional)", "Name (optional)"), ""))
            (type_fields(&form, &edition.catalogue))
            (header_fields(visit, saved.map_or(&[], |webhook| &webhook.header_names), typed))
            (form.error("headers"))
            (form.check(
                "catchUp",
                visit.say(
                    "Após uma queda ou pausa, reenviar o que ficou para trás",
                    "After an outage or a pause, resend what was missed",
                ),
            ))
            details open[is_advanced] {
                summary { (visit.say("Opções avançadas", "Advanced options")) }
                div.stack { (advanced_fields(&form, saved)) }
            }
            div.actions {
                button.primary { (visit.say("Salvar", "Save")) }
                a.button href="/webhooks" { (visit.say("Cancelar", "Cancel")) }
            }
        }
    };
    let title = if saved.is_some() {
        visit.say("Editar webhook", "Edit webhook")
    } else {
        visit.say("Novo webhook", "New webhook")
    };
    View::new("/webhooks", title, content).with_status(form.status()).show()
}

fn advanced_fields(form: &Form, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
    let is_new = saved.is_none();
    let default = is_new.then(|| (String::new(), visit.say("O padrão", "The default").to_owned()));
    let schemes = &visit.services.settings.schemes;
    let is_shown = |name: Signing| schemes.offers(name) || saved.is_some_and(|webhook| webhook.signing == name);
    let named = schemes.all().filter(|(name, _)| is_shown(*name)).map(|(name, _)| (name.to_string(), name.to_string()));
    let about_filters = visit.say(
        "Só são enviados os eventos cujos dados casam com este padrão, na sintaxe do Amazon EventBridge.",
        "Only events whose data matches this pattern are sent. Its syntax is Amazon EventBridge's.",
    );
    html! {
        (form.code(
            "filter",
            visit.say("Filtro", "Filter"),
            about_filters,
            r#"{"currency": ["usd"], "amount": [{"numeric": [">=", 1000]}]}"#,
        ))
        (form.text(
            "perSecond",
            visit.say("Máximo de requisições por segundo", "Most requests a second"),
            visit.say("De 0,1 a 300. Em branco, sem limite.", "From 0.1 to 300. Empty for no limit."),
        ))
        (form.text(
            "maxInFlight",
            visit.say("Máximo de requisições simultâneas", "Most requests at once"),
            visit.say("De 1 a 250. Em branco, sem limite.", "From 1 to 250. Empty for no limit."),
        ))
        (form.select(
            "signing",
            visit.say("Esquema de assinatura", "Signature scheme"),
            &default.into_iter().chain(named).collect::<Vec<_>>(),
        ))
        @if is_new {
            (form.text("secret", visit.say("Um secret que você já usa", "A secret that you already use"), ""))
        }
    }
}
