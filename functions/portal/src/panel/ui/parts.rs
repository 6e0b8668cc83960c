//! Small pieces that many pages use.

use std::fmt::Display;

use maud::{Markup, Render, html};
use pombo_shared::{
    base::{ids::NotificationId, time::Time},
    rules::{account::audit::Actor, event::EventType},
};

use crate::{http::url_encoded::UrlEncoded, panel::session::visit::Visit};

/// A time. It is shown in UTC until the script puts it in the reader's zone.
pub(crate) fn moment(time: Time) -> Markup {
    html! { time datetime=(time) { (time.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC")) } }
}

/// A block of JSON. The script indents it for reading, without touching its numbers or escapes.
pub(crate) fn json_block(json: &str) -> Markup {
    html! { pre tabindex="0" data-json { (json) } }
}

/// The card that stands in place of an empty list.
pub(crate) fn empty(title: &str, advice: &str, action: Markup) -> Markup {
    html! { div.card.empty { h2 { (title) } p { (advice) } (action) } }
}

/// An entry in a list of facts, which is a `dl.facts`.
pub(crate) fn fact(label: &str, value: impl Render) -> Markup {
    html! { div { dt { (label) } dd { (value) } } }
}

/// An entry that takes the whole width of a list of facts.
pub(crate) fn wide_fact(label: &str, value: impl Render) -> Markup {
    html! { div.wide { dt { (label) } dd { (value) } } }
}

/// Text in the font of code.
pub(crate) fn code(text: impl Display) -> Markup {
    html! { code { (text) } }
}

/// The value of an optional attribute, such as `aria-current`, that is there only if `is_set`.
pub(crate) fn attribute_if<T>(is_set: bool, value: T) -> Option<T> {
    is_set.then_some(value)
}

impl Visit {
    /// The hidden field that the guard requires of every POST.
    pub(crate) fn csrf(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.session.csrf_token()); }
    }

    /// A form that is just one button.
    pub(crate) fn post_button(&self, action: &str, class: &str, label: &str) -> Markup {
        html! {
            form method="post" action=(action) {
                (self.csrf())
                button class=(class) { (label) }
            }
        }
    }

    /// A card that asks before something that cannot be undone. Its button posts to `action`, and
    /// "Cancel" leads to `back`.
    pub(crate) fn confirmation(
        &self,
        subject: Markup,
        consequence: &str,
        action: &str,
        label: &str,
        back: &str,
    ) -> Markup {
        html! {
            div.card.narrow {
                (subject)
                p { (consequence) }
                div.actions {
                    (self.post_button(action, "danger", label))
                    a.button href=(back) { (self.say("Cancelar", "Cancel")) }
                }
            }
        }
    }

    pub(crate) fn mark_read_button(&self, notification: &NotificationId) -> Markup {
        let action = format!("/notifications/{notification}/read");
        let label = self.say("Marcar como lida", "Mark as read");
        self.post_button(&action, "link", label)
    }

    /// A button with which the script copies `text` to the clipboard.
    pub(crate) fn copy_button(&self, text: &str) -> Markup {
        // Encoded, so that what is copied is exact even where the page spells a character out.
        let text: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
        html! {
            button type="button" data-copy=(text) data-done=(self.say("Copiado", "Copied")) {
                (self.say("Copiar", "Copy"))
            }
        }
    }

    /// A built-in type's label in the member's language, or any other type's name.
    pub(crate) fn label_of<'a>(&self, event_type: &'a EventType) -> &'a str {
        let built_in = self.services.settings.intake.preset.built_in(event_type);
        built_in.map_or(event_type.name(), |entry| entry.label_in(self.language))
    }

    /// The addresses that requests come from, as an entry in a list of facts.
    pub(crate) fn outbound_addresses(&self) -> Markup {
        let networks = &self.services.settings.portal.outbound_addresses;
        if networks.is_empty() {
            return Markup::default();
        }

        let chips = html! {
            @for network in networks {
                @let is_one_address = network.prefix_len() == network.max_prefix_len();
                code.chip { @if is_one_address { (network.addr()) } @else { (network) } } " "
            }
        };
        let label = self.say("As requisições partem de", "Requests come from");
        wide_fact(label, chips)
    }

    /// Names who did something. The operator goes by the brand's name, if there is one.
    pub(crate) fn actor(&self, actor: &Actor) -> String {
        match actor {
            Actor::Member { email } => email.to_string(),
            Actor::Key { name, .. } => {
                format!("{} {}", self.say("chave de API", "API key"), name.as_str())
            }
            Actor::Link { label } => {
                format!("{} ({})", label.as_str(), self.say("por link", "by link"))
            }
            Actor::Operator => {
                let brand = self.services.settings.brand.name.as_deref();
                brand.unwrap_or(self.say("operador", "operator")).to_owned()
            }
        }
    }

    /// The link to a list's next page, if it has one.
    pub(crate) fn older(&self, path: &str, filter: &UrlEncoded, cursor: Option<&String>) -> Markup {
        let Some(cursor) = cursor else {
            return Markup::default();
        };
        let query = filter.clone().with("cursor", cursor).encoded();
        html! { a.button href={ (path) "?" (query) } { (self.say("Mais antigas", "Older")) } }
    }
}
