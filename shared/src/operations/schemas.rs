//! The named JSON Schemas that an OpenAPI document refers to.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use utoipa::ToSchema;

/// The schemas that have been referred to so far, by name.
#[derive(Default)]
pub struct Schemas(pub BTreeMap<String, Value>);

impl Schemas {
    /// Adds a type and all that it is made of, and returns a reference to it.
    pub fn of<T: ToSchema>(&mut self) -> Value {
        let mut parts = Vec::new();
        T::schemas(&mut parts);
        for (name, schema) in parts {
            self.0.insert(name, json!(schema));
        }
        self.named(&T::name(), json!(T::schema()))
    }

    /// Adds a schema under a name, and returns a reference to it.
    pub fn named(&mut self, name: &str, schema: Value) -> Value {
        self.0.insert(name.to_owned(), schema);
        json!({"$ref": format!("#/components/schemas/{name}")})
    }
}

/// A reply that the OpenAPI document can describe. An operation with a route needs one.
pub trait Described {
    fn describe(schemas: &mut Schemas) -> Value;
}

impl<T: ToSchema> Described for T {
    fn describe(schemas: &mut Schemas) -> Value {
        schemas.of::<T>()
    }
}
