//! Bulk resends, and how each is going.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::ids::JobId,
    operations::jobs::{CancelJob, GetJob, JobView, ListJobs},
    rules::job::JobStatus,
};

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

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let mut page = visit
        .run_with::<ListJobs>(visit.fields.only(&["cursor"]).json())
        .await?;
    page.items.retain(|job| job.kind == "resendMany");
    let advice = visit.say(
        "Em Logs, Reenviar todos inicia um.",
        "In Logs, Resend all starts one.",
    );
    let content = html! {
        @if page.items.is_empty() {
            (empty(visit.say("Nenhum reenvio em massa", "No bulk resends"), advice, html! {}))
        } @else {
            ul.card.rows {
                @for job in &page.items {
                    li {
                        div.grow {
                            a href={ "/jobs/" (job.id) } { strong { (title(&visit, job)) } }
                            p.faint { @for (label, count) in tallies(&visit, job) { (label) ": " (count) ". " } }
                        }
                        div.end { (moment(job.created_at)) }
                    }
                }
            }
        }
        (visit.older("/jobs", &UrlEncoded::default(), page.cursor.as_ref()))
    };
    View::new("/logs", visit.say("Reenvios", "Resends"), content).show()
}

fn title(visit: &Visit, job: &JobView) -> &'static str {
    match job.status {
        JobStatus::Running => visit.say("Reenviando…", "Resending…"),
        JobStatus::Done if job.counts.delivered < job.counts.matched => visit.say(
            "Reenvio terminou com pendências",
            "Resend ended with some left",
        ),
        JobStatus::Done => visit.say("Reenvio concluído", "Resend finished"),
        JobStatus::Cancelled => visit.say("Reenvio cancelado", "Resend cancelled"),
    }
}

fn tallies(visit: &Visit, JobView { counts, .. }: &JobView) -> [(&'static str, u64); 4] {
    [
        (visit.say("Encontradas", "Found"), counts.matched),
        (visit.say("Entregues", "Delivered"), counts.delivered),
        (visit.say("Falharam", "Failed"), counts.failed),
        (visit.say("Puladas", "Skipped"), counts.skipped),
    ]
}

pub(crate) async fn progress(visit: Extension<Visit>, id: Id<JobId>) -> PageResult {
    let job = visit.run(GetJob { job_id: id.get()? }).await?.job;
    let (counts, is_running) = (job.counts, job.status == JobStatus::Running);
    let (title, tallies) = (title(&visit, &job), tallies(&visit, &job));
    let webhooks = if counts.skipped > 0 {
        visit.webhooks().await?
    } else {
        Vec::new()
    };
    let content = html! {
        div.card.narrow.stack {
            // How many there are in all is known only at the end.
            progress value=[(!is_running).then_some(1)] aria-label=(title) {}
            dl.facts.tallies { @for (label, count) in tallies { div { dt { (label) } dd { (count) } } } }
            @if counts.skipped > 0 {
                p { (visit.say(
                    "Uma entrega é pulada se seu webhook está pausado, suspenso ou excluído, se ela já chegou, ou se o reenvio foi parado.",
                    "A delivery is skipped if its webhook is paused, suspended or deleted, if it has got through meanwhile, or if the resend was stopped.",
                )) }
                @for webhook in &webhooks { (visit.stopped_notice(webhook)) }
            }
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
    View::new("/logs", title, content)
        .lead(lead)
        .waiting(is_running)
        .show()
}

pub(crate) async fn cancel(visit: Extension<Visit>, id: Id<JobId>) -> PageResult {
    go_to(&format!(
        "/jobs/{}",
        visit.run(CancelJob { job_id: id.get()? }).await?.job.id
    ))
}
