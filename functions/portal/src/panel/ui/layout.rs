//! The frame around every page.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use pombo_shared::{
    base::{language::Language, names::Name, text::printable_lines},
    rules::{account::profile::Profile, settings::portal::Brand},
};
use url::Url;

use super::view::View;
use crate::panel::session::{stranger::Stranger, visit::Visit};

pub(crate) fn framed(visit: &Visit, unread: usize, view: View) -> Response {
    let tabs = [
        ("/webhooks", "Webhooks"),
        ("/logs", "Logs"),
        ("/events", visit.say("Eventos", "Events")),
        ("/guide", visit.say("Guia", "Guide")),
        ("/api-keys", visit.say("Chaves de API", "API keys")),
        ("/audit", visit.say("Auditoria", "Audit")),
        ("/notifications", visit.say("Notificações", "Notifications")),
    ];
    let other = visit.say(Language::English, Language::Portuguese);
    let top = html! {
        div.account {
            span.who { (visit.member.name.as_ref().map_or(visit.member.email.as_str(), Name::as_str)) }
            @if !visit.can_manage() { span.badge { (visit.say("Somente leitura", "Read only")) } }
            form method="post" action="/language" {
                (visit.csrf())
                input type="hidden" name="back" value=(visit.address);
                button.link name="language" value=(other) lang=(other) { (other.pick("Português", "English")) }
            }
            form method="post" action="/sign-out" { (visit.csrf()) button.link { (visit.say("Sair", "Sign out")) } }
        }
        nav aria-label=(visit.say("Seções", "Sections")) {
            @for (address, label) in tabs {
                a href=(address) aria-current=[(address == view.section).then_some("page")] {
                    (label)
                    @if address == "/notifications" && unread > 0 {
                        " " span.count title=(visit.say("não lidas", "unread")) { (unread) }
                    }
                }
            }
        }
    };
    document(
        &visit.services.settings.brand,
        visit.profile.as_ref(),
        visit.language,
        &top,
        view,
    )
}

/// For someone who is not signed in.
pub(crate) fn alone(stranger: &Stranger, view: View) -> Response {
    let Stranger {
        services,
        language,
        profile,
    } = stranger;
    document(
        &services.settings.brand,
        profile.as_ref(),
        *language,
        &Markup::default(),
        view,
    )
}

fn document(
    brand: &Brand,
    profile: Option<&Profile>,
    language: Language,
    top: &Markup,
    view: View,
) -> Response {
    let panel = language.pick("Painel do desenvolvedor", "Developer panel");
    let (product, company) = (
        brand.name.as_deref().unwrap_or(panel),
        profile.map(|profile| profile.name.as_str()),
    );
    let logo = brand
        .logo_url
        .as_ref()
        .map(Url::as_str)
        .or(brand.name.is_none().then_some("/assets/pombo.svg"));
    let page = html! {
        (DOCTYPE)
        html lang=(language) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (view.title) @if let Some(company) = company { " · " (company) } " · " (product) }
                link rel="icon" href=(logo.unwrap_or("/assets/dot.svg"));
                link rel="stylesheet" href="/assets/panel.css";
                @if brand.color.is_some() { link rel="stylesheet" href="/assets/brand.css"; }
                script defer src="/assets/panel.js" {}
                @if view.is_waiting { noscript { meta http-equiv="refresh" content="3"; } }
            }
            body {
                a.skip href="#main" { (language.pick("Ir para o conteúdo", "Skip to content")) }
                header { div.bar { a.brand href="/" {
                            @if let Some(logo) = logo { img src=(logo) alt=""; }
                            span { (product) }
                            @if let Some(company) = company { span.company { (company) } }
                        } (top) } }
                main #main data-waiting[view.is_waiting] {
                    div.heading { div { h1 { (view.title) } (view.lead) } div.actions { (view.actions) } }
                    (view.content)
                }
                @if let Some(url) = &brand.help_url {
                    footer { a href=(url) target="_blank" rel="noopener" { (language.pick("Ajuda", "Help")) } }
                }
            }
        }
    };
    // Names, ids and replies are other people's text, wherever on the page they stand.
    (
        view.status,
        Html(printable_lines(&page.into_string()).into_owned()),
    )
        .into_response()
}
