//! What a check finds. Each finding says what is wrong, and then what to do.

use anyhow::Result;
use pombo_shared::base::text::printable;

use crate::cli::style::{BAD, GOOD};

/// The result of a check that has at most one thing to find.
pub(super) fn finding_if(is_wrong: bool, finding: String) -> Result<Vec<String>> {
    Ok(if is_wrong { vec![finding] } else { Vec::new() })
}

/// Prints whether `claim` holds, with the check's findings under it. Returns how many there are.
pub(super) fn show(claim: &str, checked: Result<Vec<String>>) -> usize {
    let findings = match checked {
        Ok(findings) => findings,
        Err(error) => vec![format!(
            "Cannot check this: {error:#}. \
             The stack's OperatorPolicyArn allows all that the doctor needs."
        )],
    };

    let (colour, verdict) = if findings.is_empty() {
        (GOOD, "ok")
    } else {
        (BAD, "FAIL")
    };
    anstream::println!("{colour}{verdict:<4}{colour:#}  {claim}");
    for finding in &findings {
        println!("      {}", printable(finding));
    }
    findings.len()
}
