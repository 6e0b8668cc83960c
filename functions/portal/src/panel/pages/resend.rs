//! Starting a bulk resend, from the log or after a reactivation.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    operations::{
        deliveries::ListDeliveries, error::Error, resends::ResendMany, webhooks::WrongStatus,
    },
    rules::webhook::WebhookStatus,
};

use super::logs::FILTERS;
use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            parts::empty,
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

/// The page counts no further than this.
const MOST_COUNTED: usize = 200;

/// `GET /resend`: says how many deliveries the log's filter would resend, and asks.
pub(crate) async fn offer(visit: Extension<Visit>) -> PageResult {
    visit.require_manager()?;
    let search = resend_filter(&visit).with("limit", MOST_COUNTED).json();
    let mut missed = visit.run_with::<ListDeliveries>(search).await?;
    missed.items.retain(|delivery| !delivery.test);

    // Only the deliveries of active webhooks count. The other webhooks each get a notice.
    let mut count = 0;
    let mut stopped = Vec::new();
    let webhooks = visit.webhooks().await?;
    for webhook in &webhooks {
        let own = missed.items.iter().filter(|it| it.webhook_id == webhook.id);
        let own_count = own.count();
        if webhook.status == WebhookStatus::Active {
            count += own_count;
        } else if own_count > 0 {
            stopped.push(webhook);
        }
    }

    // Later pages may have more to resend, unless the filter names one webhook that is stopped.
    let has_more_pages = missed.cursor.is_some();
    let is_for_stopped_webhook = visit.fields.has("webhookId") && !stopped.is_empty();
    let may_be_more = has_more_pages && !is_for_stopped_webhook;

    let content = html! {
        @if visit.fields.has("reactivated") {
            div.alert.good.narrow role="status" {
                p { (visit.say("O webhook está ativo de novo.", "The webhook is active again.")) }
            }
        }
        @for webhook in &stopped { (visit.stopped_notice(webhook)) }
        @if count > 0 || may_be_more {
            (resend_form(&visit, count, has_more_pages))
        } @else if stopped.is_empty() {
            (nothing_missed(&visit))
        }
    };
    let title = visit.say("Reenviar o que ficou para trás", "Resend what was missed");
    let named = visit.fields.get("webhookId").trim();
    let lead = match webhooks.iter().find(|it| it.id.as_str() == named) {
        Some(webhook) => html! {
            (visit.say("Para ", "To "))
            a href={ "/webhooks/" (webhook.id) } { (visit.name_of(webhook)) }
            " · " code { (visit.address_text(webhook.address())) }
        },
        None if named.is_empty() => html! {
            (visit.say("Para todos os seus webhooks.", "To all your webhooks."))
        },
        None => html! { (visit.say("Para um webhook excluído.", "To a deleted webhook.")) },
    };
    View::new("/logs", title, content).lead(lead).show()
}

/// `POST /resend`: starts the job, and goes to its page.
pub(crate) async fn start(visit: Extension<Visit>) -> PageResult {
    let arguments = resend_filter(&visit).json();
    match visit.run_with::<ResendMany>(arguments).await {
        Ok(started) => go_to(&format!("/jobs/{}", started.job.id)),
        // The offer says that the webhook is stopped, and how to reactivate it.
        Err(Error::Refused(refusal)) if refusal.reason_as::<WrongStatus>().is_some() => {
            go_to(&own_address(&visit))
        }
        Err(error) => Err(error.into()),
    }
}

/// The log's filter, narrowed to what a bulk resend can take. Unless it has a start, it takes only
/// what is missed.
fn resend_filter(visit: &Visit) -> UrlEncoded {
    let mut filter = visit.fields.only(&FILTERS);
    if !filter.has("from") {
        filter = filter.with("missed", true);
    }
    if !filter.has("status") {
        filter = filter.with("status", "error");
    }
    filter
}

/// This page's address, with the filter that it was given.
fn own_address(visit: &Visit) -> String {
    format!("/resend?{}", visit.fields.only(&FILTERS).encoded())
}

fn resend_form(visit: &Visit, count: usize, has_more_pages: bool) -> Markup {
    let count_label = visit.say(
        "Entregas que ainda não chegaram: ",
        "Deliveries that have not got through: ",
    );
    let explanation = visit.say(
        "Cada uma ganha mais uma tentativa, da mais antiga à mais recente, 10 por segundo. \
         As de webhooks pausados ou suspensos são puladas.",
        "Each gets one more attempt, oldest first, 10 a second. \
         Those of paused or suspended webhooks are skipped.",
    );
    html! {
        form.card.narrow.stack method="post" action=(own_address(visit)) {
            (visit.csrf())
            p { (count_label) strong { (count) @if has_more_pages { "+" } } }
            p.faint { (explanation) }
            div.actions {
                button.primary { (visit.say("Reenviar todos", "Resend all")) }
                a.button href="/webhooks" { (visit.say("Agora não", "Not now")) }
            }
        }
    }
}

fn nothing_missed(visit: &Visit) -> Markup {
    let title = visit.say("Nada ficou para trás", "Nothing was missed");
    let advice = visit.say(
        "Não há entregas abandonadas, retidas ou em nova tentativa aqui. \
         Para reenviar as dispensadas, escolha um período em Logs.",
        "There are no abandoned, held or retrying deliveries here. To resend dismissed ones, \
         choose a period in Logs.",
    );
    let done = html! { a.button href="/webhooks" { (visit.say("Concluir", "Done")) } };
    empty(title, advice, done)
}
