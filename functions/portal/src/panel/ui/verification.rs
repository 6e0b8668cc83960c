//! How a receiver verifies a webhook's requests.

use maud::{Markup, html};
use pombo_shared::{
    operations::views::WebhookView,
    rules::signing::{
        Signing,
        scheme::{KeyForm, Scheme, TimeUnit},
        template::Slot,
    },
};

use crate::panel::session::visit::Visit;

/// Whole receivers, which the deployed tests run. The panel shows the parts that they mark as snippets.
const RECEIVERS: [(&str, &str); 3] = [
    ("Node.js", include_str!("../../../receivers/receiver.mjs")),
    ("Python", include_str!("../../../receivers/receiver.py")),
    ("Rust", include_str!("../../../receivers/receiver.rs")),
];

pub(crate) fn how_to_verify(visit: &Visit, webhook: &WebhookView) -> Markup {
    html! {
        div.card.stack {
            h2 { (visit.say("Verifique cada requisição", "Verify each request")) " " span.badge { (webhook.signing) } }
            p.faint {
                (visit.say(
                    "Use os bytes do corpo como chegaram, antes de interpretar o JSON.",
                    "Use the body's bytes as they came, before parsing the JSON.",
                ))
            }
            @if let Some(key) = &webhook.public_key {
                div.secret { code #public-key { (key) } (visit.copy_button(key)) }
                p { (visit.say("Id do endpoint: ", "Endpoint id: ")) code { (webhook.id) } }
                pre tabindex="0" {
                    "# pip install 'standardwebhooks[asymmetric]'\nfrom standardwebhooks import WebhookAsymmetric\n\n"
                    "verifier = WebhookAsymmetric(\"" (webhook.id) "\", [\"" (key) "\"])\n"
                    "event = verifier.verify(raw_body, headers)"
                }
            } @else if webhook.signing != Signing::Custom {
                @for (position, (language, source)) in RECEIVERS.iter().enumerate() {
                    details name="snippet" open[position == 0] {
                        summary { (language) }
                        pre tabindex="0" { (snippet(source, webhook.signing)) }
                    }
                }
            } @else if let Ok(scheme) = visit.services.settings.schemes.get(webhook.signing) {
                (in_words(visit, scheme))
            }
        }
    }
}

fn in_words(visit: &Visit, scheme: &Scheme) -> Markup {
    let key = match scheme.key {
        KeyForm::Text => visit.say("O secret inteiro, como texto", "The whole secret, as text"),
        KeyForm::Base64 => visit.say(
            "O secret após whsec_, decodificado de base64",
            "The secret after whsec_, decoded from base64",
        ),
    };
    let unit = match scheme.timestamp {
        TimeUnit::Seconds => visit.say("segundos Unix", "Unix seconds"),
        TimeUnit::Milliseconds => visit.say("milissegundos Unix", "Unix milliseconds"),
    };
    html! {
        dl.facts {
            div { dt { (visit.say("Texto assinado", "Signed text")) } dd { code { (scheme.signed) } } }
            div {
                dt { "{signature}" } dd { "HMAC-" (scheme.algorithm.to_string().to_uppercase()) ", " (scheme.encoding) }
            }
            div { dt { (visit.say("Chave", "Key")) } dd { (key) } }
            div { dt { "{signatures}" } dd { code { (scheme.each) } } }
            @if scheme.signed.holds(Slot::Timestamp) { div { dt { "{timestamp}" } dd { (unit) } } }
        }
        pre tabindex="0" { @for (name, value) in &scheme.headers { (name) ": " (value) "\n" } }
    }
}

fn snippet(source: &str, signing: Signing) -> String {
    let part = |name: &str| {
        let lines = source
            .lines()
            .skip_while(|line| !line.ends_with(&format!(" snippet: {name}")))
            .skip(1);
        lines
            .take_while(|line| !["# end", "// end"].contains(line))
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .to_owned()
    };
    format!("{}\n\n{}", part("imports"), part(&signing.to_string()))
}
