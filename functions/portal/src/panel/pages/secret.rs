//! The one page that shows a webhook's secret, with code that verifies its signatures.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::ids::WebhookId,
    operations::webhooks::{GetWebhook, RegenerateSecret, SecretReply},
    rules::signing::Signing,
};

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{problem::PageResult, view::View},
    },
};

/// Whole receivers, which the deployed tests run. The panel shows the parts that they mark as snippets.
const RECEIVERS: [(&str, &str); 3] = [
    ("Node.js", include_str!("../../../receivers/receiver.mjs")),
    ("Python", include_str!("../../../receivers/receiver.py")),
    ("Rust", include_str!("../../../receivers/receiver.rs")),
];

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
        div.card.stack {
            h2 { (visit.say("Verifique cada requisição", "Verify each request")) " " span.badge { (webhook.signing) } }
            p.faint {
                (visit.say(
                    "Use os bytes do corpo como chegaram, antes de interpretar o JSON.",
                    "Use the body's bytes as they came, before parsing the JSON.",
                ))
            }
            @for (position, (language, source)) in RECEIVERS.iter().enumerate() {
                details name="snippet" open[position == 0] {
                    summary { (language) } pre tabindex="0" { (snippet(source, webhook.signing)) }
                }
            }
        }
    };
    View::new("/webhooks", visit.say("Secret do Webhook", "Webhook secret"), content)
}

fn snippet(source: &str, signing: Signing) -> String {
    let part = |name: &str| {
        let lines = source.lines().skip_while(|line| !line.ends_with(&format!(" snippet: {name}"))).skip(1);
        lines.take_while(|line| !["# end", "// end"].contains(line)).collect::<Vec<_>>().join("\n").trim().to_owned()
    };
    format!("{}\n\n{}", part("imports"), part(&signing.to_string()))
}
