//! `serde_json::Value` as the validator reads it, with each look counted by the meter.

use std::{borrow::Cow, iter, slice};

use jsonschema::{
    JsonType,
    json::{Array, Json, Node, NodeIdentity, Object, SerdeJson, cmp, unique},
};
use jsonschema_value::LazyInstance;
use serde_json::{Map, Number, Value, map};

use super::meter::{address_of, count_error, spend};

/// A text is scanned by whichever rule asks for it, so this many of its bytes count as one more
/// step.
const TEXT_BYTES_PER_STEP: usize = 16;
/// The validator asks for a value's identity to remember a result under it. This price bounds that
/// memory.
const STEPS_PER_IDENTITY: usize = 12;

pub(super) struct MeteredJson;

/// A value, an object or a list.
#[derive(Clone, Copy)]
pub(super) struct Metered<T>(pub(super) T);

impl Json for MeteredJson {
    type Node<'a> = Metered<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), text: &str, visit: impl FnOnce(Metered<&Value>) -> T) -> T {
        visit(Metered(&Value::from(text)))
    }
}

impl<T: Copy> Metered<T> {
    fn look(&self) -> T {
        spend(1);
        self.0
    }
}

impl<'a> Node<'a, MeteredJson> for Metered<&'a Value> {
    type Object = Metered<&'a Map<String, Value>>;
    type Array = Metered<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        self.look().as_object().map(Metered)
    }

    fn as_array(&self) -> Option<Self::Array> {
        self.look()
            .as_array()
            .map(|items| Metered(items.as_slice()))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.look().as_str()?;
        spend(text.len() / TEXT_BYTES_PER_STEP);
        Some(text.into())
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.look().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        cmp::equal(self.look(), expected)
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Borrowed(self.look())
    }

    /// The validator calls this once for each error that it builds.
    fn lazy_value(&self) -> LazyInstance<'a> {
        count_error(self.0);
        self.0.into()
    }

    fn identity(&self) -> Option<NodeIdentity> {
        spend(STEPS_PER_IDENTITY);
        Some(NodeIdentity::new(address_of(self.0)))
    }
}

type Member<'a> = (&'a str, Metered<&'a Value>);

impl<'a> Object<'a, MeteredJson> for Metered<&'a Map<String, Value>> {
    type Node = Metered<&'a Value>;
    type MemberName = &'a str;
    type MembersIter = iter::Map<map::Iter<'a>, fn((&'a String, &'a Value)) -> Member<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        self.look().get(key).map(Metered)
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter().map(|(name, value)| {
            spend(1 + name.len() / TEXT_BYTES_PER_STEP);
            (name.as_str(), Metered(value))
        })
    }
}

impl<'a> Array<'a, MeteredJson> for Metered<&'a [Value]> {
    type Node = Metered<&'a Value>;
    type ElementsIter = iter::Map<slice::Iter<'a, Value>, fn(&'a Value) -> Metered<&'a Value>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(|element| {
            spend(1);
            Metered(element)
        })
    }

    fn is_unique(&self) -> bool {
        spend(self.0.iter().map(steps_to_hash).sum());
        unique::is_unique(self.0)
    }
}

fn steps_to_hash(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(steps_to_hash).sum(),
        Value::Object(members) => members.values().map(steps_to_hash).sum(),
        Value::String(text) => text.len() / TEXT_BYTES_PER_STEP,
        _ => 0,
    }
}
