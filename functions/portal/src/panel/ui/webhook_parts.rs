//! A webhook, as many pages show it.

use maud::{Markup, html};
use pombo_shared::{
    operations::views::WebhookView,
    rules::{event::type_pattern::TypePattern, webhook::WebhookStatus},
};

use crate::panel::session::visit::Visit;

impl Visit {
    /// The first few of a webhook's types, and how many more it has.
    pub(crate) fn types_of(&self, webhook: &WebhookView) -> String {
        const SHOWN: usize = 3;
        let label = |entry: &TypePattern| match entry {
            TypePattern::Exactly(name) => self.label_of(name).to_owned(),
            TypePattern::StartingWith(start) if start.is_empty() => {
                self.say("Todos os eventos", "All events").to_owned()
            }
            pattern => pattern.to_string(),
        };

        let labels: Vec<_> = webhook.event_types.iter().take(SHOWN).map(label).collect();
        let shown = labels.join(", ");
        match webhook.event_types.len().saturating_sub(SHOWN) {
            0 => shown,
            more => format!("{shown} +{more}"),
        }
    }

    /// A webhook's name as a link, badges for its filter and limits, and its address.
    pub(crate) fn webhook_summary(&self, webhook: &WebhookView) -> Markup {
        html! {
            div.summary {
                a href={ "/webhooks/" (webhook.id) } { strong { (self.name_of(webhook)) } }
                @if !webhook.channels.is_empty() {
                    " " span.faint { (self.say("nos canais ", "on the channels ")) }
                    code.url { (webhook.channels) }
                }
                @if webhook.filter.is_some() {
                    " " span.badge { (self.say("com filtro", "filtered")) }
                }
                @if let Some(pace) = &webhook.per_second {
                    " " span.badge { "≤ " (pace.to_string()) "/s" }
                }
                @if let Some(most) = webhook.max_in_flight {
                    " " span.badge { "≤ " (most) (self.say(" por vez", " at once")) }
                }
                @if webhook.slow {
                    " " span.badge.warning { (self.say("responde devagar", "answers slowly")) }
                }
                @if webhook.name.is_some() { span.faint { " · " (self.types_of(webhook)) } }
                code.url { (self.address_text(webhook.address())) }
            }
        }
    }

    /// A webhook's name, or its types if it has none.
    pub(crate) fn name_of(&self, webhook: &WebhookView) -> String {
        match &webhook.name {
            Some(name) => name.as_str().to_owned(),
            None => self.types_of(webhook),
        }
    }

    pub(crate) fn webhook_badge(&self, webhook: &WebhookView) -> Markup {
        let (tone, status) = match webhook.status {
            WebhookStatus::Active if webhook.suspends_at.is_some() => {
                ("bad", self.say("Quase suspenso", "Near suspension"))
            }
            WebhookStatus::Active if webhook.streak.is_some() => {
                ("warning", self.say("Falhando", "Failing"))
            }
            WebhookStatus::Active => ("good", self.say("Ativo", "Active")),
            WebhookStatus::Suspended => ("bad", self.say("Suspenso", "Suspended")),
            WebhookStatus::Paused | WebhookStatus::Deleted => ("", self.say("Pausado", "Paused")),
        };
        html! { span.badge.(tone) { (status) } }
    }

    /// Says that nothing is resent to a paused or suspended webhook, with a link to reactivate it.
    pub(crate) fn stopped_notice(&self, webhook: &WebhookView) -> Markup {
        let why = match webhook.status {
            WebhookStatus::Active => return Markup::default(),
            WebhookStatus::Suspended => self.say(
                " está suspenso, e nada é reenviado a ele. ",
                " is suspended, so nothing is resent to it. ",
            ),
            _ => self.say(
                " está pausado, e nada é reenviado a ele. ",
                " is paused, so nothing is resent to it. ",
            ),
        };
        html! {
            div.alert.warning {
                p {
                    strong { (self.name_of(webhook)) } (why)
                    @if self.can_manage() {
                        a href={ "/webhooks/" (webhook.id) "/reactivate" } {
                            (self.say("Reativar", "Reactivate"))
                        }
                    }
                }
            }
        }
    }

    /// The text of a link to a back-fill's form.
    pub(crate) fn backfill_label(&self) -> &'static str {
        self.say("Enviar eventos passados", "Send past events")
    }

    /// The "⋮" menu of what can be done with a webhook.
    pub(crate) fn menu(&self, webhook: &WebhookView) -> Markup {
        let label = self.say("Ações: ", "Actions: ");
        html! {
            details.menu {
                summary aria-label={ (label) (self.name_of(webhook)) } { "⋮" }
                div {
                    a href={ "/logs?webhookId=" (webhook.id) } {
                        (self.say("Ver logs", "See logs"))
                    }
                    @if self.can_manage() { (self.manager_menu_items(webhook)) }
                }
            }
        }
    }

    fn manager_menu_items(&self, webhook: &WebhookView) -> Markup {
        let at = |action| format!("/webhooks/{}/{action}", webhook.id);
        html! {
            a href=(at("edit")) { (self.say("Editar", "Edit")) }
            (self.post_button(&at("test"), "", self.say("Enviar teste", "Send test")))
            a href=(at("backfill")) { (self.backfill_label()) }
            a href=(at("secret")) { (self.say("Regenerar Secret", "Regenerate secret")) }
            @if webhook.status == WebhookStatus::Active {
                (self.post_button(&at("pause"), "", self.say("Pausar", "Pause")))
            } @else if !webhook.shadow {
                a href=(at("reactivate")) { (self.say("Reativar", "Reactivate")) }
            }
            a.bad href=(at("delete")) { (self.say("Excluir", "Delete")) }
        }
    }
}
