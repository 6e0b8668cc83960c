//! The one page that shows a webhook's secret, with code that verifies its signatures.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::ids::WebhookId,
    operations::webhooks::{GetWebhook, RegenerateSecret, SecretReply},
};

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{problem::PageResult, verification::how_to_verify, view::View},
    },
};

pub(crate) async fn confirm(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook = visit.manager()?.run(GetWebhook { webhook_id: id.get()? }).await?.webhook;
    let consequence = visit.say(
        "O secret atual para de valer na hora, também para as tentativas em espera. Seu servidor recusará as entregas até receber o novo.",
        "The present secret stops working at once, for waiting retries too. Your server will refuse deliveries until it has the new one.",
    );
    let (action, label) =
        (format!("/webhooks/{}/secret", webhook.id), visit.say("Regenerar Secret", "Regenerate secret"));
    let content = visit.confirmation(visit.webhook_summary(&webhook), consequence, &action, label, "/webhooks");
    View::new("/webhooks", format!("{label}?"), content).show()
}

pub(crate) async fn regenerate(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    shown_once(&visit, &visit.run(RegenerateSecret { webhook_id: id.get()? }).await?).show()
}

pub(crate) fn shown_once(visit: &Visit, reply: &SecretReply) -> View {
    let SecretReply { webhook, secret } = reply;
    let content = html! {
        div.card.stack data-shown-once="/webhooks" {
            (visit.webhook_summary(webhook))
            div.secret { code #secret { (secret) } (visit.copy_button(secret)) }
            div.alert.warning {
                p {
                    (visit.say(
                        "Guarde-o agora. Ele não será exibido de novo.",
                        "Save it now. It will not be shown again.",
                    ))
                }
            }
            div.actions {
                a.button.primary href="/webhooks" { (visit.say("Concluir", "Done")) }
                (visit.post_button(
                    &format!("/webhooks/{}/test", webhook.id),
                    "",
                    visit.say("Enviar teste", "Send test"),
                ))
            }
        }
        (how_to_verify(visit, webhook))
    };
    View::new("/webhooks", visit.say("Secret do Webhook", "Webhook secret"), content)
}
