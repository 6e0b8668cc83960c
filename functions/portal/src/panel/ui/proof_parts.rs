//! A webhook's OAuth and certificates, as pages show them.

use std::time::Duration;

use maud::{Markup, html};
use pombo_shared::operations::views::{CertificateView, OAuthView, WebhookView};

use super::parts::{code, moment};
use crate::panel::session::visit::Visit;

/// How long before a client certificate expires the warning starts.
const WARNING_AHEAD: Duration = Duration::from_hours(30 * 24);

/// The settings that are not secret.
pub(crate) fn oauth_summary(visit: &Visit, oauth: &OAuthView) -> Markup {
    html! {
        (code(&oauth.client_id)) (visit.say(" em ", " at ")) (code(&oauth.token_url))
        @if let Some(scope) = &oauth.scope { (visit.say(" · escopo ", " · scope ")) (code(scope)) }
        @if !oauth.param_names.is_empty() {
            (visit.say(" · parâmetros ", " · parameters ")) (code(oauth.param_names.join(", ")))
        }
    }
}

pub(crate) fn certificate_summary(visit: &Visit, certificate: &CertificateView) -> Markup {
    html! {
        (code(&certificate.subject))
        (visit.say(" · válido até ", " · valid until ")) (moment(certificate.expires_at))
    }
}

/// Warns of a client certificate that is about to expire, or has.
pub(crate) fn expiry_note(visit: &Visit, webhook: &WebhookView) -> Markup {
    let now = visit.services.now();
    let expiry = webhook.client_certificate.as_ref().map(|it| it.expires_at);
    let Some(expiry) = expiry.filter(|expiry| *expiry <= now + WARNING_AHEAD) else {
        return Markup::default();
    };

    let (tone, text) = if expiry <= now {
        let text = visit.say(
            "O certificado de cliente venceu em ",
            "The client certificate expired at ",
        );
        ("bad", text)
    } else {
        let text = visit.say(
            "O certificado de cliente vence em ",
            "The client certificate expires at ",
        );
        ("warning", text)
    };
    html! {
        p.note.(tone) {
            (text) (moment(expiry)) ". "
            @if visit.can_manage() {
                a href={ "/webhooks/" (webhook.id) "/edit#clientCertificate" } {
                    (visit.say("Substituir", "Replace it"))
                }
            }
        }
    }
}
