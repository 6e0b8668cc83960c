//! One field's list of values and operators, any of which may hold.

use std::{
    collections::BTreeSet,
    ops::{Bound, RangeBounds},
};

use serde_json::Value;

use super::leaves::{Leaf, Number};
use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::{Quoted, quoted},
    },
    reasons,
};

pub(super) const OPERATORS: [&str; 5] = ["prefix", "suffix", "anything-but", "numeric", "exists"];

reasons! {
    pub(super) enum BadCondition {
        EmptyList: Invalid => "a lista não pode ser vazia", "the list must not be empty";
        NestedList: Invalid => "uma lista não pode conter outra", "a list cannot hold another list";
        NotOneOperator: Invalid =>
            "um operador é um objeto com exatamente uma chave", "an operator is an object with exactly one key";
        UnknownOperator { name: Quoted }: Invalid =>
            "o operador {name} não é aceito; use prefix, suffix, anything-but, numeric ou exists",
            "the operator {name} is not supported; use prefix, suffix, anything-but, numeric or exists";
        NotText: Invalid => "deve ser um texto", "must be a string";
        NotBoolean: Invalid => "deve ser true ou false", "must be true or false";
        AnythingBut: Invalid =>
            "aceita um texto, um número, uma lista só de textos ou só de números, ou prefix ou suffix",
            "takes a string, a number, a list of only one of those kinds, or a prefix or suffix";
        Numeric: Invalid =>
            "aceita uma comparação, como [\">=\", 10], ou um limite inferior e um superior maior, como [\">\", 0, \"<\", 5]",
            "takes one comparison, as in [\">=\", 10], or a lower and then a greater upper bound, as in [\">\", 0, \"<\", 5]";
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Condition {
    exact: BTreeSet<Leaf<'static>>,
    tests: Vec<Test>,
    /// `{"exists": false}`, which is about the whole event and not about a leaf.
    pub(super) takes_absence: bool,
}

#[derive(Debug, Clone)]
enum Test {
    Prefix(String),
    Suffix(String),
    Within(Bound<Number>, Bound<Number>),
    Exists,
    AnythingBut(Condition),
}

impl Condition {
    pub(super) fn read(alternatives: &[Value]) -> Result<Self, Refusal> {
        let mut condition = Self::default();
        for alternative in alternatives {
            match Leaf::of_value(alternative) {
                Some(leaf) => drop(condition.exact.insert(leaf)),
                None if alternative.is_array() => return Err(BadCondition::NestedList.into()),
                None => {
                    let (name, operand) = operator(alternative, &OPERATORS)?;
                    condition.add(name, operand).map_err(|cause| cause.about(name))?;
                }
            }
        }
        if alternatives.is_empty() { Err(BadCondition::EmptyList.into()) } else { Ok(condition) }
    }

    pub(super) fn holds_for(&self, leaf: &Leaf) -> bool {
        let exact: &BTreeSet<Leaf> = &self.exact;
        exact.contains(leaf)
            || self.tests.iter().any(|test| match (test, leaf) {
                (Test::Prefix(start), Leaf::Text(text)) => text.starts_with(start),
                (Test::Suffix(end), Leaf::Text(text)) => text.ends_with(end),
                (Test::Within(low, high), Leaf::Number(number)) => (*low, *high).contains(number),
                (Test::Exists, _) => true,
                (Test::AnythingBut(excluded), _) => !excluded.holds_for(leaf),
                _ => false,
            })
    }

    /// The comparisons that one leaf takes.
    pub(super) fn cost(&self) -> usize {
        1 + self
            .tests
            .iter()
            .map(|test| if let Test::AnythingBut(inner) = test { inner.cost() } else { 1 })
            .sum::<usize>()
    }

    pub(super) fn size(&self) -> usize {
        self.exact.len()
            + self
                .tests
                .iter()
                .map(|test| if let Test::AnythingBut(inner) = test { inner.size() } else { 1 })
                .sum::<usize>()
            + 1
    }

    fn add(&mut self, name: &str, operand: &Value) -> Result<(), Refusal> {
        let text = || match operand {
            Value::Object(_) => operator(operand, &[]).and(Err(BadCondition::NotText.into())),
            _ => Ok::<_, Refusal>(operand.as_str().ok_or(BadCondition::NotText)?.to_owned()),
        };
        match name {
            "prefix" => self.tests.push(Test::Prefix(text()?)),
            "suffix" => self.tests.push(Test::Suffix(text()?)),
            "numeric" => self.tests.push(range(operand).ok_or(BadCondition::Numeric)?),
            "anything-but" => self.tests.push(Test::AnythingBut(Self::excluded(operand)?)),
            _ if operand.as_bool().ok_or(BadCondition::NotBoolean)? => self.tests.push(Test::Exists),
            _ => self.takes_absence = true,
        }
        Ok(())
    }

    fn excluded(operand: &Value) -> Result<Self, Refusal> {
        if operand.is_object() {
            let ((name, texts), mut excluded) = (operator(operand, &OPERATORS[..2])?, Self::default());
            one_or_more(texts)
                .iter()
                .try_for_each(|text| excluded.add(name, text))
                .map_err(|cause| cause.about(name))?;
            return if excluded.tests.is_empty() { Err(BadCondition::EmptyList.about(name)) } else { Ok(excluded) };
        }
        let values = one_or_more(operand);
        let is_one_kind = values.iter().all(Value::is_string) || values.iter().all(Value::is_number);
        if is_one_kind { Self::read(values) } else { Err(BadCondition::AnythingBut.into()) }
    }
}

fn one_or_more(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn operator<'a>(object: &'a Value, allowed: &[&str]) -> Result<(&'a str, &'a Value), Refusal> {
    let only = object.as_object().filter(|object| object.len() == 1).and_then(|object| object.iter().next());
    let (name, operand) = only.ok_or(BadCondition::NotOneOperator)?;
    if allowed.contains(&name.as_str()) {
        Ok((name, operand))
    } else {
        Err(BadCondition::UnknownOperator { name: quoted(name) }.into())
    }
}

fn range(operand: &Value) -> Option<Test> {
    use Bound::{Excluded, Included, Unbounded};
    let comparison = |sign: &Value, limit: &Value| {
        let limit = Number::of_text(&limit.as_number()?.to_string());
        let bounds = match sign.as_str()? {
            "=" => (Included(limit), Included(limit)),
            ">" => (Excluded(limit), Unbounded),
            ">=" => (Included(limit), Unbounded),
            "<" => (Unbounded, Excluded(limit)),
            "<=" => (Unbounded, Included(limit)),
            _ => return None,
        };
        Some((bounds, limit))
    };
    match operand.as_array()?.as_slice() {
        [sign, limit] => comparison(sign, limit).map(|((low, high), _)| Test::Within(low, high)),
        [above, least, below, most] => match (comparison(above, least)?, comparison(below, most)?) {
            (((low, Unbounded), least), ((Unbounded, high), most)) if least < most => Some(Test::Within(low, high)),
            _ => None,
        },
        _ => None,
    }
}
