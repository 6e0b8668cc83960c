//! A request of someone who is signed in.

use std::sync::Arc;

use pombo_shared::{
    base::{
        ids::{CompanyId, WebhookId, WebhookRef},
        language::Language,
        refusal::Refusal,
    },
    operations::{
        caller::{AnyCompany, Caller, Role},
        command::Operation,
        error::Error,
        notifications::{AnyNotificationView, ListNotifications, notifications_in},
        page::{Page, Paging},
        sessions::Person,
        views::WebhookView,
        webhooks::{GetWebhook, ListWebhooks},
    },
    rules::account::{access::Token, profile::Profile},
    services::Services,
};
use serde_json::Value;

use super::appearance::Appearance;
use crate::http::url_encoded::UrlEncoded;

/// Who is asking, and with which fields. The guard gives one to every page.
#[derive(Clone)]
pub(crate) struct Visit {
    pub(crate) services: Arc<Services>,
    pub(crate) company: CompanyId,
    pub(crate) profile: Option<Profile>,
    pub(crate) person: Person,
    pub(crate) session: Token,
    pub(crate) language: Language,
    pub(crate) appearance: Appearance,
    /// The query, and the form of a POST.
    pub(crate) fields: UrlEncoded,
    /// Where to come back to after switching language.
    pub(crate) address: String,
    /// The portal's own scheme and host, for commands that a page gives to copy.
    pub(crate) origin: String,
}

impl Visit {
    /// Runs an operation as this person.
    pub(crate) async fn run<Op: Operation>(&self, operation: Op) -> Result<Op::Reply, Error> {
        self.caller().run(operation).await
    }

    /// Runs an operation whose arguments have yet to be parsed, such as a form's.
    pub(crate) async fn run_with<Op: Operation>(
        &self,
        arguments: Value,
    ) -> Result<Op::Reply, Error> {
        self.caller().run_with::<Op>(arguments).await
    }

    /// Refuses someone who may only read. An operation checks this itself, so it is for a page
    /// that only leads to a change.
    pub(crate) fn require_manager(&self) -> Result<(), Refusal> {
        self.caller().require(Role::Manager)
    }

    /// A page of this member's notifications, in their language. A guest has none.
    pub(crate) async fn notifications(
        &self,
        paging: Paging,
    ) -> Result<Page<AnyNotificationView>, Error> {
        let Some(member) = self.person.member() else {
            return Ok(Page {
                items: Vec::new(),
                cursor: None,
            });
        };
        let request = ListNotifications {
            email: member.email.clone(),
            paging,
        };
        notifications_in(self.language, &self.services, &self.company, &request).await
    }

    /// The company's webhooks.
    pub(crate) async fn webhooks(&self) -> Result<Vec<WebhookView>, Error> {
        let paging = Paging::LARGEST;
        let page = self.run(ListWebhooks { paging }).await?;
        Ok(page.items)
    }

    /// One of the company's webhooks, or a refusal if there is none of this id.
    pub(crate) async fn webhook(&self, id: impl Into<WebhookRef>) -> Result<WebhookView, Error> {
        let webhook_id = id.into();
        let reply = self.run(GetWebhook { webhook_id }).await?;
        Ok(reply.webhook)
    }

    /// One of the company's webhooks, or `None` once it is deleted.
    pub(crate) async fn find_webhook(&self, id: &WebhookId) -> Result<Option<WebhookView>, Error> {
        match self.webhook(id.clone()).await {
            Ok(webhook) => Ok(Some(webhook)),
            Err(Error::Refused(_)) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    pub(crate) fn can_manage(&self) -> bool {
        self.person.role() >= Role::Manager
    }

    /// Picks the text in the reader's language.
    pub(crate) fn say<T>(&self, portuguese: T, english: T) -> T {
        self.language.pick(portuguese, english)
    }

    fn caller(&self) -> Caller<'_, AnyCompany> {
        let role = self.person.role();
        let actor = self.person.actor();
        Caller::new(&self.services, Some(self.company.clone()), role, actor).speaking(self.language)
    }
}
