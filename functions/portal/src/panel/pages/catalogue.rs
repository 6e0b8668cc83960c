//! The event types, each with the body that a receiver gets.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    operations::{event_types::ListEventTypes, views::WebhookView},
    rules::event::{EventType, catalogue::Listed},
};
use serde_json::Value;

use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            parts::{empty, json_block},
            problem::{PageResult, go_to},
            type_groups::{MOST_UNFOLDED, TypeGroup, grouped, no_type_found},
            view::View,
        },
    },
};

/// `GET /event-types`: the types that are not archived, with a search in `q`.
pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let edition = visit.services.catalogue().await?;
    let offered: Vec<Listed> = edition
        .catalogue
        .listed()
        .filter(|it| !it.is_archived())
        .collect();

    let content = if offered.is_empty() {
        let title = visit.say("Nenhum tipo listado", "No types are listed");
        let advice = visit.say(
            "Você ainda pode criar um webhook para todos os eventos, \
             ou informar o nome de um tipo.",
            "You can still create a webhook for all events, or give a type's name.",
        );
        empty(title, advice, html! {})
    } else {
        html! { (search_form(&visit)) (groups(&visit, offered)) }
    };
    let lead = visit.say(
        "Abra um tipo para ver um exemplo do que seu servidor recebe.",
        "Open a type to see a sample of what your server gets.",
    );
    View::new("/event-types", visit.say("Catálogo", "Catalogue"), content)
        .lead(lead)
        .show()
}

/// The search box. The script searches as one types, but only a page that has all the types.
fn search_form(visit: &Visit) -> Markup {
    let typed = visit.fields.get("q").trim();
    let hint = visit.say("Buscar tipos", "Search types");
    html! {
        form.search role="search" {
            input type="search" name="q" value=(typed) aria-label=(hint) placeholder=(hint)
                data-type-search[typed.is_empty()];
            button { (visit.say("Buscar", "Search")) }
        }
    }
}

/// The groups of the types that the search finds.
fn groups(visit: &Visit, mut types: Vec<Listed>) -> Markup {
    let wanted = visit.fields.get("q").trim().to_lowercase();
    let wanted = wanted.trim_end_matches('*');
    types.retain(|listed| {
        let label = visit.label_of(&listed.name);
        let texts = [
            listed.name.name(),
            label,
            listed.description(visit.language),
        ];
        texts
            .iter()
            .any(|text| text.to_lowercase().contains(wanted))
    });

    let is_unfolded = !wanted.is_empty() || types.len() <= MOST_UNFOLDED;
    let groups = grouped(types);
    html! {
        div.card.groups {
            @for group in &groups { (group.fold(visit, is_unfolded, rows(visit, group))) }
            (no_type_found(visit, groups.is_empty()))
        }
    }
}

/// A group's types, and a link to a new webhook with the group's pattern.
fn rows(visit: &Visit, group: &TypeGroup) -> Markup {
    let pattern = group.pattern.as_ref().filter(|_| visit.can_manage());
    html! {
        ul { @for listed in &group.types { (row(visit, listed)) } }
        @if let Some(pattern) = pattern {
            a.note href=(address("/webhooks/new", "eventType", pattern)) {
                (visit.say("+ Webhook para todo o grupo", "+ Webhook for the whole group"))
            }
        }
    }
}

fn row(visit: &Visit, listed: &Listed) -> Markup {
    let label = visit.label_of(&listed.name);
    let sample = address("/event-types/sample", "name", &listed.name);
    html! {
        li data-type {
            a href=(sample) { strong { (label) } }
            @if label != listed.name.name() { " " code.faint { (listed.name) } }
            p.faint { (listed.description(visit.language)) }
        }
    }
}

/// `GET /event-types/sample?name=TYPE`: a type's sample body and its schema.
pub(crate) async fn sample(visit: Extension<Visit>) -> PageResult {
    let arguments = visit.fields.only(&["name"]).with("limit", 1).json();
    let page = visit.run_with::<ListEventTypes>(arguments).await?;
    let Some(entry) = page.items.first() else {
        return go_to("/event-types");
    };
    let webhooks = visit.webhooks().await?;
    let shown_schemas = entry.shown_schemas.as_ref().and_then(Value::as_object);

    let content = html! {
        div.heading {
            h2 { (visit.say("Exemplo de corpo", "Sample body")) }
            (visit.copy_button(&entry.body))
        }
        (json_block(&entry.body))
        @if let Some(schema) = &entry.schema {
            h2 { (visit.say("JSON Schema dos dados", "JSON Schema of the data")) }
            (json_block(&schema.to_string()))
        }
        @for (version, schema) in shown_schemas.into_iter().flatten() {
            h2 { (visit.say("JSON Schema, versão ", "JSON Schema, version ")) (version) }
            (json_block(&schema.to_string()))
        }
        @if visit.can_manage() { (listeners(&visit, &entry.name, webhooks)) }
    };
    let new_webhook = address("/webhooks/new", "eventType", &entry.name);
    let create = html! {
        @if visit.can_manage() && !entry.archived {
            a.button.primary href=(new_webhook) { (visit.say("Criar webhook", "Create webhook")) }
        }
    };
    View::new("/event-types", visit.label_of(&entry.name), content)
        .lead(&entry.description)
        .actions(create)
        .show()
}

/// The webhooks that listen to a type, each with a button that sends it the sample.
fn listeners(visit: &Visit, event_type: &EventType, mut webhooks: Vec<WebhookView>) -> Markup {
    webhooks.retain(|webhook| webhook.event_types.iter().any(|it| it.matches(event_type)));
    if webhooks.is_empty() {
        return Markup::default();
    }

    let heading = visit.say(
        "Seus webhooks que recebem este tipo",
        "Your webhooks that listen to this type",
    );
    let send_button = |webhook: &WebhookView| {
        let path = format!("/webhooks/{}/test", webhook.id);
        let action = address(&path, "eventType", event_type);
        let label = visit.say("Enviar este exemplo", "Send this sample");
        visit.post_button(&action, "", label)
    };
    html! {
        h2 { (heading) }
        ul.card.rows {
            @for webhook in &webhooks {
                li {
                    div.grow { (visit.webhook_summary(webhook)) }
                    (send_button(webhook))
                }
            }
        }
    }
}

/// `PATH?FIELD=NAME`, with the type's name encoded.
fn address(path: &str, field: &str, name: &impl ToString) -> String {
    let query = UrlEncoded::default()
        .with(field, name.to_string())
        .encoded();
    format!("{path}?{query}")
}
