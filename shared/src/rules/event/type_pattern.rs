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
            "{pattern} não é um padrão; o * vem sozinho, ou no fim, após um . ou / ou :, como em \
             invoice.*",
            "{pattern} is not a pattern; a * stands alone, or last after one of . / : as in \
             invoice.*";
        Count: Invalid =>
            "informe de 1 a {MAX_ENTRIES} tipos ou padrões",
            "must have 1 to {MAX_ENTRIES} types or patterns";
    }
}

/// One entry of a webhook's types: a name, or a start with a `*`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum TypePattern {
    Exactly(EventType),
    /// What comes before the `*`.
    StartingWith(String),
}

/// All the entries of one webhook. Never empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "StoredTypes", try_from = "StoredTypes")]
pub struct EventTypes(Vec<TypePattern>);

/// The attributes that hold a webhook's types.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredTypes {
    /// Earlier formats have this alone for a list of one. It is written as null, which removes it.
    event_type: Option<TypePattern>,
    event_types: Option<Vec<TypePattern>>,
}

impl TypePattern {
    pub fn matches(&self, event_type: &EventType) -> bool {
        match self {
            Self::Exactly(wanted) => wanted == event_type,
            Self::StartingWith(start) => starts_in_any_case(event_type.name(), start),
        }
    }

    /// Whether some type matches both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.covers(other) || other.covers(self)
    }

    /// Whether it matches every type that `other` does.
    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (_, Self::Exactly(event_type)) => self.matches(event_type),
            (Self::Exactly(_), Self::StartingWith(_)) => false,
            (Self::StartingWith(start), Self::StartingWith(longer)) => {
                starts_in_any_case(longer, start)
            }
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

fn starts_in_any_case(text: &str, start: &str) -> bool {
    text.get(..start.len())
        .is_some_and(|it| it.eq_ignore_ascii_case(start))
}

impl EventTypes {
    /// Checks the number of entries. A repeated one counts once.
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

impl TryFrom<StoredTypes> for EventTypes {
    type Error = &'static str;

    fn try_from(stored: StoredTypes) -> Result<Self, Self::Error> {
        match (stored.event_types, stored.event_type) {
            (Some(all), _) if !all.is_empty() => Ok(Self(all)),
            (_, Some(only)) => Ok(Self(vec![only])),
            (_, None) => Err("missing field `eventTypes`"),
        }
    }
}

impl From<EventTypes> for StoredTypes {
    fn from(types: EventTypes) -> Self {
        Self {
            event_type: None,
            event_types: Some(types.0),
        }
    }
}

impl FromStr for TypePattern {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        if !text.contains('*') {
            return text.parse().map(Self::Exactly);
        }

        let ends_a_part = |start: &str| start.is_empty() || start.ends_with(['.', '/', ':']);
        match text.strip_suffix('*') {
            Some(start) if is_well_spelled(start) && ends_a_part(start) => {
                Ok(Self::StartingWith(start.to_owned()))
            }
            _ => Err(BadPattern::Star {
                pattern: quoted(text),
            }
            .into()),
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pattern(text: &str) -> TypePattern {
        text.parse().unwrap()
    }

    fn types(entries: &[&str]) -> EventTypes {
        EventTypes::new(entries.iter().copied().map(pattern).collect()).unwrap()
    }

    #[test]
    fn a_star_matches_whole_parts_in_any_letter_case() {
        let names = [
            "invoice.paid",
            "INVOICE.item.added",
            "invoices.paid",
            "invoice",
        ];

        let matches = names.map(|name| pattern("invoice.*").matches(&name.parse().unwrap()));

        assert_eq!(matches, [true, true, false, false]);
    }

    #[test]
    fn a_star_stands_alone_or_last_after_a_separator() {
        for text in ["*", "invoice.*", "s3:*", "orders/*"] {
            assert_eq!(pattern(text).to_string(), text);
        }
        for text in ["invoice*", "*.paid", "a.*.b", "a.*.*"] {
            let refusal = text.parse::<TypePattern>().unwrap_err();
            assert!(matches!(refusal.reason_as(), Some(BadPattern::Star { .. })));
        }
    }

    #[test]
    fn patterns_overlap_when_some_type_matches_both() {
        let others = ["*", "a.b.*", "a.b", "b.*", "ab.c"];

        let overlaps = others.map(|other| pattern("a.*").overlaps(&pattern(other)));

        assert_eq!(overlaps, [true, true, true, false, false]);
    }

    #[test]
    fn lists_mean_the_same_when_they_match_the_same_types() {
        let list = types(&["a.*", "b.c"]);

        assert!(list.means_the_same_as(&types(&["B.C", "a.x", "a.*"])));
        assert!(!list.means_the_same_as(&types(&["a.*", "b.*"])));
    }

    #[test]
    fn a_list_has_1_to_100_different_entries() {
        let list_of =
            |count| EventTypes::new((0..count).map(|n| pattern(&format!("a.t{n}"))).collect());

        assert_eq!(
            [0, 1, 100, 101].map(|count| list_of(count).is_ok()),
            [false, true, true, false]
        );
        assert_eq!(types(&["a.b", "A.B"]).entries(), [pattern("a.b")]);
    }

    #[test]
    fn types_are_stored_as_one_list_and_read_from_every_format() {
        let read = |stored| serde_json::from_value::<EventTypes>(stored).ok();
        let both = types(&["a.b", "c.*"]);

        assert_eq!(
            json!(both),
            json!({"eventType": null, "eventTypes": ["a.b", "c.*"]})
        );
        assert_eq!(read(json!(both)), Some(both.clone()));
        assert_eq!(
            read(json!({"eventType": "a.b", "eventTypes": ["a.b", "c.*"]})),
            Some(both)
        );
        assert_eq!(read(json!({"eventType": "a.b"})), Some(types(&["a.b"])));
        assert_eq!(read(json!({"eventTypes": []})), None);
    }
}
