//! A value that is neither a list nor an object, and how two of them compare.

use std::{borrow::Cow, cmp::Ordering};

use crate::rules::event::json::unquoted;

/// From 2^53 up, one double stands for several whole numbers.
const DOUBLES_ARE_EXACT_BELOW: f64 = 9_007_199_254_740_992.0;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Leaf<'a> {
    Null,
    Boolean(bool),
    Number(Number),
    Text(Cow<'a, str>),
}

/// Compares as a double, and by its digits where a double would merge whole numbers.
#[derive(Debug, Clone)]
pub(super) struct Number {
    nearest: f64,
    magnitude: Option<Box<Magnitude>>,
}

/// A number's exact size, without its sign: `0.digits` times ten to the `exponent`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Magnitude {
    exponent: i64,
    /// Has no zero at either end.
    digits: Box<str>,
}

impl<'a> Leaf<'a> {
    /// Reads the JSON text of one scalar.
    pub(super) fn of_text(json: Cow<'a, str>) -> Self {
        match json.as_bytes()[0] {
            b'n' => Self::Null,
            b't' | b'f' => Self::Boolean(json == "true"),
            b'"' => Self::Text(unquoted(json)),
            _ => Self::Number(Number::of_text(&json)),
        }
    }
}

impl Number {
    pub(super) fn of_text(text: &str) -> Self {
        // Adding zero turns -0 into 0.
        let nearest = text.parse::<f64>().unwrap_or_default() + 0.0;
        let is_long = nearest.abs() >= DOUBLES_ARE_EXACT_BELOW;
        Self {
            nearest,
            magnitude: is_long.then(|| Box::new(Magnitude::of_text(text))),
        }
    }
}

impl Magnitude {
    fn of_text(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all_digits = format!("{whole}{fraction}");
        let digits = all_digits.trim_start_matches(['-', '0']);
        let digits_before_point = digits.len() as i64 - fraction.len() as i64;
        let exponent = exponent
            .parse()
            .unwrap_or(i64::MAX)
            .saturating_add(digits_before_point);
        Self {
            exponent,
            digits: digits.trim_end_matches('0').into(),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nearest.total_cmp(&other.nearest).then_with(|| {
            let by_magnitude = self.magnitude.cmp(&other.magnitude);
            if self.nearest < 0.0 {
                by_magnitude.reverse()
            } else {
                by_magnitude
            }
        })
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
