//! The list of webhooks, and the short actions of its menu.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::ids::WebhookId,
    operations::{
        deliveries::SendTest,
        views::WebhookView,
        webhooks::{DeleteWebhook, GetWebhook, PauseWebhook},
    },
};

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            parts::empty,
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let webhooks = visit.webhooks().await?;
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
            empty(
                visit.say("Nenhum webhook ainda", "No webhooks yet"),
                advice,
                new,
            ),
        )
        .show();
    }
    let wanted = visit.fields.get("q").trim().to_lowercase();
    let is_wanted = |webhook: &&WebhookView| {
        let types = webhook.event_types.iter().map(ToString::to_string);
        let texts = [
            visit.name_of(webhook),
            visit.types_of(webhook),
            webhook.url.clone(),
            webhook.id.to_string(),
        ];
        texts
            .into_iter()
            .chain(types)
            .any(|text| text.to_lowercase().contains(&wanted))
    };
    let found: Vec<_> = webhooks.iter().filter(is_wanted).collect();
    let hint = visit.say(
        "Buscar por nome, URL, tipo ou id",
        "Search by name, URL, type or id",
    );
    let content = html! {
        form.search role="search" {
            input type="search" name="q" value=(visit.fields.get("q")) aria-label=(hint) placeholder=(hint);
            button { (visit.say("Buscar", "Search")) }
        }
        @if found.is_empty() {
            @let all = html! { a.button href="/webhooks" { (visit.say("Ver todos", "See all")) } };
            @let advice = visit.say("Tente parte do nome ou da URL.", "Try part of the name or of the URL.");
            (empty(visit.say("Nenhum webhook encontrado", "No webhook found"), advice, all))
        } @else {
            ul.card.rows {
                @for webhook in found {
                    li {
                        div.grow { (visit.webhook_summary(webhook)) (visit.health(webhook)) }
                        (visit.webhook_badge(webhook))
                        (visit.menu(webhook))
                    }
                }
            }
        }
    };
    let lead = visit.say(
        "Para onde os eventos da sua empresa são enviados.",
        "Where your company's events are sent.",
    );
    View::new("/webhooks", "Webhooks", content)
        .lead(lead)
        .actions(new)
        .show()
}

pub(crate) async fn test(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let test = visit
        .run_with::<SendTest>(
            visit
                .fields
                .only(&["eventType"])
                .with("webhookId", id.get()?)
                .json(),
        )
        .await?
        .delivery;
    match visit.fields.get("then") {
        "reactivate" => go_to(&format!(
            "/webhooks/{}/reactivate?test={}",
            test.webhook_id, test.id
        )),
        _ => go_to(&format!("/logs/{}", test.id)),
    }
}

pub(crate) async fn pause(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit
        .run(PauseWebhook {
            webhook_id: id.get()?,
        })
        .await?;
    go_to("/webhooks")
}

pub(crate) async fn confirm_delete(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit
        .manager()?
        .run(GetWebhook {
            webhook_id: id.get()?,
        })
        .await?
        .webhook;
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
    View::new(
        "/webhooks",
        visit.say("Excluir este webhook?", "Delete this webhook?"),
        content,
    )
    .show()
}

pub(crate) async fn delete(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit
        .run(DeleteWebhook {
            webhook_id: id.get()?,
        })
        .await?;
    go_to("/webhooks")
}
