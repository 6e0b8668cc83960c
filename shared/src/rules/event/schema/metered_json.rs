//! An event's data as the validator reads it, with each look counted by the meter.

use std::{borrow::Cow, collections::HashSet, iter, slice};

use jsonschema::{
    JsonType,
    json::{Array, Json, Node, NodeIdentity, Object, SerdeJson},
};
use jsonschema_value::LazyInstance;
use serde_json::{Number, Value, json};

use super::{
    compact::{Compact, Member},
    meter::{address_of, count_error, may_remember, spend},
};

/// A text is scanned by whichever rule asks for it, so this many of its bytes count as one more
/// step.
const TEXT_BYTES_PER_STEP: usize = 16;
/// The validator asks for a value's identity to look for a circle of references, and to remember a
/// result under it. This price bounds that work.
const STEPS_PER_IDENTITY: usize = 12;

pub(super) struct MeteredJson;

/// A value, an object or a list.
#[derive(Clone, Copy)]
pub(super) struct Metered<T>(pub(super) T);

impl Json for MeteredJson {
    type Node<'a> = Metered<&'a Compact>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(
        (): &mut (),
        text: &str,
        visit: impl FnOnce(Metered<&Compact>) -> T,
    ) -> T {
        visit(Metered(&Compact::Text(text.into())))
    }
}

impl<T: Copy> Metered<T> {
    fn look(&self) -> T {
        spend(1);
        self.0
    }
}

impl<'a> Node<'a, MeteredJson> for Metered<&'a Compact> {
    type Object = Metered<&'a [Member]>;
    type Array = Metered<&'a [Compact]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        match self.look() {
            Compact::Object(members) => Some(Metered(members)),
            _ => None,
        }
    }

    fn as_array(&self) -> Option<Self::Array> {
        match self.look() {
            Compact::List(items) => Some(Metered(items)),
            _ => None,
        }
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let Compact::Text(text) = self.look() else {
            return None;
        };
        spend(text.len() / TEXT_BYTES_PER_STEP);
        Some(Cow::Borrowed(text))
    }

    fn as_number(&self) -> Option<&'a Number> {
        match self.look() {
            Compact::Number(number) => Some(&number.0),
            _ => None,
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        match self.look() {
            Compact::Boolean(value) => Some(*value),
            _ => None,
        }
    }

    fn is_null(&self) -> bool {
        matches!(self.look(), Compact::Null)
    }

    fn json_type(&self) -> JsonType {
        match self.look() {
            Compact::Null => JsonType::Null,
            Compact::Boolean(_) => JsonType::Boolean,
            Compact::Number(_) => JsonType::Number,
            Compact::Text(_) => JsonType::String,
            Compact::List(_) => JsonType::Array,
            Compact::Object(_) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        self.look().equals(expected)
    }

    fn to_value(&self) -> Cow<'a, Value> {
        spend(steps_to_walk(self.0));
        Cow::Owned(self.0.to_value())
    }

    /// The validator calls this once for each error that it builds. No refusal shows what a list or
    /// an object holds, so that is not copied.
    fn lazy_value(&self) -> LazyInstance<'a> {
        count_error(self.0);
        LazyInstance::Ready(Cow::Owned(match self.0 {
            Compact::List(_) => json!([]),
            Compact::Object(_) => json!({}),
            scalar => scalar.to_value(),
        }))
    }

    fn identity(&self) -> Option<NodeIdentity> {
        spend(STEPS_PER_IDENTITY);
        Some(NodeIdentity::new(address_of(self.0)))
    }

    /// What the validator remembers a result under, to the end of the validation.
    fn container_identity(&self) -> Option<NodeIdentity> {
        let is_container = matches!(self.look(), Compact::List(_) | Compact::Object(_));
        (is_container && may_remember()).then(|| NodeIdentity::new(address_of(self.0)))
    }
}

type MeteredMember<'a> = (&'a str, Metered<&'a Compact>);

impl<'a> Object<'a, MeteredJson> for Metered<&'a [Member]> {
    type Node = Metered<&'a Compact>;
    type MemberName = &'a str;
    type MembersIter = iter::Map<slice::Iter<'a, Member>, fn(&'a Member) -> MeteredMember<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        let members = self.look();
        let position = members.binary_search_by(|(name, _)| (**name).cmp(key));
        Some(Metered(&members[position.ok()?].1))
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter().map(|(name, value)| {
            spend(1 + name.len() / TEXT_BYTES_PER_STEP);
            (name, Metered(value))
        })
    }
}

impl<'a> Array<'a, MeteredJson> for Metered<&'a [Compact]> {
    type Node = Metered<&'a Compact>;
    type ElementsIter = iter::Map<slice::Iter<'a, Compact>, fn(&'a Compact) -> Self::Node>;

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
        spend(self.0.iter().map(steps_to_walk).sum());
        let mut seen = HashSet::new();
        self.0.iter().all(|element| seen.insert(element))
    }
}

fn steps_to_walk(value: &Compact) -> usize {
    1 + match value {
        Compact::List(items) => items.iter().map(steps_to_walk).sum(),
        Compact::Object(members) => members.iter().map(|(_, it)| steps_to_walk(it)).sum(),
        Compact::Text(text) => text.len() / TEXT_BYTES_PER_STEP,
        _ => 0,
    }
}
