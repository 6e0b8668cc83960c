//! The one page that shows a webhook's secret, with code that verifies its signatures.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::WebhookId,
    operations::webhooks::{RegenerateSecret, SecretReply},
};

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            form::Form, parts::moment, polling::how_to_poll, problem::PageResult,
            verification::how_to_verify, view::View,
        },
    },
};

/// `GET /webhooks/{id}/secret`: asks before the secret is replaced.
pub(crate) async fn confirm(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;

    // Only a scheme with a separator can carry the old secret's signature beside the new one's.
    let scheme = visit.services.settings.schemes.get(webhook.signing);
    let can_overlap = scheme.is_ok_and(|scheme| scheme.separator.is_some());

    let consequence = visit.say(
        "O secret atual para de valer na hora, também para as tentativas em espera. \
         Seu servidor recusará as entregas até receber o novo.",
        "The present secret stops working at once, for waiting retries too. \
         Your server will refuse deliveries until it has the new one.",
    );
    let label = visit.say("Regenerar Secret", "Regenerate secret");
    let content = html! {
        form.card.narrow method="post" {
            (visit.csrf())
            (visit.webhook_summary(&webhook))
            @if can_overlap { (overlap_field(&visit)) } @else { p { (consequence) } }
            div.actions {
                button.danger { (label) }
                a.button href="/webhooks" { (visit.say("Cancelar", "Cancel")) }
            }
        }
    };
    View::new("/webhooks", format!("{label}?"), content).show()
}

/// The choice of how long the present secret goes on signing.
fn overlap_field(visit: &Visit) -> Markup {
    let form = Form {
        visit,
        typed: &visit.fields,
        refusals: Vec::new(),
    };
    let options = [
        ("24h", visit.say("Por 24 horas", "For 24 hours")),
        ("1h", visit.say("Por 1 hora", "For 1 hour")),
        ("7d", visit.say("Por 7 dias", "For 7 days")),
        ("0s", visit.say("Não: ele vazou", "No: it has leaked")),
    ];
    let options = options.map(|(value, text)| (value.to_owned(), text.to_owned()));
    let label = visit.say(
        "Assinar também com o secret atual",
        "Sign with the present secret too",
    );
    let hint = visit.say(
        "Enquanto isso, cada requisição leva as duas assinaturas, \
         e seu servidor deve aceitar qualquer uma.",
        "Meanwhile each request carries both signatures, and your server must accept either.",
    );
    html! {
        (form.select("overlap", label, &options))
        p.faint { (hint) }
    }
}

/// `POST /webhooks/{id}/secret`.
pub(crate) async fn regenerate(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let fields = visit.fields.only(&["overlap"]);
    let arguments = fields.with("webhookId", id.get()?).json();
    let reply = visit.run_with::<RegenerateSecret>(arguments).await?;
    shown_once(&visit, &reply, Markup::default()).show()
}

/// The page with a new secret. A webhook that signs with a private key shows only its public one.
/// `next_step` stands under the secret.
pub(crate) fn shown_once(visit: &Visit, reply: &SecretReply, next_step: Markup) -> View {
    let SecretReply {
        webhook, secret, ..
    } = reply;
    let warning = visit.say(
        "Guarde-o agora. Ele não será exibido de novo.",
        "Save it now. It will not be shown again.",
    );
    let overlap = visit.say(
        "O anterior também assina até ",
        "The previous one signs too, until ",
    );
    let test = format!("/webhooks/{}/test", webhook.id);

    let content = html! {
        div.card.stack data-shown-once="/webhooks" {
            (visit.webhook_summary(webhook))
            @if let Some(secret) = secret {
                div.secret { code #secret { (secret) } (visit.copy_button(secret)) }
                div.alert.warning { p { (warning) } }
            }
            @if let Some(end) = webhook.previous_secret_expires_at {
                p { (overlap) (moment(end)) "." }
            }
            div.actions {
                a.button.primary href="/webhooks" { (visit.say("Concluir", "Done")) }
                (visit.post_button(&test, "", visit.say("Enviar teste", "Send test")))
            }
        }
        (how_to_poll(visit, webhook))
        (next_step)
        (how_to_verify(visit, webhook))
    };
    let title = if secret.is_some() {
        visit.say("Secret do Webhook", "Webhook secret")
    } else {
        visit.say("Chave pública do webhook", "Webhook's public key")
    };
    View::new("/webhooks", title, content)
}
