//! The notification centre's row for the API keys of a removed member.

use maud::{Markup, html};
use pombo_shared::operations::keys_notices::KeysNotificationView;

use crate::panel::{session::visit::Visit, ui::parts::moment};

pub(super) fn row(visit: &Visit, notification: &KeysNotificationView) -> Markup {
    html! {
        li.unread[!notification.read] {
            div.grow {
                strong { (notification.title) }
                p { (notification.text) }
                div.actions {
                    a href="/api-keys" { (visit.say("Ver chaves de API", "See API keys")) }
                    @if !notification.read { (visit.mark_read_button(&notification.id)) }
                }
            }
            div.end { (moment(notification.created_at)) }
        }
    }
}
