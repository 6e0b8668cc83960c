//! The event types that a stack knows: those that its operator registered, and then the built-in
//! ones.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    BadType,
    built_in::{BuiltInType, Kind, Preset},
    event_type::EventType,
    type_pattern::{EventTypes, TypePattern},
};
use crate::base::{
    language::Language,
    refusal::Refusal,
    text::{near_miss, nearest, quoted},
    time::Time,
};

pub(crate) const MAX_REGISTERED_TYPES: usize = 1000;

/// What every function may need of a type. Its sample and schema are stored apart, since they can
/// be large.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RegisteredType {
    pub name: EventType,
    pub description: Option<Description>,
    pub archived: bool,
    pub has_schema: bool,
    /// The size of its sample and schema.
    pub detail_bytes: usize,
    pub revision: u64,
    /// Format 2 has neither time.
    pub created_at: Option<Time>,
    pub updated_at: Option<Time>,
}

/// A registered type's sample and schema, each as JSON text.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TypeDetails {
    pub sample: Option<String>,
    pub schema: Option<String>,
    /// Schemas by version, which people read and nothing enforces.
    pub shown_schemas: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Description {
    #[serde(rename = "pt-BR")]
    pub portuguese: String,
    #[serde(rename = "en")]
    pub english: String,
}

/// The registered types, and the preset's built-in ones behind them.
#[derive(Debug, Clone)]
pub struct Catalogue {
    /// By name in lower case.
    registered: BTreeMap<String, RegisteredType>,
    preset: Preset,
}

/// A type as lists show it. An unregistered dotted name has neither source.
pub struct Listed<'a> {
    pub name: EventType,
    pub registered: Option<&'a RegisteredType>,
    pub built_in: Option<&'static BuiltInType>,
}

impl Catalogue {
    /// One of the nine names that was registered while the preset was off has no effect while it is
    /// on.
    pub fn new(registered: Vec<RegisteredType>, preset: Preset) -> Self {
        let in_effect = registered
            .into_iter()
            .filter(|it| preset.named(&it.name).is_none());
        Self {
            registered: in_effect
                .map(|it| (it.name.lower_case().to_string(), it))
                .collect(),
            preset,
        }
    }

    pub fn registered(&self, name: &EventType) -> Option<&RegisteredType> {
        self.registered.get(name.lower_case().name())
    }

    /// The name as it is sent. A name that is neither known nor dotted is refused.
    pub fn resolve(&self, typed: &EventType) -> Result<EventType, Refusal> {
        match (self.registered(typed), self.preset.named(typed)) {
            (Some(registered), _) => Ok(registered.name.clone()),
            (None, Some(entry)) => Ok(entry.into()),
            (None, None) if typed.is_dotted() => Ok(typed.lower_case()),
            (None, None) => Err(self.unknown(typed.name()).into()),
        }
    }

    /// Why an unknown name is refused, with the nearest known one if there is any.
    pub(super) fn unknown(&self, typed: &str) -> BadType {
        match nearest(typed, self.names()) {
            Some((nearest, _)) => BadType::Misspelled {
                name: quoted(typed),
                nearest: nearest.to_owned(),
            },
            None => BadType::Unknown {
                name: quoted(typed),
            },
        }
    }

    /// The known name that this one is probably a misspelling of.
    pub fn near_miss(&self, name: &EventType) -> Option<&str> {
        near_miss(name.name(), self.names())
    }

    /// Every known type: the registered ones, then the built-in ones that they do not replace.
    pub fn listed(&self) -> impl Iterator<Item = Listed<'_>> {
        let built_in = self
            .preset
            .types()
            .iter()
            .map(EventType::from)
            .filter(|name| self.registered(name).is_none());
        self.registered
            .values()
            .map(|it| it.name.clone())
            .chain(built_in)
            .map(|name| self.entry(name))
    }

    /// What is known of a name, which may be nothing.
    pub fn entry(&self, name: EventType) -> Listed<'_> {
        let registered = self.registered(&name);
        let built_in = match registered {
            Some(_) => None,
            None => self.preset.built_in(&name),
        };
        Listed {
            name,
            registered,
            built_in,
        }
    }

    /// The type that a test of a webhook sends by default. Of those that it listens to, the
    /// operator's own come first, registered or not, then built-in ones, and archived ones last.
    /// If there is none, it is a name that fits the webhook's pattern.
    pub fn first_matching(&self, types: &EventTypes) -> Result<EventType, Refusal> {
        let known = self.listed().filter(|it| types.matches(&it.name));
        let named = types.entries().iter().filter_map(TypePattern::exactly);
        let best = known
            .chain(named.map(|name| self.entry(name.clone())))
            .min_by_key(|it| {
                // A removed name that is not dotted can no longer be sent.
                let is_refused = self.resolve(&it.name).is_err();
                (is_refused, it.is_archived(), it.built_in.is_some())
            });
        if let Some(best) = best {
            return Ok(best.name);
        }
        types.first().to_string().replace('*', "test.event").parse()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let built_in = self.preset.types().iter().map(|entry| entry.name);
        self.registered
            .values()
            .map(|it| it.name.name())
            .chain(built_in)
    }
}

impl Listed<'_> {
    pub fn is_archived(&self) -> bool {
        self.registered.is_some_and(|it| it.archived)
    }

    pub fn kind(&self) -> Kind {
        self.built_in.map_or(Kind::Dotted, |entry| entry.kind)
    }

    pub fn description(&self, language: Language) -> &str {
        let own = self.registered.and_then(|it| it.description.as_ref());
        let own = own.map(|text| language.pick(&text.portuguese, &text.english).as_str());
        own.or(self.built_in.map(|entry| entry.meaning_in(language)))
            .unwrap_or_default()
    }
}
