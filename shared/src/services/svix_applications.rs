//! How a company differs when it is an application of Svix's API.

use super::Services;
use crate::{aws::fault::Fault, base::ids::CompanyId, rules::event::intake::Intake};

impl Services {
    pub(crate) async fn is_svix_application(&self, company: &CompanyId) -> Result<bool, Fault> {
        let profile = self.store.companies().profile(company).await?;
        Ok(profile.is_some_and(|profile| profile.svix_id.is_some()))
    }

    /// How the company's tests and samples are built, so that they look like its real events.
    pub(crate) async fn intake_of(&self, company: &CompanyId) -> Result<Intake, Fault> {
        if self.is_svix_application(company).await? {
            Ok(self.settings.intake.verbatim())
        } else {
            Ok(self.settings.intake.clone())
        }
    }
}
