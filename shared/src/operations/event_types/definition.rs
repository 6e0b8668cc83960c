//! A registered type as its operator gave it.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    operations::error::RefusalView,
    rules::event::{
        EventType,
        catalogue::{Description, RegisteredType, TypeDetails},
    },
};

/// The arguments of the `putEventType` that makes a type what it is, whatever it was before.
#[derive(Serialize)]
pub struct Definition {
    name: EventType,
    description: Option<Value>,
    sample: Option<Value>,
    schema: Option<Value>,
    archived: bool,
}

/// What one entry of a check would register, or why it would be refused.
#[derive(Serialize)]
#[serde(untagged)]
pub enum CheckedType {
    Valid(Box<Definition>),
    Refused { error: RefusalView },
}

impl Definition {
    pub(super) fn new(registered: &RegisteredType, details: &TypeDetails) -> Self {
        let parsed = |text: &Option<String>| text.as_ref()?.parse().ok();
        Self {
            name: registered.name.clone(),
            description: registered.description.as_ref().map(as_given),
            sample: parsed(&details.sample),
            schema: parsed(&details.schema),
            archived: registered.archived,
        }
    }
}

/// One text if both languages have the same, and otherwise one for each.
fn as_given(description: &Description) -> Value {
    if description.portuguese == description.english {
        json!(description.english)
    } else {
        json!(description)
    }
}
