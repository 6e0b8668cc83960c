//! The form that creates or edits a webhook.

mod changes;
mod headers;
mod page;
mod types;

use axum::Extension;
use pombo_shared::{
    base::{ids::WebhookId, refusal::Refusal},
    operations::{
        checks::webhook_refusals,
        error::Error,
        views::WebhookView,
        webhooks::{CreateWebhook, SecretReply, UpdateWebhook},
    },
};
use serde_json::json;

use self::{
    changes::{Changes, opened_on},
    page::page,
};
use super::secret;
use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::problem::{PageResult, go_to, input_refusal},
    },
};

/// `GET /webhooks/new`. The query may tick an `eventType`.
pub(crate) async fn blank(visit: Extension<Visit>) -> PageResult {
    visit.require_manager()?;
    let ticked = visit.fields.only(&["eventType"]);
    page(&visit, None, &ticked, Vec::new()).await
}

/// `POST /webhooks/new`: creates the webhook, and shows its secret.
pub(crate) async fn create(visit: Extension<Visit>) -> PageResult {
    visit.require_manager()?;
    match save_new(&visit).await {
        Ok(reply) => secret::shown_once(&visit, &reply).show(),
        Err(error) => show_again(&visit, None, error).await,
    }
}

/// `GET /webhooks/{id}/edit`.
pub(crate) async fn filled(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    page(&visit, Some(&webhook), &opened_on(&webhook), Vec::new()).await
}

/// `POST /webhooks/{id}/edit`.
pub(crate) async fn update(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    match save_changes(&visit, &webhook).await {
        Ok(()) => go_to(&format!("/webhooks/{}", webhook.id)),
        Err(error) => show_again(&visit, Some(&webhook), error).await,
    }
}

async fn save_new(visit: &Visit) -> Result<SecretReply, Error> {
    let arguments = Changes::of(&visit.fields, None).into_arguments()?;
    visit.run_with::<CreateWebhook>(arguments.into()).await
}

async fn save_changes(visit: &Visit, webhook: &WebhookView) -> Result<(), Error> {
    let mut arguments = Changes::of(&visit.fields, Some(webhook)).into_arguments()?;
    if arguments.is_empty() {
        return Ok(());
    }

    arguments.insert("webhookId".to_owned(), json!(webhook.id));
    visit.run_with::<UpdateWebhook>(arguments.into()).await?;
    Ok(())
}

/// Shows a form that could not be saved, with what was typed and all that is wrong with it.
async fn show_again(visit: &Visit, saved: Option<&WebhookView>, error: Error) -> PageResult {
    let first = input_refusal(error)?;
    let refusals = all_refusals(visit, saved, first).await?;
    page(visit, saved, &visit.fields, refusals).await
}

/// Finds the other fields' refusals. Saving stops at the first, and a form should show them all.
async fn all_refusals(
    visit: &Visit,
    saved: Option<&WebhookView>,
    first: Refusal,
) -> Result<Vec<Refusal>, Error> {
    let Changes {
        mut arguments,
        mut refusals,
    } = Changes::of(&visit.fields, saved);

    // The changes are judged as a new webhook, which needs these two even if they did not change.
    arguments
        .entry("url")
        .or_insert(json!("https://example.com/"));
    arguments.entry("eventTypes").or_insert(json!(["*"]));
    let found = webhook_refusals(&visit.services, &visit.company, arguments.into()).await?;
    refusals.extend(found);

    // The first refusal leads, and takes the place of any other about its field.
    refusals.retain(|refusal| refusal.field.first() != first.field.first());
    refusals.insert(0, first);
    Ok(refusals)
}
