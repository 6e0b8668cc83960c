//! Sending messages again: one, those that failed, or those that an endpoint never got.

use pombo_shared::{
    base::{refusal::Refusal, time::Time},
    invalid,
    operations::{
        backfill::Backfill,
        deliveries::{ListDeliveries, ResendDelivery},
        error::{Result, not_found},
        jobs::JobView,
        resends::ResendMany,
    },
    rules::job::JobStatus,
};
use serde_json::{Value, json};

use super::{applications, messages};
use crate::{
    call::{Call, joined},
    input::Input,
    reply::Reply,
};

pub(crate) async fn resend(
    call: &Call<'_>,
    app: &str,
    message: &str,
    endpoint: &str,
    input: Input,
) -> Result<Reply> {
    input.end()?;
    let company = applications::find(call, app).await?.id;
    let message = messages::find(call, &company, message).await?.id;

    let search = json!({"eventId": message, "webhookId": endpoint});
    let found = call.run::<ListDeliveries>(&company, search).await?;
    let Some(delivery) = found.items.first() else {
        return Err(not_found(
            "message",
            format!("a delivery of {message} to this endpoint"),
        ));
    };
    call.run::<ResendDelivery>(&company, json!({"deliveryId": delivery.id}))
        .await?;
    Ok(Reply::accepted(&json!({})))
}

/// Resends what has failed or is held. That takes in deliveries that are still being retried,
/// whose next attempt may be hours away.
pub(crate) async fn recover(call: &Call<'_>, app: &str, id: &str, input: Input) -> Result<Reply> {
    let arguments = joined(period_of(id, input)?, &json!({"status": "error"}));
    let company = applications::find(call, app).await?.id;
    let job = call.run::<ResendMany>(&company, arguments).await?.job;
    Ok(task(call, &job, "endpoint.recover"))
}

/// Sends what was never attempted. Svix makes no delivery for a disabled endpoint, where Pombo
/// holds one, so this takes a resend beside the back-fill.
pub(crate) async fn replay_missing(
    call: &Call<'_>,
    app: &str,
    id: &str,
    input: Input,
) -> Result<Reply> {
    let period = period_of(id, input)?;
    let company = applications::find(call, app).await?.id;
    let job = call.run::<Backfill>(&company, period.clone()).await?.job;
    call.run::<ResendMany>(&company, joined(period, &json!({"status": "held"})))
        .await?;
    Ok(task(call, &job, "endpoint.replay"))
}

/// The arguments that both kinds of job take.
fn period_of(endpoint: &str, mut input: Input) -> Result<Value, Refusal> {
    let since: Time = input.body.take("since")?;
    let until: Option<Time> = input.body.take("until")?;
    if until.is_some_and(|until| until < since) {
        return Err(input
            .body
            .refuse("since", invalid!("must not be later than until")));
    }
    input.end()?;
    Ok(json!({"webhookId": endpoint, "from": since, "to": until}))
}

fn task(call: &Call<'_>, job: &JobView, kind: &str) -> Reply {
    let status = match job.status {
        JobStatus::Running => "running",
        JobStatus::Done => "finished",
        JobStatus::Cancelled => "failed",
    };
    let now = call.services.now();
    Reply::accepted(&json!({"id": job.id, "status": status, "task": kind, "updatedAt": now}))
}
