//! The form that creates or edits a webhook.

mod changes;
mod destination;
mod headers;
mod page;
mod proofs;
mod review;
mod types;

use axum::{
    Extension,
    response::{IntoResponse, Redirect, Response},
};
use pombo_shared::{
    base::{ids::WebhookId, refusal::Refusal},
    operations::{
        checks::webhook_refusals,
        error::Error,
        views::WebhookView,
        webhooks::{CreateWebhook, UpdateWebhook},
    },
    rules::event::type_pattern::TypePattern,
};
use serde_json::json;

use self::{
    changes::{Changes, opened_on},
    destination::{SHOW_SETUP, kind_of_form},
    page::{Feedback, has_field, page},
    review::Review,
};
use super::{backfill, secret};
use crate::{
    http::path_id::Id,
    panel::{
        session::visit::Visit,
        ui::{
            kind::Kind,
            problem::{PageResult, input_refusal},
        },
    },
};

/// `GET /webhooks/new`. The query may choose a `kind`, and tick an `eventType`.
pub(crate) async fn blank(visit: Extension<Visit>) -> PageResult {
    visit.require_manager()?;
    let ticked = visit.fields.only(&["eventType"]);
    page(&visit, None, &ticked, Feedback::None).await
}

/// `POST /webhooks/new`: creates the webhook, and shows its secret.
pub(crate) async fn create(visit: Extension<Visit>) -> PageResult {
    visit.require_manager()?;
    submit(&visit, None).await
}

/// `GET /webhooks/{id}/edit`.
pub(crate) async fn filled(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    page(&visit, Some(&webhook), &opened_on(&webhook), Feedback::None).await
}

/// `POST /webhooks/{id}/edit`.
pub(crate) async fn update(visit: Extension<Visit>, id: Id<WebhookId>) -> PageResult {
    visit.require_manager()?;
    let webhook = visit.webhook(id.get()?).await?;
    submit(&visit, Some(&webhook)).await
}

/// Saves the form, or shows it again with its review or with what is wrong.
async fn submit(visit: &Visit, saved: Option<&WebhookView>) -> PageResult {
    let kind = kind_of_form(visit, saved)?;
    if visit.fields.has(SHOW_SETUP) {
        return page(visit, saved, &visit.fields, Feedback::None).await;
    }

    let outcome = match (Review::before_saving(visit, kind, saved).await, saved) {
        (Ok(Some(review)), _) => {
            return page(visit, saved, &visit.fields, Feedback::Review(review)).await;
        }
        (Ok(None), None) => save_new(visit, kind).await,
        (Ok(None), Some(webhook)) => save_changes(visit, webhook).await,
        (Err(error), _) => Err(error),
    };
    match outcome {
        Ok(next_page) => Ok(next_page),
        Err(error) => show_again(visit, kind, saved, error).await,
    }
}

async fn save_new(visit: &Visit, kind: Kind) -> Result<Response, Error> {
    let arguments = Changes::of(kind, &visit.fields, None).into_arguments()?;
    let reply = visit.run_with::<CreateWebhook>(arguments.into()).await?;
    let offer = backfill::offer_to_new(visit, &reply.webhook);
    secret::shown_once(visit, &reply, offer).show()
}

/// Goes on to the webhook's page, or to the offer of a back-fill if it now wants more events.
async fn save_changes(visit: &Visit, webhook: &WebhookView) -> Result<Response, Error> {
    let mut next_page = format!("/webhooks/{}", webhook.id);
    let changes = Changes::of(Kind::of(webhook), &visit.fields, Some(webhook));
    let mut arguments = changes.into_arguments()?;
    if !arguments.is_empty() {
        arguments.insert("webhookId".to_owned(), json!(webhook.id));
        let reply = visit.run_with::<UpdateWebhook>(arguments.into()).await?;
        if is_wider(&reply.webhook, webhook) {
            next_page = backfill::offer_to_widened(webhook);
        }
    }
    Ok(Redirect::to(&next_page).into_response())
}

/// Whether a webhook may want events that it did not want before. Any change to a filter may let
/// more through, but a first filter cannot.
fn is_wider(now: &WebhookView, before: &WebhookView) -> bool {
    let was_covered = |entry: &TypePattern| {
        before.event_types.iter().any(|old| match (old, entry) {
            (_, TypePattern::Exactly(name)) => old.matches(name),
            (TypePattern::StartingWith(old_start), TypePattern::StartingWith(start)) => {
                start.to_lowercase().starts_with(&old_start.to_lowercase())
            }
            (TypePattern::Exactly(_), TypePattern::StartingWith(_)) => false,
        })
    };
    let has_new_type = !now.event_types.iter().all(was_covered);
    has_new_type
        || now.channels.is_wider_than(&before.channels)
        || (before.filter.is_some() && now.filter != before.filter)
}

/// Shows a form that could not be saved, with what was typed and all that is wrong with it.
async fn show_again(
    visit: &Visit,
    kind: Kind,
    saved: Option<&WebhookView>,
    error: Error,
) -> PageResult {
    let first = input_refusal(error)?;
    let refusals = all_refusals(visit, kind, saved, first).await?;
    page(visit, saved, &visit.fields, Feedback::Refusals(refusals)).await
}

/// Finds the other fields' refusals. Saving stops at the first, and a form should show them all.
async fn all_refusals(
    visit: &Visit,
    kind: Kind,
    saved: Option<&WebhookView>,
    first: Refusal,
) -> Result<Vec<Refusal>, Error> {
    let Changes {
        mut arguments,
        mut refusals,
    } = Changes::of(kind, &visit.fields, saved);

    // The changes are judged as a new webhook, which needs these two even if they did not change.
    if !arguments.contains_key("destination") {
        arguments
            .entry("url")
            .or_insert(json!("https://example.com/"));
    }
    arguments.entry("eventTypes").or_insert(json!(["*"]));
    let found = webhook_refusals(&visit.services, &visit.company, arguments.into()).await?;
    refusals.extend(found);

    // The first refusal leads, and takes the place of any other about its field.
    refusals.retain(|refusal| refusal.field.first() != first.field.first());
    refusals.insert(0, first);

    // A part of an argument, such as `oauth.clientId`, has a field of its own.
    for refusal in &mut refusals {
        if let [argument, part, ..] = &refusal.field[..]
            && ["destination", "oauth", "clientCertificate"].contains(&argument.as_str())
            && has_field(kind, part)
        {
            refusal.field.remove(0);
        }
    }
    Ok(refusals)
}
