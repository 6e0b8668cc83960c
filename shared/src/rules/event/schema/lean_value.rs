//! Reads JSON into a `Value` whose lists and objects have no spare room.
//!
//! `serde_json` gives each of them room for three or four values. An event of many small ones would
//! then take 150 times its size.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

pub(super) struct LeanValue(pub(super) Value);

struct LeanVisitor;

impl<'de> Deserialize<'de> for LeanValue {
    fn deserialize<Source: Deserializer<'de>>(source: Source) -> Result<Self, Source::Error> {
        source.deserialize_any(LeanVisitor).map(Self)
    }
}

impl<'de> Visitor<'de> for LeanVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<Error>(self) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn visit_bool<Error>(self, value: bool) -> Result<Value, Error> {
        Ok(value.into())
    }

    fn visit_i64<Error>(self, value: i64) -> Result<Value, Error> {
        Ok(value.into())
    }

    fn visit_u64<Error>(self, value: u64) -> Result<Value, Error> {
        Ok(value.into())
    }

    fn visit_f64<Error>(self, value: f64) -> Result<Value, Error> {
        Ok(value.into())
    }

    fn visit_str<Error>(self, value: &str) -> Result<Value, Error> {
        Ok(value.into())
    }

    fn visit_seq<List: SeqAccess<'de>>(self, mut list: List) -> Result<Value, List::Error> {
        let mut items = Vec::with_capacity(1);
        while let Some(LeanValue(item)) = list.next_element()? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Value::Array(items))
    }

    fn visit_map<Object: MapAccess<'de>>(self, mut object: Object) -> Result<Value, Object::Error> {
        // A map cannot be shrunk, so its members are counted first.
        let mut members = Vec::new();
        while let Some((name, LeanValue(value))) = object.next_entry()? {
            members.push((name, value));
        }
        let mut map = Map::with_capacity(members.len());
        for (name, value) in members {
            map.insert(name, value);
        }
        Ok(Value::Object(map))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_what_serde_json_reads_and_keeps_no_spare_room() {
        let text = r#"{"z": [null, true, -1, 18446744073709551615, 1.5], "a": 1, "a": {"\n": ""}}"#;

        let LeanValue(lean) = serde_json::from_str(text).unwrap();

        assert_eq!(lean.to_string(), text.parse::<Value>().unwrap().to_string());
        assert_eq!(lean["z"].as_array().unwrap().capacity(), 5);
    }
}
