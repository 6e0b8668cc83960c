//! Bulk resends and back-fills, and how each is going.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::JobId,
    operations::{
        error::Error,
        jobs::{CancelJob, GetJob, JobView, ListJobs},
        page::Page,
        views::WebhookView,
    },
    rules::job::JobStatus,
};
use serde_json::json;

use crate::{
    http::{path_id::Id, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            kind::is_polled,
            parts::{attribute_if, empty, fact, moment},
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

const BACKFILL: &str = "backfill";
/// The kinds of job that the list shows. The others are the operator's erasures.
const LISTED_KINDS: [&str; 2] = ["resendMany", BACKFILL];
/// The list reads on until it has this many jobs.
const ENOUGH_JOBS: usize = 20;
const JOBS_PER_READ: usize = 100;
const MOST_READS: usize = 20;

/// `GET /jobs`.
pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let page = listed_jobs(&visit).await?;

    let rows = if !page.items.is_empty() {
        html! { ul.card.rows { @for job in &page.items { (row(&visit, job)) } } }
    } else if page.cursor.is_some() {
        let title = visit.say("Nenhum até aqui", "None so far");
        let advice = visit.say(
            "Ainda há registros mais antigos para procurar.",
            "There are older records still to search.",
        );
        empty(title, advice, html! {})
    } else {
        let title = visit.say("Nenhum envio em massa", "No bulk sends");
        let advice = visit.say(
            "Em Logs, Reenviar todos inicia um. Em um webhook, Enviar eventos passados também.",
            "In Logs, Resend all starts one. On a webhook's page, so does Send past events.",
        );
        empty(title, advice, html! {})
    };
    let older = visit.older("/jobs", &UrlEncoded::default(), page.cursor.as_ref());
    let content = html! { (rows) (older) };
    View::new("/logs", visit.say("Envios em massa", "Bulk sends"), content).show()
}

/// Reads past the jobs of other kinds, until it has a page or has spent its reads.
async fn listed_jobs(visit: &Visit) -> Result<Page<JobView>, Error> {
    let mut items = Vec::new();
    let mut cursor = visit
        .fields
        .only(&["cursor"])
        .all("cursor")
        .next()
        .map(str::to_owned);
    for _ in 0..MOST_READS {
        let arguments = json!({"cursor": cursor, "limit": JOBS_PER_READ});
        let page = visit.run_with::<ListJobs>(arguments).await?;
        items.extend(
            page.items
                .into_iter()
                .filter(|job| LISTED_KINDS.contains(&job.kind)),
        );
        cursor = page.cursor;
        if cursor.is_none() || items.len() >= ENOUGH_JOBS {
            break;
        }
    }
    Ok(Page { items, cursor })
}

fn row(visit: &Visit, job: &JobView) -> Markup {
    html! {
        li {
            div.grow {
                a href={ "/jobs/" (job.id) } { strong { (title(visit, job)) } }
                p.faint { @for (label, count) in tallies(visit, job) { (label) ": " (count) ". " } }
            }
            div.end { (moment(job.created_at)) }
        }
    }
}

fn title(visit: &Visit, job: &JobView) -> &'static str {
    match job.status {
        JobStatus::Running if job.kind == BACKFILL => {
            visit.say("Envio retroativo em andamento…", "Back-fill running…")
        }
        JobStatus::Done if job.kind == BACKFILL => {
            visit.say("Envio retroativo concluído", "Back-fill finished")
        }
        JobStatus::Cancelled if job.kind == BACKFILL => {
            visit.say("Envio retroativo cancelado", "Back-fill cancelled")
        }
        JobStatus::Running => visit.say("Reenviando…", "Resending…"),
        JobStatus::Done if job.counts.delivered < job.counts.matched => visit.say(
            "Reenvio terminou com pendências",
            "Resend ended with some left",
        ),
        JobStatus::Done => visit.say("Reenvio concluído", "Resend finished"),
        JobStatus::Cancelled => visit.say("Reenvio cancelado", "Resend cancelled"),
    }
}

/// The job's counts, each with its label.
fn tallies(visit: &Visit, JobView { counts, .. }: &JobView) -> [(&'static str, u64); 4] {
    [
        (visit.say("Encontradas", "Found"), counts.matched),
        (visit.say("Entregues", "Delivered"), counts.delivered),
        (visit.say("Falharam", "Failed"), counts.failed),
        (visit.say("Puladas", "Skipped"), counts.skipped),
    ]
}

/// `GET /jobs/{id}`, which refreshes itself while the job runs.
pub(crate) async fn progress(visit: Extension<Visit>, id: Id<JobId>) -> PageResult {
    let job_id = id.get()?;
    let job = visit.run(GetJob { job_id }).await?.job;
    let is_running = job.status == JobStatus::Running;

    let webhooks = visit.webhooks().await?;
    let webhook = webhooks
        .iter()
        .find(|it| Some(&it.id) == job.webhook_id.as_ref());
    let notes = if job.kind == BACKFILL {
        backfill_notes(&visit, &job)
    } else if job.counts.skipped > 0 {
        why_skipped(&visit, &webhooks)
    } else {
        Markup::default()
    };
    let logs = if job.counts.failed > 0 {
        "/logs?status=error"
    } else {
        "/logs"
    };
    let cancel = format!("/jobs/{}/cancel", job.id);
    let title = title(&visit, &job);
    let follows_polls = visit.say(
        "As entregas esperam ser buscadas, e contam quando o seu programa as confirma.",
        "The deliveries wait to be fetched, and count when your program confirms them.",
    );

    let content = html! {
        div.card.narrow.stack {
            @if let Some(webhook) = webhook { (visit.webhook_summary(webhook)) }
            @if let Some(from) = job.from {
                p {
                    (visit.say("Eventos desde ", "Events since ")) (moment(from))
                    @if let Some(to) = job.to { (visit.say(", até ", ", up to ")) (moment(to)) }
                }
            }
            // The bar has no value while the job runs, since its total is known only at the end.
            progress value=[attribute_if(!is_running, 1)] aria-label=(title) {}
            dl.facts.tallies {
                @for (label, count) in tallies(&visit, &job) { (fact(label, count)) }
            }
            (notes)
            @if is_running && is_polled(webhook) { p.faint { (follows_polls) } }
            @if let Some(webhook) = webhook.filter(|it| it.missed_since.is_some() && !is_running) {
                (still_missed(&visit, webhook))
            }
            div.actions {
                a.button href=(logs) { (visit.say("Ver logs", "See logs")) }
                @if is_running && visit.can_manage() {
                    (visit.post_button(&cancel, "", visit.say("Parar", "Stop")))
                }
            }
        }
    };
    let lead = html! {
        (visit.say("Iniciado em ", "Started at ")) (moment(job.created_at))
        @if is_running {
            (visit.say(". Você pode sair desta página.", ". You may leave this page."))
        }
    };
    View::new("/logs", title, content)
        .lead(lead)
        .waiting(is_running)
        .show()
}

/// Says why a back-fill runs on after its last delivery, and what its counts mean.
fn backfill_notes(visit: &Visit, job: &JobView) -> Markup {
    let waits = visit.say(
        "Mesmo com tudo enviado, ele pode seguir por cerca de 45 segundos, à espera de eventos que \
         ainda estavam a caminho.",
        "Even when all is sent, it may run for about 45 seconds more, while it waits for events \
         that were still on their way.",
    );
    let nothing = visit.say(
        "Nenhum evento guardado do período faltava a este webhook.",
        "This webhook lacked no kept event of the period.",
    );
    let failed = visit.say(
        "As que falharam na primeira tentativa seguem com as novas tentativas de sempre.",
        "Those that failed their first attempt go on with the usual retries.",
    );
    let skipped = visit.say(
        "Um evento é pulado se foi apagado, se o filtro passou do seu limite de trabalho nele, ou \
         se o webhook foi pausado, suspenso ou excluído nesse meio-tempo.",
        "An event is skipped if it was erased, if the filter reached its limit of work on it, or \
         if the webhook was paused, suspended or deleted meanwhile.",
    );
    html! {
        @if job.status == JobStatus::Running { p { (waits) } }
        @if job.status == JobStatus::Done && job.counts.matched == 0 { p { (nothing) } }
        @if job.counts.failed > 0 { p { (failed) } }
        @if job.counts.skipped > 0 { p { (skipped) } }
    }
}

/// Leads on to what was held or abandoned, which another back-fill would not send.
fn still_missed(visit: &Visit, webhook: &WebhookView) -> Markup {
    let text = visit.say(
        "Este webhook tem entregas perdidas, como as retidas por uma pausa. Só um reenvio as \
         manda: ",
        "This webhook has missed deliveries, such as those that a pause held. Only a resend sends \
         them: ",
    );
    let link = visit.say("abra o webhook", "open the webhook");
    html! { p { (text) a href={ "/webhooks/" (webhook.id) } { (link) } "." } }
}

/// Says why deliveries are skipped, and names the webhooks that are paused or suspended.
fn why_skipped(visit: &Visit, webhooks: &[WebhookView]) -> Markup {
    let why = visit.say(
        "Uma entrega é pulada se seu webhook está pausado, suspenso ou excluído, \
         se ela já chegou, ou se o reenvio foi parado.",
        "A delivery is skipped if its webhook is paused, suspended or deleted, \
         if it has got through meanwhile, or if the resend was stopped.",
    );
    html! {
        p { (why) }
        @for webhook in webhooks { (visit.stopped_notice(webhook)) }
    }
}

/// `POST /jobs/{id}/cancel`.
pub(crate) async fn cancel(visit: Extension<Visit>, id: Id<JobId>) -> PageResult {
    let job_id = id.get()?;
    let job = visit.run(CancelJob { job_id }).await?.job;
    go_to(&format!("/jobs/{}", job.id))
}
