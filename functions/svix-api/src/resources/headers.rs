//! An endpoint's own request headers.

use pombo_shared::operations::{
    error::Result,
    views::WebhookView,
    webhooks::{ReadHeaders, UpdateWebhook},
};
use serde_json::{Map, Value, json};

use super::{applications, endpoints};
use crate::{call::Call, input::Input, reply::Reply};

pub(crate) async fn get(call: &Call<'_>, app: &str, id: &str, input: Input) -> Result<Reply> {
    input.end()?;
    let company = applications::find(call, app).await?.id;
    let arguments = json!({"webhookId": id, "keyId": call.key_id});
    Ok(Reply::ok(
        &call.run::<ReadHeaders>(&company, arguments).await?,
    ))
}

/// Replaces all the headers.
pub(crate) async fn put(call: &Call<'_>, app: &str, id: &str, mut input: Input) -> Result<Reply> {
    let headers = input.body.take("headers")?;
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let webhook = endpoints::find(call, &company, id).await?;
    save(call, &webhook, headers, &webhook.header_names).await
}

/// Sets some headers, and removes those that are null or in `deleteHeaders`.
pub(crate) async fn patch(call: &Call<'_>, app: &str, id: &str, mut input: Input) -> Result<Reply> {
    let headers = input.body.take("headers")?;
    let deleted: Option<Vec<String>> = input.body.take("deleteHeaders")?;
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let webhook = endpoints::find(call, &company, id).await?;
    save(call, &webhook, headers, &deleted.unwrap_or_default()).await
}

/// Sets `headers`, and removes each of `removed` that is not among them.
async fn save(
    call: &Call<'_>,
    webhook: &WebhookView,
    mut headers: Map<String, Value>,
    removed: &[String],
) -> Result<Reply> {
    let is_in = |name: &String, other: &String| name.eq_ignore_ascii_case(other.trim());
    for name in &webhook.header_names {
        let is_removed = removed.iter().any(|other| is_in(name, other));
        if is_removed && !headers.keys().any(|other| is_in(name, other)) {
            headers.insert(name.clone(), Value::Null);
        }
    }
    let arguments = json!({"webhookId": webhook.id, "headers": headers});
    call.run::<UpdateWebhook>(&webhook.company_id, arguments)
        .await?;
    Ok(Reply::no_content())
}
