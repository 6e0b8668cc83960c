//! The form that creates or edits a webhook.

mod changes;
mod headers;
mod types;

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::{ids::WebhookId, refusal::Refusal},
    operations::{
        checks::webhook_refusals,
        error::Error,
        views::WebhookView,
        webhooks::{CreateWebhook, GetWebhook, UpdateWebhook},
    },
    rules::signing::Signing,
};
use serde_json::json;

use self::{
    changes::{Changes, hidden_copies, opened_on, opening_fields},
    headers::header_fields,
    types::type_fields,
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

const FIELDS: [&str; 9] = [
    "perSecond",
    "maxInFlight",
    "url",
    "eventTypes",
    "name",
    "headers",
    "filter",
    "signing",
    "secret",
];

pub(crate) async fn blank(visit: Extension<Visit>) -> PageResult {
    page(
        visit.manager()?,
        None,
        &visit.fields.only(&["eventType"]),
        Vec::new(),
    )
    .await
}

pub(crate) async fn create(visit: Extension<Visit>) -> PageResult {
    let typed = &visit.manager()?.fields;
    let created = async {
        visit
            .run_with::<CreateWebhook>(Changes::of(typed, None).whole()?.into())
            .await
    };
    match created.await {
        Ok(reply) => secret::shown_once(&visit, &reply).show(),
        Err(error) => {
            page(
                &visit,
                None,
                typed,
                all_refusals(&visit, None, of_input(error)?).await?,
            )
            .await
        }
    }
}

pub(crate) async fn filled(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit
        .manager()?
        .run(GetWebhook {
            webhook_id: id.get()?,
        })
        .await?
        .webhook;
    page(&visit, Some(&webhook), &opened_on(&webhook), Vec::new()).await
}

pub(crate) async fn update(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let typed = &visit.manager()?.fields;
    let webhook = visit
        .run(GetWebhook {
            webhook_id: id.get()?,
        })
        .await?
        .webhook;
    match save_changes(&visit, &webhook).await {
        Ok(()) => go_to(&format!("/webhooks/{}", webhook.id)),
        Err(error) => {
            page(
                &visit,
                Some(&webhook),
                typed,
                all_refusals(&visit, Some(&webhook), of_input(error)?).await?,
            )
            .await
        }
    }
}

async fn save_changes(visit: &Visit, webhook: &WebhookView) -> Result<(), Error> {
    let mut arguments = Changes::of(&visit.fields, Some(webhook)).whole()?;
    if arguments.is_empty() {
        return Ok(());
    }
    arguments.insert("webhookId".to_owned(), json!(webhook.id));
    visit
        .run_with::<UpdateWebhook>(arguments.into())
        .await
        .map(drop)
}

/// Saving stops at the first, and a form should show them all.
async fn all_refusals(
    visit: &Visit,
    saved: Option<&WebhookView>,
    first: Refusal,
) -> Result<Vec<Refusal>, Error> {
    let Changes {
        mut arguments,
        mut refusals,
    } = Changes::of(&visit.fields, saved);
    // The changes are judged as a new webhook, which needs these two even if they did not change.
    arguments
        .entry("url")
        .or_insert(json!("https://example.com/"));
    arguments.entry("eventTypes").or_insert(json!(["*"]));
    refusals.extend(webhook_refusals(&visit.services, &visit.company, arguments.into()).await?);
    refusals.retain(|refusal| refusal.field.first() != first.field.first());
    refusals.insert(0, first);
    Ok(refusals)
}

async fn page(
    visit: &Visit,
    saved: Option<&WebhookView>,
    typed: &UrlEncoded,
    refusals: Vec<Refusal>,
) -> PageResult {
    let (form, edition) = (
        Form {
            visit,
            typed,
            refusals,
        },
        visit.services.catalogue().await?,
    );
    let is_advanced = ["filter", "secret", "perSecond", "maxInFlight"]
        .iter()
        .any(|name| !typed.get(name).is_empty())
        || form.error_id("signing").is_some();
    let opening = saved
        .map(|webhook| opening_fields(typed, webhook))
        .unwrap_or_default();
    let saved_headers: Vec<&str> = opening.all("headerName").collect();
    let content = html! {
        form.card.narrow.stack method="post" {
            (visit.csrf())
            (hidden_copies(typed))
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
            (header_fields(visit, &saved_headers, typed))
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
    View::new("/webhooks", title, content)
        .with_status(form.status())
        .show()
}

fn advanced_fields(form: &Form, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
    let is_new = saved.is_none();
    let default = is_new.then(|| {
        (
            String::new(),
            visit.say("O padrão", "The default").to_owned(),
        )
    });
    let schemes = &visit.services.settings.schemes;
    let is_shown = |name: Signing| {
        schemes.offers(name) || saved.is_some_and(|webhook| webhook.signing == name)
    };
    let named = schemes
        .all()
        .filter(|(name, _)| is_shown(*name))
        .map(|(name, _)| (name.to_string(), name.to_string()));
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
