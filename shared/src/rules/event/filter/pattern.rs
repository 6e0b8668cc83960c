//! The tree of a pattern's fields and `$or`s, and how it is read.

use std::{collections::BTreeSet, mem, sync::Arc};

use super::condition::{Condition, OPERATORS};
use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::printable,
    },
    reasons,
    rules::event::json::{Json, key_text},
};

const MAX_DEPTH: usize = 64;
/// How many fields and values the branches of `$or`s may take on from their siblings.
const MAX_COPIES: usize = 2000;

reasons! {
    enum BadFields {
        NotObject: Invalid =>
            "deve ser um objeto JSON com ao menos um campo, como {{\"status\": [\"paid\"]}}",
            "must be a JSON object with at least one field, such as {{\"status\": [\"paid\"]}}";
        BareValue: Invalid =>
            "deve ser uma lista, como [\"paid\"], ou um objeto",
            "must be a list, such as [\"paid\"], or an object";
        OperatorAsField: Invalid =>
            "é um operador, e vai dentro de uma lista, como [{{\"prefix\": \"a\"}}]",
            "is an operator, and goes inside a list, as in [{{\"prefix\": \"a\"}}]";
        Or: Invalid =>
            "deve ser uma lista de dois ou mais objetos",
            "must be a list of two or more objects";
        Repeated: Invalid =>
            "aparece duas vezes; junte as condições em um só lugar",
            "is given twice; put its conditions in one place";
        TooDeep: Invalid =>
            "tem mais de {MAX_DEPTH} níveis",
            "is more than {MAX_DEPTH} levels deep";
        TooManyCombinations: Invalid =>
            "seus $or têm combinações demais",
            "its $or lists make too many combinations";
    }
}

/// Holds when every field does, and one branch of each `$or`.
#[derive(Debug, Clone, Default)]
pub(super) struct Pattern {
    /// Sorted by name.
    pub(super) fields: Vec<Field>,
    pub(super) ors: Vec<Vec<Pattern>>,
}

/// Copies of a field share its name and its condition.
#[derive(Debug, Clone)]
pub(super) struct Field {
    pub(super) name: Arc<str>,
    pub(super) condition: Option<Arc<Condition>>,
    pub(super) inner: Option<Pattern>,
}

impl Pattern {
    pub(super) fn read(json: &Json) -> Result<Self, Refusal> {
        let mut copies_left = MAX_COPIES;
        Self::of_object(json, 0, false)?.with_ors_distributed(&mut copies_left)
    }

    /// How many fields and branches it has, copies included.
    pub(super) fn parts(&self) -> usize {
        let inner = self.fields.iter().filter_map(|field| field.inner.as_ref());
        let of_fields = self.fields.len() + inner.map(Self::parts).sum::<usize>();
        let of_branches: usize = self
            .ors
            .iter()
            .flatten()
            .map(|branch| 1 + branch.parts())
            .sum();
        of_fields + of_branches
    }

    /// Reads an object of fields. `is_branch` says that it stands directly in a `$or`.
    fn of_object(json: &Json, depth: usize, is_branch: bool) -> Result<Self, Refusal> {
        let entries = match json {
            Json::Object(entries) if !entries.is_empty() => entries,
            _ => return Err(BadFields::NotObject.into()),
        };
        let mut pattern = Self {
            fields: Vec::with_capacity(entries.len()),
            ors: Vec::new(),
        };
        for (key, value) in entries {
            let key = key_text(key);
            let part = match key.as_ref() {
                "$or" => Self::of_branches(value, depth),
                name if OPERATORS.contains(&name) && (is_branch || value.scalar().is_some()) => {
                    Err(BadFields::OperatorAsField.into())
                }
                name => Self::of_field(name, value, depth),
            };
            let shown_key = &key[..key.floor_char_boundary(80)];
            let part = part.map_err(|cause| cause.about(&printable(shown_key)))?;
            pattern.add(part)?;
        }
        Ok(pattern)
    }

    /// Reads the value of a `$or`.
    fn of_branches(value: &Json, depth: usize) -> Result<Self, Refusal> {
        let list = match value {
            Json::Array(list)
                if list.len() >= 2 && list.iter().all(|it| matches!(it, Json::Object(_))) =>
            {
                list
            }
            _ => return Err(BadFields::Or.into()),
        };
        let mut branches = Vec::with_capacity(list.len());
        for (position, branch) in list.iter().enumerate() {
            let branch = Self::of_object(branch, depth, true)
                .map_err(|cause| cause.about(&position.to_string()))?;
            branches.push(branch);
        }
        Ok(Self {
            fields: Vec::new(),
            ors: vec![branches],
        })
    }

    /// Reads one field. A dotted key is read as objects inside each other.
    fn of_field(key: &str, value: &Json, depth: usize) -> Result<Self, Refusal> {
        if depth >= MAX_DEPTH {
            return Err(BadFields::TooDeep.into());
        }
        let (name, rest) = match key.split_once('.') {
            Some((name, rest)) => (name, Some(rest)),
            None => (key, None),
        };
        let mut field = Field {
            name: name.into(),
            condition: None,
            inner: None,
        };
        match (rest, value) {
            (Some(rest), _) => field.inner = Some(Self::of_field(rest, value, depth + 1)?),
            (None, Json::Object(_)) => {
                field.inner = Some(Self::of_object(value, depth + 1, false)?)
            }
            (None, Json::Array(list)) => field.condition = Some(Arc::new(Condition::read(list)?)),
            (None, Json::Scalar(_)) => return Err(BadFields::BareValue.into()),
        }
        Ok(Self {
            fields: vec![field],
            ors: Vec::new(),
        })
    }

    /// Makes it ask for all that `other` does as well.
    fn add(&mut self, other: Self) -> Result<(), Refusal> {
        self.ors.extend(other.ors);
        for added in other.fields {
            match self
                .fields
                .binary_search_by(|field| field.name.cmp(&added.name))
            {
                Ok(position) => self.fields[position].add(added)?,
                Err(position) => self.fields.insert(position, added),
            }
        }
        Ok(())
    }

    /// Copies a `$or`'s siblings into each of its branches if they share a key, since what lies
    /// under one key must match in one element of it. Any other `$or` is left as it is.
    fn with_ors_distributed(mut self, copies_left: &mut usize) -> Result<Self, Refusal> {
        for position in 0..self.ors.len() {
            let branches = self.ors.remove(position);
            let siblings = self.keys();
            let shares_a_key = |branch: &Self| !branch.keys().is_disjoint(&siblings);
            if !siblings.is_empty() && branches.iter().any(shares_a_key) {
                return self.copied_into(branches, copies_left);
            }
            self.ors.insert(position, branches);
        }
        for branch in self.ors.iter_mut().flatten() {
            *branch = mem::take(branch).with_ors_distributed(copies_left)?;
        }
        for field in &mut self.fields {
            if let Some(inner) = field.inner.take() {
                let inner = inner
                    .with_ors_distributed(copies_left)
                    .map_err(|cause| cause.about(&field.name))?;
                field.inner = Some(inner);
            }
        }
        self.fields.shrink_to_fit();
        Ok(self)
    }

    /// One `$or` of these branches, each of which also asks for all that this pattern does.
    fn copied_into(&self, branches: Vec<Self>, copies_left: &mut usize) -> Result<Self, Refusal> {
        let copies = branches.len() * self.size();
        *copies_left = copies_left
            .checked_sub(copies)
            .ok_or(BadFields::TooManyCombinations)?;
        let mut joined = Vec::with_capacity(branches.len());
        for branch in branches {
            let mut copy = self.clone();
            copy.add(branch)?;
            joined.push(copy.with_ors_distributed(copies_left)?);
        }
        Ok(Self {
            fields: Vec::new(),
            ors: vec![joined],
        })
    }

    /// The names that it asks about at its own level, in its branches too.
    fn keys(&self) -> BTreeSet<&str> {
        let own = self.fields.iter().map(|field| field.name.as_ref());
        own.chain(self.ors.iter().flatten().flat_map(Self::keys))
            .collect()
    }

    /// What one copy of it counts towards `MAX_COPIES`.
    fn size(&self) -> usize {
        let of_field = |field: &Field| {
            let own = field
                .condition
                .as_ref()
                .map_or(1, |condition| condition.size);
            own + field.inner.as_ref().map_or(0, Self::size)
        };
        self.fields
            .iter()
            .map(of_field)
            .chain(self.ors.iter().flatten().map(Self::size))
            .sum()
    }
}

impl Field {
    /// Takes in another field of the same name.
    fn add(&mut self, other: Self) -> Result<(), Refusal> {
        if self.condition.is_some() && other.condition.is_some() {
            return Err(BadFields::Repeated.about(&self.name));
        }
        self.condition = self.condition.take().or(other.condition);
        if let Some(added) = other.inner {
            self.inner
                .get_or_insert_default()
                .add(added)
                .map_err(|cause| cause.about(&self.name))?;
        }
        Ok(())
    }
}
