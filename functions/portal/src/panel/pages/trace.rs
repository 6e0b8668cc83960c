//! The page that answers "Why did this event not arrive?"

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::operations::{
    error::Error,
    traces::{EventOutcome, EventTrace, Routed, TraceEvent, TracedEvent, TracedWebhook},
    views::WebhookView,
};

use crate::panel::{
    session::visit::Visit,
    ui::{form::Form, parts::moment, problem::PageResult, view::View},
};

/// `GET /trace`: asks for an event's id, and says what became of that event.
pub(crate) async fn show(visit: Extension<Visit>) -> PageResult {
    let asked = visit.fields.only(&["eventId"]);
    let mut form = Form {
        visit: &visit,
        typed: &asked,
        refusals: Vec::new(),
    };

    let mut answer = Markup::default();
    if !asked.is_empty() {
        match visit.run_with::<TraceEvent>(asked.json()).await {
            Ok(trace) => {
                let webhooks = visit.webhooks().await?;
                answer = html! {
                    (outcome(&visit, &trace.event))
                    (webhook_rows(&visit, &trace, &webhooks))
                };
            }
            Err(Error::Refused(refusal)) => form.refusals.push(refusal),
            Err(fault) => return Err(fault.into()),
        }
    }

    let content = html! {
        form.card.narrow {
            (form.text("eventId", visit.say("Id do evento", "Event id"), ""))
            button.primary { (visit.say("Rastrear", "Trace")) }
        }
        (answer)
    };
    let title = visit.say("Rastrear um evento", "Trace an event");
    let lead = visit.say(
        "O que aconteceu com um evento, e por que cada webhook o recebeu ou não.",
        "What became of an event, and why each webhook got it or did not.",
    );
    View::new("/logs", title, content)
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
    let another_was_refused = visit.say(
        "Outro evento com este id foi recusado.",
        "Another event with this id was refused.",
    );
    let detail_label = visit.say(
        "Detalhe técnico, para o suporte",
        "Technical detail, for support",
    );
    let detail = event.reason.as_ref().or(event.later_refusal.as_ref());
    html! {
        div.alert.(tone) role="status" {
            p {
                (outcome) (moment(event.at))
                @if let Some(name) = &event.event_type { " · " code { (name) } }
            }
            @if event.later_refusal.is_some() { p { (another_was_refused) } }
            @if let Some(detail) = detail {
                details.note {
                    summary { (detail_label) }
                    code lang="en" { (detail) }
                }
            }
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
            None => not_sent_row(visit, traced, webhook),
        }
    };
    html! { ul.card.rows.log { @for traced in &trace.webhooks { (row(traced)) } } }
}

fn not_sent_row(visit: &Visit, traced: &TracedWebhook, webhook: Option<&WebhookView>) -> Markup {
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
            }
        }
    }
}
