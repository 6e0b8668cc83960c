//! How a receiver fetches a polled webhook's deliveries.

use maud::{Markup, html};
use pombo_shared::operations::views::WebhookView;

use super::kind::Kind;
use crate::panel::session::visit::Visit;

/// The card that says how to poll, with the button that makes a key for it. Other kinds have none.
pub(crate) fn how_to_poll(visit: &Visit, webhook: &WebhookView) -> Markup {
    if Kind::of(webhook) != Kind::Poll {
        return Markup::default();
    }
    let action = format!("/webhooks/{}/poll-key", webhook.id);
    let label = visit.say("Criar chave de consulta", "Create a key that only polls it");
    html! {
        div.card.stack #polling {
            h2 { (visit.say("Como buscar as entregas", "How to fetch its deliveries")) }
            @if visit.can_manage() { (visit.post_button(&action, "", label)) }
            (poll_examples(visit, webhook))
        }
    }
}

/// The commands that poll this webhook. The `pombo` program is not named under a brand.
pub(crate) fn poll_examples(visit: &Visit, webhook: &WebhookView) -> Markup {
    let (portal, id) = (&visit.origin, &webhook.id);
    let curl = format!(
        "curl -X POST -H \"Authorization: Bearer $KEY\" -d '{{\"cursor\": null}}' \\\n  \
         {portal}/v1/webhooks/{id}/poll"
    );
    let forward = format!(
        "POMBO_API_KEY=$KEY pombo forward --to http://localhost:3000/webhooks \\\n  \
         --portal {portal} --webhook {id}"
    );
    let command = |label: &str, text: &str| {
        html! {
            div {
                div.heading { p.offer { (label) } (visit.copy_button(text)) }
                pre tabindex="0" { (text) }
            }
        }
    };

    let ask = visit.say(
        "Com a chave em $KEY, peça as entregas mais antigas:",
        "With the key in $KEY, ask for the oldest deliveries:",
    );
    let confirm = visit.say(
        "Trate os itens e passe o cursor da resposta na próxima consulta, o que os confirma. Até \
         lá, eles voltam. Se a página vier vazia, espere alguns segundos e consulte de novo.",
        "Handle the items, and pass the reply's cursor in the next poll, which confirms them. \
         Until then they come again. After an empty page, wait a few seconds and poll again.",
    );
    let or_forward = visit.say(
        "Ou deixe este comando consultar, e repassar cada entrega a um servidor seu:",
        "Or let this command poll, and pass each delivery on to a server of yours:",
    );
    html! {
        (command(ask, &curl))
        p { (confirm) }
        @if visit.services.settings.brand.name.is_none() { (command(or_forward, &forward)) }
    }
}

/// Stands in place of a page that refreshes itself, since a poll may never come.
pub(crate) fn awaits_poll(visit: &Visit, webhook: &WebhookView) -> Markup {
    let text = visit.say(
        "Esta entrega espera ser buscada. Recarregue a página depois que o seu programa a \
         confirmar. ",
        "This delivery waits to be fetched. Reload the page once your program has confirmed it. ",
    );
    html! {
        div.alert role="status" {
            p {
                (text)
                a href={ "/webhooks/" (webhook.id) "#polling" } {
                    (visit.say("Como buscar", "How to fetch it"))
                }
            }
        }
    }
}
