//! The part of an ordered webhook's page that lists the keys that stand still.

use maud::{Markup, html};
use pombo_shared::operations::{
    deliveries::{HeldUpKey, ListHeldUpKeys},
    page::Page,
    views::WebhookView,
};
use serde_json::json;

use crate::panel::{
    session::visit::Visit,
    ui::{
        parts::{code, moment},
        problem::Problem,
    },
};

/// How many keys the page shows.
const SHOWN: usize = 10;

/// The section, which is empty unless a key is held up.
pub(super) async fn held_up_keys(visit: &Visit, webhook: &WebhookView) -> Result<Markup, Problem> {
    if !webhook.ordered {
        return Ok(Markup::default());
    }
    let query = json!({"webhookId": webhook.id, "limit": SHOWN});
    let Page { items, cursor } = visit.run_with::<ListHeldUpKeys>(query).await?;
    if items.is_empty() && cursor.is_none() {
        return Ok(Markup::default());
    }

    let explanation = visit.say(
        "Os eventos seguintes de cada chave esperam até que esta entrega termine.",
        "The later events of each key wait until this delivery ends.",
    );
    let more = visit.say(
        "Pode haver mais: ver as falhas",
        "There may be more: see the failures",
    );
    Ok(html! {
        div.heading {
            h2 { (visit.say("Chaves paradas", "Keys that are held up")) }
            @if cursor.is_some() {
                a href={ "/logs?status=error&webhookId=" (webhook.id) } { (more) }
            }
        }
        p.faint { (explanation) }
        ul.card.rows.log { @for key in &items { (row(visit, key)) } }
    })
}

fn row(visit: &Visit, key: &HeldUpKey) -> Markup {
    html! {
        li {
            div.state { (visit.badge_of(key.status, None)) }
            div.grow {
                a href={ "/logs/" (key.delivery_id) } { (code(key.ordering_key.as_str())) }
                span.faint { " · " (key.waiting) (visit.say(" na espera", " waiting")) }
            }
            @if let Some(next) = key.next_attempt_at {
                div.end {
                    span.faint { (visit.say("Próxima tentativa", "Next attempt")) }
                    (moment(next))
                }
            }
        }
    }
}
