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
    http::{path_id::Id, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{
            parts::{empty, moment},
            problem::{PageResult, go_to},
            view::View,
        },
    },
};

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let page = visit
        .notifications(Paging::read(
            visit.fields.only(&["cursor", "limit"]).json(),
        )?)
        .await?;
    let webhooks = visit.webhooks().await?;
    let webhook_of =
        |it: &NotificationView| webhooks.iter().find(|webhook| webhook.id == it.webhook_id);
    let any_row = |notification: &AnyNotificationView| match notification {
        AnyNotificationView::Webhook(notification) => {
            row(&visit, notification, webhook_of(notification))
        }
        AnyNotificationView::Keys(notification) => keys_notice::row(&visit, notification),
    };
    let advice = visit.say(
        "Quem gerencia as integrações é avisado aqui quando um webhook está para ser suspenso, foi suspenso ou deixou de receber entregas.",
        "Those who manage integrations are told here when a webhook is about to be suspended, has been, or has missed deliveries.",
    );
    let content = html! {
        @if page.items.is_empty() { (empty(visit.say("Nenhuma notificação", "No notifications"), advice, html! {})) }
        @else { ul.card.rows { @for it in &page.items { (any_row(it)) } } }
        (visit.older("/notifications", &UrlEncoded::default(), page.cursor.as_ref()))
    };
    View::new(
        "/notifications",
        visit.say("Notificações", "Notifications"),
        content,
    )
    .show()
}

/// What has become of its webhook since, if the notification no longer holds.
fn sequel(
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
    match (notification.kind, webhook.status) {
        (ReportKind::Suspended, WebhookStatus::Suspended) => None,
        (ReportKind::Suspended, _) => Some(visit.say("Já reativado", "Since reactivated")),
        (ReportKind::Warning, WebhookStatus::Active) if is_same_streak => None,
        (ReportKind::Warning, _) if is_same_streak => {
            Some(visit.say("Já interrompido", "Since stopped"))
        }
        (ReportKind::Missed, _)
            if webhook
                .missed_since
                .is_some_and(|since| since <= notification.created_at) =>
        {
            None
        }
        (ReportKind::Warning | ReportKind::Missed, _) => Some(visit.say("Resolvido", "Resolved")),
    }
}

fn row(visit: &Visit, notification: &NotificationView, webhook: Option<&WebhookView>) -> Markup {
    let sequel = sequel(visit, notification, webhook);
    html! {
        li.unread[!notification.read] {
            div.grow {
                @if let Some(sequel) = sequel { span.badge { (sequel) } " " }
                strong.faint[sequel.is_some()] { (notification.title) }
                code.url { (notification.url) }
                p { (facts(visit, notification, sequel.is_none())) }
                div.actions {
                    @if sequel.is_none() && visit.can_manage() { (way_to_recover(visit, notification)) }
                    a href={ "/logs?status=error&webhookId=" (notification.webhook_id) } {
                        (visit.say("Ver erros", "See errors"))
                    }
                    @if !notification.read {
                        (visit.post_button(
                            &format!("/notifications/{}/read", notification.id),
                            "link",
                            visit.say("Marcar como lida", "Mark as read"),
                        ))
                    }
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
            (visit.say(" A mais antiga é de ", " The oldest is of ")) (moment(notification.since)) "."
        };
    }
    let suspends_at = notification
        .suspends_at
        .filter(|_| notification.kind == ReportKind::Warning && still_holds);
    html! {
        (visit.say("Falhando desde ", "Failing since ")) (moment(notification.since))
        (visit.say(". Entregas abandonadas: ", ". Abandoned deliveries: ")) (notification.abandoned) ". "
        (notification.last_error)
        @if let Some(at) = suspends_at {
            (visit.say(
                " Se nada der certo antes, será suspenso em ",
                " Unless something succeeds first, it will be suspended at ",
            ))
            (moment(at)) "."
        }
    }
}

fn way_to_recover(visit: &Visit, notification: &NotificationView) -> Markup {
    let webhook = &notification.webhook_id;
    html! {
        @match notification.kind {
            ReportKind::Suspended => a href={ "/webhooks/" (webhook) "/reactivate" } {
                (visit.say("Reativar", "Reactivate"))
            },
            ReportKind::Missed => a href={ "/resend?webhookId=" (webhook) } { (visit.say("Reenviar", "Resend")) },
            ReportKind::Warning => {},
        }
    }
}

pub(crate) async fn mark_read(visit: Extension<Visit>, id: Id<NotificationId>) -> PageResult {
    visit
        .run(MarkNotificationRead {
            notification_id: id.get()?,
            email: Some(visit.member.email.clone()),
        })
        .await?;
    go_to("/notifications")
}
