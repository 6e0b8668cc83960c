//! The JSON Schema that an operator may give a type's `data`.

mod compact;
mod documented;
mod meter;
mod metered_json;
pub mod named_fields;
mod nullable;
mod subschemas;
mod survey;

use std::{panic, thread};

use jsonschema::{PatternOptions, ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

pub use self::documented::as_documented;
use self::{
    compact::Compact,
    meter::{MAX_STACK_BYTES, MAX_STEPS, Stopped, address_of},
    metered_json::{Metered, MeteredJson},
    nullable::with_nulls_allowed,
    survey::Survey,
};
use crate::{
    base::{
        refusal::Refusal,
        text::{printable, quoted},
    },
    invalid,
};

/// The validator may pass through every subschema between two looks at the data, where the meter
/// cannot stop it. So its stack has this much to spare for each.
const SPARE_STACK_PER_SUBSCHEMA: usize = 4096;
const SPARE_STACK: usize = 1 << 20;

/// A compiled schema.
pub struct DataSchema {
    validator: Validator<MeteredJson>,
    survey: Survey,
}

impl DataSchema {
    /// Reads a schema that is about to be saved.
    pub fn new(text: &str) -> Result<Self, Refusal> {
        Survey::of(&mut json_of(text)?).check_references()?;
        Self::stored(text)
    }

    /// Reads a schema that was checked when it was saved.
    pub fn stored(text: &str) -> Result<Self, Refusal> {
        let mut given = json_of(text)?;
        let mut schema = with_nulls_allowed(given.clone());
        let survey = Survey::of(&mut schema);
        // Where only the rewritten schema fails, a `$ref` leads by an id into a rule that the
        // rewriting moved.
        let validator =
            with_enough_stack(&survey, || compile(&schema).or_else(|_| compile(&given)));
        match (validator, Survey::of(&mut given).look_around) {
            (Ok(validator), _) => Ok(Self { validator, survey }),
            (Err(_), Some(place)) => Err(invalid!(
                "at {}, a pattern has look-around, such as (?= or (?<!, which is not supported",
                quoted(&place)
            )),
            (Err(refusal), None) => Err(refusal),
        }
    }

    /// Validates an event's data. A refusal names the place and the rule, and no value.
    pub fn check(&self, data: &str) -> Result<(), Refusal> {
        let data: Compact = serde_json::from_str(data)
            .map_err(|cause| invalid!("cannot be checked against its schema: {cause}"))?;
        // The verdict comes first and alone, since it costs far less than its explanation can.
        with_enough_stack(&self.survey, || {
            match meter::limited(|| self.validator.is_valid(Metered(&data))) {
                Ok(true) => Ok(()),
                Ok(false) => Err(self.explain_failure(&data)),
                Err(Stopped::OutOfStack) => Err(invalid!(
                    "cannot be checked against its schema, whose references nest too deeply for \
                     this data"
                )),
                Err(_) => Err(invalid!(
                    "cannot be checked against its schema within {MAX_STEPS} steps; simplify the \
                     schema, or send less data"
                )),
            }
        })
    }

    /// Validates again, to find where the data fails and by which rule.
    fn explain_failure(&self, data: &Compact) -> Refusal {
        match meter::limited(|| self.validator.validate(Metered(data))) {
            Ok(Err(error)) => {
                let place = shown_place(error.instance_path().as_str());
                let rule = quoted(error.kind().keyword());
                let detail = match error.kind() {
                    // The validator would count the items, and its error holds none.
                    ValidationErrorKind::AdditionalItems { limit } => {
                        format!("the list has more items than {limit}")
                    }
                    _ => short(&error.masked().to_string()),
                };
                invalid!("at {place}, the schema's rule {rule} fails: {detail}")
            }
            Err(Stopped::TooManyErrors(first_failed)) => {
                let place = shown_place(&pointer_to(first_failed, data).unwrap_or_default());
                let rule = match (self.survey.has_one_of, self.survey.has_any_of) {
                    (true, false) => r#""oneOf""#,
                    (false, true) => r#""anyOf""#,
                    _ => r#""oneOf" or "anyOf""#,
                };
                invalid!("at {place}, the schema's rule {rule} fails")
            }
            _ => {
                invalid!("does not meet its schema, and finding the place would take too much work")
            }
        }
    }
}

fn json_of(text: &str) -> Result<Value, Refusal> {
    serde_json::from_str(text).map_err(|cause| invalid!("is not JSON: {cause}"))
}

fn compile(schema: &Value) -> Result<Validator<MeteredJson>, Refusal> {
    jsonschema::options_for::<MeteredJson>()
        .offline()
        // This engine has no look-around, and so takes time linear in the event.
        .with_pattern_options(PatternOptions::regex())
        // Left alone, the validator would enforce `format` under the older drafts and not under the
        // newer.
        .should_validate_formats(false)
        .build(schema)
        .map_err(|error: ValidationError| {
            invalid!(
                "at {}, {}",
                shown_place(error.instance_path().as_str()),
                short(&error.to_string())
            )
        })
}

/// Runs the work on a thread with a large stack, if the schema has references. Only they let the
/// validator go deeper than the schema's own text does.
fn with_enough_stack<T: Send>(survey: &Survey, work: impl FnOnce() -> T + Send) -> T {
    if !survey.has_references {
        return work();
    }
    let stack_bytes = MAX_STACK_BYTES + SPARE_STACK + SPARE_STACK_PER_SUBSCHEMA * survey.subschemas;
    thread::scope(|scope| {
        let worker = thread::Builder::new()
            .stack_size(stack_bytes)
            .spawn_scoped(scope, work);
        worker
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// The JSON pointer from `value` to the value at this address.
fn pointer_to(address: usize, value: &Compact) -> Option<String> {
    if address_of(value) == address {
        return Some(String::new());
    }
    match value {
        Compact::List(items) => items.iter().enumerate().find_map(|(position, item)| {
            pointer_to(address, item).map(|rest| format!("/{position}{rest}"))
        }),
        Compact::Object(members) => members.iter().find_map(|(name, member)| {
            pointer_to(address, member).map(|rest| format!("/{}{rest}", subschemas::escaped(name)))
        }),
        _ => None,
    }
}

fn shown_place(pointer: &str) -> String {
    if pointer.is_empty() {
        "the top".to_owned()
    } else {
        quoted(pointer).to_string()
    }
}

/// Cuts and escapes the validator's words, which may quote a long list, or a key that SQS would not
/// take.
fn short(sentence: &str) -> String {
    printable(&sentence[..sentence.floor_char_boundary(200)]).replace(['\u{fffe}', '\u{ffff}'], "?")
}
