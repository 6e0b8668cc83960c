//! The notice that a webhook has missed deliveries, which nothing will resend unless a person asks.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    OwedReport, Report, ReportKind,
    wording::{name_in_title, time_in_words},
};
use crate::{
    base::{
        ids::WebhookId, language::Language, names::Name, secret_parts::without_query, time::Time,
    },
    rules::{
        event::type_pattern::TypePattern,
        webhook::{Webhook, follow_up::MissedCause},
    },
};

/// A webhook's managers get at most one such notice in this time.
pub const TOLD_AT_MOST_EVERY: Duration = Duration::from_hours(24);

/// What a search of limited length found of a webhook's missed deliveries.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MissedCount {
    /// When the oldest of them was accepted.
    pub since: Time,
    pub count: u32,
    pub may_be_more: bool,
}

/// The facts of a notice of missed deliveries.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MissedReport {
    pub kind: ReportKind,
    pub webhook_id: WebhookId,
    pub name: Option<Name>,
    /// Without its query, which may hold a credential.
    pub url: String,
    /// The first of the webhook's types.
    pub event_type: TypePattern,
    pub cause: MissedCause,
    pub missed: MissedCount,
    pub created_at: Time,
}

impl OwedReport {
    pub fn of_missed(
        webhook: &Webhook,
        cause: MissedCause,
        missed: MissedCount,
        now: Time,
        keep: Duration,
    ) -> Self {
        let report = MissedReport {
            kind: ReportKind::Missed,
            webhook_id: webhook.webhook_id.clone(),
            name: webhook.settings.name.clone(),
            url: without_query(&webhook.settings.destination.to_string()).to_owned(),
            event_type: webhook.settings.event_types.first().clone(),
            cause,
            missed,
            created_at: now,
        };
        let report_id = format!("{}-{}-missed", webhook.webhook_id, now.millis());
        Self::new(
            webhook.company_id.clone(),
            report_id,
            Report::Missed(report),
            keep,
        )
    }
}

impl MissedReport {
    pub(super) fn title(&self, language: Language) -> String {
        let webhook = name_in_title(self.name.as_ref(), &self.event_type);
        language.pick(
            format!("Entregas que não chegaram: {webhook}"),
            format!("Missed deliveries: {webhook}"),
        )
    }

    pub(super) fn paragraphs(&self, language: Language) -> Vec<String> {
        let Self {
            webhook_id,
            event_type,
            url,
            ..
        } = self;
        let since = time_in_words(self.missed.since, language);
        let count = self.missed.count;
        let count = if self.missed.may_be_more {
            language.pick(format!("{count} ou mais"), format!("{count} or more"))
        } else {
            count.to_string()
        };
        let what = language.pick(
            format!(
                "Entregas que não chegaram ao webhook {webhook_id} ({event_type}): {count}. A mais \
                 antiga é de {since}. URL: {url}"
            ),
            format!(
                "Deliveries that did not reach webhook {webhook_id} ({event_type}): {count}. The \
                 oldest is of {since}. URL: {url}"
            ),
        );
        let next = language.pick(
            "Para recuperá-las antes que expirem, abra o webhook no Painel do desenvolvedor e \
             escolha Reenviar. Se não precisa delas, escolha Dispensar.",
            "To recover them before they expire, open the webhook in the developer panel and \
             choose Resend. If you do not need them, choose Dismiss.",
        );
        vec![
            self.cause.sentence(language).to_owned(),
            what,
            next.to_owned(),
        ]
    }
}

impl MissedCause {
    pub fn sentence(self, language: Language) -> &'static str {
        match self {
            Self::ServerIsBack => language.pick(
                "O servidor voltou a responder, mas algumas entregas foram abandonadas enquanto \
                 ele falhava.",
                "The server is back, but some deliveries were abandoned while it was failing.",
            ),
            Self::WaitedTooLong => language.pick(
                "Os eventos chegam mais depressa do que este webhook os recebe, e algumas entregas \
                 foram abandonadas depois de esperar demais pela vez. Aumente os limites do \
                 webhook, ou faça o servidor responder mais depressa.",
                "Events come faster than this webhook takes them, and some deliveries were \
                 abandoned after waiting too long for their turn. Raise the webhook's limits, or \
                 have the server answer faster.",
            ),
            Self::NotResent => language.pick(
                "O webhook está ativo, mas algumas entregas anteriores continuam sem chegar.",
                "The webhook is active, but some earlier deliveries have still not got through.",
            ),
            Self::CatchUpLeftSome => language.pick(
                "O que havia ficado para trás foi reenviado, mas nem tudo chegou.",
                "What was missed has been resent, but not all of it got through.",
            ),
        }
    }
}
