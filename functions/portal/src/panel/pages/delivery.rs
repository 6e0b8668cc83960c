//! One delivery's page.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::DeliveryId,
    operations::{
        deliveries::{DeliveryWithBody, GetDelivery, ResendDelivery},
        error::Error,
        views::{AttemptView, DeliveryView, WebhookView},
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
            body::{body_section, download},
            kind::{Kind, is_polled},
            parts::{code, fact, moment, wide_fact},
            polling::awaits_poll,
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

/// `GET /logs/{id}`. It refreshes itself while the first attempt or a resend is awaited, unless
/// that waits for a poll or for its key.
pub(crate) async fn show(visit: Extension<Visit>, id: Id<DeliveryId>) -> PageResult {
    let delivery_id = id.get()?;
    let DeliveryWithBody {
        mut delivery,
        body,
        waiting_for,
    } = visit.run(GetDelivery { delivery_id }).await?;
    let webhook = visit.find_webhook(&delivery.webhook_id).await?;
    let webhook = webhook.as_ref();

    if waiting_for.is_some() {
        // Nobody knows when its turn will come.
        delivery.next_attempt_at = None;
    }

    let can_resend = webhook.is_some_and(|webhook| webhook.status == WebhookStatus::Active);
    let awaits_resend = can_resend && is_resend_awaited(&visit, &delivery);
    let is_awaited = awaits_resend || delivery.status == DeliveryStatus::Pending;
    let polled = webhook.filter(|webhook| Kind::of(webhook) == Kind::Poll);

    let content = html! {
        (webhook_notice(&visit, webhook))
        @if let Some(earlier) = &waiting_for { (waiting_notice(&visit, earlier)) }
        @if let Some(webhook) = polled.filter(|_| is_awaited) {
            (awaits_poll(&visit, webhook))
        } @else if awaits_resend {
            div.alert role="status" {
                p { (visit.say("O reenvio está na fila…", "The resend is queued…")) }
            }
        }
        (facts(&visit, &delivery, webhook))
        (attempts(&visit, &delivery, webhook))
        (body_section(&visit, &body, &format!("/logs/{}/body", delivery.id)))
    };
    let resend = format!("/logs/{}/resend", delivery.id);
    let (class, label) = match waiting_for {
        Some(_) => (
            "",
            visit.say("Enviar já, fora de ordem", "Send now, out of order"),
        ),
        None => ("primary", visit.say("Reenviar", "Resend")),
    };
    let actions = html! {
        @if visit.can_manage() && can_resend { (visit.post_button(&resend, class, label)) }
    };
    let lead = html! {
        a href={ "/logs?webhookId=" (delivery.webhook_id) } {
            (visit.say("← Logs deste webhook", "← This webhook's logs"))
        }
    };
    let may_take_hours = polled.is_some() || (waiting_for.is_some() && !awaits_resend);
    View::new("/logs", visit.label_of(&delivery.event_type), content)
        .lead(lead)
        .actions(actions)
        .waiting(is_awaited && webhook.is_some() && !may_take_hours)
        .show()
}

/// `GET /logs/{id}/body`.
pub(crate) async fn body(visit: Extension<Visit>, id: Id<DeliveryId>) -> PageResult {
    let delivery_id = id.get()?;
    let reply = visit.run(GetDelivery { delivery_id }).await?;
    Ok(download(reply.body))
}

/// Whether a resend has yet to make its attempt. [`resend`] leads here with `after` in the query,
/// which is the number of the last attempt before it.
fn is_resend_awaited(visit: &Visit, delivery: &DeliveryView) -> bool {
    let after = visit.fields.get("after").parse::<u32>();
    after.is_ok_and(|after| last_attempt_number(delivery) <= after)
}

fn last_attempt_number(delivery: &DeliveryView) -> u32 {
    delivery.attempts.last().map_or(0, |attempt| attempt.number)
}

/// Says why nothing can be resent, if the webhook is stopped or deleted.
fn webhook_notice(visit: &Visit, webhook: Option<&WebhookView>) -> Markup {
    if let Some(webhook) = webhook {
        return visit.stopped_notice(webhook);
    }
    let deleted = visit.say(
        "O webhook foi excluído, então nada pode ser reenviado a ele.",
        "The webhook was deleted, so nothing can be resent to it.",
    );
    html! { div.alert { p { (deleted) } } }
}

/// Names the delivery of the same key that has to end first.
fn waiting_notice(visit: &Visit, earlier: &DeliveryId) -> Markup {
    let waits = visit.say(
        "Esta entrega espera por uma anterior com a mesma chave de ordem: ",
        "This delivery waits for an earlier one with the same ordering key: ",
    );
    html! { div.alert { p { (waits) a href={ "/logs/" (earlier) } { (code(earlier)) } } } }
}

fn facts(visit: &Visit, delivery: &DeliveryView, webhook: Option<&WebhookView>) -> Markup {
    let trace = UrlEncoded::default().with("eventId", &delivery.event_id);
    let event_link = html! {
        a href={ "/trace?" (trace.encoded()) } { code { (delivery.event_id) } }
    };
    let webhook_link = webhook.map(|webhook| {
        html! { a href={ "/webhooks/" (webhook.id) } { (visit.name_of(webhook)) } }
    });
    html! {
        dl.card.facts {
            (fact("Status", visit.status_badge(delivery, webhook)))
            (fact(visit.say("Recebido em", "Accepted at"), moment(delivery.created_at)))
            @if let Some(next) = delivery.next_attempt_at.filter(|_| !is_polled(webhook)) {
                (fact(visit.say("Próxima tentativa", "Next attempt"), moment(next)))
            }
            (fact(visit.say("Id do evento", "Event id"), event_link))
            @if let Some(id) = &delivery.external_id { (fact("ExternalId", code(id))) }
            @if let Some(key) = &delivery.ordering_key {
                (fact(visit.say("Chave de ordem", "Ordering key"), code(key.as_str())))
            }
            @if let Some(number) = delivery.sequence { (fact("Webhook-Sequence", number)) }
            @if delivery.backfilled {
                (fact(visit.say("Origem", "Made by"), visit.say("Envio retroativo", "A back-fill")))
            }
            @if let Some(link) = webhook_link { (fact("Webhook", link)) }
            (wide_fact("Webhook-Id", code(&delivery.id)))
        }
    }
}

/// The attempts, newest first.
fn attempts(visit: &Visit, delivery: &DeliveryView, webhook: Option<&WebhookView>) -> Markup {
    html! {
        h2 { (visit.say("Tentativas", "Attempts")) }
        ul.card.rows {
            @for attempt in delivery.attempts.iter().rev() { (attempt_row(visit, attempt)) }
            @if delivery.attempts.is_empty() {
                li.faint { (why_no_attempts(visit, delivery, webhook)) }
            }
        }
    }
}

fn why_no_attempts(
    visit: &Visit,
    delivery: &DeliveryView,
    webhook: Option<&WebhookView>,
) -> &'static str {
    if delivery.status == DeliveryStatus::Held {
        visit.say(
            "Nada foi enviado, porque o webhook estava pausado ou suspenso.",
            "Nothing was sent, because the webhook was paused or suspended.",
        )
    } else if delivery.status == DeliveryStatus::Superseded {
        visit.say(
            "Nada foi enviado, porque chegou um evento mais novo com a mesma chave e o mesmo tipo.",
            "Nothing was sent, because a newer event has the same key and type.",
        )
    } else if delivery.reason.is_some() && is_polled(webhook) {
        visit.say(
            "Nenhuma consulta confirmou a entrega a tempo.",
            "No poll confirmed the delivery in time.",
        )
    } else if delivery.reason.is_some() {
        visit.say(
            "Nada foi enviado, porque a entrega esperou demais pela vez.",
            "Nothing was sent, because the delivery waited too long for its turn.",
        )
    } else {
        visit.say("Nenhuma até agora.", "None so far.")
    }
}

fn attempt_row(visit: &Visit, attempt: &AttemptView) -> Markup {
    let kind = Kind::of_address(&attempt.url);
    // What a poller or AWS took has neither a status code nor an error.
    let tone = match (attempt.status_code, &attempt.error) {
        (Some(200..=299) | None, None) => "good",
        _ => "bad",
    };
    let headers_label = match kind {
        Kind::Aws => visit.say("Atributos da mensagem", "Message attributes"),
        Kind::Url | Kind::Poll => visit.say("Cabeçalhos da requisição", "Request headers"),
    };
    let headers = attempt.request_headers.as_ref().filter(|it| !it.is_empty());
    let trigger = match attempt.trigger {
        Trigger::Schedule => visit.say("automática", "scheduled"),
        Trigger::Resend => visit.say("reenvio", "resend"),
        Trigger::Test => visit.say("teste", "test"),
    };
    let response = attempt.response.as_ref().filter(|text| !text.is_empty());
    html! {
        li {
            span.badge.(tone) { "#" (attempt.number) }
            div.grow {
                (visit.in_plain_words(attempt))
                code.url { (visit.address_text(&attempt.url)) }
                @if let Some(response) = response { pre.reply { (response) } }
                @if let Some(headers) = headers {
                    details.note {
                        summary.faint { (headers_label) }
                        pre.reply { @for (name, value) in headers { (name) ": " (value) "\n" } }
                    }
                }
            }
            div.end {
                (moment(attempt.started_at))
                span.faint {
                    (trigger)
                    @if kind != Kind::Poll { " · " (attempt.duration_ms) " ms" }
                }
            }
        }
    }
}

/// `POST /logs/{id}/resend`: queues the resend, and goes to the delivery's page to wait for it.
pub(crate) async fn resend(visit: Extension<Visit>, id: Id<DeliveryId>) -> PageResult {
    let id = id.get()?;
    let delivery_id = id.clone();
    match visit.run(ResendDelivery { delivery_id }).await {
        Ok(reply) => {
            let after = last_attempt_number(&reply.delivery);
            go_to(&format!("/logs/{}?after={after}", reply.delivery.id))
        }
        // The delivery's page says that its webhook is stopped, and how to reactivate it.
        Err(Error::Refused(refusal)) if refusal.reason_as::<WrongStatus>().is_some() => {
            go_to(&format!("/logs/{id}"))
        }
        Err(error) => Err(error.into()),
    }
}
