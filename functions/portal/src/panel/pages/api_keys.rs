//! Keys to the REST API.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::{ids::KeyId, refusal::Refusal},
    operations::{
        api_keys::{CreateApiKey, ListApiKeys, RevokeApiKey},
        error::not_found,
        page::Paging,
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
            problem::{PageResult, go_to, of_input},
            view::View,
        },
    },
};

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    page(&visit, None).await
}

async fn page(visit: &Visit, refusal: Option<Refusal>) -> PageResult {
    let keys = visit
        .run(ListApiKeys {
            paging: Paging::LARGEST,
        })
        .await?
        .items;
    let read_only = visit.say("Somente leitura", "Read only");
    let form = Form {
        visit,
        typed: &visit.fields,
        refusals: refusal.into_iter().collect(),
    };
    let content = html! {
        (form.summary(&["name"]))
        @if visit.can_manage() {
            form.card.filters method="post" {
                (visit.csrf())
                (form.text("name", visit.say("Nome", "Name"), ""))
                (form.check("readOnly", read_only))
                div.actions { button.primary { (visit.say("Criar chave", "Create key")) } }
            }
        }
        @if keys.is_empty() {
            @let advice = visit.say(
                "Com uma chave, seus sistemas fazem tudo o que este painel faz.",
                "With a key, your systems can do all that this panel does.",
            );
            (empty(visit.say("Nenhuma chave ainda", "No keys yet"), advice, html! {}))
        } @else {
            ul.card.rows {
                @for key in &keys {
                    li {
                        div.grow {
                            strong { (key.name.as_str()) }
                            p.faint {
                                (visit.say("Criada em ", "Created at ")) (moment(key.created_at))
                                @if let Some(by) = &key.created_by { (visit.say(" por ", " by ")) (visit.actor(by)) }
                            }
                        }
                        @if key.read_only { span.badge { (read_only) } }
                        @if visit.can_manage() {
                            a.bad href={ "/api-keys/" (key.id) "/revoke" } { (visit.say("Revogar", "Revoke")) }
                        }
                    }
                }
            }
        }
    };
    let lead = html! {
        (visit.say("Para a API REST, descrita em ", "For the REST API, which is described at "))
        a href="/openapi.json" { "/openapi.json" }
        "."
    };
    let view = View::new("/api-keys", visit.say("Chaves de API", "API keys"), content).lead(lead);
    view.with_status(form.status()).show()
}

pub(crate) async fn create(visit: Extension<Visit>) -> PageResult {
    let typed = json!({"name": visit.fields.get("name"), "readOnly": !visit.fields.get("readOnly").is_empty()});
    let created = match visit.run_with::<CreateApiKey>(typed).await {
        Ok(created) => created,
        Err(error) => return page(&visit, Some(of_input(error)?)).await,
    };
    let content = html! {
        div.card.stack data-shown-once="/api-keys" {
            p { strong { (created.api_key.name.as_str()) } span.faint { " · Authorization: Bearer …" } }
            div.secret { code #secret { (created.key) } (visit.copy_button(&created.key)) }
            div.alert.warning {
                p {
                    (visit.say(
                        "Guarde-a agora. Ela não será exibida de novo.",
                        "Save it now. It will not be shown again.",
                    ))
                }
            }
            div.actions { a.button.primary href="/api-keys" { (visit.say("Concluir", "Done")) } }
        }
    };
    View::new(
        "/api-keys",
        visit.say("Nova chave de API", "New API key"),
        content,
    )
    .show()
}

pub(crate) async fn confirm_revoke(visit: Extension<Visit>, id: Id<KeyId>) -> PageResult {
    let (keys, id) = (
        visit
            .manager()?
            .run(ListApiKeys {
                paging: Paging::LARGEST,
            })
            .await?
            .items,
        id.get()?,
    );
    let key = keys
        .into_iter()
        .find(|key| key.id == id)
        .ok_or_else(|| not_found("keyId", id))?;
    let consequence = visit.say(
        "Tudo o que usa esta chave perde o acesso na hora.",
        "Whatever uses this key loses access at once.",
    );
    let (subject, action) = (
        html! { strong { (key.name.as_str()) } },
        format!("/api-keys/{}/revoke", key.id),
    );
    let content = visit.confirmation(
        subject,
        consequence,
        &action,
        visit.say("Revogar", "Revoke"),
        "/api-keys",
    );
    View::new(
        "/api-keys",
        visit.say("Revogar esta chave?", "Revoke this key?"),
        content,
    )
    .show()
}

pub(crate) async fn revoke(visit: Extension<Visit>, id: Id<KeyId>) -> PageResult {
    visit.run(RevokeApiKey { key_id: id.get()? }).await?;
    go_to("/api-keys")
}
