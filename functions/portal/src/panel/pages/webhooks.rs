//! The list of webhooks, and the short actions of its menu.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::WebhookId,
    operations::{
        deliveries::SendTest,
        page::Paging,
        views::WebhookView,
        webhooks::{DeleteWebhook, GetWebhook, ListWebhooks, PauseWebhook},
    },
    rules::webhook::WebhookStatus,
};

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            parts::{empty, moment},
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let webhooks = visit.run(ListWebhooks { paging: Paging::LARGEST }).await?.items;
    let new = html! {
        @if visit.can_manage() { a.button.primary href="/webhooks/new" { (visit.say("Novo webhook", "New webhook")) } }
    };
    if webhooks.is_empty() {
        let advice = visit.say(
            "Cadastre uma URL e escolha os tipos de evento. A cada evento, enviamos a ela um POST assinado.",
            "Register a URL and choose its event types. Each event is then sent there as a signed POST.",
        );
        return View::new(
            "/webhooks",
            "Webhooks",
            empty(visit.say("Nenhum webhook ainda", "No webhooks yet"), advice, new),
        )
        .show();
    }
    let content = html! { ul.card.rows { @for webhook in &webhooks { (row(&visit, webhook)) } } };
    let lead = visit.say("Para onde os eventos da sua empresa são enviados.", "Where your company's events are sent.");
    View::new("/webhooks", "Webhooks", content).lead(lead).actions(new).show()
}

fn row(visit: &Visit, webhook: &WebhookView) -> Markup {
    let (tone, status) = match webhook.status {
        WebhookStatus::Active => ("good", visit.say("Ativo", "Active")),
        WebhookStatus::Suspended => ("bad", visit.say("Suspenso", "Suspended")),
        WebhookStatus::Paused | WebhookStatus::Deleted => ("", visit.say("Pausado", "Paused")),
    };
    html! {
        li {
            div.grow { (visit.webhook_summary(webhook)) (health(visit, webhook)) }
            span.badge.(tone) { (status) }
            (menu(visit, webhook))
        }
    }
}

fn health(visit: &Visit, webhook: &WebhookView) -> Markup {
    let settings = &visit.services.settings;
    let errors =
        html! { a href={ "/logs?status=error&webhookId=" (webhook.id) } { (visit.say("Ver erros", "See errors")) } };
    html! {
        @if let Some(since) = webhook.suspended_at {
            p.note.bad {
                (visit.say("Suspenso em ", "Suspended at ")) (moment(since))
                (visit.say(". Os novos eventos ficam retidos. ", ". New events are held. ")) (errors)
            }
        } @else if let Some(streak) = webhook.streak.as_ref().filter(|_| webhook.status == WebhookStatus::Active) {
            p.note.warning {
                (visit.say("Falhando desde ", "Failing since ")) (moment(streak.since))
                @if let Some(at) = webhook.suspends_at {
                    (visit.say(". Será suspenso em ", ". It will be suspended at ")) (moment(at))
                } @else if let Some(after) = settings.suspension.after {
                    ". " meter value=(streak.abandoned) max=(settings.suspension.after_events) aria-hidden="true" {}
                    (streak.abandoned) (visit.say(" de ", " of ")) (settings.suspension.after_events)
                    (visit.say(
                        " entregas abandonadas para a suspensão, que não vem antes de ",
                        " abandoned deliveries to a suspension, which comes no sooner than ",
                    ))
                    (moment(streak.since + after))
                }
                ". " (errors)
            }
        }
    }
}

fn menu(visit: &Visit, webhook: &WebhookView) -> Markup {
    let at = |action| format!("/webhooks/{}/{action}", webhook.id);
    html! {
        details.menu {
            summary aria-label={ (visit.say("Ações: ", "Actions: ")) (visit.types_of(webhook)) } { "⋮" }
            div {
                a href={ "/logs?webhookId=" (webhook.id) } { (visit.say("Ver logs", "See logs")) }
                @if visit.can_manage() {
                    a href=(at("edit")) { (visit.say("Editar", "Edit")) }
                    (visit.post_button(&at("test"), "", visit.say("Enviar teste", "Send test")))
                    a href=(at("secret")) { (visit.say("Regenerar Secret", "Regenerate secret")) }
                    @if webhook.status == WebhookStatus::Active {
                        (visit.post_button(&at("pause"), "", visit.say("Pausar", "Pause")))
                    } @else {
                        a href=(at("reactivate")) { (visit.say("Reativar", "Reactivate")) }
                    }
                    a.bad href=(at("delete")) { (visit.say("Excluir", "Delete")) }
                }
            }
        }
    }
}

pub(crate) async fn test(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let test = visit
        .run_with::<SendTest>(visit.fields.only(&["eventType"]).with("webhookId", id.get()?).json())
        .await?
        .delivery;
    match visit.fields.get("then") {
        "reactivate" => go_to(&format!("/webhooks/{}/reactivate?test={}", test.webhook_id, test.id)),
        _ => go_to(&format!("/logs/{}", test.id)),
    }
}

pub(crate) async fn pause(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.run(PauseWebhook { webhook_id: id.get()? }).await?;
    go_to("/webhooks")
}

pub(crate) async fn confirm_delete(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit.manager()?.run(GetWebhook { webhook_id: id.get()? }).await?.webhook;
    let consequence = visit.say(
        "As entregas em andamento são canceladas, e nada mais pode ser reenviado. Os logs ficam até expirar.",
        "Unfinished deliveries are cancelled, and nothing can be resent. The logs stay until they expire.",
    );
    let action = format!("/webhooks/{}/delete", webhook.id);
    let content = visit.confirmation(
        visit.webhook_summary(&webhook),
        consequence,
        &action,
        visit.say("Excluir", "Delete"),
        "/webhooks",
    );
    View::new("/webhooks", visit.say("Excluir este webhook?", "Delete this webhook?"), content).show()
}

pub(crate) async fn delete(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.run(DeleteWebhook { webhook_id: id.get()? }).await?;
    go_to("/webhooks")
}
