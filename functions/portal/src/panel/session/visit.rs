//! A request of a member who is signed in.

use std::sync::Arc;

use pombo_shared::{
    base::{
        ids::{CompanyId, WebhookId},
        language::Language,
        refusal::Refusal,
    },
    operations::{
        caller::{AnyCompany, Caller, Role},
        command::Operation,
        error::Error,
        notifications::{AnyNotificationView, ListNotifications, notifications_in},
        page::{Page, Paging},
        views::WebhookView,
        webhooks::{GetWebhook, ListWebhooks},
    },
    rules::account::{access::Token, audit::Actor, member::Member, profile::Profile},
    services::Services,
};
use serde_json::Value;

use crate::http::url_encoded::UrlEncoded;

#[derive(Clone)]
pub(crate) struct Visit {
    pub(crate) services: Arc<Services>,
    pub(crate) company: CompanyId,
    pub(crate) profile: Option<Profile>,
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

    pub(crate) async fn run_with<Op: Operation>(
        &self,
        arguments: Value,
    ) -> Result<Op::Reply, Error> {
        self.caller().run_with::<Op>(arguments).await
    }

    /// For a page that only leads to a change.
    pub(crate) fn manager(&self) -> Result<&Self, Refusal> {
        self.caller().require(Role::Manager).map(|()| self)
    }

    pub(crate) async fn notifications(
        &self,
        paging: Paging,
    ) -> Result<Page<AnyNotificationView>, Error> {
        let request = ListNotifications {
            email: self.member.email.clone(),
            paging,
        };
        notifications_in(self.language, &self.services, &self.company, &request).await
    }

    pub(crate) async fn webhooks(&self) -> Result<Vec<WebhookView>, Error> {
        Ok(self
            .run(ListWebhooks {
                paging: Paging::LARGEST,
            })
            .await?
            .items)
    }

    /// `None` once it is deleted.
    pub(crate) async fn webhook(&self, id: &WebhookId) -> Result<Option<WebhookView>, Error> {
        match self
            .run(GetWebhook {
                webhook_id: id.clone(),
            })
            .await
        {
            Err(Error::Refused(_)) => Ok(None),
            found => Ok(Some(found?.webhook)),
        }
    }

    pub(crate) fn can_manage(&self) -> bool {
        self.member.manage_integrations
    }

    pub(crate) fn say<T>(&self, portuguese: T, english: T) -> T {
        self.language.pick(portuguese, english)
    }

    fn caller(&self) -> Caller<'_, AnyCompany> {
        let role = if self.can_manage() {
            Role::Manager
        } else {
            Role::Member
        };
        let actor = Actor::Member {
            email: self.member.email.clone(),
        };
        Caller::new(&self.services, Some(self.company.clone()), role, actor).speaking(self.language)
    }
}
