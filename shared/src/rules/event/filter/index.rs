//! An event's data as a filter sees it: lists flattened, and `"a.b"` the same path as `a` then `b`.
//!
//! An object is indexed when a filter first looks into it, so the paths that no filter names cost
//! nothing more.

use std::{
    borrow::Cow,
    cell::{Cell, OnceCell},
    collections::BTreeMap,
};

use super::leaf::Leaf;
use crate::rules::event::json::{Entries, Json, unquoted};

/// An object of the data, which indexes its members at the first look-up.
#[derive(Default)]
pub(super) struct Object<'a> {
    /// Its members, until they are indexed.
    members: Cell<Vec<Member<'a>>>,
    index: OnceCell<Index<'a>>,
}

/// All that one name of one object holds.
pub(super) struct Values<'a> {
    pub(super) leaves: Box<[Leaf<'a>]>,
    /// Each element of its lists is an object apart, since two fields must match in the same one.
    pub(super) objects: Box<[Object<'a>]>,
}

/// Sorted by name.
type Index<'a> = Box<[(Cow<'a, str>, Values<'a>)]>;

/// A key, which may be dotted, and its value.
type Member<'a> = (Cow<'a, str>, Json<'a>);

/// What has been found under one name so far.
#[derive(Default)]
struct Found<'a> {
    leaves: Vec<Leaf<'a>>,
    elements: Vec<Object<'a>>,
    /// The members of its value if that is an object, with those that dotted keys add.
    members: Option<Vec<Member<'a>>>,
}

impl<'a> Object<'a> {
    pub(super) fn of_data(data: &'a str) -> Self {
        match Json::parse(data) {
            Ok(Json::Object(entries)) => Self::of_members(members_of(entries).collect()),
            _ => Self::default(),
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&Values<'a>> {
        let index = self.index.get_or_init(|| indexed(self.members.take()));
        let position = index
            .binary_search_by(|(known, _)| known.as_ref().cmp(name))
            .ok()?;
        Some(&index[position].1)
    }

    fn of_members(mut members: Vec<Member<'a>>) -> Self {
        members.shrink_to_fit();
        Self {
            members: Cell::new(members),
            index: OnceCell::new(),
        }
    }
}

impl<'a> Found<'a> {
    fn add(&mut self, value: Json<'a>) {
        match value {
            Json::Object(entries) => self
                .members
                .get_or_insert_default()
                .extend(members_of(entries)),
            other => self.add_element(other),
        }
    }

    fn add_element(&mut self, element: Json<'a>) {
        match element {
            Json::Scalar(text) => self.leaves.push(Leaf::of_text(text)),
            Json::Array(items) => items.into_iter().for_each(|item| self.add_element(item)),
            Json::Object(entries) => self
                .elements
                .push(Object::of_members(members_of(entries).collect())),
        }
    }

    fn into_values(self) -> Values<'a> {
        let own = self.members.map(Object::of_members);
        Values {
            leaves: self.leaves.into(),
            objects: own.into_iter().chain(self.elements).collect(),
        }
    }
}

fn members_of(entries: Entries<'_>) -> impl Iterator<Item = Member<'_>> {
    entries
        .into_iter()
        .map(|(key, value)| (unquoted(key), value))
}

/// Groups members by the first part of their keys.
fn indexed<'a>(members: Vec<Member<'a>>) -> Index<'a> {
    let mut by_name: BTreeMap<Cow<str>, Found> = BTreeMap::new();
    for (key, value) in members {
        match split_at_first_dot(&key) {
            Some((name, rest)) => {
                let found = by_name.entry(name).or_default();
                found.members.get_or_insert_default().push((rest, value));
            }
            None => by_name.entry(key).or_default().add(value),
        }
    }
    by_name
        .into_iter()
        .map(|(name, found)| (name, found.into_values()))
        .collect()
}

fn split_at_first_dot<'a>(key: &Cow<'a, str>) -> Option<(Cow<'a, str>, Cow<'a, str>)> {
    match key {
        Cow::Borrowed(key) => key
            .split_once('.')
            .map(|(name, rest)| (name.into(), rest.into())),
        Cow::Owned(key) => key
            .split_once('.')
            .map(|(name, rest)| (name.to_owned().into(), rest.to_owned().into())),
    }
}
