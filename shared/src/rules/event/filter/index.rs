//! An event's data as a filter sees it: lists flattened, and `"a.b"` the same path as `a` then `b`.
//!
//! An object is indexed when a filter first looks into it, so the paths that no filter names cost
//! nothing more.

use std::{
    borrow::Cow,
    cell::{Cell, OnceCell},
    mem, slice,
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
pub(super) enum Values<'a> {
    /// One object and nothing else. A dotted key makes one for each dot, so it is not boxed.
    Object(Object<'a>),
    Mixed {
        leaves: Box<[Leaf<'a>]>,
        objects: Box<[Object<'a>]>,
    },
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

impl<'a> Values<'a> {
    pub(super) fn leaves(&self) -> &[Leaf<'a>] {
        match self {
            Self::Object(_) => &[],
            Self::Mixed { leaves, .. } => leaves,
        }
    }

    /// Each element of its lists is an object apart, since two fields must match in the same one.
    pub(super) fn objects(&self) -> &[Object<'a>] {
        match self {
            Self::Object(object) => slice::from_ref(object),
            Self::Mixed { objects, .. } => objects,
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
            Json::Array(items) => self.add_list(items),
            Json::Object(entries) => self
                .elements
                .push(Object::of_members(members_of(entries).collect())),
        }
    }

    /// Collects the list's leaves straight from it, which puts them in the list's own memory.
    fn add_list(&mut self, items: Vec<Json<'a>>) {
        let as_leaf = |item| match item {
            Json::Scalar(text) => Some(Leaf::of_text(text)),
            other => {
                self.add_element(other);
                None
            }
        };
        let leaves: Vec<Leaf> = items.into_iter().filter_map(as_leaf).collect();
        if self.leaves.is_empty() {
            self.leaves = leaves;
        } else {
            self.leaves.extend(leaves);
        }
    }

    fn into_values(self) -> Values<'a> {
        match self.members.map(Object::of_members) {
            Some(own) if self.leaves.is_empty() && self.elements.is_empty() => Values::Object(own),
            own => Values::Mixed {
                leaves: self.leaves.into(),
                objects: own.into_iter().chain(self.elements).collect(),
            },
        }
    }
}

fn members_of(entries: Entries<'_>) -> impl Iterator<Item = Member<'_>> {
    entries
        .into_iter()
        .map(|(key, value)| (unquoted(key), value))
}

/// Groups members by the first part of their keys. It sorts them where they are, since a map of the
/// names would take three times their memory.
fn indexed<'a>(mut members: Vec<Member<'a>>) -> Index<'a> {
    members.sort_by(|left, right| first_part(&left.0).cmp(first_part(&right.0)));
    let names = members.chunk_by(|left, right| first_part(&left.0) == first_part(&right.0));
    let mut index = Vec::with_capacity(names.count());

    let mut found = Found::default();
    let mut members = members.into_iter().peekable();
    while let Some((key, value)) = members.next() {
        let name = match split_at_first_dot(&key) {
            Some((name, rest)) => {
                found.members.get_or_insert_default().push((rest, value));
                name
            }
            None => {
                found.add(value);
                key
            }
        };
        if members
            .peek()
            .is_none_or(|next| first_part(&next.0) != name)
        {
            index.push((name, mem::take(&mut found).into_values()));
        }
    }
    index.into()
}

fn first_part(key: &str) -> &str {
    key.split_once('.').map_or(key, |(name, _)| name)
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
