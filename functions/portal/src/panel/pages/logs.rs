//! The log, whose filter is all in its URL.

use std::collections::BTreeMap;

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::time::Time,
    operations::{
        deliveries::ListDeliveries,
        page::{Page, Paging},
        views::{DeliveryView, WebhookView},
        webhooks::ListWebhooks,
    },
    rules::{delivery::DeliveryStatus, event::catalogue::Catalogue},
};

use crate::{
    http::{status::status_of, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            parts::{empty, moment},
            problem::{PageResult, alert, of_input},
            view::View,
        },
    },
};

pub(crate) const FILTERS: [&str; 7] = ["from", "to", "status", "webhookId", "eventType", "eventId", "externalId"];

pub(crate) async fn search(visit: Extension<Visit>) -> PageResult {
    let filter = visit.fields.only(&FILTERS);
    let webhooks = visit.run(ListWebhooks { paging: Paging::LARGEST }).await?.items;
    let found = visit.run_with::<ListDeliveries>(filter.clone().with("cursor", visit.fields.get("cursor")).json());
    let (results, status) = match found.await {
        Ok(page) => (results(&visit, &filter, &page, &webhooks), Default::default()),
        Err(error) => of_input(error).map(|refusal| (alert(&refusal, visit.language), status_of(refusal.code())))?,
    };
    let edition = visit.services.catalogue().await?;
    let can_resend = visit.can_manage()
        && !webhooks.is_empty()
        && ["", "error", "abandoned", "held"].contains(&filter.get("status"));
    let resend = html! {
        @if can_resend {
            a.button href={ "/resend?" (filter.encoded()) } { (visit.say("Reenviar todos", "Resend all")) }
        }
    };
    let lead = visit.say(
        "Cada entrega e suas tentativas, da mais recente à mais antiga.",
        "Every delivery and its attempts, newest first.",
    );
    View::new("/logs", "Logs", html! { (filter_form(&visit, &filter, &webhooks, &edition.catalogue)) (results) })
        .lead(lead)
        .actions(resend)
        .with_status(status)
        .show()
}

fn filter_form(visit: &Visit, filter: &UrlEncoded, webhooks: &[WebhookView], catalogue: &Catalogue) -> Markup {
    use DeliveryStatus::*;
    let select = |name: &str, label: &str, options: Vec<(String, String)>| {
        let chosen = filter.get(name);
        html! {
            label { (label) select name=(name) {
                option value="" { (visit.say("Todos", "All")) }
                @for (value, text) in &options { option value=(value) selected[value == chosen] { (text) } }
                // Such as a webhook that has since been deleted.
                @if !chosen.is_empty() && options.iter().all(|(value, _)| value != chosen) {
                    option selected { (chosen) }
                }
            } }
        }
    };
    let period = |name: &str, label: &str| {
        let time = if name == "to" { Time::parse_end(filter.get(name)) } else { filter.get(name).parse() };
        let in_utc = time.ok().map(|time| time.timestamp().strftime("%Y-%m-%dT%H:%M").to_string());
        html! { label { (label) input type="datetime-local" name=(name) value=[in_utc]; } }
    };
    let mut statuses = vec![("error".to_owned(), visit.say("Erro", "Error").to_owned())];
    statuses.extend(
        [Delivered, Pending, Retrying, Abandoned, Held, Cancelled]
            .map(|it| (it.to_string(), visit.status_name(it).to_owned())),
    );
    let targets = webhooks.iter().map(|it| (it.id.to_string(), format!("{} → {}", visit.types_of(it), it.url)));
    let entries = || webhooks.iter().flat_map(|webhook| &webhook.event_types);
    let patterns: Vec<_> = entries().filter(|entry| entry.exactly().is_none()).collect();
    let matched = catalogue.listed().map(|it| it.name).filter(|name| patterns.iter().any(|it| it.matches(name)));
    let types = entries().filter_map(|entry| entry.exactly().cloned()).chain(matched);
    let types: BTreeMap<String, String> = types.map(|it| (it.to_string(), visit.label_of(&it).to_owned())).collect();
    html! {
        form.card.filters action="/logs" data-filter {
            (period("from", visit.say("De", "From")))
            (period("to", visit.say("Até", "To")))
            (select("status", "Status", statuses))
            (select("webhookId", "Webhook", targets.collect()))
            (select(
                "eventType",
                visit.say("Tipo", "Type"),
                types.into_iter().collect(),
            ))
            label { (visit.say("Id do evento", "Event id")) input name="eventId" value=(filter.get("eventId")); }
            label { "ExternalId" input name="externalId" value=(filter.get("externalId")); }
            div.actions {
                button.primary { (visit.say("Filtrar", "Filter")) }
                @if !filter.0.is_empty() { a.button href="/logs" { (visit.say("Limpar", "Clear")) } }
            }
        }
    }
}

fn results(visit: &Visit, filter: &UrlEncoded, page: &Page<DeliveryView>, webhooks: &[WebhookView]) -> Markup {
    let older = html! {
        @if let Some(cursor) = &page.cursor {
            a.button href={ "/logs?" (filter.clone().with("cursor", cursor).encoded()) } {
                (visit.say("Mais antigas", "Older"))
            }
        }
    };
    if page.items.is_empty() {
        let advice = match (&page.cursor, filter.0.is_empty()) {
            (Some(_), _) => visit
                .say("Ainda há entregas mais antigas para procurar.", "There are older deliveries still to search."),
            (None, true) => visit.say(
                "Elas aparecem aqui assim que um evento acontece. Envie um teste para ver uma.",
                "They appear here as soon as an event happens. Send a test to see one.",
            ),
            (None, false) => {
                visit.say("Tente um período maior ou menos filtros.", "Try a longer period or fewer filters.")
            }
        };
        return empty(visit.say("Nenhuma entrega", "No deliveries"), advice, older);
    }
    html! {
        ul.card.rows.log {
            @for delivery in &page.items {
                @let last = delivery.attempts.last();
                li {
                    div.state { (visit.status_badge(delivery)) }
                    div.grow {
                        a href={ "/logs/" (delivery.id) } { strong { (visit.label_of(&delivery.event_type)) } }
                        span.faint {
                            " · " @if delivery.test { (visit.say("teste", "test")) } @else { (delivery.event_id) }
                        }
                        code.url {
                            (last.map(|it| &it.url).or(webhooks.iter().find(
                                |it| it.id == delivery.webhook_id,
                            ).map(|it| &it.url)).map_or("", String::as_str))
                        }
                    }
                    div.end {
                        (moment(delivery.created_at))
                        @if let Some(last) = last {
                            span.faint {
                                @if let Some(code) = last.status_code { "HTTP " (code) }
                                @if let Some(error) = &last.error { (error.kind) }
                                (visit.say(" · tentativa ", " · attempt ")) (last.number)
                            }
                        }
                    }
                }
            }
        }
        (older)
    }
}
