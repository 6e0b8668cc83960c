//! The log, whose filter is all in its URL.

mod filter;

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::operations::{
    deliveries::ListDeliveries,
    page::Page,
    views::{DeliveryView, WebhookView},
};

pub(crate) use self::filter::FILTERS;
use self::filter::filter_form;
use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            form::Form,
            parts::empty,
            problem::{PageResult, input_refusal},
            view::View,
        },
    },
};

/// The values of the filter's `status` under which "Resend all" is offered.
const RESENDABLE: [&str; 5] = ["", "error", "retrying", "abandoned", "held"];

/// `GET /logs`.
pub(crate) async fn search(visit: Extension<Visit>) -> PageResult {
    let filter = visit.fields.only(&FILTERS);
    let mut form = Form {
        visit: &visit,
        typed: &filter,
        refusals: Vec::new(),
    };

    let webhooks = visit.webhooks().await?;
    let cursor = visit.fields.get("cursor");
    let arguments = filter.clone().with("cursor", cursor).json();
    let results = match visit.run_with::<ListDeliveries>(arguments).await {
        Ok(page) => results(&visit, &filter, &page, &webhooks),
        Err(error) => {
            form.refusals.push(input_refusal(error)?);
            Markup::default()
        }
    };
    let edition = visit.services.catalogue().await?;

    let content = html! { (filter_form(&form, &webhooks, &edition.catalogue)) (results) };
    let lead = visit.say(
        "Cada entrega e suas tentativas, da mais recente à mais antiga.",
        "Every delivery and its attempts, newest first.",
    );
    View::new("/logs", "Logs", content)
        .lead(lead)
        .actions(actions(&visit, &filter, &webhooks))
        .with_status(form.status())
        .show()
}

fn actions(visit: &Visit, filter: &UrlEncoded, webhooks: &[WebhookView]) -> Markup {
    let can_resend =
        visit.can_manage() && !webhooks.is_empty() && RESENDABLE.contains(&filter.get("status"));
    html! {
        a.button href="/trace" { (visit.say("Rastrear um evento", "Trace an event")) }
        a.button href="/jobs" { (visit.say("Envios em massa", "Bulk sends")) }
        @if can_resend {
            a.button href={ "/resend?" (filter.encoded()) } {
                (visit.say("Reenviar todos", "Resend all"))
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
    if page.items.is_empty() {
        return no_results(visit, filter, page.cursor.as_ref());
    }

    let row = |delivery: &DeliveryView| {
        let webhook = webhooks.iter().find(|it| it.id == delivery.webhook_id);
        visit.delivery_row(delivery, webhook)
    };
    html! {
        ul.card.rows.log { @for delivery in &page.items { (row(delivery)) } }
        (visit.older("/logs", filter, page.cursor.as_ref()))
    }
}

/// Says that nothing was found, and what to try. A search reads only so many rows, so even an empty
/// page may have a cursor.
fn no_results(visit: &Visit, filter: &UrlEncoded, cursor: Option<&String>) -> Markup {
    let advice = if cursor.is_some() {
        visit.say(
            "Ainda há entregas mais antigas para procurar.",
            "There are older deliveries still to search.",
        )
    } else if filter.is_empty() {
        visit.say(
            "Elas aparecem aqui assim que um evento acontece. Envie um teste para ver uma.",
            "They appear here as soon as an event happens. Send a test to see one.",
        )
    } else {
        visit.say(
            "Tente um período maior ou menos filtros.",
            "Try a longer period or fewer filters.",
        )
    };
    let links = html! {
        (visit.older("/logs", filter, cursor))
        @if filter.has("eventId") {
            a.button href={ "/trace?" (filter.only(&["eventId"]).encoded()) } {
                (visit.say("Por que este evento não chegou?", "Why did this event not arrive?"))
            }
        }
    };
    empty(visit.say("Nenhuma entrega", "No deliveries"), advice, links)
}
