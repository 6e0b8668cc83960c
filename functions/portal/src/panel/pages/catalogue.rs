//! The event types, each with the body that a receiver gets.

use axum::Extension;
use maud::html;
use pombo_shared::{
    operations::event_types::ListEventTypes,
    rules::event::{EventType, catalogue::Listed},
};

use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            parts::{empty, json_block},
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let edition = visit.services.catalogue().await?;
    let offered: Vec<Listed> = edition
        .catalogue
        .listed()
        .filter(|it| !it.is_archived())
        .collect();
    let advice = visit.say(
        "Você ainda pode criar um webhook para todos os eventos, ou informar o nome de um tipo.",
        "You can still create a webhook for all events, or give a type's name.",
    );
    let content = html! {
        @if offered.is_empty() {
            (empty(visit.say("Nenhum tipo listado", "No types are listed"), advice, html! {}))
        } @else {
            input type="search" data-search=".rows > li" hidden
                aria-label=(visit.say("Buscar tipos", "Search types")) placeholder=(visit.say("Buscar", "Search"));
            ul.card.rows {
                @for listed in &offered {
                    @let label = visit.label_of(&listed.name);
                    li {
                        div.grow {
                            a href=(address("/events/sample", "name", &listed.name)) { strong { (label) } }
                            @if label != listed.name.name() { " " code.faint { (listed.name) } }
                            p.faint { (listed.description(visit.language)) }
                        }
                    }
                }
            }
        }
    };
    let lead = visit.say(
        "Abra um tipo para ver um exemplo do que seu servidor recebe.",
        "Open a type to see a sample of what your server gets.",
    );
    View::new("/events", visit.say("Eventos", "Events"), content)
        .lead(lead)
        .show()
}

pub(crate) async fn sample(visit: Extension<Visit>) -> PageResult {
    let page = visit
        .run_with::<ListEventTypes>(visit.fields.only(&["name"]).with("limit", 1).json())
        .await?;
    let Some(entry) = page.items.first() else {
        return go_to("/events");
    };
    let mut webhooks = visit.webhooks().await?;
    webhooks.retain(|webhook| {
        visit.can_manage() && webhook.event_types.iter().any(|it| it.matches(&entry.name))
    });
    let content = html! {
        div.heading { h2 { (visit.say("Exemplo de corpo", "Sample body")) } (visit.copy_button(&entry.body)) }
        (json_block(&entry.body))
        @if let Some(schema) = &entry.schema {
            h2 { (visit.say("JSON Schema dos dados", "JSON Schema of the data")) }
            (json_block(&schema.to_string()))
        }
        @if !webhooks.is_empty() {
            h2 { (visit.say("Seus webhooks que recebem este tipo", "Your webhooks that listen to this type")) }
            ul.card.rows {
                @for webhook in &webhooks {
                    @let test = address(&format!("/webhooks/{}/test", webhook.id), "eventType", &entry.name);
                    li {
                        div.grow { (visit.webhook_summary(webhook)) }
                        (visit.post_button(&test, "", visit.say("Enviar este exemplo", "Send this sample")))
                    }
                }
            }
        }
    };
    let create = html! {
        @if visit.can_manage() && !entry.archived {
            a.button.primary href=(address(
                "/webhooks/new", "eventType", &entry.name,
            )) { (visit.say("Criar webhook", "Create webhook")) }
        }
    };
    View::new("/events", visit.label_of(&entry.name), content)
        .lead(&entry.description)
        .actions(create)
        .show()
}

fn address(path: &str, field: &str, name: &EventType) -> String {
    format!(
        "{path}?{}",
        UrlEncoded::default().with(field, name).encoded()
    )
}
