//! Arguments that are lists or objects.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{
    arguments::{Argument, BadArgument},
    schemas::Schemas,
};
use crate::{
    base::{
        ids::id_text,
        language::Language,
        metadata::Metadata,
        names::BadName,
        refusal::{Reason, Refusal},
        text::quoted_name,
    },
    invalid,
    rules::{
        event::{
            Channels,
            catalogue::Description,
            filter::{self, Filter},
            type_pattern::{EventTypes, TypePattern},
        },
        signing::header_names::checked_name,
        webhook::headers::HeaderChanges,
    },
};

pub const MAX_DESCRIPTION_CHARS: usize = 500;

impl Argument for HeaderChanges {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let Value::Object(headers) = value else {
            return Err(BadArgument::NotObject.into());
        };
        let change = |(name, value): (String, Value)| match value {
            Value::Null => Ok((name, None)),
            Value::String(value) => Ok((name, Some(value.into()))),
            _ => Err(BadArgument::NotText.about(checked_name(&name, [])?)),
        };
        headers.into_iter().map(change).collect()
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "object", "additionalProperties": {"type": ["string", "null"]}})
    }
}

impl<T: Argument> Argument for Vec<T> {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let Value::Array(items) = value else {
            return Err(BadArgument::NotList.into());
        };
        let read = |(position, item): (usize, Value)| {
            T::read(item).map_err(|cause| cause.about(&position.to_string()))
        };
        items.into_iter().enumerate().map(read).collect()
    }

    fn schema(schemas: &mut Schemas) -> Value {
        json!({"type": "array", "items": T::schema(schemas)})
    }
}

impl Argument for Map<String, Value> {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        if let Value::Object(fields) = value {
            Ok(fields)
        } else {
            Err(BadArgument::NotObject.into())
        }
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "object"})
    }
}

impl Argument for EventTypes {
    const IS_TEXT: bool = false;

    /// A list, or one text with commas.
    fn read(value: Value) -> Result<Self, Refusal> {
        let list = match value {
            Value::String(text) => text.split_terminator(',').collect(),
            other => other,
        };
        Self::new(Vec::read(list)?)
    }

    fn schema(schemas: &mut Schemas) -> Value {
        json!({
            "type": "array",
            "items": schemas.of::<TypePattern>(),
            "minItems": 1,
            "maxItems": 100,
        })
    }
}

impl Argument for Channels {
    const IS_TEXT: bool = false;

    /// A list, or one text with commas.
    fn read(value: Value) -> Result<Self, Refusal> {
        let names = match value {
            Value::Array(items) => items,
            Value::String(text) => text.trim().split_terminator(',').map(Value::from).collect(),
            lone => vec![lone],
        };
        let names: Result<Vec<String>, Refusal> = names.into_iter().map(id_text).collect();
        Self::new(names?)
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "array", "items": {"type": "string"}, "maxItems": 10})
    }
}

impl Argument for Metadata {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let mut texts = BTreeMap::new();
        for (name, value) in Map::read(value)? {
            let shown_name = quoted_name(&name).to_string();
            let text = String::read(value).map_err(|cause| cause.about(&shown_name))?;
            texts.insert(name, text);
        }
        Self::new(texts)
    }

    fn schema(schemas: &mut Schemas) -> Value {
        schemas.of::<Self>()
    }
}

/// A filter that has been checked, as it is stored.
#[derive(Debug, Clone)]
pub struct FilterText(pub String);

impl Argument for FilterText {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let text = filter::text::from_value(value)?;
        Filter::parse(&text)?;
        Ok(Self(text))
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": ["object", "string"], "minProperties": 1})
    }
}

/// A text, or one for each language. A language that is left out gets the other's.
impl Argument for Description {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let Value::Object(texts) = value else {
            return description_text(value).map(in_both_languages);
        };

        let mut portuguese = None;
        let mut english = None;
        for (tag, value) in texts {
            let language: Language = tag.parse()?;
            let text =
                description_text(value).map_err(|cause| cause.about(&language.to_string()))?;
            let slot = language.pick(&mut portuguese, &mut english);
            if slot.is_some() {
                return Err(invalid!("has two texts in {language}"));
            }
            *slot = Some(text);
        }

        match (portuguese, english) {
            (Some(portuguese), Some(english)) => Ok(Self {
                portuguese,
                english,
            }),
            (Some(text), None) | (None, Some(text)) => Ok(in_both_languages(text)),
            (None, None) => Err(BadName::Empty.into()),
        }
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": ["string", "object"]})
    }
}

fn description_text(value: Value) -> Result<String, Refusal> {
    let text = String::read(value)?.trim().to_owned();
    if text.chars().count() > MAX_DESCRIPTION_CHARS {
        return Err(invalid!(
            "is longer than {MAX_DESCRIPTION_CHARS} characters"
        ));
    }
    Ok(text)
}

fn in_both_languages(text: String) -> Description {
    Description {
        portuguese: text.clone(),
        english: text,
    }
}
