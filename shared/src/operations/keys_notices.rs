//! The notice of a removed member's API keys, as replies show it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    base::{ids::NotificationId, language::Language, names::Email, time::Time},
    rules::notice::keys::{KeysNotification, NamedKey},
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = KeysNotification)]
pub struct KeysNotificationView {
    pub id: NotificationId,
    #[schema(inline)]
    kind: KeysKind,
    pub title: String,
    pub text: String,
    /// The address of the member who was removed.
    pub member: Email,
    /// The keys that the member made, and those that were made with them.
    pub api_keys: Vec<NamedKey>,
    /// Whether the keys were revoked along with the member.
    pub revoked: bool,
    pub created_at: Time,
    pub read: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum KeysKind {
    Keys,
}

impl KeysNotificationView {
    pub(super) fn new(notification: KeysNotification, language: Language) -> Self {
        let notice = notification.keys_notice;
        Self {
            id: notification.notification_id,
            kind: KeysKind::Keys,
            title: notice.title(language),
            text: notice.text(language),
            member: notice.member,
            api_keys: notice.keys,
            revoked: notice.revoked,
            created_at: notice.created_at,
            read: notification.read,
        }
    }
}
