//! The notification centre.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::ids::NotificationId,
    operations::{
        arguments::Request,
        notifications::{MarkNotificationRead, NotificationView},
        page::Paging,
    },
    rules::notice::ReportKind,
};

use crate::{
    http::path_id::Id,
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
    let page = visit.notifications(Paging::read(visit.fields.only(&["cursor", "limit"]).json())?).await?;
    let advice = visit.say(
        "Quem gerencia as integrações é avisado aqui quando um webhook está para ser suspenso, ou foi.",
        "Those who manage integrations are told here when a webhook is about to be suspended, or has been.",
    );
    let content = html! {
        @if page.items.is_empty() { (empty(visit.say("Nenhuma notificação", "No notifications"), advice, html! {})) }
        @else { ul.card.rows { @for notification in &page.items { (row(&visit, notification)) } } }
        @if let Some(cursor) = page.cursor {
            a.button href={ "/notifications?cursor=" (cursor) } { (visit.say("Mais antigas", "Older")) }
        }
    };
    View::new("/notifications", visit.say("Notificações", "Notifications"), content).show()
}

fn row(visit: &Visit, notification: &NotificationView) -> Markup {
    html! {
        li.unread[!notification.read] {
            div.grow {
                strong { (notification.title) }
                code.url { (notification.url) }
                p {
                    (visit.say("Falhando desde ", "Failing since ")) (moment(notification.since))
                    (visit.say(". Entregas abandonadas: ", ". Abandoned deliveries: ")) (notification.abandoned) ". "
                    (notification.last_error)
                    @if notification.kind == ReportKind::Warning {
                        (visit.say(
                            " Se nada der certo antes, será suspenso em ",
                            " Unless something succeeds first, it will be suspended at ",
                        ))
                        (moment(notification.suspends_at)) "."
                    }
                }
                div.actions {
                    @if notification.kind == ReportKind::Suspended && visit.can_manage() {
                        a href={ "/webhooks/" (notification.webhook_id) "/reactivate" } {
                            (visit.say("Reativar", "Reactivate"))
                        }
                    }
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

pub(crate) async fn mark_read(visit: Extension<Visit>, id: Id<NotificationId>) -> PageResult {
    visit.run(MarkNotificationRead { notification_id: id.get()?, email: Some(visit.member.email.clone()) }).await?;
    go_to("/notifications")
}
