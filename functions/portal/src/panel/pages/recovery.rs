//! The way back from an outage: test, reactivate, resend what was missed, and watch it go.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::ids::{JobId, WebhookId},
    operations::{
        deliveries::{GetDelivery, ListDeliveries},
        jobs::{CancelJob, GetJob},
        resends::ResendMany,
        webhooks::{GetWebhook, ReactivateWebhook, Reactivated},
    },
    rules::{delivery::DeliveryStatus, job::JobStatus},
};

use super::logs::FILTERS;
use crate::{
    http::{path_id::Id, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            parts::{empty, moment},
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

pub(crate) async fn offer_test(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit.manager()?.run(GetWebhook { webhook_id: id.get()? }).await?.webhook;
    let test = match visit.fields.get("test").parse() {
        Ok(delivery_id) => Some(visit.run(GetDelivery { delivery_id }).await?.delivery),
        Err(_) => None,
    };
    let has_passed = test.as_ref().is_some_and(|test| test.status == DeliveryStatus::Delivered);
    let content = html! {
        div.card.narrow.stack {
            (visit.webhook_summary(&webhook))
            h2 { (visit.say("1. Confira se o servidor voltou", "1. Check that the server is back")) }
            @if let Some(test) = &test {
                @match test.attempts.last() {
                    Some(attempt) => div.alert.(if has_passed { "good" } else { "bad" }) role="status" {
                        p { (visit.in_plain_words(attempt)) }
                    },
                    None => div.alert role="status" { p { (visit.say("Enviando o teste…", "Sending the test…")) } },
                }
            }
            form method="post" action={ "/webhooks/" (webhook.id) "/test" } {
                (visit.csrf())
                button.primary[!has_passed] name="then" value="reactivate" { (visit.say("Enviar teste", "Send test")) }
            }
            h2 { (visit.say("2. Volte a receber eventos", "2. Start receiving events again")) }
            p.faint {
                @if webhook.catch_up {
                    (visit.say("O que ficou para trás será reenviado.", "What was missed will be resent."))
                }
                @else {
                    (visit.say(
                        "Em seguida você poderá reenviar o que ficou para trás.",
                        "Next you can resend what was missed.",
                    ))
                }
            }
            (visit.post_button(
                &format!("/webhooks/{}/reactivate", webhook.id),
                if has_passed { "primary" } else { "" },
                visit.say("Reativar", "Reactivate"),
            ))
        }
    };
    let view = View::new("/webhooks", visit.say("Reativar webhook", "Reactivate webhook"), content);
    view.waiting(test.is_some_and(|test| test.status == DeliveryStatus::Pending)).show()
}

pub(crate) async fn reactivate(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    // Asking for it gives the job at once, so that there is something to watch.
    let catches_up = visit.run(GetWebhook { webhook_id: id.clone().get()? }).await?.webhook.catch_up;
    let Reactivated { webhook, job } =
        visit.run(ReactivateWebhook { webhook_id: id.get()?, resend_missed: catches_up.then_some(true) }).await?;
    go_to(&job.map_or(format!("/resend?webhookId={}&reactivated=1", webhook.id), |job| format!("/jobs/{}", job.id)))
}

/// The log's filter, narrowed to what a bulk resend can take.
fn bulk_resend(visit: &Visit) -> UrlEncoded {
    let mut filter = visit.fields.only(&FILTERS);
    if filter.get("from").is_empty() {
        filter = filter.with("from", "2000-01-01");
    }
    if ["", "error"].contains(&filter.get("status")) { filter.with("status", "abandoned,held") } else { filter }
}

pub(crate) async fn offer_resend(visit: Extension<Visit>) -> PageResult {
    let missed = visit.manager()?.run_with::<ListDeliveries>(bulk_resend(&visit).with("limit", 200).json()).await?;
    let count = missed.items.iter().filter(|delivery| !delivery.test).count();
    let content = html! {
        @if !visit.fields.get("reactivated").is_empty() {
            div.alert.good.narrow role="status" {
                p { (visit.say("O webhook está ativo de novo.", "The webhook is active again.")) }
            }
        }
        @if count == 0 && missed.cursor.is_none() {
            @let advice = visit.say(
                "Não há entregas abandonadas nem retidas aqui.",
                "There are no abandoned or held deliveries here.",
            );
            (empty(
                visit.say("Nada ficou para trás", "Nothing was missed"),
                advice,
                html! { a.button href="/webhooks" { (visit.say("Concluir", "Done")) } },
            ))
        } @else {
            form.card.narrow.stack method="post" action={ "/resend?" (visit.fields.only(&FILTERS).encoded()) } {
                (visit.csrf())
                p {
                    (visit.say("Entregas abandonadas ou retidas: ", "Abandoned or held deliveries: "))
                    strong { (count) @if missed.cursor.is_some() { "+" } }
                }
                p.faint { (visit.say(
                    "Cada uma ganha mais uma tentativa, da mais antiga à mais recente, 10 por segundo. As de webhooks pausados ou suspensos são puladas.",
                    "Each gets one more attempt, oldest first, 10 a second. Those of paused or suspended webhooks are skipped.",
                )) }
                div.actions {
                    button.primary { (visit.say("Reenviar todos", "Resend all")) }
                    a.button href="/webhooks" { (visit.say("Agora não", "Not now")) }
                }
            }
        }
    };
    View::new("/logs", visit.say("Reenviar o que ficou para trás", "Resend what was missed"), content).show()
}

pub(crate) async fn resend(visit: Extension<Visit>) -> PageResult {
    go_to(&format!("/jobs/{}", visit.run_with::<ResendMany>(bulk_resend(&visit).json()).await?.job.id))
}

pub(crate) async fn progress(visit: Extension<Visit>, id: Id<JobId>) -> PageResult {
    let job = visit.run(GetJob { job_id: id.get()? }).await?.job;
    let (counts, is_running) = (job.counts, job.status == JobStatus::Running);
    let title = match job.status {
        JobStatus::Running => visit.say("Reenviando…", "Resending…"),
        JobStatus::Done => visit.say("Reenvio concluído", "Resend finished"),
        JobStatus::Cancelled => visit.say("Reenvio cancelado", "Resend cancelled"),
    };
    let tallies = [
        (visit.say("Encontradas", "Found"), counts.matched),
        (visit.say("Entregues", "Delivered"), counts.delivered),
        (visit.say("Falharam", "Failed"), counts.failed),
        (visit.say("Puladas", "Skipped"), counts.skipped),
    ];
    let content = html! {
        div.card.narrow.stack {
            // How many there are in all is known only at the end.
            progress value=[(!is_running).then_some(1)] aria-label=(title) {}
            dl.facts.tallies { @for (label, count) in tallies { div { dt { (label) } dd { (count) } } } }
            div.actions {
                a.button href=(if counts.failed > 0 { "/logs?status=error" } else { "/logs" }) {
                    (visit.say("Ver logs", "See logs"))
                }
                @if is_running && visit.can_manage() {
                    (visit.post_button(&format!("/jobs/{}/cancel", job.id), "", visit.say("Parar", "Stop")))
                }
            }
        }
    };
    let lead = html! {
        (visit.say("Iniciado em ", "Started at ")) (moment(job.created_at))
        @if is_running { (visit.say(". Você pode sair desta página.", ". You may leave this page.")) }
    };
    View::new("/logs", title, content).lead(lead).waiting(is_running).show()
}

pub(crate) async fn cancel(visit: Extension<Visit>, id: Id<JobId>) -> PageResult {
    go_to(&format!("/jobs/{}", visit.run(CancelJob { job_id: id.get()? }).await?.job.id))
}
