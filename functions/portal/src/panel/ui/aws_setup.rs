//! What a company needs to make the role through which a webhook sends to its AWS account.

use maud::{Markup, html};
use pombo_shared::operations::webhooks::AwsSetup;
use serde_json::Value;

use crate::panel::session::visit::Visit;

/// The role's name prefix, the external id and the two policies, each with a copy button.
pub(crate) fn role_instructions(visit: &Visit, setup: &AwsSetup) -> Markup {
    let value = |id: &str, label: &str, text: &str| {
        html! {
            div.field role="group" aria-labelledby={ (id) "-label" } {
                strong id={ (id) "-label" } { (label) }
                div.secret { code id=(id) { (text) } (visit.copy_button(text)) }
            }
        }
    };
    let policy = |id: &str, label: &str, policy: &Value| {
        let text = format!("{policy:#}");
        html! {
            div role="group" aria-labelledby={ (id) "-label" } {
                div.heading { strong id={ (id) "-label" } { (label) } (visit.copy_button(&text)) }
                pre id=(id) tabindex="0" { (text) }
            }
        }
    };

    let advice = visit.say(
        "No IAM da conta que tem a fila, o tópico ou o barramento, crie uma role com estas duas \
         políticas. A de confiança já traz o seu ID externo.",
        "In IAM, in the account that has the queue, topic or bus, create a role with these two \
         policies. The trust policy already holds your external id.",
    );
    let own_key = visit.say(
        "Se o destino é cifrado com uma chave sua, permita também kms:GenerateDataKey e \
         kms:Decrypt nela.",
        "If the destination is encrypted with a key of your own, also allow kms:GenerateDataKey \
         and kms:Decrypt on that key.",
    );
    let prefix = visit.say("Início do nome da role", "Start of the role's name");
    let external_id = visit.say("Seu ID externo", "Your external id");
    let trust = visit.say("Política de confiança", "Trust policy");
    let permissions = visit.say("Política de permissões", "Permissions policy");
    html! {
        p { (advice) }
        (value("role-prefix", prefix, setup.role_prefix))
        (value("external-id", external_id, &setup.external_id))
        (policy("trust-policy", trust, &setup.trust_policy))
        (policy("role-policy", permissions, &setup.policy))
        p.faint { (own_key) }
    }
}
