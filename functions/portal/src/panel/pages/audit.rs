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

/// `GET /audit`.
pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let arguments = visit.fields.only(&["cursor"]).json();
    let page = visit.run_with::<ListAudit>(arguments).await?;
    let webhooks = visit.webhooks().await?;

    let lead = visit.say(
        "Quem alterou webhooks, membros e chaves, ou iniciou um envio em massa, no último ano.",
        "Who changed webhooks, members and keys, or started a bulk send, in the last year.",
    );
    let content = html! {
        ul.card.rows.log {
            @for entry in &page.items { (row(&visit, entry, &webhooks)) }
            @if page.items.is_empty() {
                li.faint { (visit.say("Nada até agora.", "Nothing so far.")) }
            }
        }
        (visit.older("/audit", &UrlEncoded::default(), page.cursor.as_ref()))
    };
    View::new("/audit", visit.say("Auditoria", "Audit trail"), content)
        .lead(lead)
        .show()
}

fn row(visit: &Visit, entry: &AuditView, webhooks: &[WebhookView]) -> Markup {
    let target = match webhooks.iter().find(|it| it.id.as_str() == entry.target) {
        Some(webhook) => html! {
            a href={ "/webhooks/" (webhook.id) } { u { (visit.name_of(webhook)) } }
        },
        None => html! { code { (entry.target) } },
    };
    html! {
        li {
            div.grow {
                strong { (action_name(visit, &entry.action)) } " · " (target)
                @if let Some(changes) = entry.changes.as_object() {
                    @for (field, change) in changes { (change_note(visit, field, change)) }
                }
            }
            div.end { (moment(entry.at)) span.faint { (visit.actor(&entry.actor)) } }
        }
    }
}

/// One field's change, as `field: old → new`.
fn change_note(visit: &Visit, field: &str, change: &Value) -> Markup {
    let shown = |value: &Value| html! { code { (readable(visit, field, value)) } };
    let from = &change["from"];
    let to = &change["to"];
    html! {
        p.note.faint {
            code { (field) ": " }
            @if !from.is_null() { (shown(from)) " → " }
            @if to.is_null() { (visit.say("nada", "none")) } @else { (shown(to)) }
        }
    }
}

/// A field's value as text. The objects that describe a destination or a proof are put in words,
/// without the digests and versions that only tell one from another.
fn readable(visit: &Visit, field: &str, value: &Value) -> String {
    let part = |name: &str| value[name].as_str().unwrap_or_default();
    match (field, value) {
        (_, Value::String(text)) => text.clone(),
        ("destination", _) if part("type") == "poll" => visit.address_text("poll").to_owned(),
        ("destination", _) => format!("{} (role {})", part("arn"), part("roleArn")),
        ("oauth", _) => {
            let names = value["paramNames"].as_array().into_iter().flatten();
            let mut parts = ["clientId", "tokenUrl", "method", "scope"]
                .map(part)
                .to_vec();
            parts.extend(names.filter_map(Value::as_str));
            parts.retain(|text| !text.is_empty());
            parts.join(" · ")
        }
        ("clientCertificate" | "trustedAuthority", _) => {
            let until = visit.say("válido até", "valid until");
            format!("{} · {until} {}", part("subject"), part("expiresAt"))
        }
        _ => value.to_string(),
    }
}

/// An audited action in the member's language. One that is not listed here keeps its stored name.
fn action_name<'a>(visit: &Visit, action: &'a str) -> &'a str {
    match action {
        "createWebhook" => visit.say("Webhook criado", "Webhook created"),
        "updateWebhook" | "replaceWebhook" => visit.say("Webhook alterado", "Webhook changed"),
        "pauseWebhook" => visit.say("Webhook pausado", "Webhook paused"),
        "reactivateWebhook" => visit.say("Webhook reativado", "Webhook reactivated"),
        "deleteWebhook" => visit.say("Webhook excluído", "Webhook deleted"),
        "regenerateSecret" => visit.say("Secret regenerado", "Secret regenerated"),
        "readSecret" => visit.say("Secret consultado", "Secret read"),
        "readHeaders" => visit.say("Cabeçalhos consultados", "Headers read"),
        "putMember" => visit.say("Membro salvo", "Member saved"),
        "removeMember" => visit.say("Membro removido", "Member removed"),
        "createApiKey" => visit.say("Chave de API criada", "API key created"),
        "revokeApiKey" => visit.say("Chave de API revogada", "API key revoked"),
        "resendMany" => visit.say("Reenvio iniciado", "Resend started"),
        "backfill" => visit.say("Envio retroativo iniciado", "Back-fill started"),
        "dismissMissed" => visit.say("Entregas dispensadas", "Missed deliveries dismissed"),
        "eraseEvent" => visit.say("Evento apagado", "Event erased"),
        other => other,
    }
}
