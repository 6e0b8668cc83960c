//! Arguments that are lists or objects.

use serde_json::{Map, Value, json};

use super::{
    arguments::{Argument, BadArgument},
    schemas::Schemas,
};
use crate::{
    base::{
        language::Language,
        names::BadName,
        refusal::{Reason, Refusal},
    },
    invalid,
    rules::{
        event::{
            catalogue::Description,
            filter::{self, Filter},
            type_pattern::{EventTypes, TypePattern},
        },
        signing::header_names::checked_name,
        webhook::headers::HeaderChanges,
    },
};

const MAX_DESCRIPTION_CHARS: usize = 500;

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
        let split = value
            .as_str()
            .map(|text| text.split_terminator(',').collect());
        Self::new(Vec::read(split.unwrap_or(value))?)
    }

    fn schema(schemas: &mut Schemas) -> Value {
        json!({"type": "array", "items": schemas.of::<TypePattern>(), "minItems": 1, "maxItems": 100})
    }
}

/// A filter that has been checked, as it is stored.
#[derive(Debug, Clone)]
pub struct FilterText(pub String);

impl Argument for FilterText {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let text = filter::text::from_value(value)?;
        Filter::parse(&text).map(|_| Self(text))
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": ["object", "string"], "minProperties": 1})
    }
}

/// A text, or one for each language. A language that is left out gets the other's.
impl Argument for Description {
    const IS_TEXT: bool = false;

    fn read(value: Value) -> Result<Self, Refusal> {
        let text = |value: Value| {
            let text = String::read(value)?.trim().to_owned();
            let is_short = text.chars().count() <= MAX_DESCRIPTION_CHARS;
            if is_short {
                Ok(text)
            } else {
                Err(invalid!(
                    "is longer than {MAX_DESCRIPTION_CHARS} characters"
                ))
            }
        };
        let Value::Object(texts) = value else {
            return text(value).map(|text| Self {
                portuguese: text.clone(),
                english: text,
            });
        };
        let (mut portuguese, mut english) = (None, None);
        for (tag, value) in texts {
            let language: Language = tag.parse()?;
            if language
                .pick(&mut portuguese, &mut english)
                .replace(text(value).map_err(|cause| cause.about(&language.to_string()))?)
                .is_some()
            {
                return Err(invalid!("has two texts in {language}"));
            }
        }
        let either = portuguese
            .clone()
            .or(english.clone())
            .ok_or(BadName::Empty)?;
        Ok(Self {
            portuguese: portuguese.unwrap_or(either.clone()),
            english: english.unwrap_or(either),
        })
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": ["string", "object"]})
    }
}
