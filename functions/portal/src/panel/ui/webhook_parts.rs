//! A webhook, as many pages show it.

use maud::{Markup, html};
use pombo_shared::{
    operations::views::WebhookView,
    rules::{event::type_pattern::TypePattern, webhook::WebhookStatus},
};

use super::parts::moment;
use crate::panel::session::visit::Visit;

impl Visit {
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
        let shown = webhook
            .event_types
            .iter()
            .take(SHOWN)
            .map(label)
            .collect::<Vec<_>>()
            .join(", ");
        match webhook.event_types.len().saturating_sub(SHOWN) {
            0 => shown,
            more => format!("{shown} +{more}"),
        }
    }

    pub(crate) fn webhook_summary(&self, webhook: &WebhookView) -> Markup {
        html! {
            div.summary {
                a href={ "/webhooks/" (webhook.id) } { strong { (self.name_of(webhook)) } }
                @if webhook.filter.is_some() { " " span.badge { (self.say("com filtro", "filtered")) } }
                @if let Some(pace) = &webhook.per_second { " " span.badge { "≤ " (pace.to_string()) "/s" } }
                @if let Some(most) = webhook.max_in_flight {
                    " " span.badge { "≤ " (most) (self.say(" por vez", " at once")) }
                }
                @if webhook.slow { " " span.badge.warning { (self.say("responde devagar", "answers slowly")) } }
                @if webhook.name.is_some() { span.faint { " · " (self.types_of(webhook)) } }
                code.url { (webhook.url) }
            }
        }
    }

    pub(crate) fn name_of(&self, webhook: &WebhookView) -> String {
        webhook
            .name
            .as_ref()
            .map_or_else(|| self.types_of(webhook), |name| name.as_str().to_owned())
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

    /// Says why nothing can be resent to it, and leads on.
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
                        a href={ "/webhooks/" (webhook.id) "/reactivate" } { (self.say("Reativar", "Reactivate")) }
                    }
                }
            }
        }
    }

    pub(crate) fn health(&self, webhook: &WebhookView) -> Markup {
        let rule = &self.services.settings.suspension;
        let logs = |status, label| html! { a href={ "/logs?status=" (status) "&webhookId=" (webhook.id) } { (label) } };
        let errors = logs("error", self.say("Ver erros", "See errors"));
        html! {
            @if let Some(since) = webhook.suspended_at {
                p.note.bad {
                    (self.say("Suspenso em ", "Suspended at ")) (moment(since))
                    (self.say(". Os novos eventos ficam retidos. ", ". New events are held. ")) (errors)
                }
            } @else if webhook.shadow {
                p.note { (self.say(
                    "Este webhook está sendo migrado para cá. Até ser ativado, o sistema anterior faz as entregas.",
                    "This webhook is being moved here. Until it is activated, the earlier system makes its deliveries.",
                )) }
            } @else if webhook.status == WebhookStatus::Paused {
                p.note.warning {
                    (self.say(
                        "Os eventos ficam retidos, e podem ser reenviados depois da reativação. ",
                        "Events are held, and can be resent after reactivation. ",
                    ))
                    (logs("held", self.say("Ver retidos", "See held events")))
                }
            } @else if let Some(streak) = &webhook.streak {
                p.note.warning {
                    (self.say("Falhando desde ", "Failing since ")) (moment(streak.since))
                    @if let Some(at) = webhook.suspends_at {
                        (self.say(". Será suspenso em ", ". It will be suspended at ")) (moment(at))
                    } @else if let Some(after) = rule.after {
                        ". " meter value=(streak.abandoned) max=(rule.after_events) aria-hidden="true" {}
                        (streak.abandoned) (self.say(" de ", " of ")) (rule.after_events)
                        (self.say(
                            " entregas abandonadas para a suspensão, que não vem antes de ",
                            " abandoned deliveries to a suspension, which comes no sooner than ",
                        ))
                        (moment(streak.since + after))
                    }
                    ". " (errors)
                }
            }
            (self.missed_note(webhook))
        }
    }

    /// Says that deliveries are missed, with the ways to recover or dismiss them.
    fn missed_note(&self, webhook: &WebhookView) -> Markup {
        let Some(since) = webhook.missed_since else {
            return Markup::default();
        };
        let recover = match webhook.status {
            WebhookStatus::Active => html! {
                a href={ "/resend?webhookId=" (webhook.id) } { (self.say("Reenviar", "Resend")) }
            },
            _ => html! {
                a href={ "/webhooks/" (webhook.id) "/reactivate" } {
                    (self.say("Reativar e reenviar", "Reactivate and resend"))
                }
            },
        };
        html! {
            p.note.bad {
                (self.say("Há entregas que não chegaram, desde ", "Deliveries have been missed since "))
                (moment(since)) ". "
                a href={ "/logs?missed=true&webhookId=" (webhook.id) } {
                    (self.say("Ver quais", "See which"))
                }
                @if self.can_manage() {
                    " · " (recover) " · "
                    a href={ "/webhooks/" (webhook.id) "/dismiss-missed" } { (self.say("Dispensar", "Dismiss")) }
                }
            }
        }
    }

    pub(crate) fn menu(&self, webhook: &WebhookView) -> Markup {
        let at = |action| format!("/webhooks/{}/{action}", webhook.id);
        html! {
            details.menu {
                summary aria-label={ (self.say("Ações: ", "Actions: ")) (self.name_of(webhook)) } { "⋮" }
                div {
                    a href={ "/logs?webhookId=" (webhook.id) } { (self.say("Ver logs", "See logs")) }
                    @if self.can_manage() {
                        a href=(at("edit")) { (self.say("Editar", "Edit")) }
                        (self.post_button(&at("test"), "", self.say("Enviar teste", "Send test")))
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
        }
    }
}
