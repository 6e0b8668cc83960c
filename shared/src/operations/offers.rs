//! What a company may newly choose for a webhook. The operator may choose more, and a webhook keeps what it has.

use super::caller::{Caller, Role};
use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::quoted,
    },
    reasons,
    rules::{
        event::{EventType, catalogue::Catalogue, type_pattern::TypePattern},
        signing::Signing,
    },
};

reasons! {
    enum NotOffered {
        Archived { name: EventType }: Invalid =>
            "{name} está arquivado, e não pode mais ser escolhido", "{name} is archived, and can no longer be chosen";
    }
}

impl Caller<'_> {
    pub(super) fn check_types_are_offered(
        &self,
        given: &[TypePattern],
        saved: &[TypePattern],
        catalogue: &Catalogue,
    ) -> Result<(), Refusal> {
        let added = given
            .iter()
            .filter(|entry| !saved.contains(entry))
            .filter_map(TypePattern::exactly);
        match added
            .filter_map(|name| catalogue.registered(name))
            .find(|registered| registered.archived)
        {
            Some(archived) if self.role != Role::Operator => Err(NotOffered::Archived {
                name: archived.name.clone(),
            }
            .into()),
            _ => Ok(()),
        }
    }

    pub(super) fn check_scheme_is_offered(&self, signing: Signing) -> Result<(), Refusal> {
        let schemes = &self.services.settings.schemes;
        if self.role == Role::Operator || schemes.offers(signing) {
            return Ok(());
        }
        Err(schemes
            .not_offered(quoted(&signing.to_string()))
            .about("signing"))
    }
}
