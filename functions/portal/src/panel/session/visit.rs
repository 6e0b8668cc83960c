//! A request of a member who is signed in.

use std::sync::Arc;

use pombo_shared::{
    base::{ids::CompanyId, language::Language, refusal::Refusal},
    operations::{
        caller::{AnyCompany, Caller, Role},
        command::Operation,
        error::Error,
        notifications::{ListNotifications, NotificationView, notifications_in},
        page::{Page, Paging},
    },
    rules::account::{access::Token, member::Member},
    services::Services,
};
use serde_json::Value;

use crate::http::url_encoded::UrlEncoded;

#[derive(Clone)]
pub(crate) struct Visit {
    pub(crate) services: Arc<Services>,
    pub(crate) company: CompanyId,
    pub(crate) member: Member,
    pub(crate) session: Token,
    pub(crate) language: Language,
    /// The query, and the form of a POST.
    pub(crate) fields: UrlEncoded,
    /// Where to come back to after switching language.
    pub(crate) address: String,
}

impl Visit {
    pub(crate) async fn run<Op: Operation>(&self, operation: Op) -> Result<Op::Reply, Error> {
        self.caller().run(operation).await
    }

    pub(crate) async fn run_with<Op: Operation>(&self, arguments: Value) -> Result<Op::Reply, Error> {
        self.caller().run_with::<Op>(arguments).await
    }

    /// For a page that only leads to a change.
    pub(crate) fn manager(&self) -> Result<&Self, Refusal> {
        self.caller().require(Role::Manager).map(|()| self)
    }

    pub(crate) async fn notifications(&self, paging: Paging) -> Result<Page<NotificationView>, Error> {
        let request = ListNotifications { email: self.member.email.clone(), paging };
        notifications_in(self.language, &self.services, &self.company, &request).await
    }

    pub(crate) fn can_manage(&self) -> bool {
        self.member.manage_integrations
    }

    pub(crate) fn say<T>(&self, portuguese: T, english: T) -> T {
        self.language.pick(portuguese, english)
    }

    fn caller(&self) -> Caller<'_, AnyCompany> {
        let role = if self.can_manage() { Role::Manager } else { Role::Member };
        Caller { services: &self.services, company: Some(self.company.clone()), role, language: self.language }
    }
}
