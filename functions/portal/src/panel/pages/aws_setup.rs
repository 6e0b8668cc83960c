//! The set-up of a saved webhook's AWS role.

use axum::Extension;
use maud::html;
use pombo_shared::{base::ids::WebhookId, operations::webhooks::GetAwsSetup};
use serde_json::json;

use crate::{
    http::{path_id::Id, status::BadRequest},
    panel::{
        session::visit::Visit,
        ui::{aws_setup::role_instructions, kind::Kind, problem::PageResult, view::View},
    },
};

/// `GET /webhooks/{id}/aws-setup`.
pub(crate) async fn show(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    if Kind::of(&webhook) != Kind::Aws {
        return Err(BadRequest::NothingHere.into());
    }

    let arguments = json!({"arn": webhook.address()});
    let setup = visit.run_with::<GetAwsSetup>(arguments).await?;
    let content = html! {
        div.card.narrow.stack {
            (visit.webhook_summary(&webhook))
            (role_instructions(&visit, &setup))
        }
    };
    let title = visit.say("Configuração na AWS", "AWS set-up");
    View::new("/webhooks", title, content).show()
}
