//! The event types, each with the body that a receiver gets.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    operations::{event_types::ListEventTypes, views::WebhookView},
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

/// `GET /events`: the types that are not archived.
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
        html! {
            (visit.type_search(".rows > li"))
            ul.card.rows { @for listed in &offered { (row(&visit, listed)) } }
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

fn row(visit: &Visit, listed: &Listed) -> Markup {
    let label = visit.label_of(&listed.name);
    let sample = address("/events/sample", "name", &listed.name);
    html! {
        li {
            div.grow {
                a href=(sample) { strong { (label) } }
                @if label != listed.name.name() { " " code.faint { (listed.name) } }
                p.faint { (listed.description(visit.language)) }
            }
        }
    }
}

/// `GET /events/sample?name=TYPE`: a type's sample body and its schema.
pub(crate) async fn sample(visit: Extension<Visit>) -> PageResult {
    let arguments = visit.fields.only(&["name"]).with("limit", 1).json();
    let page = visit.run_with::<ListEventTypes>(arguments).await?;
    let Some(entry) = page.items.first() else {
        return go_to("/events");
    };
    let webhooks = visit.webhooks().await?;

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
        @if visit.can_manage() { (listeners(&visit, &entry.name, webhooks)) }
    };
    let new_webhook = address("/webhooks/new", "eventType", &entry.name);
    let create = html! {
        @if visit.can_manage() && !entry.archived {
            a.button.primary href=(new_webhook) { (visit.say("Criar webhook", "Create webhook")) }
        }
    };
    View::new("/events", visit.label_of(&entry.name), content)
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
fn address(path: &str, field: &str, name: &EventType) -> String {
    let query = UrlEncoded::default().with(field, name).encoded();
    format!("{path}?{query}")
}
