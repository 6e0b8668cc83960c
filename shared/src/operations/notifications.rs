//! The notification centre.

use serde::Serialize;

use super::{
    caller::Caller,
    command::commands,
    error::{Result, not_found},
    keys_notices::KeysNotificationView,
    page::{self, Page, Paging},
};
use crate::{
    base::{
        ids::{CompanyId, NotificationId, WebhookId},
        language::Language,
        names::Email,
        time::Time,
    },
    rules::notice::{Notification, Report, ReportKind, keys::AnyNotification},
    services::Services,
};

commands! {
    /// Lists a member's notifications, newest first.
    ListNotifications { email: Email, ..paging: Paging } -> Page<AnyNotificationView>,
    access: Reader, scope: OneCompany, example: {"email": "ana@example.com"};

    /// Marks a notification as read.
    MarkNotificationRead {
        notification_id: NotificationId,
        /// The member that it must belong to.
        email: Option<Email>,
    } -> NotificationReply,
    access: Member, scope: OneCompany, example: {"notificationId": "ntf_ID"};
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Notification)]
pub struct NotificationView {
    pub id: NotificationId,
    pub kind: ReportKind,
    pub webhook_id: WebhookId,
    pub title: String,
    pub text: String,
    pub url: String,
    /// When the streak began. For the kind `missed`, the webhook's `missedSince`.
    pub since: Time,
    /// For the kind `missed`, how many deliveries are missed, counted up to 300.
    pub abandoned: u32,
    /// For the kind `missed`, why they are.
    pub last_error: String,
    /// Null for the kind `missed`.
    pub suspends_at: Option<Time>,
    pub created_at: Time,
    pub read: bool,
}

/// Its `kind` says which of the two it is.
#[derive(Serialize, utoipa::ToSchema)]
#[serde(untagged)]
#[schema(as = AnyNotification)]
pub enum AnyNotificationView {
    Webhook(NotificationView),
    Keys(KeysNotificationView),
}

impl AnyNotificationView {
    pub fn is_read(&self) -> bool {
        match self {
            Self::Webhook(notification) => notification.read,
            Self::Keys(notification) => notification.read,
        }
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct NotificationReply {
    notification: AnyNotificationView,
}

impl ListNotifications {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<AnyNotificationView>> {
        let language = caller.language_of(&self.email).await?;
        notifications_in(language, caller.services, &caller.company, &self).await
    }
}

/// Lists a member's notifications in a given language. The panel uses it, since its reader may have
/// switched to another.
pub async fn notifications_in(
    language: Language,
    services: &Services,
    company: &CompanyId,
    request: &ListNotifications,
) -> Result<Page<AnyNotificationView>> {
    let after: Option<NotificationId> = request.paging.after()?;
    if let Some(after) = &after
        && !after.belongs_to(request.email.as_str())
    {
        return Err(page::bad_cursor().into());
    }

    let limit = request.paging.limit();
    let notices = services.store.notices();
    let (items, last) = notices
        .notifications(company, &request.email, after.as_ref(), limit)
        .await?;
    let page = Page {
        items,
        cursor: last.as_ref().map(page::encode),
    };
    Ok(page.map(|notification| any_view(notification, language)))
}

impl MarkNotificationRead {
    async fn run(self, caller: &Caller<'_>) -> Result<NotificationReply> {
        let id = &self.notification_id;
        let language = match &self.email {
            Some(email) if !id.belongs_to(email.as_str()) => {
                return Err(not_found("notificationId", id));
            }
            Some(email) => caller.language_of(email).await?,
            None => caller.services.settings.language,
        };

        let store = &caller.services.store;
        let marked = store.notices().mark_read(&caller.company, id).await?;
        let marked = marked.ok_or_else(|| not_found("notificationId", id))?;
        Ok(NotificationReply {
            notification: any_view(marked, language),
        })
    }
}

impl Caller<'_> {
    /// A member's language, or else the stack's.
    async fn language_of(&self, email: &Email) -> Result<Language> {
        let member = self.membership(email).await?.into_member();
        Ok(member.language.unwrap_or(self.services.settings.language))
    }
}

fn any_view(notification: AnyNotification, language: Language) -> AnyNotificationView {
    match notification {
        AnyNotification::Webhook(notification) => {
            AnyNotificationView::Webhook(view(notification, language))
        }
        AnyNotification::Keys(keys) => {
            AnyNotificationView::Keys(KeysNotificationView::new(keys, language))
        }
    }
}

fn view(notification: Notification, language: Language) -> NotificationView {
    let Notification {
        notification_id,
        report,
        read,
        ..
    } = notification;
    let title = report.title(language);
    let text = report.paragraphs(language).join("\n\n");
    match report {
        Report::Streak(report) => NotificationView {
            id: notification_id,
            kind: report.kind,
            webhook_id: report.webhook_id,
            title,
            text,
            url: report.url,
            since: report.since,
            abandoned: report.abandoned,
            last_error: report.last_failure.sentence(language),
            suspends_at: Some(report.suspends_at),
            created_at: report.created_at,
            read,
        },
        Report::Missed(report) => NotificationView {
            id: notification_id,
            kind: report.kind,
            webhook_id: report.webhook_id,
            title,
            text,
            url: report.url,
            since: report.missed.since,
            abandoned: report.missed.count,
            last_error: report.cause.sentence(language).to_owned(),
            suspends_at: None,
            created_at: report.created_at,
            read,
        },
    }
}
