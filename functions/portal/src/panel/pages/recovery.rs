//! The way back from an outage: test, reactivate, resend what was missed, and watch it go.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::ids::WebhookId,
    operations::{
        deliveries::{GetDelivery, ListDeliveries},
        error::Error,
        resends::ResendMany,
        webhooks::{GetWebhook, ReactivateWebhook, Reactivated, WrongStatus},
    },
    rules::{delivery::DeliveryStatus, webhook::WebhookStatus},
};

use super::logs::FILTERS;
use crate::{
    http::{path_id::Id, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            parts::empty,
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

pub(crate) async fn offer_test(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit
        .manager()?
        .run(GetWebhook {
            webhook_id: id.get()?,
        })
        .await?
        .webhook;
    if webhook.shadow {
        return Err(Error::from(WrongStatus::InShadowRun).into());
    }
    let test = match visit.fields.get("test").parse() {
        Ok(delivery_id) => Some(visit.run(GetDelivery { delivery_id }).await?.delivery),
        Err(_) => None,
    };
    let has_passed = test
        .as_ref()
        .is_some_and(|test| test.status == DeliveryStatus::Delivered);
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
    let view = View::new(
        "/webhooks",
        visit.say("Reativar webhook", "Reactivate webhook"),
        content,
    );
    view.waiting(test.is_some_and(|test| test.status == DeliveryStatus::Pending))
        .show()
}

pub(crate) async fn reactivate(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    // Asking for it gives the job at once, so that there is something to watch.
    let catches_up = visit
        .run(GetWebhook {
            webhook_id: id.clone().get()?,
        })
        .await?
        .webhook
        .catch_up;
    let Reactivated { webhook, job } = visit
        .run(ReactivateWebhook {
            webhook_id: id.get()?,
            resend_missed: catches_up.then_some(true),
        })
        .await?;
    go_to(&job.map_or(
        format!("/resend?webhookId={}&reactivated=1", webhook.id),
        |job| format!("/jobs/{}", job.id),
    ))
}

/// The log's filter, narrowed to what a bulk resend can take. Unless it has a start, it takes only what is missed.
fn bulk_resend(visit: &Visit) -> UrlEncoded {
    let mut filter = visit.fields.only(&FILTERS);
    if filter.get("from").is_empty() {
        filter = filter.with("missed", true);
    }
    if filter.get("status").is_empty() {
        filter.with("status", "error")
    } else {
        filter
    }
}

pub(crate) async fn offer_resend(visit: Extension<Visit>) -> PageResult {
    let missed = visit
        .manager()?
        .run_with::<ListDeliveries>(bulk_resend(&visit).with("limit", 200).json())
        .await?;
    let mut webhooks = visit.webhooks().await?;
    let real = || missed.items.iter().filter(|delivery| !delivery.test);
    webhooks.retain(|webhook| real().any(|delivery| delivery.webhook_id == webhook.id));
    let (active, stopped): (Vec<_>, Vec<_>) = webhooks
        .iter()
        .partition(|it| it.status == WebhookStatus::Active);
    let count = real()
        .filter(|delivery| {
            active
                .iter()
                .any(|webhook| webhook.id == delivery.webhook_id)
        })
        .count();
    let may_be_more =
        missed.cursor.is_some() && (visit.fields.get("webhookId").is_empty() || stopped.is_empty());
    let content = html! {
        @if !visit.fields.get("reactivated").is_empty() {
            div.alert.good.narrow role="status" {
                p { (visit.say("O webhook está ativo de novo.", "The webhook is active again.")) }
            }
        }
        @for webhook in &stopped { (visit.stopped_notice(webhook)) }
        @if count == 0 && !may_be_more && stopped.is_empty() {
            @let advice = visit.say(
                "Não há entregas abandonadas, retidas ou em nova tentativa aqui. Para reenviar as dispensadas, escolha um período em Logs.",
                "There are no abandoned, held or retrying deliveries here. To resend dismissed ones, choose a period in Logs.",
            );
            (empty(
                visit.say("Nada ficou para trás", "Nothing was missed"),
                advice,
                html! { a.button href="/webhooks" { (visit.say("Concluir", "Done")) } },
            ))
        } @else if count > 0 || may_be_more {
            form.card.narrow.stack method="post" action={ "/resend?" (visit.fields.only(&FILTERS).encoded()) } {
                (visit.csrf())
                p {
                    (visit.say("Entregas que ainda não chegaram: ", "Deliveries that have not got through: "))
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
    View::new(
        "/logs",
        visit.say("Reenviar o que ficou para trás", "Resend what was missed"),
        content,
    )
    .show()
}

pub(crate) async fn resend(visit: Extension<Visit>) -> PageResult {
    match visit
        .run_with::<ResendMany>(bulk_resend(&visit).json())
        .await
    {
        Err(Error::Refused(refusal)) if refusal.reason_as::<WrongStatus>().is_some() => go_to(
            &format!("/resend?{}", visit.fields.only(&FILTERS).encoded()),
        ),
        started => go_to(&format!("/jobs/{}", started?.job.id)),
    }
}
