//! Small pieces that many pages use.

use maud::{Markup, html};
use pombo_shared::{
    base::time::Time,
    rules::{account::audit::Actor, event::EventType},
};

use crate::{http::url_encoded::UrlEncoded, panel::session::visit::Visit};

/// Shown in UTC until the script puts it in the reader's zone.
pub(crate) fn moment(time: Time) -> Markup {
    html! { time datetime=(time) { (time.timestamp().strftime("%Y-%m-%d %H:%M:%S UTC")) } }
}

/// The script indents it for reading, without touching its numbers or escapes.
pub(crate) fn json_block(json: &str) -> Markup {
    html! { pre tabindex="0" data-json { (json) } }
}

pub(crate) fn empty(title: &str, advice: &str, action: Markup) -> Markup {
    html! { div.card.empty { h2 { (title) } p { (advice) } (action) } }
}

impl Visit {
    pub(crate) fn csrf(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.session.csrf_token()); }
    }

    pub(crate) fn post_button(&self, action: &str, class: &str, label: &str) -> Markup {
        html! { form method="post" action=(action) { (self.csrf()) button class=(class) { (label) } } }
    }

    /// Asks before something that cannot be undone.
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

    pub(crate) fn copy_button(&self, text: &str) -> Markup {
        // Encoded, so that what is copied is exact even where the page spells a character out.
        let text: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
        html! {
            button type="button" data-copy=(text) data-done=(self.say("Copiado", "Copied")) {
                (self.say("Copiar", "Copy"))
            }
        }
    }

    pub(crate) fn label_of<'a>(&self, event_type: &'a EventType) -> &'a str {
        let built_in = self.services.settings.intake.preset.built_in(event_type);
        built_in.map_or(event_type.name(), |entry| entry.label_in(self.language))
    }

    /// An entry for a list of facts.
    pub(crate) fn outbound_addresses(&self) -> Markup {
        let networks = &self.services.settings.portal.outbound_addresses;
        html! {
            @if !networks.is_empty() {
                div.wide {
                    dt { (self.say("As requisições partem de", "Requests come from")) }
                    dd {
                        @for network in networks {
                            @let is_one = network.prefix_len() == network.max_prefix_len();
                            code.chip { @if is_one { (network.addr()) } @else { (network) } } " "
                        }
                    }
                }
            }
        }
    }

    pub(crate) fn actor(&self, actor: &Actor) -> String {
        match actor {
            Actor::Member { email } => email.to_string(),
            Actor::Key { name, .. } => {
                format!("{} {}", self.say("chave de API", "API key"), name.as_str())
            }
            Actor::Operator => self
                .services
                .settings
                .brand
                .name
                .as_deref()
                .unwrap_or(self.say("operador", "operator"))
                .to_owned(),
        }
    }

    pub(crate) fn older(&self, path: &str, filter: &UrlEncoded, cursor: Option<&String>) -> Markup {
        html! {
            @if let Some(cursor) = cursor {
                a.button href={ (path) "?" (filter.clone().with("cursor", cursor).encoded()) } {
                    (self.say("Mais antigas", "Older"))
                }
            }
        }
    }
}
