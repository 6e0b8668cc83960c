//! The tree of a pattern's fields and `$or`s.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::{
    condition::{Condition, OPERATORS},
    leaves::{MAX_DEPTH, Object, Paths, Values},
};
use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::printable,
    },
    reasons,
};

/// How many fields and values the branches of `$or`s may take on from their siblings.
const MAX_COPIES: usize = 2000;

reasons! {
    enum BadFields {
        NotObject: Invalid =>
            "deve ser um objeto JSON com ao menos um campo, como {{\"status\": [\"paid\"]}}",
            "must be a JSON object with at least one field, such as {{\"status\": [\"paid\"]}}";
        BareValue: Invalid =>
            "deve ser uma lista, como [\"paid\"], ou um objeto", "must be a list, such as [\"paid\"], or an object";
        OperatorAsField: Invalid =>
            "é um operador, e vai dentro de uma lista, como [{{\"prefix\": \"a\"}}]",
            "is an operator, and goes inside a list, as in [{{\"prefix\": \"a\"}}]";
        Or: Invalid => "deve ser uma lista de dois ou mais objetos", "must be a list of two or more objects";
        Repeated: Invalid =>
            "aparece duas vezes; junte as condições em um só lugar", "is given twice; put its conditions in one place";
        TooDeep: Invalid => "tem mais de {MAX_DEPTH} níveis", "is more than {MAX_DEPTH} levels deep";
        TooManyCombinations: Invalid => "seus $or têm combinações demais", "its $or lists make too many combinations";
    }
}

/// Holds when every field does, and one branch of each `$or`.
#[derive(Debug, Clone, Default)]
pub(super) struct Pattern {
    fields: BTreeMap<String, Field>,
    ors: Vec<Vec<Pattern>>,
}

#[derive(Debug, Clone, Default)]
struct Field {
    condition: Option<Condition>,
    inner: Option<Pattern>,
}

impl Pattern {
    pub(super) fn read(json: &Value) -> Result<Self, Refusal> {
        Self::of_object(json, 0, false)?.untangled(&mut { MAX_COPIES })
    }

    /// `paths` is absent where no element of the event reaches.
    pub(super) fn holds(&self, object: &Object, paths: Option<&Paths>, left: &mut usize) -> bool {
        let nothing = Values::default();
        let field_holds = |(name, field): (&String, &Field), left: &mut usize| {
            let (values, paths) = (object.get(name).unwrap_or(&nothing), paths.and_then(|paths| paths.under.get(name)));
            let of_leaves = |condition: &Condition| {
                (condition.takes_absence && !paths.is_some_and(|paths| paths.has_leaf))
                    || (spend(left, values.leaves.len() * condition.cost())
                        && values.leaves.iter().any(|it| condition.holds_for(it)))
            };
            field.condition.as_ref().is_none_or(of_leaves)
                && field.inner.as_ref().is_none_or(|inner| {
                    [&values.own]
                        .into_iter()
                        .chain(&values.elements)
                        .any(|it| *left == 0 || inner.holds(it, paths, left))
                })
        };
        self.fields.iter().all(|field| spend(left, 1) && field_holds(field, left))
            && self.ors.iter().all(|branches| branches.iter().any(|branch| branch.holds(object, paths, left)))
    }

    fn of_object(json: &Value, depth: usize, is_branch: bool) -> Result<Self, Refusal> {
        let fields: &Map<_, _> = json.as_object().filter(|fields| !fields.is_empty()).ok_or(BadFields::NotObject)?;
        fields.iter().try_fold(Self::default(), |pattern, (key, value)| {
            let part = match key.as_str() {
                "$or" => Self::of_branches(value, depth),
                name if OPERATORS.contains(&name) && (is_branch || !(value.is_array() || value.is_object())) => {
                    Err(BadFields::OperatorAsField.into())
                }
                _ => Self::of_field(key, value, depth),
            };
            pattern.and(part.map_err(|cause| cause.about(&printable(&key[..key.floor_char_boundary(80)])))?)
        })
    }

    fn of_branches(value: &Value, depth: usize) -> Result<Self, Refusal> {
        let branches = value
            .as_array()
            .filter(|list| list.len() >= 2 && list.iter().all(Value::is_object))
            .ok_or(BadFields::Or)?;
        let read = |(position, branch): (usize, &Value)| {
            Self::of_object(branch, depth, true).map_err(|cause| cause.about(&position.to_string()))
        };
        Ok(Self { ors: vec![branches.iter().enumerate().map(read).collect::<Result<_, _>>()?], ..Self::default() })
    }

    fn of_field(key: &str, value: &Value, depth: usize) -> Result<Self, Refusal> {
        let (name, rest) = key.split_once('.').map_or((key, None), |(name, rest)| (name, Some(rest)));
        let field = match (rest, value) {
            _ if depth >= MAX_DEPTH => return Err(BadFields::TooDeep.into()),
            (Some(rest), _) => Field { condition: None, inner: Some(Self::of_field(rest, value, depth + 1)?) },
            (None, Value::Object(_)) => {
                Field { condition: None, inner: Some(Self::of_object(value, depth + 1, false)?) }
            }
            (None, Value::Array(list)) => Field { condition: Some(Condition::read(list)?), inner: None },
            (None, _) => return Err(BadFields::BareValue.into()),
        };
        Ok(Self { fields: [(name.to_owned(), field)].into(), ors: Vec::new() })
    }

    fn and(mut self, other: Self) -> Result<Self, Refusal> {
        self.ors.extend(other.ors);
        for (name, added) in other.fields {
            let field = self.fields.remove(&name).unwrap_or_default();
            let (condition, inner) = match (field, added) {
                (Field { condition: Some(_), .. }, Field { condition: Some(_), .. }) => {
                    return Err(BadFields::Repeated.about(&name));
                }
                (Field { condition: a, inner: Some(one) }, Field { condition: b, inner: Some(other) }) => {
                    (a.or(b), Some(one.and(other).map_err(|cause| cause.about(&name))?))
                }
                (field, added) => (field.condition.or(added.condition), field.inner.or(added.inner)),
            };
            self.fields.insert(name, Field { condition, inner });
        }
        Ok(self)
    }

    /// A `$or` that shares a key with its siblings takes them into each branch, since what lies under one key must
    /// match in one element of it. Any other `$or` is left as it is.
    fn untangled(mut self, copies_left: &mut usize) -> Result<Self, Refusal> {
        for position in 0..self.ors.len() {
            let branches = self.ors.remove(position);
            let siblings = self.keys();
            if branches.iter().any(|branch| !branch.keys().is_disjoint(&siblings)) {
                *copies_left =
                    copies_left.checked_sub(branches.len() * self.size()).ok_or(BadFields::TooManyCombinations)?;
                let joined = branches.into_iter().map(|branch| self.clone().and(branch)?.untangled(copies_left));
                return Ok(Self { ors: vec![joined.collect::<Result<_, _>>()?], ..Self::default() });
            }
            self.ors.insert(position, branches);
        }
        for branch in self.ors.iter_mut().flatten() {
            *branch = std::mem::take(branch).untangled(copies_left)?;
        }
        for (name, inner) in self.fields.iter_mut().filter_map(|(name, field)| Some((name, field.inner.as_mut()?))) {
            *inner = std::mem::take(inner).untangled(copies_left).map_err(|cause| cause.about(name))?;
        }
        Ok(self)
    }

    fn keys(&self) -> BTreeSet<&String> {
        self.fields.keys().chain(self.ors.iter().flatten().flat_map(Self::keys)).collect()
    }

    fn size(&self) -> usize {
        let of_field = |field: &Field| {
            field.condition.as_ref().map_or(1, Condition::size) + field.inner.as_ref().map_or(0, Self::size)
        };
        self.fields.values().map(of_field).chain(self.ors.iter().flatten().map(Self::size)).sum()
    }
}

/// False once nothing is left.
fn spend(left: &mut usize, comparisons: usize) -> bool {
    *left = left.saturating_sub(comparisons);
    *left > 0
}
