//! The log, whose filter is all in its URL.

use std::{collections::BTreeMap, time::Duration};

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::time::Time,
    operations::{
        deliveries::ListDeliveries,
        page::Page,
        views::{DeliveryView, WebhookView},
    },
    rules::{delivery::DeliveryStatus, event::catalogue::Catalogue},
};

use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            form::Form,
            parts::empty,
            problem::{PageResult, alert, of_input},
            view::View,
        },
    },
};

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

pub(crate) async fn search(visit: Extension<Visit>) -> PageResult {
    let filter = visit.fields.only(&FILTERS);
    let webhooks = visit.webhooks().await?;
    let found = visit.run_with::<ListDeliveries>(
        filter
            .clone()
            .with("cursor", visit.fields.get("cursor"))
            .json(),
    );
    let mut form = Form {
        visit: &visit,
        typed: &filter,
        refusals: Vec::new(),
    };
    let results = match found.await {
        Ok(page) => results(&visit, &filter, &page, &webhooks),
        Err(error) => {
            form.refusals.push(of_input(error)?);
            Markup::default()
        }
    };
    let edition = visit.services.catalogue().await?;
    let can_resend = visit.can_manage()
        && !webhooks.is_empty()
        && ["", "error", "retrying", "abandoned", "held"].contains(&filter.get("status"));
    let resend = html! {
        a.button href="/trace" { (visit.say("Rastrear um evento", "Trace an event")) }
        a.button href="/jobs" { (visit.say("Reenvios", "Resends")) }
        @if can_resend {
            a.button href={ "/resend?" (filter.encoded()) } { (visit.say("Reenviar todos", "Resend all")) }
        }
    };
    let lead = visit.say(
        "Cada entrega e suas tentativas, da mais recente à mais antiga.",
        "Every delivery and its attempts, newest first.",
    );
    View::new(
        "/logs",
        "Logs",
        html! { (filter_form(&form, &webhooks, &edition.catalogue)) (results) },
    )
    .lead(lead)
    .actions(resend)
    .with_status(form.status())
    .show()
}

fn filter_form(form: &Form, webhooks: &[WebhookView], catalogue: &Catalogue) -> Markup {
    use DeliveryStatus::*;
    let Form {
        visit,
        typed: filter,
        ..
    } = form;
    let select = |name: &str, label: &str, mut options: Vec<(String, String)>| {
        options.insert(0, (String::new(), visit.say("Todos", "All").to_owned()));
        form.select(name, label, &options)
    };
    let period = |name: &str, label: &str| {
        let time = if name == "to" {
            Time::parse_end(filter.get(name))
        } else {
            filter.get(name).parse()
        };
        let in_utc = time
            .ok()
            .map(|time| time.timestamp().strftime("%Y-%m-%dT%H:%M").to_string());
        form.labelled(
            name,
            label,
            "",
            html! { input type="datetime-local" name=(name) value=[in_utc]; },
        )
    };
    let mut statuses = vec![("error".to_owned(), visit.say("Erro", "Error").to_owned())];
    statuses.extend(
        [Delivered, Pending, Retrying, Abandoned, Held, Cancelled]
            .map(|it| (it.to_string(), visit.status_name(it).to_owned())),
    );
    let only_missed = visit.say("Só as que não chegaram", "Only missed");
    let targets = webhooks.iter().map(|it| {
        (
            it.id.to_string(),
            format!("{} → {}", visit.name_of(it), it.url),
        )
    });
    let entries = || webhooks.iter().flat_map(|webhook| &webhook.event_types);
    let patterns: Vec<_> = entries()
        .filter(|entry| entry.exactly().is_none())
        .collect();
    let matched = catalogue
        .listed()
        .map(|it| it.name)
        .filter(|name| patterns.iter().any(|it| it.matches(name)));
    let types = entries()
        .filter_map(|entry| entry.exactly().cloned())
        .chain(matched);
    let types: BTreeMap<String, String> = types
        .map(|it| (it.to_string(), visit.label_of(&it).to_owned()))
        .collect();
    html! {
        (presets(visit, filter))
        @if let Some(refusal) = form.refusals.iter().find(|it| !FILTERS.iter().any(|name| it.is_about(name))) {
            (alert(refusal, visit.language))
        }
        details.card.folds open data-folds-on-a-phone[form.refusals.is_empty()] {
            summary {
                (visit.say("Filtros", "Filters"))
                @if !filter.0.is_empty() { " " span.badge { (filter.0.len()) } }
            }
            form.filters action="/logs" data-filter {
                (period("from", visit.say("De", "From")))
                (period("to", visit.say("Até", "To")))
                (select("status", "Status", statuses))
                (select("missed", visit.say("Mostrar", "Show"), vec![("true".to_owned(), only_missed.to_owned())]))
                (select("webhookId", "Webhook", targets.collect()))
                (select("eventType", visit.say("Tipo", "Type"), types.into_iter().collect()))
                (form.text("eventId", visit.say("Id do evento", "Event id"), ""))
                (form.text("externalId", "ExternalId", ""))
                div.actions {
                    button.primary { (visit.say("Filtrar", "Filter")) }
                    @if !filter.0.is_empty() { a.button href="/logs" { (visit.say("Limpar", "Clear")) } }
                }
            }
        }
    }
}

fn presets(visit: &Visit, filter: &UrlEncoded) -> Markup {
    let periods = [
        (visit.say("Última hora", "Last hour"), 1),
        (visit.say("24 horas", "24 hours"), 24),
        (visit.say("7 dias", "7 days"), 7 * 24),
    ];
    let others = filter.only(&FILTERS[2..]);
    html! {
        div.presets {
            @for (label, hours) in periods {
                @let from = visit.services.now() - Duration::from_hours(hours);
                a href={ "/logs?" (others.clone().with("from", from).encoded()) } { (label) }
            }
            @let is_all = others.0.len() == filter.0.len();
            a href={ "/logs?" (others.encoded()) } aria-current=[is_all.then_some("true")] {
                (visit.say("Tudo", "All time"))
            }
        }
    }
}

fn results(
    visit: &Visit,
    filter: &UrlEncoded,
    page: &Page<DeliveryView>,
    webhooks: &[WebhookView],
) -> Markup {
    let older = visit.older("/logs", filter, page.cursor.as_ref());
    if page.items.is_empty() {
        let advice = match (&page.cursor, filter.0.is_empty()) {
            (Some(_), _) => visit.say(
                "Ainda há entregas mais antigas para procurar.",
                "There are older deliveries still to search.",
            ),
            (None, true) => visit.say(
                "Elas aparecem aqui assim que um evento acontece. Envie um teste para ver uma.",
                "They appear here as soon as an event happens. Send a test to see one.",
            ),
            (None, false) => visit.say(
                "Tente um período maior ou menos filtros.",
                "Try a longer period or fewer filters.",
            ),
        };
        let way_on = html! {
            (older)
            @if !filter.get("eventId").is_empty() {
                a.button href={ "/trace?" (filter.only(&["eventId"]).encoded()) } {
                    (visit.say("Por que este evento não chegou?", "Why did this event not arrive?"))
                }
            }
        };
        return empty(
            visit.say("Nenhuma entrega", "No deliveries"),
            advice,
            way_on,
        );
    }
    html! {
        ul.card.rows.log {
            @for delivery in &page.items {
                (visit.delivery_row(delivery, webhooks.iter().find(|it| it.id == delivery.webhook_id)))
            }
        }
        (older)
    }
}
