//! Dismissing a webhook's missed deliveries.

use axum::Extension;
use maud::html;
use pombo_shared::{
    base::ids::WebhookId,
    operations::{deliveries::ListDeliveries, error::Error, missed::DismissMissed},
};
use serde_json::json;

use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

/// The page counts no further than this.
const MOST_COUNTED: usize = 200;

/// `GET /webhooks/{id}/dismiss-missed`: says how many deliveries are missed, and asks.
pub(crate) async fn confirm(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    let count = count_missed(&visit, &webhook.id).await?;

    let subject = html! {
        @if visit.fields.has("more") {
            div.alert.warning role="status" {
                p { (visit.say(
                    "Mais entregas deixaram de chegar nesse meio-tempo, e nada foi dispensado.",
                    "More deliveries were missed meanwhile, so nothing was dismissed.",
                )) }
            }
        }
        (visit.webhook_summary(&webhook))
        p {
            (visit.say("Entregas que não chegaram: ", "Missed deliveries: "))
            strong { (count) @if count == MOST_COUNTED { "+" } }
        }
    };
    let consequence = visit.say(
        "O aviso some, e o que não chegou até agora fica de fora dos próximos reenvios. \
         As entregas continuam em Logs, de onde podem ser reenviadas até expirar.",
        "The warning goes away, and what was missed until now is left out of later recoveries. \
         The deliveries stay in Logs, where they can be resent until they expire.",
    );
    let content = visit.confirmation(
        subject,
        consequence,
        &format!("/webhooks/{}/dismiss-missed?seen={count}", webhook.id),
        visit.say("Dispensar", "Dismiss"),
        &format!("/webhooks/{}", webhook.id),
    );
    let title = visit.say(
        "Dispensar as entregas que não chegaram?",
        "Dismiss the missed deliveries?",
    );
    View::new("/webhooks", title, content).show()
}

/// `POST /webhooks/{id}/dismiss-missed`. It asks again if more is missed than the page showed.
pub(crate) async fn dismiss(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    let webhook_id = id.get()?;
    visit.require_manager()?;

    let seen: usize = visit.fields.get("seen").parse().unwrap_or(0);
    if count_missed(&visit, &webhook_id).await? > seen {
        return go_to(&format!("/webhooks/{webhook_id}/dismiss-missed?more=1"));
    }

    let webhook = visit
        .run(DismissMissed {
            webhook_id: webhook_id.into(),
        })
        .await?
        .webhook;
    go_to(&format!("/webhooks/{}", webhook.id))
}

async fn count_missed(visit: &Visit, webhook: &WebhookId) -> Result<usize, Error> {
    let search = json!({"webhookId": webhook, "missed": true, "limit": MOST_COUNTED});
    let page = visit.run_with::<ListDeliveries>(search).await?;
    Ok(page.items.len())
}
