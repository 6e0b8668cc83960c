//! A webhook's filter: an EventBridge event pattern over an event's data.

mod condition;
mod leaves;
mod pattern;

use std::cell::OnceCell;

use serde_json::Value;

use self::{leaves::Tree, pattern::Pattern};
use crate::{base::refusal::Refusal, reasons};

const MAX_BYTES: usize = 4096;
/// For all of a company's filters over one event, so that many large filters cannot hold up other companies' events.
const MAX_COMPARISONS: usize = 20_000_000;

reasons! {
    pub enum BadPatternText {
        TooLarge: Invalid => "tem mais de 4 KiB", "is larger than 4 KiB";
        NotJson { line: usize, column: usize }: Invalid =>
            "não é JSON, a partir da linha {line}, coluna {column}", "is not JSON, from line {line}, column {column}";
    }
}

#[derive(Debug)]
pub struct Filter(Pattern);

/// One event, indexed when the first filter needs it.
pub struct Sieve<'a> {
    data: &'a str,
    tree: OnceCell<Tree<'a>>,
    comparisons_left: usize,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        if text.len() > MAX_BYTES {
            return Err(BadPatternText::TooLarge.into());
        }
        Pattern::read(&json_of(text)?).map(Self)
    }
}

pub fn json_of(text: &str) -> Result<Value, Refusal> {
    Ok(serde_json::from_str(text)
        .map_err(|cause| BadPatternText::NotJson { line: cause.line(), column: cause.column() })?)
}

impl<'a> Sieve<'a> {
    pub fn new(data: &'a str) -> Self {
        Self { data, tree: OnceCell::new(), comparisons_left: MAX_COMPARISONS }
    }

    /// Once the comparisons are used up every filter passes, since an event too many is better than one lost.
    pub fn passes(&mut self, filter: &Filter) -> bool {
        let tree = self.tree.get_or_init(|| Tree::of(self.data));
        filter.0.holds(&tree.top, Some(&tree.paths), &mut self.comparisons_left) || self.is_exhausted()
    }

    pub fn comparisons(&self) -> usize {
        MAX_COMPARISONS - self.comparisons_left
    }

    pub fn is_exhausted(&self) -> bool {
        self.comparisons_left == 0
    }
}
