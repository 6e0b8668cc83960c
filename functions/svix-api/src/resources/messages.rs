//! Messages, which are events whose body is the payload alone. A message's id is its `eventId`, if
//! it was given one.

use pombo_shared::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, EventId},
        refusal::Refusal,
        time::Time,
    },
    operations::{
        error::{Error, Result, not_found},
        events::GetEvent,
        publish::{PublishEvent, PublishOutcome},
    },
    rules::event::{Channels, EventType},
    services::idempotency::{Origin, SEED_CHARS},
};
use serde::Serialize;
use serde_json::{json, value::RawValue};

use super::applications::{self, NewApplication};
use crate::{
    call::{Call, if_found},
    input::{Fields, Input},
    reply::Reply,
};

/// What clients send as `payloadRetentionPeriod` when their user has not set it.
const SVIX_RETENTION_DAYS: u64 = 90;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub(super) id: EventId,
    event_id: Option<EventId>,
    event_type: EventType,
    pub(super) channels: Option<Channels>,
    pub(super) payload: Box<RawValue>,
    timestamp: Time,
}

/// A message as a request gives it, with the field names of an event.
#[derive(Serialize)]
struct NewEvent {
    id: Option<EventId>,
    #[serde(rename = "type")]
    event_type: EventType,
    channels: Option<Channels>,
    data: Box<RawValue>,
}

impl Message {
    fn new(event: NewEvent, id: EventId, timestamp: Time) -> Self {
        let seed = id.as_str().strip_prefix("msg_").unwrap_or_default();
        let is_made_up = seed.len() == SEED_CHARS && seed.bytes().all(|it| it.is_ascii_hexdigit());
        Self {
            event_id: (!is_made_up).then(|| id.clone()),
            id,
            event_type: event.event_type,
            channels: event.channels.filter(|channels| !channels.is_empty()),
            payload: event.data,
            timestamp,
        }
    }

    /// Without content, Svix gives an empty payload.
    pub(super) fn with_content(mut self, is_wanted: Option<bool>) -> Self {
        if is_wanted == Some(false) {
            self.payload = RawValue::from_string("{}".to_owned()).expect("that is JSON");
        }
        self
    }
}

pub(crate) async fn create(call: &Call<'_>, app: &str, mut input: Input) -> Result<Reply> {
    let with_content = input.query.take("with_content")?;
    let application = NewApplication::take_nested(&mut input.body)?;
    let event = read_event(call, &mut input.body)?;
    input.end()?;

    let company = applications::find_or_create(call, app, application)
        .await?
        .id;
    let origin = match &call.idempotency_key {
        Some(key) => key.origin(event.id.clone()).await?,
        None => Origin::new(event.id.clone())?,
    };
    let published = publish(call, &company, event, &origin).await;

    // A refused request leaves its key free for the corrected one.
    if let (Err(Error::Refused(_)), Some(key)) = (&published, &call.idempotency_key)
        && !origin.is_repeat
    {
        key.forget().await?;
    }
    Ok(Reply::accepted(&published?.with_content(with_content)))
}

fn read_event(call: &Call<'_>, body: &mut Fields) -> Result<NewEvent, Refusal> {
    let hours = call.services.settings.retention.as_secs() / 3600;
    body.unsupported(
        "payloadRetentionPeriod",
        &[json!(SVIX_RETENTION_DAYS), json!(hours / 24)],
    )?;
    body.unsupported("payloadRetentionHours", &[json!(hours)])?;
    Ok(NewEvent {
        id: body.take("eventId")?,
        event_type: body.take("eventType")?,
        channels: body.take("channels")?,
        data: body.take_raw_object("payload")?,
    })
}

/// Publishes under the id that the first request with this key chose, so that all make one event.
async fn publish(
    call: &Call<'_>,
    company: &CompanyId,
    mut event: NewEvent,
    origin: &Origin,
) -> Result<Message> {
    event.id = Some(match &origin.event_id {
        Some(id) => id.clone(),
        None => format!("msg_{}", origin.seed).parse()?,
    });
    let text = serde_json::to_string(&event).expect("an event has only texts for keys");
    let arguments = json!({"event": text, "verbatim": true, "idempotencyKey": origin.seed});
    let published = call.run::<PublishEvent>(company, arguments).await?.event;

    // A repeat gets the first message, even if its own content differs.
    if published.outcome == PublishOutcome::Duplicate
        && let Some(first) = if_found(find(call, company, published.id.as_str()).await)?
    {
        return Ok(first);
    }
    event.event_type = published.event_type;
    Ok(Message::new(event, published.id, published.accepted_at))
}

/// Reads a message. An event that was refused, or not kept, is none.
pub(super) async fn find(call: &Call<'_>, company: &CompanyId, id: &str) -> Result<Message> {
    let missing = || not_found("message", id.escape_debug());
    let found = call.run::<GetEvent>(company, json!({"eventId": id})).await;
    let found = if_found(found)?.ok_or_else(missing)?;
    let (event_type, body) = found.event.event_type.zip(found.body).ok_or_else(missing)?;

    let event = NewEvent {
        id: None,
        event_type,
        channels: Some(found.channels),
        data: RawValue::from_string(body).map_err(|it| Fault::unreadable("a body", it))?,
    };
    Ok(Message::new(event, found.event.id, found.event.accepted_at))
}

pub(crate) async fn get(call: &Call<'_>, app: &str, id: &str, mut input: Input) -> Result<Reply> {
    let with_content = input.query.take("with_content")?;
    input.end()?;
    let company = applications::find(call, app).await?.id;
    Ok(Reply::ok(
        &find(call, &company, id).await?.with_content(with_content),
    ))
}
