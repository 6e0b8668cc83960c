//! One delivery's page.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::DeliveryId,
    operations::{
        deliveries::{DeliveryWithBody, GetDelivery, ResendDelivery},
        error::Error,
        views::AttemptView,
        webhooks::WrongStatus,
    },
    rules::{
        delivery::{DeliveryStatus, attempt::Trigger},
        webhook::WebhookStatus,
    },
};

use crate::{
    http::{path_id::Id, url_encoded::UrlEncoded},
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
    let DeliveryWithBody { delivery, body } = visit
        .run(GetDelivery {
            delivery_id: id.get()?,
        })
        .await?;
    let webhook = visit.webhook(&delivery.webhook_id).await?;
    let can_resend = webhook
        .as_ref()
        .is_some_and(|webhook| webhook.status == WebhookStatus::Active);
    let attempts = delivery.attempts.last().map_or(0, |attempt| attempt.number);
    let awaits_resend = can_resend
        && visit
            .fields
            .get("after")
            .parse()
            .is_ok_and(|before: u32| attempts <= before);
    let trace = format!(
        "/trace?{}",
        UrlEncoded::default()
            .with("eventId", &delivery.event_id)
            .encoded()
    );
    let content = html! {
        @match &webhook {
            Some(webhook) => (visit.stopped_notice(webhook)),
            None => div.alert { p { (visit.say(
                "O webhook foi excluído, então nada pode ser reenviado a ele.",
                "The webhook was deleted, so nothing can be resent to it.",
            )) } },
        }
        @if awaits_resend {
            div.alert role="status" { p { (visit.say("O reenvio está na fila…", "The resend is queued…")) } }
        }
        dl.card.facts {
            div { dt { "Status" } dd { (visit.status_badge(&delivery)) } }
            div { dt { (visit.say("Recebido em", "Accepted at")) } dd { (moment(delivery.created_at)) } }
            @if let Some(next) = delivery.next_attempt_at {
                div { dt { (visit.say("Próxima tentativa", "Next attempt")) } dd { (moment(next)) } }
            }
            div {
                dt { (visit.say("Id do evento", "Event id")) }
                dd { a href=(trace) { code { (delivery.event_id) } } }
            }
            @if let Some(id) = &delivery.external_id { div { dt { "ExternalId" } dd { code { (id) } } } }
            @if let Some(webhook) = &webhook {
                div { dt { "Webhook" } dd { a href={ "/webhooks/" (webhook.id) } { (visit.name_of(webhook)) } } }
            }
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
                    } @else if delivery.reason.is_some() {
                        (visit.say(
                            "Nada foi enviado, porque a entrega esperou demais pela vez.",
                            "Nothing was sent, because the delivery waited too long for its turn.",
                        ))
                    } @else { (visit.say("Nenhuma até agora.", "None so far.")) }
                }
            }
        }
        div.heading { h2 { (visit.say("Corpo", "Body")) } (visit.copy_button(&body)) }
        (json_block(&body))
    };
    let resend = html! {
        @if visit.can_manage() && can_resend {
            (visit.post_button(&format!("/logs/{}/resend", delivery.id), "primary", visit.say("Reenviar", "Resend")))
        }
    };
    let lead = html! {
        a href={ "/logs?webhookId=" (delivery.webhook_id) } {
            (visit.say("← Logs deste webhook", "← This webhook's logs"))
        }
    };
    let view = View::new("/logs", visit.label_of(&delivery.event_type), content)
        .lead(lead)
        .actions(resend);
    view.waiting(awaits_resend || delivery.status == DeliveryStatus::Pending)
        .show()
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
                @if let Some(headers) = &attempt.request_headers {
                    details.note {
                        summary.faint { (visit.say("Cabeçalhos da requisição", "Request headers")) }
                        pre.reply { @for (name, value) in headers { (name) ": " (value) "\n" } }
                    }
                }
            }
            div.end { (moment(attempt.started_at)) span.faint { (trigger) " · " (attempt.duration_ms) " ms" } }
        }
    }
}

pub(crate) async fn resend(visit: Extension<Visit>, id: Id<DeliveryId>) -> PageResult {
    let id = id.get()?;
    let delivery = match visit
        .run(ResendDelivery {
            delivery_id: id.clone(),
        })
        .await
    {
        // Its page says why, and leads on.
        Err(Error::Refused(refusal)) if refusal.reason_as::<WrongStatus>().is_some() => {
            return go_to(&format!("/logs/{id}"));
        }
        resent => resent?.delivery,
    };
    go_to(&format!(
        "/logs/{}?after={}",
        delivery.id,
        delivery.attempts.last().map_or(0, |attempt| attempt.number)
    ))
}
