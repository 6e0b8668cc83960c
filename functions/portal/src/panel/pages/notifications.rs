//! The notification centre.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::NotificationId,
    operations::{
        arguments::Request,
        notifications::{AnyNotificationView, MarkNotificationRead, NotificationView},
        page::Paging,
        views::WebhookView,
    },
    rules::{notice::ReportKind, webhook::WebhookStatus},
};

use super::keys_notice;
use crate::{
    http::{path_id::Id, status::BadRequest, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            parts::{empty, moment},
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

/// `GET /notifications`.
pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let paging = Paging::read(visit.fields.only(&["cursor", "limit"]).json())?;
    let page = visit.notifications(paging).await?;
    let webhooks = visit.webhooks().await?;

    let any_row = |notification: &AnyNotificationView| match notification {
        AnyNotificationView::Webhook(notification) => {
            let webhook = webhooks.iter().find(|it| it.id == notification.webhook_id);
            row(&visit, notification, webhook)
        }
        AnyNotificationView::Keys(notification) => keys_notice::row(&visit, notification),
    };
    let rows = if page.items.is_empty() {
        let title = visit.say("Nenhuma notificação", "No notifications");
        let advice = visit.say(
            "Quem gerencia as integrações é avisado aqui quando um webhook está para ser \
             suspenso, foi suspenso ou deixou de receber entregas.",
            "Those who manage integrations are told here when a webhook is about to be suspended, \
             has been, or has missed deliveries.",
        );
        empty(title, advice, html! {})
    } else {
        html! { ul.card.rows { @for notification in &page.items { (any_row(notification)) } } }
    };

    let older = visit.older(
        "/notifications",
        &UrlEncoded::default(),
        page.cursor.as_ref(),
    );
    let title = visit.say("Notificações", "Notifications");
    View::new("/notifications", title, html! { (rows) (older) }).show()
}

/// What has become of its webhook since, if the notification no longer holds.
fn later_change(
    visit: &Visit,
    notification: &NotificationView,
    webhook: Option<&WebhookView>,
) -> Option<&'static str> {
    let Some(webhook) = webhook else {
        return Some(visit.say("Webhook excluído", "Webhook deleted"));
    };
    let is_same_streak = webhook
        .streak
        .as_ref()
        .is_some_and(|streak| streak.since == notification.since);
    let is_still_missed = webhook
        .missed_since
        .is_some_and(|since| since <= notification.created_at);

    match (notification.kind, webhook.status) {
        (ReportKind::Suspended, WebhookStatus::Suspended) => None,
        (ReportKind::Suspended, _) => Some(visit.say("Já reativado", "Since reactivated")),
        (ReportKind::Warning, WebhookStatus::Active) if is_same_streak => None,
        (ReportKind::Warning, _) if is_same_streak => {
            Some(visit.say("Já interrompido", "Since stopped"))
        }
        (ReportKind::Missed, _) if is_still_missed => None,
        (ReportKind::Warning | ReportKind::Missed, _) => Some(visit.say("Resolvido", "Resolved")),
    }
}

fn row(visit: &Visit, notification: &NotificationView, webhook: Option<&WebhookView>) -> Markup {
    let later_change = later_change(visit, notification, webhook);
    let still_holds = later_change.is_none();
    html! {
        li.unread[!notification.read] {
            div.grow {
                @if let Some(change) = later_change { span.badge { (change) } " " }
                strong.faint[!still_holds] { (notification.title) }
                code.url { (visit.address_text(&notification.url)) }
                p { (facts(visit, notification, still_holds)) }
                div.actions {
                    @if still_holds && visit.can_manage() { (recovery_link(visit, notification)) }
                    a href={ "/logs?status=error&webhookId=" (notification.webhook_id) } {
                        (visit.say("Ver erros", "See errors"))
                    }
                    @if !notification.read { (visit.mark_read_button(&notification.id)) }
                }
            }
            div.end { (moment(notification.created_at)) }
        }
    }
}

fn facts(visit: &Visit, notification: &NotificationView, still_holds: bool) -> Markup {
    if notification.kind == ReportKind::Missed {
        return html! {
            (notification.last_error)
            (visit.say(" A mais antiga é de ", " The oldest is of "))
            (moment(notification.since)) "."
        };
    }

    let is_open_warning = notification.kind == ReportKind::Warning && still_holds;
    html! {
        (visit.say("Falhando desde ", "Failing since ")) (moment(notification.since))
        (visit.say(". Entregas abandonadas: ", ". Abandoned deliveries: "))
        (notification.abandoned) ". "
        (notification.last_error)
        @if is_open_warning {
            @if let Some(at) = notification.suspends_at {
                (visit.say(
                    " Se nada der certo antes, será suspenso em ",
                    " Unless something succeeds first, it will be suspended at ",
                ))
                (moment(at)) "."
            }
        }
    }
}

fn recovery_link(visit: &Visit, notification: &NotificationView) -> Markup {
    let webhook = &notification.webhook_id;
    match notification.kind {
        ReportKind::Suspended => html! {
            a href={ "/webhooks/" (webhook) "/reactivate" } {
                (visit.say("Reativar", "Reactivate"))
            }
        },
        ReportKind::Missed => html! {
            a href={ "/resend?webhookId=" (webhook) } { (visit.say("Reenviar", "Resend")) }
        },
        ReportKind::Warning => Markup::default(),
    }
}

/// `POST /notifications/{id}/read`.
pub(crate) async fn mark_read(visit: Extension<Visit>, id: Id<NotificationId>) -> PageResult {
    // With no address, the operation would mark any member's.
    let member = visit.person.member().ok_or(BadRequest::NothingHere)?;
    let request = MarkNotificationRead {
        notification_id: id.get()?,
        email: Some(member.email.clone()),
    };
    visit.run(request).await?;
    go_to("/notifications")
}
