//! Endpoints, which are webhooks with the scheme `svix`.

use pombo_shared::{
    base::ids::CompanyId,
    operations::{
        error::Result,
        views::WebhookView,
        webhooks::{
            CreateWebhook, DeleteWebhook, GetWebhook, ListWebhooks, PauseWebhook,
            ReactivateWebhook, SetShadow, UpdateWebhook,
        },
    },
    rules::webhook::MAX_WEBHOOKS,
};
use serde_json::{Value, json};

use super::{
    applications,
    endpoint_fields::{GivenEndpoint, id_of, is_disabled, shown},
    secrets::take_secret,
};
use crate::{
    call::{Call, if_found, joined},
    input::Input,
    pages::{self, Wanted, take_is_descending},
    reply::Reply,
};

/// Finds a webhook by any of its ids, or by its uid.
pub(super) async fn find(call: &Call<'_>, company: &CompanyId, id: &str) -> Result<WebhookView> {
    let reply = call
        .run::<GetWebhook>(company, json!({"webhookId": id}))
        .await?;
    Ok(reply.webhook)
}

/// All of a company's webhooks. One page holds as many as it may have.
pub(super) async fn all(call: &Call<'_>, company: &CompanyId) -> Result<Vec<WebhookView>> {
    let page = call
        .run::<ListWebhooks>(company, json!({"limit": MAX_WEBHOOKS}))
        .await?;
    Ok(page.items)
}

pub(crate) async fn list(call: &Call<'_>, app: &str, mut input: Input) -> Result<Reply> {
    let wanted = Wanted::of(&mut input.query)?;
    let is_descending = take_is_descending(&mut input.query)?.unwrap_or(true);
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let webhooks = all(call, &company).await?;
    let page = wanted.cut(webhooks, |webhook| webhook.id.to_string(), is_descending);
    Ok(pages::reply(page, shown))
}

pub(crate) async fn create(call: &Call<'_>, app: &str, mut input: Input) -> Result<Reply> {
    let mut given = GivenEndpoint::read(&mut input.body)?.with_defaults()?;
    given.arguments["secret"] = json!(take_secret(&mut input.body, "secret")?);
    given.arguments["headers"] = json!(input.body.take_value("headers")?);
    input.end()?;

    let company = applications::find(call, app).await?.id;
    add(call, &company, given).await
}

pub(crate) async fn get(call: &Call<'_>, app: &str, id: &str, input: Input) -> Result<Reply> {
    input.end()?;
    let company = applications::find(call, app).await?.id;
    Ok(Reply::ok(&shown(find(call, &company, id).await?)))
}

/// Replaces an endpoint but for its secret and headers, or makes it.
pub(crate) async fn put(call: &Call<'_>, app: &str, id: &str, mut input: Input) -> Result<Reply> {
    let mut given = GivenEndpoint::read(&mut input.body)?.with_defaults()?;
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let saved = if_found(find(call, &company, id).await)?;
    // A uid in the path stays, so that the same request again finds the same endpoint.
    let is_own_id = |webhook: &WebhookView| id_of(webhook) == id || webhook.id.as_str() == id;
    if given.arguments["uid"].is_null() && !saved.as_ref().is_some_and(is_own_id) {
        given.arguments["uid"] = json!(id);
    }
    match saved {
        Some(webhook) => change(call, &webhook, given).await,
        None => add(call, &company, given).await,
    }
}

pub(crate) async fn patch(call: &Call<'_>, app: &str, id: &str, mut input: Input) -> Result<Reply> {
    let given = GivenEndpoint::read(&mut input.body)?;
    input.end()?;
    let company = applications::find(call, app).await?.id;
    change(call, &find(call, &company, id).await?, given).await
}

pub(crate) async fn delete(call: &Call<'_>, app: &str, id: &str, input: Input) -> Result<Reply> {
    input.end()?;
    let company = applications::find(call, app).await?.id;
    call.run::<DeleteWebhook>(&company, json!({"webhookId": id}))
        .await?;
    Ok(Reply::no_content())
}

async fn add(call: &Call<'_>, company: &CompanyId, given: GivenEndpoint) -> Result<Reply> {
    let svix_id = format!("ep_{}", call.origin.seed);
    if call.origin.is_repeat
        && let Some(made) = if_found(find(call, company, &svix_id).await)?
    {
        return Ok(Reply::created(&shown(made)));
    }

    let mut arguments = given.arguments;
    arguments["svixId"] = json!(svix_id);
    arguments["signing"] = json!("svix");
    arguments["paused"] = json!(given.disabled);
    let created = call.run::<CreateWebhook>(company, arguments).await?;
    Ok(Reply::created(&shown(created.webhook)))
}

/// Changes the settings, and then the status. So a refused request changes neither.
async fn change(call: &Call<'_>, saved: &WebhookView, given: GivenEndpoint) -> Result<Reply> {
    let company = &saved.company_id;
    let named: Value = json!({"webhookId": saved.id});
    let arguments = joined(given.arguments, &named);
    let updated = call.run::<UpdateWebhook>(company, arguments).await?.webhook;

    let webhook = match (given.disabled, is_disabled(&updated)) {
        (Some(true), false) if updated.shadow => {
            let arguments = json!({"webhookId": saved.id, "shadow": false});
            call.run::<SetShadow>(company, arguments).await?.webhook
        }
        (Some(true), false) => call.run::<PauseWebhook>(company, named).await?.webhook,
        (Some(false), true) => call.run::<ReactivateWebhook>(company, named).await?.webhook,
        _ => updated,
    };
    Ok(Reply::ok(&shown(webhook)))
}
