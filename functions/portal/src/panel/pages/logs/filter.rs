//! The log's filter, and the form that sets it.

use std::time::Duration;

use maud::{Markup, html};
use pombo_shared::{
    base::refusal::Refusal,
    operations::views::WebhookView,
    rules::{delivery::DeliveryStatus, event::catalogue::Catalogue},
};

use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            form::{Form, Options},
            parts::attribute_if,
            problem::alert,
            type_options::type_options,
        },
    },
};

/// The fields of the filter. The first two are its period.
pub(crate) const FILTERS: [&str; 8] = [
    "from",
    "to",
    "status",
    "webhookId",
    "eventType",
    "eventId",
    "externalId",
    "missed",
];

/// The links to usual periods, and the form with the whole filter.
pub(super) fn filter_form(form: &Form, webhooks: &[WebhookView], catalogue: &Catalogue) -> Markup {
    let visit = form.visit;
    let filter = form.typed;
    let is_about_a_field = |refusal: &Refusal| FILTERS.iter().any(|name| refusal.is_about(name));
    let general_refusal = form.refusals.iter().find(|it| !is_about_a_field(it));

    let only_missed = visit.say("Só as que não chegaram", "Only missed");
    let missed_options = vec![("true".to_owned(), only_missed.to_owned())];
    let type_options = type_options(visit, webhooks, catalogue);
    html! {
        (presets(visit, filter))
        @if let Some(refusal) = general_refusal { (alert(refusal, visit.language)) }
        details.card.folds open data-folds-on-a-phone[form.refusals.is_empty()] {
            summary {
                (visit.say("Filtros", "Filters"))
                @if !filter.is_empty() { " " span.badge { (filter.0.len()) } }
            }
            form.filters action="/logs" data-filter {
                (form.time("from", visit.say("De", "From")))
                (form.time("to", visit.say("Até", "To")))
                (form.select_or_all("status", "Status", status_options(visit)))
                (form.select_or_all("missed", visit.say("Mostrar", "Show"), missed_options))
                (form.select_or_all("webhookId", "Webhook", webhook_options(visit, webhooks)))
                (form.select_or_all("eventType", visit.say("Tipo", "Type"), type_options))
                (form.text("eventId", visit.say("Id do evento", "Event id"), ""))
                (form.text("externalId", "ExternalId", ""))
                div.actions {
                    button.primary { (visit.say("Filtrar", "Filter")) }
                    @if !filter.is_empty() {
                        a.button href="/logs" { (visit.say("Limpar", "Clear")) }
                    }
                }
            }
        }
    }
}

/// Links that change the period, and keep the rest of the filter.
fn presets(visit: &Visit, filter: &UrlEncoded) -> Markup {
    let periods = [
        (visit.say("Última hora", "Last hour"), 1),
        (visit.say("24 horas", "24 hours"), 24),
        (visit.say("7 dias", "7 days"), 7 * 24),
    ];
    let without_period = filter.only(&FILTERS[2..]);
    let is_all_time = without_period.0.len() == filter.0.len();
    let last_hours = |hours| {
        let from = visit.services.now() - Duration::from_hours(hours);
        without_period.clone().with("from", from).encoded()
    };
    html! {
        div.presets {
            @for (label, hours) in periods { a href={ "/logs?" (last_hours(hours)) } { (label) } }
            a href={ "/logs?" (without_period.encoded()) }
                aria-current=[attribute_if(is_all_time, "true")] {
                (visit.say("Tudo", "All time"))
            }
        }
    }
}

fn status_options(visit: &Visit) -> Options {
    use DeliveryStatus::*;

    let mut options = vec![("error".to_owned(), visit.say("Erro", "Error").to_owned())];
    for status in [
        Delivered, Pending, Retrying, Abandoned, Held, Cancelled, Superseded,
    ] {
        options.push((status.to_string(), visit.status_name(status).to_owned()));
    }
    options
}

fn webhook_options(visit: &Visit, webhooks: &[WebhookView]) -> Options {
    let option = |webhook: &WebhookView| {
        let address = visit.address_text(webhook.address());
        let text = format!("{} → {address}", visit.name_of(webhook));
        (webhook.id.to_string(), text)
    };
    webhooks.iter().map(option).collect()
}
