//! A report, put into words for one reader.

use super::{ReportKind, StreakReport};
use crate::base::{language::Language, text::printable};

impl StreakReport {
    pub fn title(&self, language: Language) -> String {
        let webhook = self
            .name
            .as_ref()
            .map_or_else(|| self.event_type.to_string(), |name| printable(name.as_str()).into_owned());
        match self.kind {
            ReportKind::Warning => language.pick(
                format!("Webhook prestes a ser suspenso: {webhook}"),
                format!("Webhook about to be suspended: {webhook}"),
            ),
            ReportKind::Suspended => {
                language.pick(format!("Webhook suspenso: {webhook}"), format!("Webhook suspended: {webhook}"))
            }
        }
    }

    pub fn paragraphs(&self, language: Language) -> [String; 3] {
        let Self { webhook_id, url, event_type, abandoned, .. } = self;
        let format = language.pick("%d/%m/%Y %H:%M UTC", "%Y-%m-%d %H:%M UTC");
        let [since, suspends_at] =
            [self.since, self.suspends_at].map(|time| time.timestamp().strftime(format).to_string());
        let what = language.pick(
            format!(
                "O webhook {webhook_id} ({event_type}) falha desde {since}. Entregas abandonadas: {abandoned}. URL: {url}"
            ),
            format!(
                "Webhook {webhook_id} ({event_type}) has been failing since {since}. Abandoned deliveries: {abandoned}. URL: {url}"
            ),
        );
        let why = format!("{} {}", language.pick("Último erro:", "Last error:"), self.last_failure.sentence(language));
        let next = match self.kind {
            ReportKind::Warning => language.pick(
                format!(
                    "Ele será suspenso em {suspends_at}, a menos que uma entrega ou um teste dê certo antes disso."
                ),
                format!("It will be suspended at {suspends_at}, unless a delivery or a test succeeds before then."),
            ),
            ReportKind::Suspended => language
                .pick(
                    "Ele foi suspenso, e os novos eventos ficam retidos. Para recuperar: corrija o servidor, envie um teste, escolha Reativar no Painel do desenvolvedor e reenvie o que ficou para trás.",
                    "It is now suspended, and new events are held. To recover: fix the server, send a test, choose Reactivate in the developer panel, and resend what was missed.",
                )
                .to_owned(),
        };
        [what, why, next]
    }
}
