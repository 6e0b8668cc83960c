//! The notice of the API keys that a removed member made.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Notification;
use crate::base::{
    ids::{KeyId, NotificationId},
    language::Language,
    names::{Email, Name},
    text::printable,
    time::{Expiry, Time},
};

/// Tells the managers which keys a removed member made, and whether those were revoked.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeysNotice {
    pub member: Email,
    pub keys: Vec<NamedKey>,
    pub revoked: bool,
    pub created_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct NamedKey {
    pub id: KeyId,
    pub name: Name,
}

/// One manager's copy.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeysNotification {
    pub notification_id: NotificationId,
    pub keys_notice: KeysNotice,
    pub read: bool,
    pub expires_at: Expiry,
}

/// A member's notifications of both kinds are stored in one list.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum AnyNotification {
    Webhook(Notification),
    Keys(KeysNotification),
}

impl AnyNotification {
    pub(crate) fn id(&self) -> &NotificationId {
        match self {
            Self::Webhook(notification) => &notification.notification_id,
            Self::Keys(notification) => &notification.notification_id,
        }
    }

    pub(crate) fn expires_at(&self) -> Expiry {
        match self {
            Self::Webhook(notification) => notification.expires_at,
            Self::Keys(notification) => notification.expires_at,
        }
    }
}

impl KeysNotice {
    pub(crate) fn notification_for(&self, manager: &Email, kept_for: Duration) -> KeysNotification {
        let subject = format!("keys of {}, revoked: {}", self.member, self.revoked);
        KeysNotification {
            notification_id: NotificationId::derive(manager.as_str(), self.created_at, &subject),
            keys_notice: self.clone(),
            read: false,
            expires_at: Expiry::at(self.created_at + kept_for),
        }
    }

    pub fn title(&self, language: Language) -> String {
        let member = &self.member;
        if self.revoked {
            language.pick(
                format!("Chaves de API revogadas: {member}"),
                format!("API keys revoked: {member}"),
            )
        } else {
            language.pick(
                format!("Chaves de API a revisar: {member}"),
                format!("API keys to review: {member}"),
            )
        }
    }

    pub fn text(&self, language: Language) -> String {
        let member = &self.member;
        let keys: Vec<_> = self
            .keys
            .iter()
            .map(|key| format!("{} ({})", printable(key.name.as_str()), key.id))
            .collect();
        let keys = keys.join(", ");
        let what = language.pick(
            format!(
                "{member} não é mais membro. Estas chaves foram criadas por essa pessoa, ou com \
                 chaves dela: {keys}."
            ),
            format!(
                "{member} is no longer a member. These keys were made by them, or with their keys: \
                 {keys}."
            ),
        );
        let next = if self.revoked {
            language.pick(
                "Elas foram revogadas. Crie uma nova para cada programa que usava uma delas.",
                "They are revoked. Make a new key for each program that used one.",
            )
        } else {
            language.pick(
                "Elas continuam valendo. Revogue as que essa pessoa ainda possa ter.",
                "They still work. Revoke each one that this person may still have.",
            )
        };
        format!("{what} {next}")
    }
}
