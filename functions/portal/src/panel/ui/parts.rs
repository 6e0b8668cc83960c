//! Small pieces that many pages use.

use maud::{Markup, html};
use pombo_shared::{
    base::{names::Name, time::Time},
    operations::views::{AttemptView, DeliveryView, WebhookView},
    rules::{
        delivery::DeliveryStatus,
        event::{EventType, type_pattern::TypePattern},
    },
};

use crate::panel::session::visit::Visit;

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
        let built_in = event_type.built_in().filter(|_| self.services.settings.lists_built_in_types);
        built_in.map_or(event_type.name(), |entry| entry.label_in(self.language))
    }

    /// The first few of a webhook's types.
    pub(crate) fn types_of(&self, webhook: &WebhookView) -> String {
        const SHOWN: usize = 3;
        let label = |entry: &TypePattern| match entry {
            TypePattern::Exactly(name) => self.label_of(name).to_owned(),
            TypePattern::StartingWith(start) if start.is_empty() => {
                self.say("Todos os eventos", "All events").to_owned()
            }
            pattern => pattern.to_string(),
        };
        let shown = webhook.event_types.iter().take(SHOWN).map(label).collect::<Vec<_>>().join(", ");
        match webhook.event_types.len().saturating_sub(SHOWN) {
            0 => shown,
            more => format!("{shown} +{more}"),
        }
    }

    pub(crate) fn webhook_summary(&self, webhook: &WebhookView) -> Markup {
        html! {
            div.summary {
                strong { (self.types_of(webhook)) }
                @if webhook.filter.is_some() { " " span.badge { (self.say("com filtro", "filtered")) } }
                @if let Some(pace) = &webhook.per_second { " " span.badge { "≤ " (pace.to_string()) "/s" } }
                @if let Some(most) = webhook.max_in_flight {
                    " " span.badge { "≤ " (most) (self.say(" por vez", " at once")) }
                }
                @if webhook.slow { " " span.badge.warning { (self.say("responde devagar", "answers slowly")) } }
                @if let Some(name) = webhook.name.as_ref().map(Name::as_str) { span.faint { " · " (name) } }
                code.url { (webhook.url) }
            }
        }
    }

    pub(crate) fn status_name(&self, status: DeliveryStatus) -> &'static str {
        match status {
            DeliveryStatus::Pending => self.say("Pendente", "Pending"),
            DeliveryStatus::Retrying => self.say("Tentando de novo", "Retrying"),
            DeliveryStatus::Delivered => self.say("Entregue", "Delivered"),
            DeliveryStatus::Abandoned => self.say("Abandonada", "Abandoned"),
            DeliveryStatus::Held => self.say("Retida", "Held"),
            DeliveryStatus::Cancelled => self.say("Cancelada", "Cancelled"),
        }
    }

    pub(crate) fn status_badge(&self, delivery: &DeliveryView) -> Markup {
        if delivery.waiting_for_turn {
            return html! { span.badge { (self.say("Aguardando a vez", "Awaiting its turn")) } };
        }
        let tone = match delivery.status {
            DeliveryStatus::Delivered => "good",
            DeliveryStatus::Retrying | DeliveryStatus::Held => "warning",
            DeliveryStatus::Abandoned => "bad",
            DeliveryStatus::Pending | DeliveryStatus::Cancelled => "",
        };
        html! { span.badge.(tone) { (self.status_name(delivery.status)) } }
    }

    /// What happened, and what to look at.
    pub(crate) fn in_plain_words(&self, attempt: &AttemptView) -> String {
        let Some(code) = attempt.status_code else {
            return attempt.error.as_ref().map(|error| error.message.to_owned()).unwrap_or_default();
        };
        let advice = match code {
            200..=299 => self.say("O servidor aceitou a entrega.", "The server accepted the delivery."),
            300..=399 => self.say(
                "Redirecionamentos não são seguidos: cadastre a URL final.",
                "Redirects are not followed: register the final URL.",
            ),
            401 | 403 => self.say(
                "O servidor negou o acesso. Confira o secret, os cabeçalhos e o firewall.",
                "The server denied access. Check the secret, the headers and the firewall.",
            ),
            404 | 405 | 410 => self.say(
                "Nada recebe POST nesta URL. Confira o caminho.",
                "Nothing takes a POST at this URL. Check the path.",
            ),
            429 => self.say("O servidor pediu menos requisições.", "The server asked for fewer requests."),
            500.. => self.say(
                "O servidor falhou ao processar. Veja os logs dele.",
                "The server failed while handling it. See its logs.",
            ),
            _ => self.say("O servidor recusou a requisição.", "The server refused the request."),
        };
        format!("HTTP {code}. {advice}")
    }
}
