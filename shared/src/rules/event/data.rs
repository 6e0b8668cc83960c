//! The rules for `Data` in the nine named types.

use super::{
    fields::{given_twice, spells},
    json::{Entries, Json, key},
};
use crate::{base::refusal::Refusal, invalid};

const KNOWN_KEYS: [&str; 10] = [
    "Id",
    "ExternalId",
    "Status",
    "Stage",
    "Members",
    "Files",
    "Metadata",
    "Attachments",
    "FormFields",
    "AntifraudResults",
];

type Defaults = &'static [(&'static str, Json<'static>)];

pub(super) static OPERATION_DEFAULTS: [(&str, Json); 6] = [
    ("ExternalId", Json::NULL),
    ("Status", Json::NULL),
    ("Stage", Json::NULL),
    ("Members", Json::EMPTY_LIST),
    ("Files", Json::EMPTY_LIST),
    ("Metadata", Json::EMPTY_LIST),
];
pub(super) static PARTICIPANT_DEFAULTS: [(&str, Json); 3] = [
    ("Attachments", Json::EMPTY_LIST),
    ("FormFields", Json::EMPTY_LIST),
    ("AntifraudResults", Json::EMPTY_LIST),
];

/// The first value that is not null under this name, however the key is spelled.
pub(super) fn find<'a, 'text>(data: &'a Entries<'text>, name: &str) -> Option<&'a Json<'text>> {
    data.iter()
        .find(|(key, value)| spells(key, name) && !value.is_null())
        .map(|(_, value)| value)
}

/// Spells the known keys in PascalCase and appends those that are absent.
pub(super) fn complete(data: &mut Entries, defaults: Defaults) -> Result<(), Refusal> {
    if find(data, "Id").is_none() {
        return Err(invalid!("is required for this type").about("data.Id"));
    }
    data.retain(|(key, value)| {
        !(value.is_null() && defaults.iter().any(|(name, _)| spells(key, name)))
    });
    for name in KNOWN_KEYS {
        respell(data, name).map_err(|cause| cause.about("data"))?;
    }
    // In any other shape, form answers could not be found and emptied.
    if find(data, "Members").is_some_and(|members| !matches!(members, Json::Array(_))) {
        return Err(invalid!("must be a list").about("data.Members"));
    }
    for member in members(data) {
        respell(member, "FormFields").map_err(|cause| cause.about("data.Members"))?;
    }
    for (name, default) in defaults {
        if find(data, name).is_none() {
            data.push((key(name), default.clone()));
        }
    }
    Ok(())
}

/// Empties `FormFields`, in the data and in each of its members.
pub(super) fn empty_form_answers(data: &mut Entries) {
    let empty = |object: &mut Entries| {
        for (_, answers) in object
            .iter_mut()
            .filter(|(key, _)| spells(key, "FormFields"))
        {
            *answers = Json::EMPTY_LIST;
        }
    };
    empty(data);
    members(data).for_each(empty);
}

/// Spells a key as `name`, and leaves only one entry of it. Two values are refused.
fn respell(object: &mut Entries, name: &str) -> Result<(), Refusal> {
    let mut given = object
        .iter()
        .filter(|(key, value)| spells(key, name) && !value.is_null());
    let first = given.next();
    if let Some((first, _)) = first
        && let Some((second, _)) = given.next()
    {
        return Err(given_twice(name, first, second));
    }
    // A null may stand beside the value, or beside another null. Only one of them is sent.
    let mut needs_a_null = first.is_none();
    object.retain_mut(|(spelling, value)| {
        if !spells(spelling, name) {
            return true;
        }
        *spelling = key(name);
        let is_kept = !value.is_null() || needs_a_null;
        needs_a_null = false;
        is_kept
    });
    Ok(())
}

/// The objects in the list `Members`.
fn members<'a, 'text>(
    data: &'a mut Entries<'text>,
) -> impl Iterator<Item = &'a mut Entries<'text>> {
    data.iter_mut()
        .filter(|(key, _)| spells(key, "Members"))
        .filter_map(|(_, list)| match list {
            Json::Array(members) => Some(members),
            _ => None,
        })
        .flatten()
        .filter_map(|member| match member {
            Json::Object(member) => Some(member),
            _ => None,
        })
}
