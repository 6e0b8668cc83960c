//! One webhook's page.

use std::time::Duration;

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    aws::fault::Fault,
    base::{ids::WebhookRef, time::Time},
    operations::{
        deliveries::ListDeliveries,
        stats::{GetStats, Stats},
        views::{DeliveryView, WebhookView},
    },
    rules::{
        delivery::stats::{DAY, HOUR, start_of},
        event::filter::text::shown,
        webhook::{WebhookStatus, destination::DestinationView},
    },
};
use serde_json::json;

use super::held_up_keys::held_up_keys;
use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            charts::health_charts,
            health::{health_notes, missed_note, suspension_cause},
            kind::Kind,
            parts::{attribute_if, code, fact, moment, wide_fact},
            polling::how_to_poll,
            problem::PageResult,
            proof_parts::{certificate_summary, expiry_note, oauth_summary},
            verification::how_to_verify,
            view::View,
        },
    },
};

/// A span of time that the charts can show.
struct Period {
    /// Its value in `?period=`.
    name: &'static str,
    /// Its label in Portuguese and in English.
    label: (&'static str, &'static str),
    /// What one bar counts: `hour` or `day`.
    step: &'static str,
    /// How long before the last bar the first one is.
    hours_back: u64,
}

/// The first is the default.
static PERIODS: [Period; 3] = [
    Period {
        name: "24h",
        label: ("24 horas", "24 hours"),
        step: "hour",
        hours_back: 23,
    },
    Period {
        name: "7d",
        label: ("7 dias", "7 days"),
        step: "hour",
        hours_back: 7 * 24 - 1,
    },
    Period {
        name: "30d",
        label: ("30 dias", "30 days"),
        step: "day",
        hours_back: 29 * 24,
    },
];

impl Period {
    fn named(name: &str) -> &'static Self {
        let named = PERIODS.iter().find(|period| period.name == name);
        named.unwrap_or(&PERIODS[0])
    }

    /// When it starts. That is the start of a step, so that the chart's first bar is whole.
    fn start(&self, now: Time) -> Time {
        let step = if self.step == "day" { DAY } else { HOUR };
        start_of(step, now - Duration::from_hours(self.hours_back))
    }
}

/// `GET /webhooks/{id}`, where a uid works too.
pub(crate) async fn show(visit: Extension<Visit>, id: Id<WebhookRef>) -> PageResult {
    let webhook = visit.webhook(id.get()?).await?;
    let period = Period::named(visit.fields.get("period"));
    let from = period.start(visit.services.now());

    let stats_query = json!({"webhookId": webhook.id, "step": period.step, "from": from});
    let latest_query = json!({"webhookId": webhook.id, "limit": 10});
    let (stats, latest) = futures::try_join!(
        visit.run_with::<GetStats>(stats_query),
        visit.run_with::<ListDeliveries>(latest_query),
    )?;

    let content = html! {
        (cause(&visit, &webhook).await?)
        (facts(&visit, &webhook))
        (held_up_keys(&visit, &webhook).await?)
        (how_to_poll(&visit, &webhook))
        (health_section(&visit, Kind::of(&webhook), period, &stats))
        (latest_deliveries(&visit, &webhook, &latest.items))
        (how_to_verify(&visit, &webhook))
    };
    View::new("/webhooks", visit.name_of(&webhook), content)
        .lead(code(visit.address_text(webhook.address())))
        .actions(actions(&visit, &webhook))
        .show()
}

/// Why the webhook was suspended, if it is. Its last failure is kept with it, and so outlasts the
/// log.
async fn cause(visit: &Visit, webhook: &WebhookView) -> Result<Markup, Fault> {
    if webhook.suspended_at.is_none() {
        return Ok(Markup::default());
    }
    let webhooks = visit.services.store.webhooks();
    let stored = webhooks.get(&visit.company, &webhook.id).await?;
    let last_failure = stored.and_then(|stored| stored.health.last_failure);
    Ok(suspension_cause(visit, webhook, last_failure))
}

fn actions(visit: &Visit, webhook: &WebhookView) -> Markup {
    let at = |action| format!("/webhooks/{}/{action}", webhook.id);
    let can_reactivate = webhook.status != WebhookStatus::Active && !webhook.shadow;
    html! {
        @if visit.can_manage() {
            (visit.post_button(&at("test"), "", visit.say("Enviar teste", "Send test")))
            @if webhook.status == WebhookStatus::Active {
                a.button href=(at("backfill")) { (visit.backfill_label()) }
            }
            @if can_reactivate {
                a.button.primary href=(at("reactivate")) { (visit.say("Reativar", "Reactivate")) }
            }
        }
        (visit.menu(webhook))
    }
}

/// The card of the webhook's status and settings.
fn facts(visit: &Visit, webhook: &WebhookView) -> Markup {
    let headers = webhook.header_names.join(", ");
    let order = if webhook.latest_only {
        visit.say("Por chave, só o mais novo", "By key, latest only")
    } else {
        visit.say("Por chave", "By key")
    };
    let types = html! { @for entry in &webhook.event_types { code.chip { (entry) } " " } };
    html! {
        div.card {
            dl.facts {
                (fact("Status", visit.webhook_badge(webhook)))
                (fact("Id", code(&webhook.id)))
                @if let Some(uid) = &webhook.uid { (fact("Uid", code(uid))) }
                @if let Some(id) = &webhook.svix_id {
                    (fact(visit.say("Id do endpoint", "Endpoint id"), code(id)))
                }
                (fact(visit.say("Criado em", "Created at"), moment(webhook.created_at)))
                @if let Some(pace) = &webhook.per_second {
                    (fact(visit.say("Máximo por segundo", "Most a second"), pace.to_string()))
                }
                @if let Some(most) = webhook.max_in_flight {
                    (fact(visit.say("Máximo por vez", "Most at once"), html! { (most) }))
                }
                @if webhook.ordered { (fact(visit.say("Ordem", "Order"), order)) }
                @if !webhook.header_names.is_empty() {
                    (fact(visit.say("Cabeçalhos", "Headers"), code(headers)))
                }
                (wide_fact(visit.say("Tipos de evento", "Event types"), types))
                @if !webhook.channels.is_empty() {
                    (wide_fact(visit.say("Canais", "Channels"), code(&webhook.channels)))
                }
                @if !webhook.metadata.is_empty() {
                    (wide_fact(visit.say("Metadados", "Metadata"), code(json!(webhook.metadata))))
                }
                (sending_facts(visit, webhook))
                @if let Some(filter) = &webhook.filter {
                    (wide_fact(visit.say("Filtro", "Filter"), code(shown(filter))))
                }
            }
            @match webhook.suspended_at {
                Some(_) => (missed_note(visit, webhook)),
                None => (health_notes(visit, webhook)),
            }
            (expiry_note(visit, webhook))
        }
    }
}

/// The entries on how its deliveries are sent, for those that it has.
fn sending_facts(visit: &Visit, webhook: &WebhookView) -> Markup {
    let role = |arn: &str| {
        html! {
            (code(arn))
            @if visit.can_manage() {
                p {
                    a href={ "/webhooks/" (webhook.id) "/aws-setup" } {
                        (visit.say("Ver a configuração na AWS", "See the AWS set-up"))
                    }
                }
            }
        }
    };
    let certificate_label = visit.say("Certificado de cliente", "Client certificate");
    let authority_label = visit.say("Autoridade confiável", "Trusted authority");
    let schedule_label = visit.say("Esperas entre tentativas", "Waits between attempts");
    html! {
        @if let Some(DestinationView::Aws { role_arn, .. }) = &webhook.destination {
            (wide_fact("Role", role(role_arn)))
        }
        @if let Some(oauth) = &webhook.oauth { (wide_fact("OAuth", oauth_summary(visit, oauth))) }
        @if let Some(certificate) = &webhook.client_certificate {
            (wide_fact(certificate_label, certificate_summary(visit, certificate)))
        }
        @if let Some(authority) = &webhook.trusted_authority {
            (wide_fact(authority_label, certificate_summary(visit, authority)))
        }
        @if let Some(waits) = &webhook.retry_schedule { (wide_fact(schedule_label, code(waits))) }
        @if Kind::of(webhook) == Kind::Url { (visit.outbound_addresses()) }
    }
}

/// The charts, under the choice of their period.
fn health_section(visit: &Visit, kind: Kind, chosen: &Period, stats: &Stats) -> Markup {
    let link = |period: &Period| {
        let current = attribute_if(period.name == chosen.name, "true");
        let (portuguese, english) = period.label;
        html! {
            a href={ "?period=" (period.name) } aria-current=[current] {
                (visit.say(portuguese, english))
            }
        }
    };
    let not_all_counted = visit.say(
        "Nem todas as entregas foram contadas. ",
        "Not all deliveries are counted yet. ",
    );
    html! {
        div.heading {
            h2 { (visit.say("Saúde", "Health")) }
            div.presets { @for period in &PERIODS { (link(period)) } }
        }
        @if stats.partial {
            div.alert.warning {
                p {
                    (not_all_counted)
                    a href={ "?period=" (chosen.name) } { (visit.say("Contar mais", "Count more")) }
                }
            }
        }
        (health_charts(visit, kind, &stats.items))
    }
}

fn latest_deliveries(visit: &Visit, webhook: &WebhookView, latest: &[DeliveryView]) -> Markup {
    html! {
        div.heading {
            h2 { (visit.say("Últimas entregas", "Latest deliveries")) }
            a href={ "/logs?webhookId=" (webhook.id) } { (visit.say("Ver todas", "See all")) }
        }
        ul.card.rows.log {
            @for delivery in latest { (visit.delivery_row(delivery, Some(webhook))) }
            @if latest.is_empty() { li.faint { (visit.say("Nenhuma até agora.", "None so far.")) } }
        }
    }
}
