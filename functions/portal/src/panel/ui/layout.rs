//! What surrounds every page: the head, the bar at the top, and the footer.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use pombo_shared::{
    base::{language::Language, text::printable_lines},
    rules::{account::profile::Profile, settings::portal::Brand},
};

use super::{parts::attribute_if, view::View};
use crate::panel::session::{stranger::Stranger, visit::Visit};

/// The whole page for a member who is signed in, with their account and the navigation.
pub(crate) fn for_member(visit: &Visit, unread: usize, view: View) -> Response {
    let layout = Layout {
        brand: &visit.services.settings.brand,
        profile: visit.profile.as_ref(),
        language: visit.language,
        controls: html! { (account(visit)) (navigation(visit, view.section, unread)) },
    };
    layout.around(view)
}

/// The whole page for someone who is not signed in.
pub(crate) fn for_stranger(stranger: &Stranger, view: View) -> Response {
    let layout = Layout {
        brand: &stranger.services.settings.brand,
        profile: stranger.profile.as_ref(),
        language: stranger.language,
        controls: Markup::default(),
    };
    layout.around(view)
}

/// The member's name, and the buttons that switch language and sign out.
fn account(visit: &Visit) -> Markup {
    let who = match &visit.member.name {
        Some(name) => name.as_str(),
        None => visit.member.email.as_str(),
    };
    let other_language = visit.say(Language::English, Language::Portuguese);
    html! {
        div.account {
            span.who { (who) }
            @if !visit.can_manage() { span.badge { (visit.say("Somente leitura", "Read only")) } }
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

fn navigation(visit: &Visit, current: &str, unread: usize) -> Markup {
    let sections = [
        ("/webhooks", "Webhooks"),
        ("/logs", "Logs"),
        ("/events", visit.say("Eventos", "Events")),
        ("/guide", visit.say("Guia", "Guide")),
        ("/api-keys", visit.say("Chaves de API", "API keys")),
        ("/audit", visit.say("Auditoria", "Audit")),
        ("/notifications", visit.say("Notificações", "Notifications")),
    ];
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
        }
    }
}

struct Layout<'a> {
    brand: &'a Brand,
    profile: Option<&'a Profile>,
    language: Language,
    /// What the bar at the top has after the brand.
    controls: Markup,
}

impl Layout<'_> {
    fn around(&self, view: View) -> Response {
        let skip = self.language.pick("Ir para o conteúdo", "Skip to content");
        let page = html! {
            (DOCTYPE)
            html lang=(self.language) {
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

    fn header(&self) -> Markup {
        html! {
            header {
                div.bar {
                    a.brand href="/" {
                        @if let Some(logo) = self.logo() { img src=(logo) alt=""; }
                        span { (self.product()) }
                        @if let Some(company) = self.company() { span.company { (company) } }
                    }
                    (self.controls)
                }
            }
        }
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

    /// The brand's logo. Pombo's own stands in only where the brand has no name either.
    fn logo(&self) -> Option<&str> {
        match (&self.brand.logo_url, &self.brand.name) {
            (Some(url), _) => Some(url.as_str()),
            (None, None) => Some("/assets/pombo.svg"),
            (None, Some(_)) => None,
        }
    }
}
