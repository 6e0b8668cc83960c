//! One delivery's page.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::DeliveryId,
    operations::{
        deliveries::{DeliveryWithBody, GetDelivery, ResendDelivery},
        views::AttemptView,
    },
    rules::delivery::{DeliveryStatus, attempt::Trigger},
};

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            parts::{json_block, moment},
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

pub(crate) async fn show(visit: Extension<Visit>, id: Id<DeliveryId>) -> PageResult {
    let DeliveryWithBody { delivery, body } = visit.run(GetDelivery { delivery_id: id.get()? }).await?;
    let attempts = delivery.attempts.last().map_or(0, |attempt| attempt.number);
    let awaits_resend = visit.fields.get("after").parse().is_ok_and(|before: u32| attempts <= before);
    let content = html! {
        @if awaits_resend {
            div.alert role="status" { p { (visit.say("O reenvio está na fila…", "The resend is queued…")) } }
        }
        dl.card.facts {
            div { dt { "Status" } dd { (visit.status_badge(&delivery)) } }
            div { dt { (visit.say("Recebido em", "Accepted at")) } dd { (moment(delivery.created_at)) } }
            @if let Some(next) = delivery.next_attempt_at {
                div { dt { (visit.say("Próxima tentativa", "Next attempt")) } dd { (moment(next)) } }
            }
            div { dt { (visit.say("Id do evento", "Event id")) } dd { code { (delivery.event_id) } } }
            div.wide { dt { "Webhook-Id" } dd { code { (delivery.id) } } }
        }
        h2 { (visit.say("Tentativas", "Attempts")) }
        ul.card.rows {
            @for attempt in delivery.attempts.iter().rev() { (attempt_row(&visit, attempt)) }
            @if delivery.attempts.is_empty() {
                li.faint {
                    @if delivery.status == DeliveryStatus::Held {
                        (visit.say(
                            "Nada foi enviado, porque o webhook estava pausado ou suspenso.",
                            "Nothing was sent, because the webhook was paused or suspended.",
                        ))
                    } @else { (visit.say("Nenhuma até agora.", "None so far.")) }
                }
            }
        }
        div.heading { h2 { (visit.say("Corpo", "Body")) } (visit.copy_button(&body)) }
        (json_block(&body))
    };
    let resend = html! {
        @if visit.can_manage() {
            (visit.post_button(&format!("/logs/{}/resend", delivery.id), "primary", visit.say("Reenviar", "Resend")))
        }
    };
    let lead = html! {
        a href={ "/logs?webhookId=" (delivery.webhook_id) } {
            (visit.say("← Logs deste webhook", "← This webhook's logs"))
        }
    };
    let view = View::new("/logs", visit.label_of(&delivery.event_type), content).lead(lead).actions(resend);
    view.waiting(awaits_resend || delivery.status == DeliveryStatus::Pending).show()
}

fn attempt_row(visit: &Visit, attempt: &AttemptView) -> Markup {
    let trigger = match attempt.trigger {
        Trigger::Schedule => visit.say("automática", "scheduled"),
        Trigger::Resend => visit.say("reenvio", "resend"),
        Trigger::Test => visit.say("teste", "test"),
    };
    html! {
        li {
            span.badge.(if matches!(attempt.status_code, Some(200..=299)) { "good" } else { "bad" }) {
                "#" (attempt.number)
            }
            div.grow {
                (visit.in_plain_words(attempt))
                code.url { (attempt.url) }
                @if let Some(response) = attempt.response.as_ref().filter(|text| !text.is_empty()) {
                    pre.reply { (response) }
                }
            }
            div.end { (moment(attempt.started_at)) span.faint { (trigger) " · " (attempt.duration_ms) " ms" } }
        }
    }
}

pub(crate) async fn resend(visit: Extension<Visit>, id: Id<DeliveryId>) -> PageResult {
    let delivery = visit.run(ResendDelivery { delivery_id: id.get()? }).await?.delivery;
    go_to(&format!("/logs/{}?after={}", delivery.id, delivery.attempts.last().map_or(0, |attempt| attempt.number)))
}
