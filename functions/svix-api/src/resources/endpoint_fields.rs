//! An endpoint's fields, to and from those of a webhook. Version 2 of Svix's clients renamed two,
//! so both names are read and both are written.

use pombo_shared::{
    base::{names::Name, refusal::Refusal},
    invalid,
    operations::{argument_types::Change, views::WebhookView},
    rules::webhook::WebhookStatus,
};
use serde_json::{Value, json};

use crate::input::{Fields, is_empty};

/// What a request says of an endpoint.
pub(super) struct GivenEndpoint {
    /// Each field that is there, as an argument of `createWebhook` or `updateWebhook`.
    pub(super) arguments: Value,
    pub(super) disabled: Option<bool>,
}

impl GivenEndpoint {
    pub(super) fn read(body: &mut Fields) -> Result<Self, Refusal> {
        let mut arguments = json!({});
        for name in ["url", "uid", "channels", "metadata"] {
            if let Some(value) = body.take_value(name)? {
                arguments[name] = value;
            }
        }
        match body.take::<Change<Name>>("description")? {
            Change::Keep => {}
            Change::Remove => arguments["name"] = json!(""),
            Change::Set(name) => arguments["name"] = json!(name),
        }
        if let Some(pace) = take_renamed(body, "throttleRate", "rateLimit")? {
            arguments["perSecond"] = pace;
        }
        match take_renamed(body, "eventTypes", "filterTypes")? {
            None => {}
            Some(Value::Null) => arguments["eventTypes"] = json!(["*"]),
            // An empty list is refused by the operation. It must not come to mean every type.
            Some(types) => arguments["eventTypes"] = types,
        }
        body.unsupported("version", &[json!(1)])?;

        Ok(Self {
            arguments,
            disabled: body.take("disabled")?,
        })
    }

    /// Gives each field that is not there its default, as a POST and a PUT do.
    pub(super) fn with_defaults(mut self) -> Result<Self, Refusal> {
        if self.arguments["url"].is_null() {
            return Err(invalid!("is required").about("url"));
        }
        let defaults = json!({
            "name": "",
            "eventTypes": ["*"],
            "uid": null,
            "channels": null,
            "metadata": null,
            "perSecond": null,
        });
        for (name, default) in defaults.as_object().into_iter().flatten() {
            if self.arguments.get(name).is_none() {
                self.arguments[name] = default.clone();
            }
        }
        self.disabled = self.disabled.or(Some(false));
        Ok(self)
    }
}

/// Takes a field under either of its names. A client may send the other one as null.
fn take_renamed(body: &mut Fields, name: &str, old_name: &str) -> Result<Option<Value>, Refusal> {
    match (body.take_value(name)?, body.take_value(old_name)?) {
        (Some(new), Some(old)) if is_empty(&new) && !old.is_null() => Ok(Some(old)),
        (Some(new), Some(old)) if !is_empty(&old) && old != new => {
            Err(body.refuse(old_name, invalid!("differs from {name}, its newer name")))
        }
        (new, old) => Ok(new.or(old)),
    }
}

/// The id that Svix's clients know a webhook by.
pub(super) fn id_of(webhook: &WebhookView) -> String {
    match &webhook.svix_id {
        Some(id) => id.to_string(),
        None => webhook.id.to_string(),
    }
}

/// A webhook in a shadow run is not: the earlier system still delivers to it.
pub(super) fn is_disabled(webhook: &WebhookView) -> bool {
    webhook.status != WebhookStatus::Active && !webhook.shadow
}

pub(super) fn shown(webhook: WebhookView) -> Value {
    let has_every_type = webhook.event_types.iter().any(|it| it.to_string() == "*");
    let types = (!has_every_type).then_some(&webhook.event_types);
    let per_second = webhook
        .per_second
        .as_ref()
        .and_then(serde_json::Number::as_f64);
    let pace = per_second.map(|pace| pace.ceil() as u32);
    json!({
        "id": id_of(&webhook),
        "uid": webhook.uid,
        "url": webhook.address(),
        "description": webhook.name.as_ref().map_or("", Name::as_str),
        "eventTypes": types,
        "filterTypes": types,
        "channels": (!webhook.channels.is_empty()).then_some(&webhook.channels),
        "disabled": is_disabled(&webhook),
        "metadata": webhook.metadata,
        "throttleRate": pace,
        "rateLimit": pace,
        "version": 1,
        "createdAt": webhook.created_at,
        "updatedAt": webhook.updated_at,
    })
}
