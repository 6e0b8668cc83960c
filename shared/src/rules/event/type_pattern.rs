//! The types that a webhook listens to.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use super::event_type::{EventType, is_well_spelled};
use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted, serde_as_text},
    },
    reasons,
};

const MAX_ENTRIES: usize = 100;

reasons! {
    pub enum BadPattern {
        Star { pattern: Quoted }: Invalid =>
            "{pattern} não é um padrão; o * vem sozinho, ou no fim, após um . ou / ou :, como em invoice.*",
            "{pattern} is not a pattern; a * stands alone, or last after one of . / : as in invoice.*";
        Count: Invalid =>
            "informe de 1 a {MAX_ENTRIES} tipos ou padrões", "must have 1 to {MAX_ENTRIES} types or patterns";
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum TypePattern {
    Exactly(EventType),
    /// What comes before the `*`.
    StartingWith(String),
}

/// Never empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "StoredTypes", from = "StoredTypes")]
pub struct EventTypes(Vec<TypePattern>);

/// Format 1 has only `eventType`, and so has a list of one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredTypes {
    event_type: TypePattern,
    event_types: Option<Vec<TypePattern>>,
}

impl TypePattern {
    pub fn matches(&self, event_type: &EventType) -> bool {
        match self {
            Self::Exactly(wanted) => wanted == event_type,
            Self::StartingWith(start) => event_type
                .name()
                .get(..start.len())
                .is_some_and(|it| it.eq_ignore_ascii_case(start)),
        }
    }

    /// Whether some type matches both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.covers(other) || other.covers(self)
    }

    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::Exactly(event_type)) => self.matches(event_type),
            (Self::Exactly(_), Self::StartingWith(_)) => false,
            (Self::StartingWith(start), Self::StartingWith(longer)) => longer
                .get(..start.len())
                .is_some_and(|it| it.eq_ignore_ascii_case(start)),
        }
    }

    pub fn exactly(&self) -> Option<&EventType> {
        if let Self::Exactly(event_type) = self {
            Some(event_type)
        } else {
            None
        }
    }
}

impl EventTypes {
    /// A repeated entry counts once.
    pub fn new(given: Vec<TypePattern>) -> Result<Self, Refusal> {
        let mut entries = Vec::new();
        for entry in given {
            if !entries.contains(&entry) {
                entries.push(entry);
            }
            if entries.len() > MAX_ENTRIES {
                break;
            }
        }
        if (1..=MAX_ENTRIES).contains(&entries.len()) {
            Ok(Self(entries))
        } else {
            Err(BadPattern::Count.into())
        }
    }

    pub fn first(&self) -> &TypePattern {
        &self.0[0]
    }

    /// Whether both match the same types, whatever their order and letter case.
    pub(crate) fn means_the_same_as(&self, other: &Self) -> bool {
        let covers = |one: &Self, other: &Self| {
            other
                .0
                .iter()
                .all(|entry| one.0.iter().any(|it| it.covers(entry)))
        };
        covers(self, other) && covers(other, self)
    }

    pub fn entries(&self) -> &[TypePattern] {
        &self.0
    }

    pub fn matches(&self, event_type: &EventType) -> bool {
        self.0.iter().any(|entry| entry.matches(event_type))
    }
}

impl From<StoredTypes> for EventTypes {
    fn from(stored: StoredTypes) -> Self {
        Self(
            stored
                .event_types
                .filter(|all| !all.is_empty())
                .unwrap_or(vec![stored.event_type]),
        )
    }
}

impl From<EventTypes> for StoredTypes {
    fn from(types: EventTypes) -> Self {
        Self {
            event_type: types.first().clone(),
            event_types: Some(types.0).filter(|all| all.len() > 1),
        }
    }
}

impl FromStr for TypePattern {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        match text.strip_suffix('*') {
            Some(start)
                if is_well_spelled(start)
                    && (start.is_empty() || start.ends_with(['.', '/', ':'])) =>
            {
                Ok(Self::StartingWith(start.to_owned()))
            }
            _ if text.contains('*') => Err(BadPattern::Star {
                pattern: quoted(text),
            }
            .into()),
            _ => text.parse().map(Self::Exactly),
        }
    }
}

impl fmt::Display for TypePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(event_type) => event_type.fmt(f),
            Self::StartingWith(start) => write!(f, "{start}*"),
        }
    }
}

serde_as_text!(TypePattern);

impl utoipa::PartialSchema for TypePattern {
    fn schema() -> RefOr<Schema> {
        let meaning = "A type's name, a pattern such as `invoice.*`, or `*` for all.";
        ObjectBuilder::new()
            .schema_type(Type::String)
            .description(Some(meaning))
            .examples(["invoice.*"])
            .into()
    }
}

impl utoipa::ToSchema for TypePattern {}
