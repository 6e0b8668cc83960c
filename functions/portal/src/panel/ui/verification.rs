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

use super::{
    custom_verifier::custom_verifiers,
    parts::{code, fact},
};
use crate::panel::session::visit::Visit;

/// Whole receivers, by language, which the deployed tests run. The panel shows the parts that they
/// mark as snippets.
const RECEIVERS: [(&str, &str); 3] = [
    ("Node.js", include_str!("../../../receivers/receiver.mjs")),
    ("Python", include_str!("../../../receivers/receiver.py")),
    ("Rust", include_str!("../../../receivers/receiver.rs")),
];

/// The card that shows how to verify this webhook's signatures in code. The operator's own scheme
/// is also put in words, for other languages.
pub(crate) fn how_to_verify(visit: &Visit, webhook: &WebhookView) -> Markup {
    let instructions = if let Some(key) = &webhook.public_key {
        with_public_key(visit, webhook, key)
    } else if webhook.signing != Signing::Custom {
        snippets(&RECEIVERS.map(|(language, source)| (language, snippet(source, webhook.signing))))
    } else if let Ok(scheme) = visit.services.settings.schemes.get(webhook.signing) {
        html! {
            (snippets(&custom_verifiers(scheme)))
            details name="snippet" {
                summary { (visit.say("Em outra linguagem", "In another language")) }
                div.stack { (in_words(visit, scheme)) }
            }
        }
    } else {
        Markup::default()
    };
    let advice = visit.say(
        "Use os bytes do corpo como chegaram, antes de interpretar o JSON.",
        "Use the body's bytes as they came, before parsing the JSON.",
    );
    html! {
        div.card.stack {
            h2 {
                (visit.say("Verifique cada requisição", "Verify each request"))
                " " span.badge { (webhook.signing) }
            }
            p.faint { (advice) }
            (instructions)
        }
    }
}

fn with_public_key(visit: &Visit, webhook: &WebhookView, key: &str) -> Markup {
    html! {
        div.secret { code #public-key { (key) } (visit.copy_button(key)) }
        p { (visit.say("Id do endpoint: ", "Endpoint id: ")) code { (webhook.id) } }
        pre tabindex="0" {
            "# pip install 'standardwebhooks[asymmetric]'\n"
            "from standardwebhooks import WebhookAsymmetric\n\n"
            "verifier = WebhookAsymmetric(\"" (webhook.id) "\", [\"" (key) "\"])\n"
            "event = verifier.verify(raw_body, headers)"
        }
    }
}

/// The scheme's code in each language, with the first one open.
fn snippets(by_language: &[(&str, String)]) -> Markup {
    html! {
        @for (position, (language, source)) in by_language.iter().enumerate() {
            details name="snippet" open[position == 0] {
                summary { (language) }
                pre tabindex="0" { (source) }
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
    let algorithm = scheme.algorithm.to_string().to_uppercase();
    let signature = format!("HMAC-{algorithm}, {}", scheme.encoding);
    html! {
        dl.facts {
            (fact(visit.say("Texto assinado", "Signed text"), code(&scheme.signed)))
            (fact("{signature}", signature))
            (fact(visit.say("Chave", "Key"), key))
            (fact("{signatures}", code(&scheme.each)))
            @if scheme.signed.holds(Slot::Timestamp) { (fact("{timestamp}", unit)) }
        }
        pre tabindex="0" { @for (name, value) in &scheme.headers { (name) ": " (value) "\n" } }
    }
}

/// A receiver's imports, and its code for one scheme.
fn snippet(source: &str, signing: Signing) -> String {
    let imports = marked_part(source, "imports");
    let verifier = marked_part(source, &signing.to_string());
    format!("{imports}\n\n{verifier}")
}

/// The lines between the comments `snippet: NAME` and `end`.
fn marked_part(source: &str, name: &str) -> String {
    let marker = format!(" snippet: {name}");
    let lines: Vec<_> = source
        .lines()
        .skip_while(|line| !line.ends_with(&marker))
        .skip(1)
        .take_while(|line| !["# end", "// end"].contains(line))
        .collect();
    lines.join("\n").trim().to_owned()
}
