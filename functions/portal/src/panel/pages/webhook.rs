//! One webhook's page.

use std::time::Duration;

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::WebhookId,
    operations::{
        deliveries::ListDeliveries, stats::GetStats, views::WebhookView, webhooks::GetWebhook,
    },
    rules::delivery::stats::{DAY, HOUR, start_of},
    rules::{event::filter::text::shown, webhook::WebhookStatus},
};
use serde_json::json;

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            charts::health_charts, parts::moment, problem::PageResult, verification::how_to_verify,
            view::View,
        },
    },
};

pub(crate) async fn show(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit
        .run(GetWebhook {
            webhook_id: id.get()?,
        })
        .await?
        .webhook;
    let periods = [
        ("24h", visit.say("24 horas", "24 hours"), "hour", 23),
        ("7d", visit.say("7 dias", "7 days"), "hour", 7 * 24 - 1),
        ("30d", visit.say("30 dias", "30 days"), "day", 29 * 24),
    ];
    let (chosen, _, step, hours) = *periods
        .iter()
        .find(|it| it.0 == visit.fields.get("period"))
        .unwrap_or(&periods[0]);
    // From the start of a step, so that the chart's first bar is whole.
    let from = start_of(
        if step == "day" { DAY } else { HOUR },
        visit.services.now() - Duration::from_hours(hours),
    );
    let (stats, latest) = futures::try_join!(
        visit.run_with::<GetStats>(json!({"webhookId": webhook.id, "step": step, "from": from})),
        visit.run_with::<ListDeliveries>(json!({"webhookId": webhook.id, "limit": 10})),
    )?;
    let content = html! {
        (facts(&visit, &webhook))
        div.heading {
            h2 { (visit.say("Saúde", "Health")) }
            div.presets {
                @for (period, label, ..) in periods {
                    a href={ "?period=" (period) } aria-current=[(period == chosen).then_some("true")] { (label) }
                }
            }
        }
        @if stats.partial {
            div.alert.warning {
                p {
                    (visit.say("Nem todas as entregas foram contadas. ", "Not all deliveries are counted yet. "))
                    a href={ "?period=" (chosen) } { (visit.say("Contar mais", "Count more")) }
                }
            }
        }
        (health_charts(&visit, &stats.items))
        div.heading {
            h2 { (visit.say("Últimas entregas", "Latest deliveries")) }
            a href={ "/logs?webhookId=" (webhook.id) } { (visit.say("Ver todas", "See all")) }
        }
        ul.card.rows.log {
            @for delivery in &latest.items { (visit.delivery_row(delivery, Some(&webhook))) }
            @if latest.items.is_empty() { li.faint { (visit.say("Nenhuma até agora.", "None so far.")) } }
        }
        (how_to_verify(&visit, &webhook))
    };
    let at = |action| format!("/webhooks/{}/{action}", webhook.id);
    let actions = html! {
        @if visit.can_manage() {
            (visit.post_button(&at("test"), "", visit.say("Enviar teste", "Send test")))
            @if webhook.status != WebhookStatus::Active && !webhook.shadow {
                a.button.primary href=(at("reactivate")) { (visit.say("Reativar", "Reactivate")) }
            }
        }
        (visit.menu(&webhook))
    };
    View::new("/webhooks", visit.name_of(&webhook), content)
        .lead(html! { code { (webhook.url) } })
        .actions(actions)
        .show()
}

fn facts(visit: &Visit, webhook: &WebhookView) -> Markup {
    let fact = |label: &str, value: Markup| html! { div { dt { (label) } dd { (value) } } };
    html! {
        div.card {
            dl.facts {
                (fact("Status", visit.webhook_badge(webhook)))
                (fact("Id", html! { code { (webhook.id) } }))
                (fact(visit.say("Criado em", "Created at"), moment(webhook.created_at)))
                @if let Some(pace) = &webhook.per_second {
                    (fact(visit.say("Máximo por segundo", "Most a second"), html! { (pace.to_string()) }))
                }
                @if let Some(most) = webhook.max_in_flight {
                    (fact(visit.say("Máximo por vez", "Most at once"), html! { (most) }))
                }
                @if !webhook.header_names.is_empty() {
                    (fact(visit.say("Cabeçalhos", "Headers"), html! { code { (webhook.header_names.join(", ")) } }))
                }
                div.wide {
                    dt { (visit.say("Tipos de evento", "Event types")) }
                    dd { @for entry in &webhook.event_types { code.chip { (entry) } " " } }
                }
                (visit.outbound_addresses())
                @if let Some(filter) = &webhook.filter {
                    div.wide { dt { (visit.say("Filtro", "Filter")) } dd { code { (shown(filter)) } } }
                }
            }
            (visit.health(webhook))
        }
    }
}
