//! The mail of a report, as text and as HTML.

use maud::{DOCTYPE, html};
use pombo_shared::{
    aws::mailer::Mail,
    base::{ids::CompanyId, language::Language, text::printable},
    rules::{account::profile::Profile, notice::Report, settings::portal::Brand},
};

/// Writes the mail. `unattended` names the company when it has no manager, and the mail goes to the
/// operator instead.
pub(crate) fn compose(
    report: &Report,
    language: Language,
    unattended: Option<&CompanyId>,
    brand: &Brand,
    profile: Option<&Profile>,
) -> Mail {
    let content = Content {
        sender: sender_name(brand, profile),
        title: report.title(language),
        paragraphs: report.paragraphs(language),
        links: links(language, brand, profile),
        footer: footer(language, unattended),
    };
    Mail {
        subject: content.subject(),
        text: content.text(),
        html: content.html(language, brand),
    }
}

/// What a mail says, in either form.
struct Content {
    /// Empty if neither the brand nor the company has a name.
    sender: String,
    title: String,
    paragraphs: Vec<String>,
    links: Vec<Link>,
    footer: String,
}

struct Link {
    label: &'static str,
    url: String,
}

impl Content {
    fn subject(&self) -> String {
        if self.sender.is_empty() {
            self.title.clone()
        } else {
            format!("[{}] {}", self.sender, self.title)
        }
    }

    fn text(&self) -> String {
        let mut blocks = Vec::new();
        if !self.sender.is_empty() {
            blocks.push(self.sender.clone());
        }
        blocks.extend_from_slice(&self.paragraphs);
        for Link { label, url } in &self.links {
            blocks.push(format!("{label}: {url}"));
        }
        blocks.push(self.footer.clone());
        blocks.join("\n\n") + "\n"
    }

    fn html(&self, language: Language, brand: &Brand) -> String {
        let body_style =
            "font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 36em; margin: 24px";
        let sender_style = brand
            .color
            .as_ref()
            .map(|color| format!("border-bottom: 3px solid {color}; padding-bottom: 8px"));

        let page = html! {
            (DOCTYPE)
            html lang=(language) {
                body style=(body_style) {
                    @if let Some(logo) = &brand.logo_url {
                        img src=(logo) alt="" height="32";
                    }
                    @if !self.sender.is_empty() {
                        p style=[sender_style] { strong { (self.sender) } }
                    }
                    h1 style="font-size: 20px" { (self.title) }
                    @for paragraph in &self.paragraphs {
                        p { (paragraph) }
                    }
                    @for link in &self.links {
                        p { a href=(link.url) { (link.label) } }
                    }
                    p style="font-size: 13px; color: #5b6675" { (self.footer) }
                }
            }
        };
        page.into_string()
    }
}

/// The brand's name and the company's, or whichever of them there is.
fn sender_name(brand: &Brand, profile: Option<&Profile>) -> String {
    let mut names = Vec::new();
    if let Some(name) = &brand.name {
        names.push(name.clone());
    }
    if let Some(profile) = profile {
        names.push(printable(profile.name.as_str()).into_owned());
    }
    names.join(" · ")
}

/// The links to the panel and to help, where their addresses are known.
fn links(language: Language, brand: &Brand, profile: Option<&Profile>) -> Vec<Link> {
    let mut links = Vec::new();
    if let Some(url) = profile.and_then(|profile| profile.return_url.as_ref()) {
        links.push(Link {
            label: language.pick("Abrir o painel", "Open the panel"),
            url: url.to_string(),
        });
    }
    if let Some(url) = &brand.help_url {
        links.push(Link {
            label: language.pick("Ajuda", "Help"),
            url: url.to_string(),
        });
    }
    links
}

/// Tells the reader why the mail came to them.
fn footer(language: Language, unattended: Option<&CompanyId>) -> String {
    match unattended {
        Some(company) => language.pick(
            format!(
                "Você recebe este aviso como operador, porque ninguém gerencia as integrações da \
                 empresa {company}."
            ),
            format!(
                "You get this as the operator, because nobody manages the integrations of \
                 company {company}."
            ),
        ),
        None => language
            .pick(
                "Você recebe este aviso porque gerencia as integrações da sua empresa.",
                "You get this because you manage your company's integrations.",
            )
            .to_owned(),
    }
}
