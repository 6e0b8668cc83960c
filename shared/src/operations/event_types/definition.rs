//! A registered type as its operator gave it.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    base::time::Time,
    operations::{
        caller::{AnyCompany, Caller},
        command::operations,
        error::{RefusalView, Result, not_found},
    },
    rules::event::{
        EventType,
        catalogue::{Description, RegisteredType, TypeDetails},
    },
};

/// The arguments of the `putEventType` that makes a type what it is, whatever it was before.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    pub name: EventType,
    pub description: Option<Value>,
    pub sample: Option<Value>,
    pub schema: Option<Value>,
    pub shown_schemas: Option<Value>,
    pub archived: bool,
    // The times are no arguments.
    #[serde(skip)]
    pub created_at: Option<Time>,
    #[serde(skip)]
    pub updated_at: Option<Time>,
}

operations! {
    /// Shows one registered type.
    GetRegisteredType { name: EventType } -> Definition,
    access: Operator, scope: AnyCompany, example: {};
}

impl GetRegisteredType {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Definition> {
        let store = caller.services.store.catalogue();
        let registered = store.registered_type(&self.name).await?;
        let registered = registered.ok_or_else(|| not_found("name", &self.name))?;
        let details = store.type_details(&self.name).await?;
        Ok(Definition::new(&registered, &details))
    }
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
            shown_schemas: parsed(&details.shown_schemas),
            archived: registered.archived,
            created_at: registered.created_at,
            updated_at: registered.updated_at,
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
