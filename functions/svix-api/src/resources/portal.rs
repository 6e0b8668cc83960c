//! Access to the portal, which is a sign-in link to the panel.

use pombo_shared::{
    base::{names::Name, refusal::Refusal},
    invalid,
    operations::{error::Result, sessions::CreatePortalLink},
};
use serde_json::json;

use super::applications::{self, NewApplication};
use crate::{
    call::Call,
    input::{Fields, Input},
    reply::Reply,
};

/// For how long a link works, unless the request says otherwise.
const USUAL_EXPIRY_SECONDS: u32 = 7 * 24 * 60 * 60;

/// What the audit trail calls a visitor whose link has no `sessionId`.
const USUAL_ACTOR: &str = "App portal";

/// The capabilities of someone who manages webhooks in the panel. Svix's other two, to see a
/// secret and to manage transformations, have no place there.
const OF_A_MANAGER: [&str; 4] = [
    "ViewBase",
    "ManageEndpoint",
    "ManageEndpointSecret",
    "CreateAttempts",
];

pub(crate) async fn access(call: &Call<'_>, app: &str, mut input: Input) -> Result<Reply> {
    let application = NewApplication::take_nested(&mut input.body)?;
    let expiry = input.body.take_seconds("expiry")?;
    let session: Option<Name> = input.body.take("sessionId")?;
    let read_only = take_read_only(&mut input.body)?;
    input.end()?;

    let company = applications::find_or_create(call, app, application)
        .await?
        .id;
    let arguments = json!({
        "actor": session.as_ref().map_or(USUAL_ACTOR, Name::as_str),
        "readOnly": read_only,
        "expiresIn": format!("{}s", expiry.unwrap_or(USUAL_EXPIRY_SECONDS)),
        // Products often show Svix's portal in a frame, where a button to sign in would be odd.
        "embed": !call.services.settings.portal.embed_origins.is_empty(),
    });
    let link = call.run::<CreatePortalLink>(&company, arguments).await?;
    let token = link.url.rsplit('/').next();
    Ok(Reply::ok(&json!({"url": link.url, "token": token})))
}

/// Reads `readOnly` and `capabilities`. A set in between is refused, so that nobody gets more than
/// was asked for.
fn take_read_only(body: &mut Fields) -> Result<bool, Refusal> {
    let read_only = body.take::<Option<bool>>("readOnly")? == Some(true);
    let Some(capabilities) = body.take::<Option<Vec<String>>>("capabilities")? else {
        return Ok(read_only);
    };

    let has = |name: &&str| capabilities.iter().any(|given| given == name);
    if capabilities == ["ViewBase"] {
        Ok(true)
    } else if OF_A_MANAGER.iter().all(has) {
        Ok(read_only)
    } else {
        let all = OF_A_MANAGER.join(", ");
        let cause = invalid!("Pombo supports only ViewBase alone, or all of {all}");
        Err(body.refuse("capabilities", cause))
    }
}
