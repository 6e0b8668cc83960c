//! Who is asking, and for which company.

use std::fmt::Display;

use heck::ToLowerCamelCase;

use crate::{
    base::{
        ids::{CompanyId, WebhookId},
        language::Language,
        refusal::Refusal,
    },
    reasons,
    rules::account::audit::{Actor, AuditEntry, Difference},
    services::Services,
};

/// Who runs an operation. The company comes from a credential, never from what a company sends.
/// Only the operator names one.
#[derive(Clone)]
pub struct Caller<'a, Company = CompanyId> {
    pub services: &'a Services,
    pub company: Company,
    pub role: Role,
    pub language: Language,
    pub actor: Actor,
    /// The one webhook that a `Poller` may poll.
    pub polled_webhook: Option<WebhookId>,
    /// The operation that is running, as Rust names it.
    pub(super) action: &'static str,
}

/// What a caller may do. Each role may do all that those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A key that may only poll one webhook.
    Poller,
    /// A read-only key.
    Reader,
    /// A member who does not manage integrations, and changes only what is their own.
    Member,
    Manager,
    Operator,
}

reasons! {
    pub enum Forbidden {
        OperatorOnly: Forbidden => "só o operador pode fazer isso", "only the operator may do this";
        PollOnly: Forbidden =>
            "esta chave só pode buscar as entregas de um webhook",
            "this key may only poll its own webhook";
        ReadOnly: Forbidden =>
            "só quem gerencia as integrações pode fazer isso", "this credential may only read";
    }
}

/// Whether an operation needs a company: `OneCompany` or `AnyCompany`.
pub trait Scope: Sized + Send + Sync {
    const NEEDS_COMPANY: bool;

    /// `None` when a company is needed and there is none.
    fn of(company: Option<CompanyId>) -> Option<Self>;
}

/// The scope of an operation that needs a company.
pub type OneCompany = CompanyId;
/// The scope of an operation that runs with or without a company.
pub type AnyCompany = Option<CompanyId>;

impl Scope for OneCompany {
    const NEEDS_COMPANY: bool = true;

    fn of(company: Option<CompanyId>) -> Option<Self> {
        company
    }
}

impl Scope for AnyCompany {
    const NEEDS_COMPANY: bool = false;

    fn of(company: Option<CompanyId>) -> Option<Self> {
        Some(company)
    }
}

impl<'a> Caller<'a, AnyCompany> {
    /// A caller who reads English, until `speaking` says otherwise.
    pub fn new(
        services: &'a Services,
        company: Option<CompanyId>,
        role: Role,
        actor: Actor,
    ) -> Self {
        Self {
            services,
            company,
            role,
            language: Language::English,
            actor,
            polled_webhook: None,
            action: "",
        }
    }

    pub fn operator(services: &'a Services, company: Option<CompanyId>) -> Self {
        Self::new(services, company, Role::Operator, Actor::Operator)
    }

    /// Sets the language of the replies' sentences.
    pub fn speaking(self, language: Language) -> Self {
        Self { language, ..self }
    }

    /// Whether a list over all companies should show this one: it is the one named, or none is.
    pub(super) fn asks_about(&self, company: &CompanyId) -> bool {
        self.company.as_ref().is_none_or(|named| named == company)
    }
}

impl<Company> Caller<'_, Company> {
    /// Refuses a caller whose role is below `role`.
    pub fn require(&self, role: Role) -> Result<(), Refusal> {
        if self.role >= role {
            return Ok(());
        }
        match role {
            _ if self.role == Role::Poller => Err(Forbidden::PollOnly.into()),
            Role::Operator => Err(Forbidden::OperatorOnly.into()),
            _ => Err(Forbidden::ReadOnly.into()),
        }
    }

    pub(super) fn sees_shadow_deliveries(&self) -> bool {
        self.role == Role::Operator
    }

    /// The audit entry for what the running operation did to `target`. It goes in the trail of
    /// `owner`, which is `None` for a job over all companies.
    pub(super) fn audit_entry(
        &self,
        owner: Option<&CompanyId>,
        target: &impl Display,
        changes: Difference,
    ) -> AuditEntry {
        let deed = (&self.actor, self.action.to_lower_camel_case());
        AuditEntry::new(
            owner,
            deed,
            target.to_string(),
            changes,
            self.services.now(),
        )
    }
}
