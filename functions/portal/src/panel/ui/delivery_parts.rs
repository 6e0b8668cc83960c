//! A delivery and its attempts, as many pages show them.

use maud::{Markup, html};
use pombo_shared::{
    operations::views::{AttemptView, DeliveryView, WebhookView},
    rules::delivery::DeliveryStatus,
};

use super::{
    kind::{Kind, is_polled},
    parts::moment,
};
use crate::panel::session::visit::Visit;

impl Visit {
    /// A delivery's row in a log. `webhook` is absent once it is deleted.
    pub(crate) fn delivery_row(
        &self,
        delivery: &DeliveryView,
        webhook: Option<&WebhookView>,
    ) -> Markup {
        let has_failed = matches!(
            delivery.status,
            DeliveryStatus::Retrying | DeliveryStatus::Abandoned | DeliveryStatus::Held
        );
        let can_resend = has_failed && self.can_manage() && webhook.is_some();
        let resend = format!("/logs/{}/resend", delivery.id);
        html! {
            li {
                div.state { (self.status_badge(delivery, webhook)) }
                div.grow {
                    (self.delivery_title(delivery))
                    (destination(self, delivery, webhook))
                }
                div.end {
                    (moment(delivery.created_at))
                    @if let Some(last) = delivery.attempts.last() {
                        span.faint {
                            (self.in_brief(last))
                            (self.say(" · tentativa ", " · attempt ")) (last.number)
                        }
                    }
                    @if can_resend {
                        (self.post_button(&resend, "link", self.say("Reenviar", "Resend")))
                    }
                }
            }
        }
    }

    /// The event's type, as a link to the delivery, and the event's ids.
    fn delivery_title(&self, delivery: &DeliveryView) -> Markup {
        html! {
            a href={ "/logs/" (delivery.id) } { strong { (self.label_of(&delivery.event_type)) } }
            span.faint {
                " · "
                @if delivery.test { (self.say("teste", "test")) } @else { (delivery.event_id) }
                @if let Some(id) = &delivery.external_id { " · " span title="ExternalId" { (id) } }
                @if let (Some(key), Some(number)) = (&delivery.ordering_key, delivery.sequence) {
                    " · " (key.as_str()) " #" (number)
                }
                @if delivery.backfilled { (self.say(" · retroativa", " · back-filled")) }
            }
        }
    }

    /// An attempt's outcome in two or three words.
    fn in_brief(&self, attempt: &AttemptView) -> String {
        if let Some(code) = attempt.status_code {
            return format!("HTTP {code}");
        }
        let is_poll = Kind::of_address(&attempt.url) == Kind::Poll;
        let words = match attempt.error.as_ref().map(|error| error.kind) {
            None if is_poll => self.say("Buscada", "Fetched"),
            None => self.say("Aceita pela AWS", "Taken by AWS"),
            Some("aws") => self.say("Falha na AWS", "Failed at AWS"),
            Some("oauth") => self.say("Sem token OAuth", "No OAuth token"),
            Some("timeout") => self.say("Sem resposta a tempo", "Timed out"),
            Some("dns") => self.say("Nome não encontrado", "Name not found"),
            Some("blocked") => self.say("Endereço não permitido", "Address not allowed"),
            Some("connection") => self.say("Falha de conexão", "Connection failed"),
            Some("tls") => self.say("Falha de TLS", "TLS failed"),
            Some(_) => self.say("Resposta inválida", "Invalid reply"),
        };
        words.to_owned()
    }

    pub(crate) fn status_name(&self, status: DeliveryStatus) -> &'static str {
        match status {
            DeliveryStatus::Pending => self.say("Pendente", "Pending"),
            DeliveryStatus::Retrying => self.say("Tentando de novo", "Retrying"),
            DeliveryStatus::Delivered => self.say("Entregue", "Delivered"),
            DeliveryStatus::Abandoned => self.say("Abandonada", "Abandoned"),
            DeliveryStatus::Held => self.say("Retida", "Held"),
            DeliveryStatus::Cancelled => self.say("Cancelada", "Cancelled"),
            DeliveryStatus::Superseded => self.say("Substituída", "Superseded"),
        }
    }

    pub(crate) fn status_badge(
        &self,
        delivery: &DeliveryView,
        webhook: Option<&WebhookView>,
    ) -> Markup {
        if delivery.waiting_for_turn && !is_polled(webhook) {
            return html! { span.badge { (self.say("Aguardando a vez", "Awaiting its turn")) } };
        }
        self.badge_of(delivery.status, webhook)
    }

    pub(crate) fn badge_of(&self, status: DeliveryStatus, webhook: Option<&WebhookView>) -> Markup {
        if status == DeliveryStatus::Pending && is_polled(webhook) {
            return html! { span.badge { (self.say("Aguarda consulta", "Awaiting a poll")) } };
        }
        let tone = match status {
            DeliveryStatus::Delivered => "good",
            DeliveryStatus::Retrying | DeliveryStatus::Held => "warning",
            DeliveryStatus::Abandoned => "bad",
            DeliveryStatus::Pending | DeliveryStatus::Cancelled | DeliveryStatus::Superseded => "",
        };
        html! { span.badge.(tone) { (self.status_name(status)) } }
    }

    /// An attempt's outcome in a sentence or two: what happened, and what to look at.
    pub(crate) fn in_plain_words(&self, attempt: &AttemptView) -> String {
        let Some(code) = attempt.status_code else {
            let words = match (&attempt.error, Kind::of_address(&attempt.url)) {
                (Some(error), _) => error.message,
                (None, Kind::Poll) => self.say(
                    "Seu programa buscou e confirmou a entrega.",
                    "Your program fetched the delivery, and confirmed it.",
                ),
                (None, _) => self.say("A AWS aceitou a mensagem.", "AWS took the message."),
            };
            return words.to_owned();
        };
        let advice = match code {
            200..=299 => self.say(
                "O servidor aceitou a entrega.",
                "The server accepted the delivery.",
            ),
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
            429 => self.say(
                "O servidor pediu menos requisições.",
                "The server asked for fewer requests.",
            ),
            505 => self.say(
                "O servidor recusou HTTP/1.1, que é necessário. Ative-o ao lado do HTTP/2.",
                "The server refused HTTP/1.1, which is needed. Turn it on beside HTTP/2.",
            ),
            500.. => self.say(
                "O servidor falhou ao processar. Veja os logs dele.",
                "The server failed while handling it. See its logs.",
            ),
            _ => self.say(
                "O servidor recusou a requisição.",
                "The server refused the request.",
            ),
        };
        format!("HTTP {code}. {advice}")
    }
}

/// The webhook's name, and the last attempt's address. Before any attempt, it is the webhook's.
fn destination(visit: &Visit, delivery: &DeliveryView, webhook: Option<&WebhookView>) -> Markup {
    let name = webhook.and_then(|webhook| webhook.name.as_ref());
    let url = match delivery.attempts.last() {
        Some(attempt) => Some(attempt.url.as_str()),
        None => webhook.map(|webhook| webhook.address()),
    };
    html! {
        p.url {
            @if let Some(name) = name { (name.as_str()) " · " }
            @if let Some(url) = url { code { (visit.address_text(url)) } }
        }
    }
}
