//! The notes under a webhook that say what is wrong with it.

use maud::{Markup, html};
use pombo_shared::{
    base::time::Time,
    operations::views::WebhookView,
    rules::webhook::{WebhookStatus, outcome::AttemptOutcome},
};

use super::parts::moment;
use crate::panel::session::visit::Visit;

/// A note on why the webhook gets no events or is failing, and one on its missed deliveries.
/// A healthy webhook has neither.
pub(crate) fn health_notes(visit: &Visit, webhook: &WebhookView) -> Markup {
    let state = if let Some(since) = webhook.suspended_at {
        suspended_note(visit, webhook, since)
    } else if webhook.shadow {
        shadow_note(visit)
    } else if webhook.status == WebhookStatus::Paused {
        paused_note(visit, webhook)
    } else {
        failing_note(visit, webhook)
    };
    html! { (state) (missed_note(visit, webhook)) }
}

fn suspended_note(visit: &Visit, webhook: &WebhookView, since: Time) -> Markup {
    html! {
        p.note.bad {
            (visit.say("Suspenso em ", "Suspended at ")) (moment(since))
            (visit.say(". Os novos eventos ficam retidos. ", ". New events are held. "))
            (errors_link(visit, webhook))
        }
    }
}

/// The alert that leads a suspended webhook's page: what failed, for how long, and what to do.
pub(crate) fn suspension_cause(
    visit: &Visit,
    webhook: &WebhookView,
    last_failure: Option<AttemptOutcome>,
) -> Markup {
    let Some(suspended_at) = webhook.suspended_at else {
        return Markup::default();
    };
    let what_next = visit.say(
        ". Os novos eventos ficam retidos. Corrija a causa e reative o webhook. ",
        ". New events are held. Mend the cause, and then reactivate the webhook. ",
    );
    html! {
        div.alert.bad.cause #cause {
            h2 { (visit.say("Por que foi suspenso", "Why it was suspended")) }
            @if let Some(failure) = last_failure {
                p { strong { (failure.sentence(visit.language)) } }
            }
            @if let Some(streak) = &webhook.streak {
                p {
                    (visit.say("Falhando desde ", "Failing since ")) (moment(streak.since))
                    (visit.say(". Entregas abandonadas: ", ". Abandoned deliveries: "))
                    (streak.abandoned) "."
                }
            }
            p {
                (visit.say("Suspenso em ", "Suspended at ")) (moment(suspended_at))
                (what_next) (errors_link(visit, webhook))
            }
        }
    }
}

fn shadow_note(visit: &Visit) -> Markup {
    let text = visit.say(
        "Este webhook está sendo migrado para cá. Até ser ativado, \
         o sistema anterior faz as entregas.",
        "This webhook is being moved here. Until it is activated, \
         the earlier system makes its deliveries.",
    );
    html! { p.note { (text) } }
}

fn paused_note(visit: &Visit, webhook: &WebhookView) -> Markup {
    let text = visit.say(
        "Os eventos ficam retidos, e podem ser reenviados depois da reativação. ",
        "Events are held, and can be resent after reactivation. ",
    );
    let held = logs_link(webhook, "held", visit.say("Ver retidos", "See held events"));
    html! { p.note.warning { (text) (held) } }
}

/// Says since when the webhook has been failing, and how near it is to a suspension.
fn failing_note(visit: &Visit, webhook: &WebhookView) -> Markup {
    let Some(streak) = &webhook.streak else {
        return Markup::default();
    };
    let rule = &visit.services.settings.suspension;
    html! {
        p.note.warning {
            (visit.say("Falhando desde ", "Failing since ")) (moment(streak.since))
            @if let Some(at) = webhook.suspends_at {
                (visit.say(". Será suspenso em ", ". It will be suspended at ")) (moment(at))
            } @else if let Some(after) = rule.after {
                ". " meter value=(streak.abandoned) max=(rule.after_events) aria-hidden="true" {}
                (streak.abandoned) (visit.say(" de ", " of ")) (rule.after_events)
                (visit.say(
                    " entregas abandonadas para a suspensão, que não vem antes de ",
                    " abandoned deliveries to a suspension, which comes no sooner than ",
                ))
                (moment(streak.since + after))
            }
            ". " (errors_link(visit, webhook))
        }
    }
}

/// Says that deliveries are missed, with the ways to recover or dismiss them.
pub(crate) fn missed_note(visit: &Visit, webhook: &WebhookView) -> Markup {
    let Some(since) = webhook.missed_since else {
        return Markup::default();
    };
    let text = visit.say(
        "Há entregas que não chegaram, desde ",
        "Deliveries have been missed since ",
    );
    let recover = match webhook.status {
        WebhookStatus::Active => html! {
            a href={ "/resend?webhookId=" (webhook.id) } { (visit.say("Reenviar", "Resend")) }
        },
        _ => html! {
            a href={ "/webhooks/" (webhook.id) "/reactivate" } {
                (visit.say("Reativar e reenviar", "Reactivate and resend"))
            }
        },
    };
    html! {
        p.note.bad {
            (text) (moment(since)) ". "
            a href={ "/logs?missed=true&webhookId=" (webhook.id) } {
                (visit.say("Ver quais", "See which"))
            }
            @if visit.can_manage() {
                " · " (recover) " · "
                a href={ "/webhooks/" (webhook.id) "/dismiss-missed" } {
                    (visit.say("Dispensar", "Dismiss"))
                }
            }
        }
    }
}

fn errors_link(visit: &Visit, webhook: &WebhookView) -> Markup {
    logs_link(webhook, "error", visit.say("Ver erros", "See errors"))
}

fn logs_link(webhook: &WebhookView, status: &str, label: &str) -> Markup {
    html! { a href={ "/logs?status=" (status) "&webhookId=" (webhook.id) } { (label) } }
}
