//! The key that names the object whose events must keep their order.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{
    base::{
        refusal::Refusal,
        text::{digest, quoted},
    },
    invalid,
};

const MAX_CHARACTERS: usize = 128;

/// It has only what SQS allows in a group id, so that any key can be one.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OrderingKey(String);

impl OrderingKey {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn digest(&self) -> String {
        digest(&self.0, 12)
    }
}

impl FromStr for OrderingKey {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let key = text.trim();
        if key.is_empty() {
            return Err(invalid!("is empty; leave it out if the event has no order"));
        }
        if !key.chars().all(|character| character.is_ascii_graphic()) {
            return Err(invalid!(
                "{} may have only ASCII letters, digits and punctuation, with no spaces",
                quoted(key)
            ));
        }
        if key.len() > MAX_CHARACTERS {
            return Err(invalid!(
                "has {} characters, and the limit is {MAX_CHARACTERS}",
                key.len()
            ));
        }
        Ok(Self(key.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_what_sqs_takes_as_a_group() {
        let longest = "k".repeat(MAX_CHARACTERS);
        for key in ["inv_1/#:", &longest] {
            let padded = format!(" {key}\n");
            assert_eq!(padded.parse::<OrderingKey>().unwrap().as_str(), key);
        }
        for key in ["", "a b", "ação", &format!("{longest}k")] {
            assert!(key.parse::<OrderingKey>().is_err(), "{key}");
        }
    }
}
