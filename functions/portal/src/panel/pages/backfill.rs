//! Starting a back-fill, which sends a webhook the past events that it never got.

use std::{slice, time::Duration};

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::{ids::WebhookId, refusal::Refusal, time::Time},
    operations::{
        backfill::Backfill, error::Error, events::ListEvents, views::WebhookView,
        webhooks::WrongStatus,
    },
    rules::webhook::WebhookStatus,
};
use serde_json::json;

use crate::{
    http::{path_id::Id, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            form::Form,
            problem::{PageResult, go_to, input_refusal},
            type_options::type_options,
            view::View,
        },
    },
};

const FIELDS: [&str; 4] = ["from", "to", "eventType", "perSecond"];
/// How far back the form starts, at least.
const USUAL_PERIOD: Duration = Duration::from_hours(7 * 24);

/// The card that offers a back-fill to a webhook that has just been created.
pub(super) fn offer_to_new(visit: &Visit, webhook: &WebhookView) -> Markup {
    let text = visit.say(
        "Este webhook recebe os eventos de agora em diante. Quando você estiver pronto, \
         ele pode receber também os anteriores que estão guardados.",
        "This webhook gets events from now on. Once you are ready, it can also have the \
         earlier ones that are kept.",
    );
    html! {
        div.card.heading {
            p.offer { (text) }
            a.button href=(address(webhook)) { (visit.backfill_label()) }
        }
    }
}

/// The address of the offer to a webhook that has just been made to want more events.
pub(super) fn offer_to_widened(webhook: &WebhookView) -> String {
    format!("{}?widened=1", address(webhook))
}

fn address(webhook: &WebhookView) -> String {
    format!("/webhooks/{}/backfill", webhook.id)
}

/// `GET /webhooks/{id}/backfill`.
pub(crate) async fn offer(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    let typed = UrlEncoded::default().with("from", suggested_start(&visit, &webhook));
    page(&visit, &webhook, &typed, Vec::new()).await
}

/// The usual period, or more: a widened webhook may have gone without events for all its life, and
/// an event's page names that event's time.
fn suggested_start(visit: &Visit, webhook: &WebhookView) -> Time {
    let now = visit.services.now();
    let of_the_webhook = visit.fields.has("widened").then_some(webhook.created_at);
    let of_the_event = visit.fields.get("since").parse().ok();
    let earlier = of_the_webhook.into_iter().chain(of_the_event);
    let start = earlier.fold(now - USUAL_PERIOD, Time::min);
    start.max(now - visit.services.settings.retention)
}

/// `POST /webhooks/{id}/backfill`: starts the job, and goes to its page.
pub(crate) async fn start(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    let typed = visit.fields.only(&FIELDS);
    let arguments = typed.clone().with("webhookId", &webhook.id).json();
    match visit.run_with::<Backfill>(arguments).await {
        Ok(started) => go_to(&format!("/jobs/{}", started.job.id)),
        // The offer says that the webhook is stopped, and how to reactivate it.
        Err(Error::Refused(refusal)) if refusal.reason_as::<WrongStatus>().is_some() => {
            go_to(&address(&webhook))
        }
        Err(error) => page(&visit, &webhook, &typed, vec![input_refusal(error)?]).await,
    }
}

async fn page(
    visit: &Visit,
    webhook: &WebhookView,
    typed: &UrlEncoded,
    refusals: Vec<Refusal>,
) -> PageResult {
    let form = Form {
        visit,
        typed,
        refusals,
    };
    let saved = visit.say(
        "O webhook foi salvo, e agora pode querer eventos que não recebeu.",
        "The webhook is saved, and may now want events that it did not get.",
    );
    let content = html! {
        @if visit.fields.has("widened") { div.alert.good.narrow role="status" { p { (saved) } } }
        @if webhook.status == WebhookStatus::Active {
            (backfill_form(&form, webhook).await?)
        } @else {
            (visit.stopped_notice(webhook))
        }
    };
    View::new("/webhooks", visit.backfill_label(), content)
        .with_status(form.status())
        .show()
}

async fn backfill_form(form: &Form<'_>, webhook: &WebhookView) -> Result<Markup, Error> {
    let visit = form.visit;
    let edition = visit.services.catalogue().await?;
    let mut types = type_options(visit, slice::from_ref(webhook), &edition.catalogue);
    // A type that has been sent need not be in the catalogue.
    let latest = visit.run_with::<ListEvents>(json!({"limit": 200})).await?;
    for name in latest
        .items
        .into_iter()
        .filter_map(|event| event.event_type)
    {
        let is_wanted = webhook.event_types.iter().any(|entry| entry.matches(&name));
        if is_wanted && types.iter().all(|(listed, _)| listed != name.name()) {
            types.push((name.to_string(), visit.label_of(&name).to_owned()));
        }
    }
    let explanation = visit.say(
        "Um envio retroativo manda cada evento guardado do período que os tipos e o filtro atuais \
         aceitam, do mais antigo ao mais recente. O que já teve uma entrega a este webhook não vai \
         de novo.",
        "A back-fill sends each kept event of the period that the present types and filter want, \
         oldest first. One that already has a delivery to this webhook is not sent again.",
    );
    let pace_label = visit.say("Eventos por segundo", "Events a second");
    let pace_hint = visit.say("Em branco, 10.", "Empty for 10.");
    Ok(html! {
        form.card.narrow.stack method="post" action=(address(webhook)) data-filter {
            (visit.csrf())
            (form.summary(&FIELDS))
            (visit.webhook_summary(webhook))
            p { (explanation) }
            div.halves {
                (form.time("from", visit.say("De", "From")))
                (form.time("to", visit.say("Até (opcional)", "To (optional)")))
                (form.select_or_all("eventType", visit.say("Tipo", "Type"), types))
                (form.text("perSecond", pace_label, pace_hint))
            }
            noscript { p.faint { (visit.say("Os horários são em UTC.", "Times are in UTC.")) } }
            div.actions {
                button.primary { (visit.say("Iniciar envio retroativo", "Start the back-fill")) }
                a.button href={ "/webhooks/" (webhook.id) } { (visit.say("Agora não", "Not now")) }
            }
        }
    })
}
