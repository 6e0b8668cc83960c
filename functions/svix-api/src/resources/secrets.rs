//! An endpoint's secret.

use pombo_shared::{
    base::refusal::Refusal,
    operations::{
        error::{Error, Result},
        webhooks::{ReadSecret, RegenerateSecret},
    },
};
use serde_json::json;

use super::applications;
use crate::{
    call::Call,
    input::{Fields, Input},
    reply::Reply,
};

const PREFIX: &str = "whsec_";

/// For how long the old secret signs too, unless the request says otherwise.
const USUAL_GRACE_SECONDS: u32 = 24 * 60 * 60;

/// Takes a secret out of a request. Svix's may come without their prefix.
pub(super) fn take_secret(body: &mut Fields, name: &str) -> Result<Option<String>, Refusal> {
    let given: Option<String> = body.take(name)?;
    Ok(given.map(|secret| {
        let secret = secret.trim();
        format!("{PREFIX}{}", secret.strip_prefix(PREFIX).unwrap_or(secret))
    }))
}

pub(crate) async fn get(call: &Call<'_>, app: &str, id: &str, input: Input) -> Result<Reply> {
    input.end()?;
    let company = applications::find(call, app).await?.id;
    let arguments = json!({"webhookId": id, "keyId": call.key_id});
    let secret = call.run::<ReadSecret>(&company, arguments).await?;
    Ok(Reply::ok(&json!({"key": secret})))
}

pub(crate) async fn rotate(
    call: &Call<'_>,
    app: &str,
    id: &str,
    mut input: Input,
) -> Result<Reply> {
    let secret = take_secret(&mut input.body, "key")?;
    let grace = input.body.take_seconds("gracePeriodSeconds")?;
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let overlap = format!("{}s", grace.unwrap_or(USUAL_GRACE_SECONDS));
    let arguments = json!({"webhookId": id, "secret": secret, "overlap": overlap});
    match call.run::<RegenerateSecret>(&company, arguments).await {
        // Version 2 of Svix's clients reads the new secret here.
        Ok(rotated) => Ok(Reply::ok(&json!({"key": rotated.secret}))),
        Err(Error::Refused(mut refusal)) if refusal.is_about("secret") => {
            refusal.field[0] = "key".to_owned();
            Err(refusal.into())
        }
        Err(error) => Err(error),
    }
}
