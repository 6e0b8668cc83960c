//! A report, put into words for one reader.

use super::{Report, ReportKind, StreakReport};
use crate::{
    base::{language::Language, names::Name, text::printable, time::Time},
    rules::event::type_pattern::TypePattern,
};

/// What a title calls a webhook: its name, or else its first type.
pub(super) fn name_in_title(name: Option<&Name>, event_type: &TypePattern) -> String {
    name.map_or_else(
        || event_type.to_string(),
        |name| printable(name.as_str()).into_owned(),
    )
}

pub(super) fn time_in_words(time: Time, language: Language) -> String {
    time.timestamp()
        .strftime(language.pick("%d/%m/%Y %H:%M UTC", "%Y-%m-%d %H:%M UTC"))
        .to_string()
}

impl Report {
    pub fn title(&self, language: Language) -> String {
        match self {
            Self::Streak(report) => report.title(language),
            Self::Missed(report) => report.title(language),
        }
    }

    pub fn paragraphs(&self, language: Language) -> Vec<String> {
        match self {
            Self::Streak(report) => report.paragraphs(language),
            Self::Missed(report) => report.paragraphs(language),
        }
    }
}

impl StreakReport {
    fn title(&self, language: Language) -> String {
        let webhook = name_in_title(self.name.as_ref(), &self.event_type);
        if self.kind == ReportKind::Warning {
            language.pick(
                format!("Webhook prestes a ser suspenso: {webhook}"),
                format!("Webhook about to be suspended: {webhook}"),
            )
        } else {
            language.pick(
                format!("Webhook suspenso: {webhook}"),
                format!("Webhook suspended: {webhook}"),
            )
        }
    }

    fn paragraphs(&self, language: Language) -> Vec<String> {
        let Self {
            webhook_id,
            url,
            event_type,
            abandoned,
            ..
        } = self;
        let since = time_in_words(self.since, language);
        let suspends_at = time_in_words(self.suspends_at, language);
        let what = language.pick(
            format!(
                "O webhook {webhook_id} ({event_type}) falha desde {since}. Entregas abandonadas: \
                 {abandoned}. URL: {url}"
            ),
            format!(
                "Webhook {webhook_id} ({event_type}) has been failing since {since}. Abandoned \
                 deliveries: {abandoned}. URL: {url}"
            ),
        );
        let why = format!(
            "{} {}",
            language.pick("Último erro:", "Last error:"),
            self.last_failure.sentence(language)
        );
        let next = match self.kind {
            ReportKind::Warning => language.pick(
                format!(
                    "Ele será suspenso em {suspends_at}, a menos que uma entrega ou um teste dê \
                     certo antes disso."
                ),
                format!(
                    "It will be suspended at {suspends_at}, unless a delivery or a test succeeds \
                     before then."
                ),
            ),
            _ => language
                .pick(
                    "Ele foi suspenso, e os novos eventos ficam retidos. Para recuperar: corrija o \
                     servidor, envie um teste, escolha Reativar no Painel do desenvolvedor e \
                     reenvie o que ficou para trás.",
                    "It is now suspended, and new events are held. To recover: fix the server, \
                     send a test, choose Reactivate in the developer panel, and resend what was \
                     missed.",
                )
                .to_owned(),
        };
        vec![what, why, next]
    }
}
