//! One field's list of values and operators, any of which may hold.

use std::{
    ops::{Bound, RangeBounds},
    slice,
};

use super::{
    affixes::{Prefixes, Suffixes},
    leaf::{Leaf, Number},
};
use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::{Quoted, quoted},
    },
    reasons,
    rules::event::json::{Json, key_text},
};

/// Suffixes are compared byte by byte, so this many bytes of the longest count as one more step.
const SUFFIX_BYTES_PER_STEP: usize = 32;

pub(super) const OPERATORS: [&str; 5] = ["prefix", "suffix", "anything-but", "numeric", "exists"];

reasons! {
    pub(super) enum BadCondition {
        EmptyList: Invalid => "a lista não pode ser vazia", "the list must not be empty";
        NestedList: Invalid => "uma lista não pode conter outra", "a list cannot hold another list";
        NotOneOperator: Invalid =>
            "um operador é um objeto com exatamente uma chave",
            "an operator is an object with exactly one key";
        UnknownOperator { name: Quoted }: Invalid =>
            "o operador {name} não é aceito; use prefix, suffix, anything-but, numeric ou exists",
            "the operator {name} is not supported; use prefix, suffix, anything-but, numeric or \
             exists";
        NotText: Invalid => "deve ser um texto", "must be a string";
        NotBoolean: Invalid => "deve ser true ou false", "must be true or false";
        AnythingBut: Invalid =>
            "aceita um texto, um número, uma lista só de textos ou só de números, ou prefix ou \
             suffix",
            "takes a string, a number, a list of only one of those kinds, or a prefix or suffix";
        Numeric: Invalid =>
            "aceita uma comparação, como [\">=\", 10], ou um limite inferior e um superior maior, \
             como [\">\", 0, \"<\", 5]",
            "takes one comparison, as in [\">=\", 10], or a lower and then a greater upper bound, \
             as in [\">\", 0, \"<\", 5]";
    }
}

type Range = (Bound<Number>, Bound<Number>);

/// One field's list, grouped by operator so that a leaf is quick to check.
#[derive(Debug)]
pub(super) struct Condition {
    /// Sorted.
    exact: Box<[Leaf<'static>]>,
    prefixes: Prefixes,
    suffixes: Suffixes,
    ranges: Box<[Range]>,
    /// What each `anything-but` excludes.
    exclusions: Box<[Condition]>,
    /// `{"exists": true}`.
    takes_any_leaf: bool,
    /// `{"exists": false}`, which holds where there is no leaf.
    pub(super) takes_absence: bool,
    /// The work of checking one leaf.
    pub(super) steps_per_leaf: usize,
    /// How many values and operators it has, and one for itself.
    pub(super) size: usize,
}

/// A condition while it is being read.
#[derive(Default)]
struct Alternatives {
    exact: Vec<Leaf<'static>>,
    prefixes: Vec<String>,
    suffixes: Vec<String>,
    ranges: Vec<Range>,
    exclusions: Vec<Condition>,
    takes_any_leaf: bool,
    takes_absence: bool,
}

impl Condition {
    pub(super) fn read(list: &[Json]) -> Result<Self, Refusal> {
        if list.is_empty() {
            return Err(BadCondition::EmptyList.into());
        }
        let mut alternatives = Alternatives::default();
        for alternative in list {
            match alternative {
                Json::Scalar(text) => alternatives
                    .exact
                    .push(Leaf::of_text(text.to_string().into())),
                Json::Array(_) => return Err(BadCondition::NestedList.into()),
                Json::Object(_) => {
                    let (name, operand) = operator(alternative, &OPERATORS)?;
                    alternatives
                        .add(name, operand)
                        .map_err(|cause| cause.about(name))?;
                }
            }
        }
        Ok(alternatives.into_condition())
    }

    /// Whether any of its values or operators takes this leaf.
    pub(super) fn holds_for(&self, leaf: &Leaf) -> bool {
        let exact: &[Leaf] = &self.exact;
        let fits_an_operator = match leaf {
            Leaf::Text(text) => self.prefixes.fit(text) || self.suffixes.fit(text),
            Leaf::Number(number) => self.ranges.iter().any(|range| range.contains(number)),
            Leaf::Null | Leaf::Boolean(_) => false,
        };
        fits_an_operator
            || self.takes_any_leaf
            || exact.binary_search(leaf).is_ok()
            || self
                .exclusions
                .iter()
                .any(|excluded| !excluded.holds_for(leaf))
    }

    /// Reads the operand of `anything-but`.
    fn excluded(operand: &Json) -> Result<Self, Refusal> {
        if let Json::Object(_) = operand {
            let (name, texts) = operator(operand, &["prefix", "suffix"])?;
            let texts = one_or_more(texts);
            if texts.is_empty() {
                return Err(BadCondition::EmptyList.about(name));
            }
            let mut excluded = Alternatives::default();
            for text in texts {
                excluded
                    .add(name, text)
                    .map_err(|cause| cause.about(name))?;
            }
            return Ok(excluded.into_condition());
        }
        let values = one_or_more(operand);
        let are_texts = values.iter().all(|value| value.as_string().is_some());
        let are_numbers = values.iter().all(|value| value.as_number().is_some());
        if are_texts || are_numbers {
            Self::read(values)
        } else {
            Err(BadCondition::AnythingBut.into())
        }
    }
}

impl Alternatives {
    /// Adds one of `OPERATORS`.
    fn add(&mut self, operator: &str, operand: &Json) -> Result<(), Refusal> {
        match operator {
            "prefix" => self.prefixes.push(text_of(operand)?),
            "suffix" => self.suffixes.push(text_of(operand)?),
            "numeric" => self
                .ranges
                .push(range(operand).ok_or(BadCondition::Numeric)?),
            "anything-but" => self.exclusions.push(Condition::excluded(operand)?),
            // Only `exists` is left.
            _ => match operand.scalar() {
                Some("true") => self.takes_any_leaf = true,
                Some("false") => self.takes_absence = true,
                _ => return Err(BadCondition::NotBoolean.into()),
            },
        }
        Ok(())
    }

    fn into_condition(mut self) -> Condition {
        self.exact.sort();
        self.exact.dedup();
        let longest_suffix = self
            .suffixes
            .iter()
            .map(String::len)
            .max()
            .unwrap_or_default();
        let excluded_steps: usize = self
            .exclusions
            .iter()
            .map(|excluded| excluded.steps_per_leaf)
            .sum();
        let excluded_size: usize = self.exclusions.iter().map(|excluded| excluded.size).sum();
        let operators = self.prefixes.len()
            + self.suffixes.len()
            + self.ranges.len()
            + usize::from(self.takes_any_leaf);
        let suffix_steps = longest_suffix / SUFFIX_BYTES_PER_STEP;

        Condition {
            steps_per_leaf: 1 + self.ranges.len() + excluded_steps + suffix_steps,
            size: 1 + self.exact.len() + operators + excluded_size,
            exact: self.exact.into(),
            prefixes: Prefixes::new(self.prefixes),
            suffixes: Suffixes::new(self.suffixes),
            ranges: self.ranges.into(),
            exclusions: self.exclusions.into(),
            takes_any_leaf: self.takes_any_leaf,
            takes_absence: self.takes_absence,
        }
    }
}

fn one_or_more<'a, 'text>(value: &'a Json<'text>) -> &'a [Json<'text>] {
    if let Json::Array(items) = value {
        items
    } else {
        slice::from_ref(value)
    }
}

/// The name and the operand of an object such as `{"prefix": "a"}`.
fn operator<'a, 'text>(
    object: &'a Json<'text>,
    allowed: &[&'static str],
) -> Result<(&'static str, &'a Json<'text>), Refusal> {
    let Json::Object(entries) = object else {
        return Err(BadCondition::NotOneOperator.into());
    };
    let [(key, operand)] = entries.as_slice() else {
        return Err(BadCondition::NotOneOperator.into());
    };
    let given = key_text(key);
    match allowed.iter().find(|name| **name == given) {
        Some(name) => Ok((name, operand)),
        None => Err(BadCondition::UnknownOperator {
            name: quoted(&given),
        }
        .into()),
    }
}

fn text_of(operand: &Json) -> Result<String, Refusal> {
    if let Json::Object(_) = operand {
        // Refuses by name what EventBridge takes here, such as `equals-ignore-case`.
        operator(operand, &[])?;
    }
    Ok(operand.as_string().ok_or(BadCondition::NotText)?)
}

/// Reads the operand of `numeric`: one comparison, or a lower and then an upper bound.
fn range(operand: &Json) -> Option<Range> {
    use Bound::Unbounded;
    let Json::Array(items) = operand else {
        return None;
    };
    match items.as_slice() {
        [sign, limit] => comparison(sign, limit),
        [above, least, below, most] => {
            let (low, Unbounded) = comparison(above, least)? else {
                return None;
            };
            let (Unbounded, high) = comparison(below, most)? else {
                return None;
            };
            let is_in_order =
                Number::of_text(least.as_number()?) < Number::of_text(most.as_number()?);
            is_in_order.then_some((low, high))
        }
        _ => None,
    }
}

fn comparison(sign: &Json, limit: &Json) -> Option<Range> {
    use Bound::{Excluded, Included, Unbounded};
    let limit = Number::of_text(limit.as_number()?);
    match sign.as_string()?.as_str() {
        "=" => Some((Included(limit.clone()), Included(limit))),
        ">" => Some((Excluded(limit), Unbounded)),
        ">=" => Some((Included(limit), Unbounded)),
        "<" => Some((Unbounded, Excluded(limit))),
        "<=" => Some((Unbounded, Included(limit))),
        _ => None,
    }
}
