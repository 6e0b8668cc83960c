//! One event's page, which answers "Why did this event not arrive?" Its id is in the query, since
//! not every id can stand in a path.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::{refusal::Refusal, time::Time},
    operations::{
        error::{Error, not_found},
        events::{EventWithBody, GetEvent},
        traces::{EventOutcome, EventTrace, Routed, TraceEvent, TracedEvent, TracedWebhook},
        views::WebhookView,
    },
};

use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            body::{body_section, download},
            form::Form,
            parts::{code, fact, moment},
            problem::PageResult,
            view::View,
        },
    },
};

/// `GET /trace?eventId=ID`: the event, what became of it, and its body. With no id, or an unknown
/// one, it asks for one.
pub(crate) async fn show(visit: Extension<Visit>) -> PageResult {
    let asked = visit.fields.only(&["eventId"]);
    if asked.is_empty() {
        return ask_for_id(&visit, &asked, Vec::new());
    }

    let found = futures::try_join!(
        visit.run_with::<TraceEvent>(asked.json()),
        visit.run_with::<GetEvent>(asked.json()),
    );
    let (
        trace,
        EventWithBody {
            event,
            body,
            channels,
            ordering_key,
        },
    ) = match found {
        Ok(found) => found,
        Err(Error::Refused(refusal)) => return ask_for_id(&visit, &asked, vec![refusal]),
        Err(fault) => return Err(fault.into()),
    };
    let webhooks = visit.webhooks().await?;

    let whole_body = format!("/events/body?{}", asked.encoded());
    let not_kept = visit.say(
        "O corpo deste evento não foi guardado.",
        "This event's body was not kept.",
    );
    let content = html! {
        (later_refusal(&visit, &trace.event))
        (outcome(&visit, &trace.event))
        dl.card.facts {
            (fact(visit.say("Id do evento", "Event id"), code(&event.id)))
            @if let Some(id) = &event.external_id {
                (fact(visit.say("Id externo", "External id"), code(id)))
            }
            @if !channels.is_empty() { (fact(visit.say("Canais", "Channels"), code(&channels))) }
            @if let Some(key) = &ordering_key {
                (fact(visit.say("Chave de ordem", "Ordering key"), code(key.as_str())))
            }
        }
        (webhook_rows(&visit, &trace, &webhooks))
        @match &body {
            Some(body) => (body_section(&visit, body, &whole_body)),
            None => p.faint { (not_kept) },
        }
    };
    let title = match &event.event_type {
        Some(name) => visit.label_of(name),
        None => visit.say("Evento", "Event"),
    };
    let lead = html! { a href="/events" { (visit.say("← Todos os eventos", "← All events")) } };
    View::new("/events", title, content).lead(lead).show()
}

/// `GET /events/body?eventId=ID`.
pub(crate) async fn body(visit: Extension<Visit>) -> PageResult {
    let arguments = visit.fields.only(&["eventId"]).json();
    let EventWithBody { event, body, .. } = visit.run_with::<GetEvent>(arguments).await?;
    let body = body.ok_or_else(|| not_found("eventId", &event.id))?;
    Ok(download(body))
}

fn ask_for_id(visit: &Visit, typed: &UrlEncoded, refusals: Vec<Refusal>) -> PageResult {
    let form = Form {
        visit,
        typed,
        refusals,
    };
    let content = html! {
        form.card.narrow {
            (form.text("eventId", visit.say("Id do evento", "Event id"), ""))
            button.primary { (visit.say("Rastrear", "Trace")) }
        }
    };
    let title = visit.say("Rastrear um evento", "Trace an event");
    let lead = visit.say(
        "O que aconteceu com um evento, e por que cada webhook o recebeu ou não.",
        "What became of an event, and why each webhook got it or did not.",
    );
    View::new("/events", title, content)
        .lead(lead)
        .with_status(form.status())
        .show()
}

/// Says whether the event was accepted, and when.
fn outcome(visit: &Visit, event: &TracedEvent) -> Markup {
    let (tone, outcome) = match event.outcome {
        EventOutcome::Accepted => ("good", visit.say("Aceito em ", "Accepted at ")),
        EventOutcome::Unmatched => (
            "warning",
            visit.say(
                "Nenhum webhook o queria quando chegou, em ",
                "No webhook wanted it when it came, at ",
            ),
        ),
        EventOutcome::Refused => (
            "bad",
            visit.say(
                "Um erro nosso impediu o envio. Fale com o suporte: o evento foi recusado em ",
                "A mistake on our side kept it from being sent. \
                 Contact support: it was refused at ",
            ),
        ),
    };
    html! {
        div.alert.(tone) role="status" {
            p {
                (outcome) (moment(event.at))
                @if let Some(name) = &event.event_type { " · " code { (name) } }
            }
            @if let Some(reason) = &event.reason { (technical_detail(visit, reason)) }
        }
    }
}

/// Says that another event came under this one's id. Whoever searched for that one must not take
/// the rest of the page to be about it.
fn later_refusal(visit: &Visit, event: &TracedEvent) -> Markup {
    let Some(reason) = &event.later_refusal else {
        return Markup::default();
    };
    let was_refused = visit.say(
        "Outro evento com este id foi recusado, e não foi enviado a ninguém.",
        "Another event with this id was refused, and was sent to nobody.",
    );
    let the_rest = visit.say(
        "O resto desta página é sobre o evento que chegou primeiro.",
        "The rest of this page is about the event that came first.",
    );
    html! {
        div.alert.bad role="status" {
            p {
                (was_refused)
                @if let Some(id) = &event.later_external_id {
                    " " (visit.say("Seu id externo: ", "Its external id: ")) code { (id) }
                }
            }
            p { (the_rest) }
            (technical_detail(visit, reason))
        }
    }
}

fn technical_detail(visit: &Visit, detail: &str) -> Markup {
    let label = visit.say(
        "Detalhe técnico, para o suporte",
        "Technical detail, for support",
    );
    html! {
        details.note {
            summary { (label) }
            code lang="en" { (detail) }
        }
    }
}

/// A row for each webhook in the trace: its delivery, or why it has none.
fn webhook_rows(visit: &Visit, trace: &EventTrace, webhooks: &[WebhookView]) -> Markup {
    if trace.webhooks.is_empty() {
        return Markup::default();
    }

    let row = |traced: &TracedWebhook| {
        let webhook = webhooks.iter().find(|it| it.id == traced.webhook_id);
        match &traced.delivery {
            Some(delivery) => visit.delivery_row(delivery, webhook),
            None => not_sent_row(visit, traced, webhook, trace.event.at),
        }
    };
    html! {
        h2 { "Webhooks" }
        ul.card.rows.log { @for traced in &trace.webhooks { (row(traced)) } }
    }
}

fn not_sent_row(
    visit: &Visit,
    traced: &TracedWebhook,
    webhook: Option<&WebhookView>,
    event_at: Time,
) -> Markup {
    let why = match traced.reason {
        Routed::Delivery => visit.say(
            "A entrega está sendo criada.",
            "Its delivery is being made.",
        ),
        Routed::ShadowRun => visit.say(
            "O webhook estava sendo migrado para cá, e a entrega cabia ao sistema anterior.",
            "The webhook was being moved here, so the earlier system was to deliver it.",
        ),
        Routed::Filtered => visit.say(
            "O filtro não deixou o evento passar.",
            "Its filter did not let the event through.",
        ),
        Routed::FilterTooCostly => visit.say(
            "O filtro passou do seu limite de trabalho neste evento, antes de ter uma resposta. \
             Simplifique o filtro.",
            "Its filter reached its limit of work on this event before it had an answer. \
             Simplify the filter.",
        ),
        Routed::OtherChannel => visit.say(
            "Só recebia outros canais.",
            "It listened only on other channels.",
        ),
        Routed::CreatedLater => visit.say(
            "Foi criado depois do evento.",
            "It was created after the event.",
        ),
        Routed::OtherType => visit.say("Não recebia este tipo.", "It did not listen to this type."),
    };
    html! {
        li {
            div.state { span.badge { (visit.say("Não enviado", "Not sent")) } }
            div.grow {
                @match webhook {
                    Some(webhook) => (visit.webhook_summary(webhook)),
                    None => code { (traced.webhook_id) },
                }
                p { (why) }
                @if let Some(webhook) = webhook {
                    (remedies(visit, traced.reason, webhook, event_at))
                }
            }
        }
    }
}

/// The ways in which a manager can still get the event to a webhook that did not want it.
fn remedies(visit: &Visit, reason: Routed, webhook: &WebhookView, event_at: Time) -> Markup {
    if !visit.can_manage() || matches!(reason, Routed::Delivery | Routed::ShadowRun) {
        return Markup::default();
    }
    let at = |action| format!("/webhooks/{}/{action}", webhook.id);
    html! {
        div.actions {
            a href=(at("edit")) { (visit.say("Editar webhook", "Edit webhook")) }
            a href={ (at("backfill")) "?since=" (event_at) } { (visit.backfill_label()) }
        }
    }
}
