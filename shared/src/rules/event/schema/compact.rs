//! An event's data in a third of the memory that `serde_json::Value` needs at best.
//!
//! As a `Value`, an event of many small lists would take 150 times its size.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Number, Value};

/// A JSON value. Two are equal as JSON Schema has it: whatever the order of their keys, and the
/// spelling of their numbers.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Compact {
    Null,
    Boolean(bool),
    Number(ByValue),
    Text(Box<str>),
    List(Box<[Compact]>),
    /// Sorted by name, with each name once.
    Object(Box<[Member]>),
}

pub(super) type Member = (Box<str>, Compact);

/// A number that compares by its value, so that `1` is `1.0`.
#[derive(Debug, Eq)]
pub(super) struct ByValue(pub(super) Number);

impl Compact {
    pub(super) fn equals(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::Null, Value::Null) => true,
            (Self::Boolean(own), Value::Bool(other)) => own == other,
            (Self::Number(own), Value::Number(other)) => *own == ByValue(other.clone()),
            (Self::Text(own), Value::String(other)) => **own == **other,
            (Self::List(own), Value::Array(other)) => {
                let mut pairs = own.iter().zip(other);
                own.len() == other.len() && pairs.all(|(own, other)| own.equals(other))
            }
            (Self::Object(own), Value::Object(other)) => {
                let is_in_other =
                    |(name, own): &Member| other.get(&**name).is_some_and(|it| own.equals(it));
                own.len() == other.len() && own.iter().all(is_in_other)
            }
            _ => false,
        }
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Boolean(value) => Value::Bool(*value),
            Self::Number(number) => Value::Number(number.0.clone()),
            Self::Text(text) => Value::from(&**text),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Object(members) => members
                .iter()
                .map(|(name, value)| (&**name, value.to_value()))
                .collect(),
        }
    }
}

impl ByValue {
    /// The number itself if it is whole and fits, and otherwise the bits of its double.
    fn key(&self) -> Result<i128, u64> {
        let double = self.0.as_f64().unwrap_or_default();
        match self.0.as_i128() {
            Some(whole) => Ok(whole),
            None if double.fract() == 0.0 && double.abs() < 1e30 => Ok(double as i128),
            None => Err(double.to_bits()),
        }
    }
}

impl PartialEq for ByValue {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Hash for ByValue {
    fn hash<State: Hasher>(&self, state: &mut State) {
        self.key().hash(state);
    }
}

impl<'de> Deserialize<'de> for Compact {
    fn deserialize<Source: Deserializer<'de>>(source: Source) -> Result<Self, Source::Error> {
        source.deserialize_any(CompactVisitor)
    }
}

struct CompactVisitor;

impl<'de> Visitor<'de> for CompactVisitor {
    type Value = Compact;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<Error>(self) -> Result<Compact, Error> {
        Ok(Compact::Null)
    }

    fn visit_bool<Error>(self, value: bool) -> Result<Compact, Error> {
        Ok(Compact::Boolean(value))
    }

    fn visit_i64<Error>(self, value: i64) -> Result<Compact, Error> {
        Ok(Compact::Number(ByValue(value.into())))
    }

    fn visit_u64<Error>(self, value: u64) -> Result<Compact, Error> {
        Ok(Compact::Number(ByValue(value.into())))
    }

    fn visit_f64<Error>(self, value: f64) -> Result<Compact, Error> {
        let number = Number::from_f64(value).expect("a number in JSON is finite");
        Ok(Compact::Number(ByValue(number)))
    }

    fn visit_str<Error>(self, value: &str) -> Result<Compact, Error> {
        Ok(Compact::Text(value.into()))
    }

    fn visit_seq<List: SeqAccess<'de>>(self, mut list: List) -> Result<Compact, List::Error> {
        // A vector left to itself starts with room for four.
        let mut items = Vec::with_capacity(1);
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(Compact::List(items.into()))
    }

    fn visit_map<Map: MapAccess<'de>>(self, mut map: Map) -> Result<Compact, Map::Error> {
        let mut members: Vec<Member> = Vec::with_capacity(1);
        while let Some(member) = map.next_entry()? {
            members.push(member);
        }
        // Of a name that is given twice, the last value counts, as it does for most receivers.
        members.reverse();
        members.sort_by(|left, right| left.0.cmp(&right.0));
        members.dedup_by(|later, first| later.0 == first.0);
        Ok(Compact::Object(members.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compact(text: &str) -> Compact {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn it_reads_what_serde_json_reads() {
        let text = r#"{"z": [null, true, -1, 18446744073709551615, 1.5], "a": 1, "a": {"\n": ""}}"#;
        let value: Value = text.parse().unwrap();

        assert_eq!(compact(text).to_value(), value);
        assert!(compact(text).equals(&value));
    }

    #[test]
    fn equality_is_the_validators_own() {
        let texts = [
            "1",
            "1.0",
            "1.5",
            "0",
            "-0.0",
            "9007199254740993",
            "9007199254740992.0",
            "9007199254740992",
            "1e300",
            "2e300",
            "true",
            r#""1""#,
            "[1]",
            "[1, 1]",
            r#"{"a": 1}"#,
            r#"{"a": 1, "b": [2]}"#,
            r#"{"b": [2.0], "a": 1}"#,
        ];
        for left in texts {
            for right in texts {
                let other = right.parse().unwrap();
                let expected = jsonschema::json::cmp::equal(&left.parse().unwrap(), &other);

                assert_eq!(compact(left) == compact(right), expected, "{left} {right}");
                assert_eq!(compact(left).equals(&other), expected, "{left} {right}");
            }
        }
    }
}
