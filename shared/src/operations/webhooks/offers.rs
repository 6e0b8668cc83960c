//! Which event types and signature schemes a webhook may be given. The operator may choose more
//! than a company, and a webhook keeps what it already has.

use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::quoted,
    },
    operations::caller::{Caller, Role},
    reasons,
    rules::{
        event::{
            EventType,
            catalogue::Catalogue,
            type_pattern::{EventTypes, TypePattern},
        },
        signing::Signing,
    },
};

reasons! {
    enum NotOffered {
        Archived { name: EventType }: Invalid =>
            "{name} está arquivado, e não pode mais ser escolhido",
            "{name} is archived, and can no longer be chosen";
    }
}

impl Caller<'_> {
    /// Refuses an archived type that is not among the `saved` ones, unless the operator asks.
    pub(super) fn check_types_are_offered(
        &self,
        given: &[TypePattern],
        saved: &[TypePattern],
        catalogue: &Catalogue,
    ) -> Result<(), Refusal> {
        if self.role == Role::Operator {
            return Ok(());
        }

        let added = given.iter().filter(|entry| !saved.contains(entry));
        for name in added.filter_map(TypePattern::exactly) {
            if let Some(registered) = catalogue.registered(name)
                && registered.archived
            {
                let name = registered.name.clone();
                return Err(NotOffered::Archived { name }.into());
            }
        }
        Ok(())
    }

    /// Refuses a scheme that the stack does not offer to companies, unless the operator asks.
    pub(super) fn check_scheme_is_offered(&self, signing: Signing) -> Result<(), Refusal> {
        let schemes = &self.services.settings.schemes;
        if self.role == Role::Operator || schemes.offers(signing) {
            return Ok(());
        }
        let name = quoted(&signing.to_string());
        Err(schemes.not_offered(name).about("signing"))
    }
}

/// Resolves each entry of `eventTypes`. One that the catalogue refuses stays if it is among the
/// `saved` ones.
pub(crate) fn resolve_types(
    given: &EventTypes,
    catalogue: &Catalogue,
    saved: &[TypePattern],
) -> Result<EventTypes, Refusal> {
    let mut entries = Vec::new();
    for (position, entry) in given.entries().iter().enumerate() {
        let kept = saved.iter().find(|saved| *saved == entry);
        match (resolve_type(entry, catalogue), kept) {
            (Ok(resolved), _) => entries.push(resolved),
            (Err(_), Some(kept)) => entries.push(kept.clone()),
            (Err(cause), None) => {
                return Err(cause.about(&position.to_string()).about("eventTypes"));
            }
        }
    }
    EventTypes::new(entries).map_err(|cause| cause.about("eventTypes"))
}

/// Looks a type's name up in the catalogue. A pattern with a wildcard passes as it is.
pub(super) fn resolve_type(
    entry: &TypePattern,
    catalogue: &Catalogue,
) -> Result<TypePattern, Refusal> {
    match entry.exactly() {
        Some(name) => catalogue.resolve(name).map(TypePattern::Exactly),
        None => Ok(entry.clone()),
    }
}
