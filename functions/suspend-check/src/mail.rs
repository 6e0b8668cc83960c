//! The mail of a warning or a suspension, as text and as HTML.

use maud::{DOCTYPE, html};
use pombo_shared::{
    aws::mailer::Mail,
    base::{ids::CompanyId, language::Language},
    rules::notice::StreakReport,
};

/// `unattended` names the company when the mail goes to the operator for want of anyone else.
pub(crate) fn compose(report: &StreakReport, language: Language, unattended: Option<&CompanyId>) -> Mail {
    let subject = report.title(language);
    let why_you = match unattended {
        Some(company) => language.pick(
            format!(
                "Você recebe este aviso como operador, porque ninguém gerencia as integrações da empresa {company}."
            ),
            format!("You get this as the operator, because nobody manages the integrations of company {company}."),
        ),
        None => language
            .pick(
                "Você recebe este aviso porque gerencia as integrações da sua empresa.",
                "You get this because you manage your company's integrations.",
            )
            .to_owned(),
    };
    let paragraphs = report.paragraphs(language);
    let html = html! {
        (DOCTYPE)
        html lang=(language) {
            body style="font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 36em; margin: 24px" {
                h1 style="font-size: 20px" { (subject) }
                @for paragraph in &paragraphs { p { (paragraph) } }
                p style="font-size: 13px; color: #5b6675" { (why_you) }
            }
        }
    };
    Mail { text: format!("{}\n\n{why_you}\n", paragraphs.join("\n\n")), html: html.into_string(), subject }
}
