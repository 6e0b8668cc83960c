//! An event's data as a filter sees it: arrays flattened, and `"a.b"` the same path as `a` then `b`.

use std::{borrow::Cow, cmp::Ordering, collections::BTreeMap};

use serde_json::Value;

use crate::rules::event::json::{Json, key_text};

/// How deep a pattern may go. An event is not indexed past it, since nothing could look there.
pub(super) const MAX_DEPTH: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Leaf<'a> {
    Null,
    Boolean(bool),
    Number(Number),
    Text(Cow<'a, str>),
}

/// Whole numbers are exact, so that long ids differ where doubles would not.
#[derive(Debug, Clone, Copy)]
pub(super) struct Number {
    nearest: f64,
    whole: i128,
}

#[derive(Default)]
pub(super) struct Tree<'a> {
    pub(super) top: Object<'a>,
    pub(super) paths: Paths,
}

pub(super) type Object<'a> = BTreeMap<String, Values<'a>>;

/// All that one key of one object holds.
#[derive(Default)]
pub(super) struct Values<'a> {
    pub(super) leaves: Vec<Leaf<'a>>,
    /// Its value if that is an object, with what dotted keys add to it.
    pub(super) own: Object<'a>,
    /// The objects in its arrays, kept apart, since two fields must match in the same one.
    pub(super) elements: Vec<Object<'a>>,
}

/// Which paths have a leaf in any element at all.
#[derive(Default)]
pub(super) struct Paths {
    pub(super) has_leaf: bool,
    pub(super) under: BTreeMap<String, Paths>,
}

impl<'a> Tree<'a> {
    pub(super) fn of(data: &'a str) -> Self {
        let (mut values, mut paths) = (Values::default(), Paths::default());
        if let Ok(json) = Json::parse(data) {
            values.add(json, &mut paths, 0, false);
        }
        Self { top: values.own, paths }
    }
}

impl<'a> Values<'a> {
    fn add(&mut self, json: Json<'a>, paths: &mut Paths, depth: usize, is_element: bool) {
        match json {
            Json::Scalar(text) => {
                self.leaves.push(Leaf::of_text(text));
                paths.has_leaf = true;
            }
            Json::Array(items) => items.into_iter().for_each(|item| self.add(item, paths, depth, true)),
            Json::Object(_) if depth >= MAX_DEPTH => {}
            Json::Object(entries) => {
                let mut holder = Values::default();
                let start = if is_element { &mut holder } else { &mut *self };
                for (key, value) in entries {
                    let (mut values, mut paths, mut depth) = (&mut *start, &mut *paths, depth);
                    for step in key_text(&key).splitn(MAX_DEPTH + 1 - depth, '.') {
                        values = values.own.entry(step.to_owned()).or_default();
                        paths = paths.under.entry(step.to_owned()).or_default();
                        depth += 1;
                    }
                    values.add(value, paths, depth, false);
                }
                self.elements.extend(Some(holder.own).filter(|element| !element.is_empty()));
            }
        }
    }
}

impl<'a> Leaf<'a> {
    fn of_text(json: Cow<'a, str>) -> Self {
        match json.as_bytes()[0] {
            b'n' => Self::Null,
            b't' | b'f' => Self::Boolean(json == "true"),
            b'"' => Self::Text(match json {
                Cow::Borrowed(json) => key_text(json),
                Cow::Owned(json) => key_text(&json).into_owned().into(),
            }),
            _ => Self::Number(Number::of_text(&json)),
        }
    }

    /// `None` for a list or an object.
    pub(super) fn of_value(value: &Value) -> Option<Self> {
        (!value.is_array() && !value.is_object()).then(|| Self::of_text(value.to_string().into()))
    }
}

impl Number {
    pub(super) fn of_text(text: &str) -> Self {
        // Adding zero turns -0 into 0.
        let nearest = text.parse::<f64>().unwrap_or_default() + 0.0;
        Self { nearest, whole: text.parse().unwrap_or(nearest as i128) }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nearest.total_cmp(&other.nearest).then(self.whole.cmp(&other.whole))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}
