//! The first steps back from an outage: test the webhook, and reactivate it.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::WebhookId,
    operations::{
        deliveries::GetDelivery,
        error::Error,
        views::{DeliveryView, WebhookView},
        webhooks::{ReactivateWebhook, Reactivated, WrongStatus},
    },
    rules::delivery::DeliveryStatus,
};

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            kind::Kind,
            polling::awaits_poll,
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

/// `GET /webhooks/{id}/reactivate`. Once a test is sent, `test` in the query names its delivery.
pub(crate) async fn offer(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    if webhook.shadow {
        return Err(Error::from(WrongStatus::InShadowRun).into());
    }

    let test = match visit.fields.get("test").parse() {
        Ok(delivery_id) => Some(visit.run(GetDelivery { delivery_id }).await?.delivery),
        Err(_) => None,
    };
    let test_status = test.as_ref().map(|test| test.status);
    let has_passed = test_status == Some(DeliveryStatus::Delivered);
    let kind = Kind::of(&webhook);
    let first_step = match kind {
        Kind::Url => visit.say(
            "1. Confira se o servidor voltou",
            "1. Check that the server is back",
        ),
        Kind::Poll => visit.say(
            "1. Confira se o seu programa consulta",
            "1. Check that your program polls",
        ),
        Kind::Aws => visit.say(
            "1. Confira se a AWS aceita mensagens",
            "1. Check that AWS takes messages",
        ),
    };

    let content = html! {
        div.card.narrow.stack {
            (visit.webhook_summary(&webhook))
            h2 { (first_step) }
            @if let Some(test) = &test { (test_result(&visit, &webhook, test)) }
            form method="post" action={ "/webhooks/" (webhook.id) "/test" } {
                (visit.csrf())
                button.primary[!has_passed] name="then" value="reactivate" {
                    (visit.say("Enviar teste", "Send test"))
                }
            }
            (reactivation_step(&visit, &webhook, has_passed))
        }
    };
    let title = visit.say("Reativar webhook", "Reactivate webhook");
    View::new("/webhooks", title, content)
        .waiting(test_status == Some(DeliveryStatus::Pending) && kind != Kind::Poll)
        .show()
}

fn test_result(visit: &Visit, webhook: &WebhookView, test: &DeliveryView) -> Markup {
    if test.attempts.is_empty() && Kind::of(webhook) == Kind::Poll {
        return awaits_poll(visit, webhook);
    }
    let Some(attempt) = test.attempts.last() else {
        let sending = visit.say("Enviando o teste…", "Sending the test…");
        return html! { div.alert role="status" { p { (sending) } } };
    };
    let tone = match test.status {
        DeliveryStatus::Delivered => "good",
        _ => "bad",
    };
    html! { div.alert.(tone) role="status" { p { (visit.in_plain_words(attempt)) } } }
}

/// The second step. Its button becomes the page's main one once a test has passed.
fn reactivation_step(visit: &Visit, webhook: &WebhookView, has_passed: bool) -> Markup {
    let what_follows = if webhook.catch_up {
        visit.say(
            "O que ficou para trás será reenviado.",
            "What was missed will be resent.",
        )
    } else {
        visit.say(
            "Em seguida você poderá reenviar o que ficou para trás.",
            "Next you can resend what was missed.",
        )
    };
    let order_goes_on = visit.say(
        "As entregas em ordem continuam de onde pararam. ",
        "Ordered deliveries go on from where they stopped. ",
    );
    let action = format!("/webhooks/{}/reactivate", webhook.id);
    let class = if has_passed { "primary" } else { "" };
    html! {
        h2 { (visit.say("2. Volte a receber eventos", "2. Start receiving events again")) }
        p.faint { @if webhook.ordered { (order_goes_on) } (what_follows) }
        (visit.post_button(&action, class, visit.say("Reativar", "Reactivate")))
    }
}

/// `POST /webhooks/{id}/reactivate`. It goes on to the catch-up's job, or to the offer of a resend.
pub(crate) async fn reactivate(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook_id = id.get()?;
    let catches_up = visit.webhook(webhook_id.clone()).await?.catch_up;

    // Asking for the catch-up starts its job at once, so that there is something to watch.
    let request = ReactivateWebhook {
        webhook_id: webhook_id.into(),
        resend_missed: if catches_up { Some(true) } else { None },
    };
    let Reactivated { webhook, job } = visit.run(request).await?;

    match job {
        Some(job) => go_to(&format!("/jobs/{}", job.id)),
        None => go_to(&format!("/resend?webhookId={}&reactivated=1", webhook.id)),
    }
}
