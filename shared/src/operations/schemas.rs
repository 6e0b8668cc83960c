//! The named JSON Schemas that an OpenAPI document refers to.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use utoipa::ToSchema;

#[derive(Default)]
pub struct Schemas(pub BTreeMap<String, Value>);

impl Schemas {
    /// Adds a type and all that it is made of, and returns a reference to it.
    pub fn of<T: ToSchema>(&mut self) -> Value {
        let mut parts = Vec::new();
        T::schemas(&mut parts);
        self.0.extend(
            parts
                .into_iter()
                .map(|(name, schema)| (name, json!(schema))),
        );
        self.named(&T::name(), json!(T::schema()))
    }

    pub fn named(&mut self, name: &str, schema: Value) -> Value {
        self.0.insert(name.to_owned(), schema);
        json!({"$ref": format!("#/components/schemas/{name}")})
    }
}

/// What an operation can reply with, if a route leads to it.
pub trait Described {
    fn describe(schemas: &mut Schemas) -> Value;
}

impl<T: ToSchema> Described for T {
    fn describe(schemas: &mut Schemas) -> Value {
        schemas.of::<T>()
    }
}
