//! The form that creates or edits a webhook.

use std::collections::HashSet;

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::{
        ids::WebhookId,
        names::Name,
        refusal::{Reason, Refusal},
        text::quoted,
    },
    operations::{
        views::WebhookView,
        webhooks::{CreateWebhook, GetWebhook, UpdateWebhook},
    },
    rules::{
        event::catalogue::CATALOGUE,
        signing::{Signing, header_names::BadHeaderName},
    },
};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::secret;
use crate::{
    http::{path_id::Id, status::status_of, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            problem::{PageResult, alert, go_to, of_input},
            view::View,
        },
    },
};

pub(crate) async fn blank(visit: Extension<Visit>) -> PageResult {
    visit.manager()?;
    form(&visit, None, &visit.fields.only(&["eventType"]), None).show()
}

pub(crate) async fn create(visit: Extension<Visit>) -> PageResult {
    let typed = &visit.manager()?.fields;
    let created = async {
        let mut new = typed.only(&["name", "signing", "secret"]).json();
        let other_type = Some(typed.get("otherType").trim()).filter(|name| !name.is_empty());
        new["eventType"] = json!(other_type.unwrap_or(typed.get("eventType")));
        new["url"] = json!(typed.get("url"));
        new["headers"] = header_changes(typed, &[])?;
        visit.run_with::<CreateWebhook>(new).await
    };
    match created.await {
        Ok(reply) => secret::shown_once(&visit, &reply).show(),
        Err(error) => form(&visit, None, typed, Some(of_input(error)?)).show(),
    }
}

pub(crate) async fn filled(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit.manager()?.run(GetWebhook { webhook_id: id.get()? }).await?.webhook;
    let mut saved =
        UrlEncoded::default().with("url", &webhook.url).with("name", webhook.name.as_ref().map_or("", Name::as_str));
    saved.0.extend(webhook.header_names.iter().map(|name| ("headerName".to_owned(), name.clone())));
    form(&visit, Some(&webhook), &saved, None).show()
}

pub(crate) async fn update(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let typed = &visit.manager()?.fields;
    let webhook = visit.run(GetWebhook { webhook_id: id.get()? }).await?.webhook;
    let updated = async {
        let changes = json!({
            "webhookId": webhook.id,
            "url": typed.get("url"),
            "name": typed.get("name"),
            "headers": header_changes(typed, &webhook.header_names)?,
        });
        visit.run_with::<UpdateWebhook>(changes).await
    };
    match updated.await {
        Ok(_) => go_to("/webhooks"),
        Err(error) => form(&visit, Some(&webhook), typed, Some(of_input(error)?)).show(),
    }
}

fn header_rows(typed: &UrlEncoded) -> impl Iterator<Item = (&str, &str)> {
    let rows = typed.all("headerName").zip(typed.all("headerValue").chain(std::iter::repeat("")));
    rows.map(|(name, value)| (name.trim(), value)).filter(|(name, value)| !name.is_empty() || !value.is_empty())
}

/// A saved header whose value is left empty stays as it is, since the form cannot show that value.
fn header_changes(typed: &UrlEncoded, saved: &[String]) -> Result<Value, Refusal> {
    let (mut changes, removed): (_, HashSet<&str>) = (Map::new(), typed.all("remove").collect());
    for (name, value) in header_rows(typed) {
        let change = match value {
            _ if removed.contains(name) => Value::Null,
            "" if saved.iter().any(|saved| saved == name) => continue,
            value => json!(value),
        };
        if changes.insert(name.to_owned(), change).is_some() {
            return Err(BadHeaderName::Repeated { name: quoted(name) }.about("headers"));
        }
    }
    Ok(changes.into())
}

fn form(visit: &Visit, saved: Option<&WebhookView>, typed: &UrlEncoded, refusal: Option<Refusal>) -> View {
    let is_wrong = |field| refusal.as_ref().filter(|refusal| refusal.is_about(field)).map(|_| "true");
    let input = |name: &str, field| {
        html! {
            input name=(name) value=(typed.get(name)) aria-invalid=[is_wrong(field)] autocomplete="off";
        }
    };
    let optional = html! { span.faint { (visit.say(" (opcional)", " (optional)")) } };
    let content = html! {
        form.card.narrow.stack method="post" {
            (visit.csrf())
            @if let Some(refusal) = &refusal { (alert(refusal, visit.language)) }
            label {
                "URL"
                input name="url" inputmode="url" value=(typed.get("url")) placeholder="https://example.com/webhooks"
                    required aria-invalid=[is_wrong("url")];
            }
            @if let Some(webhook) = saved {
                p {
                    span.faint { (visit.say("Tipo de evento: ", "Event type: ")) }
                    (visit.label_of(&webhook.event_type))
                    span.faint { " · " (webhook.signing) }
                }
            } @else {
                label {
                    (visit.say("Tipo de evento", "Event type"))
                    select name="eventType" aria-invalid=[is_wrong("eventType")] {
                        option value="" { (visit.say("Escolha…", "Choose…")) }
                        @for entry in &CATALOGUE {
                            option value=(entry.name) selected[typed.get("eventType") == entry.name] {
                                (entry.label_in(visit.language)) " (" (entry.name) ")"
                            }
                        }
                    }
                }
            }
            label { span { (visit.say("Nome", "Name")) (optional) } (input("name", "name")) }
            (header_fields(visit, saved.map_or(&[], |webhook| &webhook.header_names), typed))
            @if saved.is_none() {
                details open[!typed.only(&["otherType", "signing", "secret"]).0.is_empty()] {
                    summary { (visit.say("Opções avançadas", "Advanced options")) }
                    div.stack {
                        label {
                            (visit.say(
                                "Outro tipo, fora da lista (como invoice.paid)",
                                "Another type, not in the list (such as invoice.paid)",
                            ))
                            (input("otherType", "eventType"))
                        }
                        label {
                            (visit.say("Esquema de assinatura", "Signature scheme"))
                            select name="signing" {
                                option value="" {
                                    (visit.say("O padrão do tipo de evento", "The event type's default"))
                                }
                                @for signing in Signing::VARIANTS.iter().map(Signing::to_string) {
                                    option selected[typed.get("signing") == signing] { (signing) }
                                }
                            }
                        }
                        label {
                            (visit.say("Um secret que você já usa", "A secret that you already use"))
                            (input("secret", "secret"))
                        }
                    }
                }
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
        .with_status(refusal.map(|refusal| status_of(refusal.code())).unwrap_or_default())
}

fn header_fields(visit: &Visit, saved: &[String], typed: &UrlEncoded) -> Markup {
    let removed: HashSet<&str> = typed.all("remove").collect();
    let (name_label, value_label) = (visit.say("Cabeçalho", "Header"), visit.say("Valor", "Value"));
    html! {
        fieldset {
            legend { (visit.say("Cabeçalhos personalizados", "Custom headers")) }
            p.faint {
                (visit.say(
                    "Vão em toda requisição. Os valores não são exibidos depois de salvos.",
                    "Sent with every request. Values are not shown once they are saved.",
                ))
            }
            @for (name, value) in header_rows(typed).chain([("", "")]) {
                @let is_saved = saved.iter().any(|saved| saved == name);
                div.pair {
                    input name="headerName" value=(name) readonly[is_saved] aria-label=(name_label)
                        placeholder=(name_label) autocomplete="off";
                    input name="headerValue" value=(value) aria-label=(value_label) autocomplete="off"
                        placeholder=(if is_saved { visit.say("Sem alteração", "Unchanged") } else { value_label });
                    @if is_saved {
                        label.check {
                            input type="checkbox" name="remove" value=(name) checked[removed.contains(name)];
                            (visit.say("Remover", "Remove"))
                        }
                    }
                }
            }
            button.link type="button" data-add-row { (visit.say("+ Adicionar outro", "+ Add another")) }
        }
    }
}
