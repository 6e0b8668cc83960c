//! The audit trail.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::operations::{
    audit::{AuditView, ListAudit},
    views::WebhookView,
};
use serde_json::Value;

use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{parts::moment, problem::PageResult, view::View},
    },
};

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let page = visit
        .run_with::<ListAudit>(visit.fields.only(&["cursor"]).json())
        .await?;
    let webhooks = visit.webhooks().await?;
    let lead = visit.say(
        "Quem alterou webhooks, membros e chaves, ou iniciou um reenvio, no último ano.",
        "Who changed webhooks, members and keys, or started a resend, in the last year.",
    );
    let content = html! {
        ul.card.rows.log {
            @for entry in &page.items { (row(&visit, entry, &webhooks)) }
            @if page.items.is_empty() { li.faint { (visit.say("Nada até agora.", "Nothing so far.")) } }
        }
        (visit.older("/audit", &UrlEncoded::default(), page.cursor.as_ref()))
    };
    View::new("/audit", visit.say("Auditoria", "Audit trail"), content)
        .lead(lead)
        .show()
}

fn row(visit: &Visit, entry: &AuditView, webhooks: &[WebhookView]) -> Markup {
    let shown = |value: &Value| html! { code { (value.as_str().map_or_else(|| value.to_string(), str::to_owned)) } };
    html! {
        li {
            div.grow {
                strong { (deed(visit, &entry.action)) } " · "
                @match webhooks.iter().find(|webhook| webhook.id.as_str() == entry.target) {
                    Some(webhook) => a href={ "/webhooks/" (webhook.id) } { u { (visit.name_of(webhook)) } },
                    None => code { (entry.target) },
                }
                @for (field, change) in entry.changes.as_object().into_iter().flatten() {
                    p.note.faint {
                        code { (field) ": " }
                        @if !change["from"].is_null() { (shown(&change["from"])) " → " }
                        @if change["to"].is_null() { (visit.say("nada", "none")) } @else { (shown(&change["to"])) }
                    }
                }
            }
            div.end { (moment(entry.at)) span.faint { (visit.actor(&entry.actor)) } }
        }
    }
}

fn deed<'a>(visit: &Visit, action: &'a str) -> &'a str {
    match action {
        "createWebhook" => visit.say("Webhook criado", "Webhook created"),
        "updateWebhook" | "replaceWebhook" => visit.say("Webhook alterado", "Webhook changed"),
        "pauseWebhook" => visit.say("Webhook pausado", "Webhook paused"),
        "reactivateWebhook" => visit.say("Webhook reativado", "Webhook reactivated"),
        "deleteWebhook" => visit.say("Webhook excluído", "Webhook deleted"),
        "regenerateSecret" => visit.say("Secret regenerado", "Secret regenerated"),
        "putMember" => visit.say("Membro salvo", "Member saved"),
        "removeMember" => visit.say("Membro removido", "Member removed"),
        "createApiKey" => visit.say("Chave de API criada", "API key created"),
        "revokeApiKey" => visit.say("Chave de API revogada", "API key revoked"),
        "resendMany" => visit.say("Reenvio iniciado", "Resend started"),
        "dismissMissed" => visit.say("Entregas dispensadas", "Missed deliveries dismissed"),
        "eraseEvent" => visit.say("Evento apagado", "Event erased"),
        other => other,
    }
}
