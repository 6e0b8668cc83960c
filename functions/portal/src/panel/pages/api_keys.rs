//! Keys to the REST API.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::{
        ids::{KeyId, WebhookId},
        names::Name,
        refusal::Refusal,
    },
    operations::{
        api_keys::{ApiKeyView, CreateApiKey, ListApiKeys, NewApiKeyReply, RevokeApiKey},
        error::{Error, not_found},
        page::Paging,
        views::WebhookView,
    },
};
use serde_json::json;

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            form::Form,
            parts::{empty, moment},
            polling::poll_examples,
            problem::{PageResult, go_to, input_refusal},
            view::View,
        },
    },
};

/// `GET /api-keys`.
pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    page(&visit, Vec::new()).await
}

async fn all_keys(visit: &Visit) -> Result<Vec<ApiKeyView>, Error> {
    let paging = Paging::LARGEST;
    let page = visit.run(ListApiKeys { paging }).await?;
    Ok(page.items)
}

/// The keys, under the form that creates one.
async fn page(visit: &Visit, refusals: Vec<Refusal>) -> PageResult {
    let keys = all_keys(visit).await?;
    let webhooks = if keys.iter().any(|key| key.webhook_id.is_some()) {
        visit.webhooks().await?
    } else {
        Vec::new()
    };
    let form = Form {
        visit,
        typed: &visit.fields,
        refusals,
    };

    let content = html! {
        (form.summary(&["name"]))
        @if visit.can_manage() {
            form.card.filters method="post" {
                (visit.csrf())
                (form.text("name", visit.say("Nome", "Name"), ""))
                (form.check("readOnly", visit.say("Somente leitura", "Read only")))
                div.actions { button.primary { (visit.say("Criar chave", "Create key")) } }
            }
        }
        (key_list(visit, &keys, &webhooks))
    };
    let lead = html! {
        (visit.say("Para a API REST, descrita em ", "For the REST API, which is described at "))
        a href="/openapi.json" { "/openapi.json" }
        "."
    };
    View::new("/api-keys", visit.say("Chaves de API", "API keys"), content)
        .lead(lead)
        .with_status(form.status())
        .show()
}

fn key_list(visit: &Visit, keys: &[ApiKeyView], webhooks: &[WebhookView]) -> Markup {
    if keys.is_empty() {
        let title = visit.say("Nenhuma chave ainda", "No keys yet");
        let advice = visit.say(
            "Com uma chave, seus sistemas fazem tudo o que este painel faz.",
            "With a key, your systems can do all that this panel does.",
        );
        return empty(title, advice, html! {});
    }
    html! { ul.card.rows { @for key in keys { (row(visit, key, webhooks)) } } }
}

/// Says which webhook is the only one that a key can poll.
fn polled_note(visit: &Visit, id: &WebhookId, webhooks: &[WebhookView]) -> Markup {
    html! {
        p.faint {
            (visit.say("Só pode consultar ", "It can only poll "))
            @match webhooks.iter().find(|webhook| webhook.id == *id) {
                Some(webhook) => a href={ "/webhooks/" (id) } { (visit.name_of(webhook)) },
                None => (visit.say("um webhook que foi excluído", "a webhook that was deleted")),
            }
        }
    }
}

fn row(visit: &Visit, key: &ApiKeyView, webhooks: &[WebhookView]) -> Markup {
    html! {
        li {
            div.grow {
                strong { (key.name.as_str()) }
                @if let Some(id) = &key.webhook_id { (polled_note(visit, id, webhooks)) }
                p.faint {
                    (visit.say("Criada em ", "Created at ")) (moment(key.created_at))
                    @if let Some(creator) = &key.created_by {
                        (visit.say(" por ", " by ")) (visit.actor(creator))
                    }
                }
            }
            @if key.webhook_id.is_some() { span.badge { (visit.say("Só polling", "Poll only")) } }
            @if key.read_only { span.badge { (visit.say("Somente leitura", "Read only")) } }
            @if visit.can_manage() {
                a.bad href={ "/api-keys/" (key.id) "/revoke" } { (visit.say("Revogar", "Revoke")) }
            }
        }
    }
}

/// `POST /api-keys`: creates a key, and shows it for the only time.
pub(crate) async fn create(visit: Extension<Visit>) -> PageResult {
    let arguments = json!({
        "name": visit.fields.get("name"),
        "readOnly": visit.fields.has("readOnly"),
    });
    let created = match visit.run_with::<CreateApiKey>(arguments).await {
        Ok(created) => created,
        Err(error) => {
            let refusal = input_refusal(error)?;
            return page(&visit, vec![refusal]).await;
        }
    };
    shown_once(&visit, &created, "/api-keys", Markup::default())
}

/// `POST /webhooks/{id}/poll-key`: creates a key that can only poll this webhook.
pub(crate) async fn create_for_polling(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    let name = webhook
        .name
        .as_ref()
        .map_or(webhook.id.as_str(), Name::as_str);
    let arguments = json!({"name": name, "webhookId": webhook.id});
    let created = visit.run_with::<CreateApiKey>(arguments).await?;

    let examples = html! { div.card.stack { (poll_examples(&visit, &webhook)) } };
    shown_once(
        &visit,
        &created,
        &format!("/webhooks/{}", webhook.id),
        examples,
    )
}

/// The page with a new key, and `more` under it. "Done" and a reload lead to `back`.
fn shown_once(visit: &Visit, created: &NewApiKeyReply, back: &str, more: Markup) -> PageResult {
    let warning = visit.say(
        "Guarde-a agora. Ela não será exibida de novo.",
        "Save it now. It will not be shown again.",
    );
    let content = html! {
        div.card.stack data-shown-once=(back) {
            p {
                strong { (created.api_key.name.as_str()) }
                span.faint { " · Authorization: Bearer …" }
            }
            div.secret { code #secret { (created.key) } (visit.copy_button(&created.key)) }
            div.alert.warning { p { (warning) } }
            div.actions { a.button.primary href=(back) { (visit.say("Concluir", "Done")) } }
        }
        (more)
    };
    let title = visit.say("Nova chave de API", "New API key");
    View::new("/api-keys", title, content).show()
}

/// `GET /api-keys/{id}/revoke`.
pub(crate) async fn confirm_revoke(visit: Extension<Visit>, id: Id<KeyId>) -> PageResult {
    visit.require_manager()?;
    let keys = all_keys(&visit).await?;
    let id = id.get()?;
    let Some(key) = keys.iter().find(|key| key.id == id) else {
        return Err(not_found("keyId", id).into());
    };

    let consequence = visit.say(
        "Tudo o que usa esta chave perde o acesso na hora.",
        "Whatever uses this key loses access at once.",
    );
    let content = visit.confirmation(
        html! { strong { (key.name.as_str()) } },
        consequence,
        &format!("/api-keys/{}/revoke", key.id),
        visit.say("Revogar", "Revoke"),
        "/api-keys",
    );
    let title = visit.say("Revogar esta chave?", "Revoke this key?");
    View::new("/api-keys", title, content).show()
}

/// `POST /api-keys/{id}/revoke`.
pub(crate) async fn revoke(visit: Extension<Visit>, id: Id<KeyId>) -> PageResult {
    visit.run(RevokeApiKey { key_id: id.get()? }).await?;
    go_to("/api-keys")
}
