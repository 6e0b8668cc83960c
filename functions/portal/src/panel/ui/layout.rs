//! What surrounds every page: the head, the bar at the top, and the footer.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use pombo_shared::{
    base::{language::Language, names::Name, text::printable_lines},
    operations::sessions::Person,
    rules::{account::profile::Profile, settings::portal::Brand},
};

use super::{parts::attribute_if, view::View};
use crate::panel::session::{appearance::Appearance, stranger::Stranger, visit::Visit};

/// The whole page for someone who is signed in, with their account and the navigation.
pub(crate) fn for_visit(visit: &Visit, unread: usize, view: View) -> Response {
    let layout = Layout {
        brand: &visit.services.settings.brand,
        profile: visit.profile.as_ref(),
        language: visit.language,
        appearance: visit.appearance,
        controls: html! {
            @if !visit.appearance.is_framed { (account(visit)) }
            (navigation(visit, view.section, unread))
        },
    };
    layout.around(view)
}

/// The whole page for someone who is not signed in.
pub(crate) fn for_stranger(stranger: &Stranger, view: View) -> Response {
    let layout = Layout {
        brand: &stranger.services.settings.brand,
        profile: stranger.profile.as_ref(),
        language: stranger.language,
        appearance: stranger.appearance,
        controls: Markup::default(),
    };
    layout.around(view)
}

/// The person's name, and the buttons that switch language and sign out.
fn account(visit: &Visit) -> Markup {
    let who = match &visit.person {
        Person::Member(member) => member
            .name
            .as_ref()
            .map_or(member.email.as_str(), Name::as_str),
        Person::Guest(guest) => guest.label.as_str(),
    };
    let other_language = visit.say(Language::English, Language::Portuguese);
    html! {
        div.account {
            span.who { (who) }
            (read_only_badge(visit))
            form method="post" action="/language" {
                (visit.csrf())
                input type="hidden" name="back" value=(visit.address);
                button.link name="language" value=(other_language) lang=(other_language) {
                    (other_language.pick("Português", "English"))
                }
            }
            form method="post" action="/sign-out" {
                (visit.csrf())
                button.link { (visit.say("Sair", "Sign out")) }
            }
        }
    }
}

fn read_only_badge(visit: &Visit) -> Markup {
    html! { @if !visit.can_manage() { span.badge { (visit.say("Somente leitura", "Read only")) } } }
}

fn navigation(visit: &Visit, current: &str, unread: usize) -> Markup {
    let mut sections = vec![
        ("/webhooks", "Webhooks"),
        ("/logs", "Logs"),
        ("/events", visit.say("Eventos", "Events")),
        ("/event-types", visit.say("Catálogo", "Catalogue")),
        ("/guide", visit.say("Guia", "Guide")),
        ("/api-keys", visit.say("Chaves de API", "API keys")),
        ("/audit", visit.say("Auditoria", "Audit")),
    ];
    if visit.person.member().is_some() {
        sections.push(("/notifications", visit.say("Notificações", "Notifications")));
    }
    html! {
        nav aria-label=(visit.say("Seções", "Sections")) {
            @for (address, label) in sections {
                a href=(address) aria-current=[attribute_if(address == current, "page")] {
                    (label)
                    @if address == "/notifications" && unread > 0 {
                        " " span.count title=(visit.say("não lidas", "unread")) { (unread) }
                    }
                }
            }
            @if visit.appearance.is_framed { (read_only_badge(visit)) }
        }
    }
}

struct Layout<'a> {
    brand: &'a Brand,
    profile: Option<&'a Profile>,
    language: Language,
    appearance: Appearance,
    /// What the bar at the top has after the brand.
    controls: Markup,
}

impl Layout<'_> {
    fn around(&self, view: View) -> Response {
        let skip = self.language.pick("Ir para o conteúdo", "Skip to content");
        let page = html! {
            (DOCTYPE)
            html lang=(self.language) data-theme=(self.appearance.theme())
                data-framed[self.appearance.is_framed] {
                (self.head(&view))
                body {
                    a.skip href="#main" { (skip) }
                    (self.header())
                    main #main data-waiting[view.is_waiting] {
                        div.heading {
                            div { h1 { (view.title) } (view.lead) }
                            div.actions { (view.actions) }
                        }
                        (view.content)
                    }
                    (self.footer())
                }
            }
        };

        // Spell out unprintable characters on the whole page. Names, ids and replies are other
        // people's text, wherever they stand.
        let page = printable_lines(&page.into_string()).into_owned();
        (view.status, Html(page)).into_response()
    }

    fn head(&self, view: &View) -> Markup {
        html! {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title {
                    (view.title)
                    @if let Some(company) = self.company() { " · " (company) }
                    " · " (self.product())
                }
                link rel="icon" href=(self.logo().unwrap_or("/assets/dot.svg"));
                link rel="stylesheet" href="/assets/panel.css";
                @if self.brand.color.is_some() { link rel="stylesheet" href="/assets/brand.css"; }
                script defer src="/assets/panel.js" {}
                @if view.is_waiting { noscript { meta http-equiv="refresh" content="3"; } }
            }
        }
    }

    /// The bar at the top. A frame's has no brand, since the page around it has.
    fn header(&self) -> Markup {
        let brand = html! {
            a.brand href="/" {
                @if let Some(logo) = self.logo() { img src=(logo) alt=""; }
                span { (self.product()) }
                @if let Some(company) = self.company() { span.company { (company) } }
            }
        };
        html! { header { div.bar { @if !self.appearance.is_framed { (brand) } (self.controls) } } }
    }

    fn footer(&self) -> Markup {
        let Some(url) = &self.brand.help_url else {
            return Markup::default();
        };
        let help = self.language.pick("Ajuda", "Help");
        html! { footer { a href=(url) target="_blank" rel="noopener" { (help) } } }
    }

    fn product(&self) -> &str {
        let unbranded = self
            .language
            .pick("Painel do desenvolvedor", "Developer panel");
        self.brand.name.as_deref().unwrap_or(unbranded)
    }

    fn company(&self) -> Option<&str> {
        self.profile.map(|profile| profile.name.as_str())
    }

    /// The brand's logo. Pombo's own stands in only where the brand has no name either. A frame has
    /// none.
    fn logo(&self) -> Option<&str> {
        if self.appearance.is_framed {
            return None;
        }
        match (&self.brand.logo_url, &self.brand.name) {
            (Some(url), _) => Some(url.as_str()),
            (None, None) => Some("/assets/pombo.svg"),
            (None, Some(_)) => None,
        }
    }
}
