//! What a line leaves out, as an export does. A webhook that exists keeps it, and a new one must
//! not be made without it.

use anyhow::{Result, bail, ensure};
use pombo_shared::base::text::quoted;
use serde_json::Value;

use super::lines::Line;
use crate::cli::proofs::{PROOFS, description, how_to_fill_in, is_description};

impl Line {
    /// Refuses a line that lacks something which a new webhook needs.
    pub(super) fn check_is_whole(&self) -> Result<()> {
        ensure!(
            self.command.get("secret").is_some(),
            "secret: is required, so that the receiver need not change"
        );
        let mut headers = self.command["headers"].as_object().into_iter().flatten();
        if let Some((name, _)) = headers.find(|(_, value)| value.is_null()) {
            bail!(
                "headers: {} has no value; fill it in, or remove it",
                quoted(name)
            );
        }
        if let Some(name) = self.described().next() {
            bail!(
                "{name}: is only described, as in an export; {}, or remove it",
                how_to_fill_in(name)
            );
        }
        Ok(())
    }

    /// Refuses a description that is not of what the webhook has, since it could not be applied.
    pub(super) fn check_descriptions_fit(&self, webhook: &Value) -> Result<()> {
        for name in self.described() {
            ensure!(
                self.command[name] == description(name, webhook),
                "{name}: does not describe what the webhook has now; {}, or export it again",
                how_to_fill_in(name)
            );
        }
        Ok(())
    }

    fn described(&self) -> impl Iterator<Item = &'static str> {
        PROOFS
            .into_iter()
            .filter(|name| is_description(name, &self.command[name]))
    }
}
