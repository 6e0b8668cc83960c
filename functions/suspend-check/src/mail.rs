//! The mail of a report, as text and as HTML.

use maud::{DOCTYPE, html};
use pombo_shared::{
    aws::mailer::Mail,
    base::{ids::CompanyId, language::Language, text::printable},
    rules::{account::profile::Profile, notice::Report, settings::portal::Brand},
};

/// `unattended` names the company when the mail goes to the operator for want of anyone else.
pub(crate) fn compose(
    report: &Report,
    language: Language,
    unattended: Option<&CompanyId>,
    brand: &Brand,
    profile: Option<&Profile>,
) -> Mail {
    let title = report.title(language);
    let company = profile.map(|profile| printable(profile.name.as_str()));
    let sender = brand
        .name
        .as_deref()
        .into_iter()
        .chain(company.as_deref())
        .collect::<Vec<_>>()
        .join(" · ");
    let subject = if sender.is_empty() {
        title.clone()
    } else {
        format!("[{sender}] {title}")
    };
    let links = [
        (
            language.pick("Abrir o painel", "Open the panel"),
            profile.and_then(|profile| profile.return_url.as_ref()),
        ),
        (language.pick("Ajuda", "Help"), brand.help_url.as_ref()),
    ];
    let links: Vec<_> = links
        .into_iter()
        .filter_map(|(label, url)| Some((label, url?)))
        .collect();
    let band = brand
        .color
        .as_ref()
        .map(|color| format!("border-bottom: 3px solid {color}; padding-bottom: 8px"));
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
                @if let Some(logo) = &brand.logo_url { img src=(logo) alt="" height="32"; }
                @if !sender.is_empty() { p style=[band] { strong { (sender) } } }
                h1 style="font-size: 20px" { (title) }
                @for paragraph in &paragraphs { p { (paragraph) } }
                @for (label, url) in &links { p { a href=(url) { (label) } } }
                p style="font-size: 13px; color: #5b6675" { (why_you) }
            }
        }
    };
    let links = links.iter().map(|(label, url)| format!("{label}: {url}"));
    let text: Vec<_> = Some(sender)
        .filter(|it| !it.is_empty())
        .into_iter()
        .chain(paragraphs)
        .chain(links)
        .chain([why_you])
        .collect();
    Mail {
        text: text.join("\n\n") + "\n",
        html: html.into_string(),
        subject,
    }
}
