//! The list of webhooks, and the short actions of its menu.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::WebhookId,
    operations::{
        deliveries::SendTest,
        views::WebhookView,
        webhooks::{DeleteWebhook, PauseWebhook},
    },
};

use super::last_delivery::last_delivery_notes;
use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            health::{health_notes, missed_note},
            parts::empty,
            problem::{PageResult, go_to},
            proof_parts::expiry_note,
            view::View,
        },
    },
};

/// `GET /webhooks`, with a search in `q`.
pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let mut webhooks = visit.webhooks().await?;
    let new_button = html! {
        @if visit.can_manage() {
            a.button.primary href="/webhooks/new" { (visit.say("Novo webhook", "New webhook")) }
        }
    };

    if webhooks.is_empty() {
        let title = visit.say("Nenhum webhook ainda", "No webhooks yet");
        let advice = visit.say(
            "Cadastre uma URL e escolha os tipos de evento. A cada evento, \
             enviamos a ela um POST assinado.",
            "Register a URL and choose its event types. \
             Each event is then sent there as a signed POST.",
        );
        return View::new("/webhooks", "Webhooks", empty(title, advice, new_button)).show();
    }

    let wanted = visit.fields.get("q").trim().to_lowercase();
    webhooks.retain(|webhook| matches_search(&visit, webhook, &wanted));
    let last_deliveries = last_delivery_notes(&visit, &webhooks).await?;

    let content = html! { (search_form(&visit)) (results(&visit, &webhooks, &last_deliveries)) };
    let lead = visit.say(
        "Para onde os eventos da sua empresa são enviados.",
        "Where your company's events are sent.",
    );
    View::new("/webhooks", "Webhooks", content)
        .lead(lead)
        .actions(new_button)
        .show()
}

/// Whether the webhook's name, types, URL or id contain `wanted`, which is in lower case.
fn matches_search(visit: &Visit, webhook: &WebhookView, wanted: &str) -> bool {
    let mut texts = vec![
        visit.name_of(webhook),
        visit.types_of(webhook),
        visit.address_text(webhook.address()).to_owned(),
        webhook.id.to_string(),
        webhook.channels.to_string(),
    ];
    texts.extend(
        webhook
            .uid
            .iter()
            .chain(&webhook.svix_id)
            .map(ToString::to_string),
    );
    texts.extend(webhook.event_types.iter().map(ToString::to_string));
    texts
        .iter()
        .any(|text| text.to_lowercase().contains(wanted))
}

fn search_form(visit: &Visit) -> Markup {
    let typed = visit.fields.get("q");
    let hint = visit.say(
        "Buscar por nome, URL, tipo ou id",
        "Search by name, URL, type or id",
    );
    html! {
        form.search role="search" {
            input type="search" name="q" value=(typed) aria-label=(hint) placeholder=(hint);
            button { (visit.say("Buscar", "Search")) }
        }
    }
}

fn results(visit: &Visit, found: &[WebhookView], last_deliveries: &[Markup]) -> Markup {
    if found.is_empty() {
        let title = visit.say("Nenhum webhook encontrado", "No webhook found");
        let advice = visit.say(
            "Tente parte do nome ou da URL.",
            "Try part of the name or of the URL.",
        );
        let see_all = html! { a.button href="/webhooks" { (visit.say("Ver todos", "See all")) } };
        return empty(title, advice, see_all);
    }

    html! {
        ul.card.rows {
            @for (webhook, last_delivery) in found.iter().zip(last_deliveries) {
                li {
                    div.grow {
                        (visit.webhook_summary(webhook))
                        (last_delivery)
                        (health_notes(visit, webhook))
                        (expiry_note(visit, webhook))
                    }
                    (visit.webhook_badge(webhook))
                    (visit.menu(webhook))
                }
            }
        }
    }
}

/// `POST /webhooks/{id}/test`: queues a test, and goes to its delivery's page. A test that was sent
/// from the reactivation page goes back there.
pub(crate) async fn test(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let fields = visit.fields.only(&["eventType"]);
    let arguments = fields.with("webhookId", id.get()?).json();
    let test = visit.run_with::<SendTest>(arguments).await?.delivery;

    let next_page = match visit.fields.get("then") {
        "reactivate" => format!("/webhooks/{}/reactivate?test={}", test.webhook_id, test.id),
        _ => format!("/logs/{}", test.id),
    };
    go_to(&next_page)
}

/// `POST /webhooks/{id}/pause`.
pub(crate) async fn pause(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook_id = id.get()?.into();
    visit.run(PauseWebhook { webhook_id }).await?;
    go_to("/webhooks")
}

/// `GET /webhooks/{id}/delete`.
pub(crate) async fn confirm_delete(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    let consequence = visit.say(
        "As entregas em andamento são canceladas, e nada mais pode ser reenviado. \
         Os logs ficam até expirar.",
        "Unfinished deliveries are cancelled, and nothing can be resent. \
         The logs stay until they expire.",
    );
    let action = format!("/webhooks/{}/delete", webhook.id);
    let content = visit.confirmation(
        html! { (visit.webhook_summary(&webhook)) (missed_warning(&visit, &webhook)) },
        consequence,
        &action,
        visit.say("Excluir", "Delete"),
        "/webhooks",
    );
    let title = visit.say("Excluir este webhook?", "Delete this webhook?");
    View::new("/webhooks", title, content).show()
}

/// Says that the webhook has missed deliveries, which deleting it gives up for good.
fn missed_warning(visit: &Visit, webhook: &WebhookView) -> Markup {
    if webhook.missed_since.is_none() {
        return Markup::default();
    }
    let advice = visit.say(
        "Reenvie-as antes de excluir, ou este webhook nunca as receberá.",
        "Resend them before you delete it, or this webhook will never get them.",
    );
    html! { div.alert.bad { (missed_note(visit, webhook)) p.note { (advice) } } }
}

/// `POST /webhooks/{id}/delete`.
pub(crate) async fn delete(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook_id = id.get()?.into();
    visit.run(DeleteWebhook { webhook_id }).await?;
    go_to("/webhooks")
}
