//! How a receiver verifies a webhook's requests.

use maud::{Markup, html};
use pombo_shared::{
    operations::views::WebhookView,
    rules::{
        signing::{
            Signing,
            scheme::{KeyForm, Scheme, TimeUnit},
            template::Slot,
        },
        webhook::aws_target::{Resource, Service},
    },
};

use super::{
    custom_verifier::custom_verifiers,
    kind::Kind,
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
    if sends_to_bus(webhook) {
        return why_unsigned(visit);
    }
    let kind = Kind::of(webhook);
    let instructions = if let Some(key) = &webhook.public_key {
        with_public_key(visit, webhook, key)
    } else if webhook.signing != Signing::Custom {
        snippets(
            kind,
            &RECEIVERS.map(|(language, source)| (language, snippet(source, webhook.signing))),
        )
    } else if let Ok(scheme) = visit.services.settings.schemes.get(webhook.signing) {
        html! {
            (snippets(kind, &custom_verifiers(scheme)))
            details name="snippet" {
                summary { (visit.say("Em outra linguagem", "In another language")) }
                div.stack { (in_words(visit, scheme)) }
            }
        }
    } else {
        Markup::default()
    };
    let (title, advice) = match kind {
        Kind::Url => (
            visit.say("Verifique cada requisição", "Verify each request"),
            visit.say(
                "Use os bytes do corpo como chegaram, antes de interpretar o JSON.",
                "Use the body's bytes as they came, before parsing the JSON.",
            ),
        ),
        Kind::Poll => (
            visit.say("Verifique cada entrega", "Verify each delivery"),
            visit.say(
                "Cada item é assinado como um POST. Passe a este código o seu body, em UTF-8, e \
                 os seus headers. Em Node.js, ponha os nomes em minúsculas.",
                "Each item is signed as a POST would be. Give this code its body, in UTF-8, and \
                 its headers. In Node.js, put their names in lower case.",
            ),
        ),
        Kind::Aws => (
            visit.say("Verifique cada mensagem", "Verify each message"),
            visit.say(
                "Passe a este código o corpo da mensagem, e os seus atributos como cabeçalhos. Em \
                 Node.js, ponha os nomes em minúsculas. Uma mensagem pode esperar na fila, então \
                 o timestamp pode ter até 14 dias. No SNS, ative a entrega de mensagens brutas.",
                "Give this code the message's body, and its attributes as the headers. In \
                 Node.js, put their names in lower case. A message may wait in its queue, so \
                 its timestamp may be 14 days old. With SNS, turn on raw message delivery.",
            ),
        ),
    };
    html! {
        div.card.stack {
            h2 {
                (title)
                " " span.badge { (webhook.signing) }
            }
            p.faint { (advice) }
            (instructions)
        }
    }
}

fn sends_to_bus(webhook: &WebhookView) -> bool {
    let resource = webhook.address().parse::<Resource>();
    resource.is_ok_and(|resource| resource.service == Service::Events)
}

fn why_unsigned(visit: &Visit) -> Markup {
    let title = visit.say(
        "Não há assinatura a verificar",
        "There is no signature to verify",
    );
    let why = visit.say(
        "O EventBridge pode reescrever o JSON, então os eventos de um barramento não são \
         assinados, e o secret não é usado. As permissões do barramento decidem quem envia.",
        "EventBridge may write the JSON anew, so events on a bus are not signed, and the secret \
         is not used. The bus's own permissions decide who may send to it.",
    );
    html! { div.card.stack { h2 { (title) } p.faint { (why) } } }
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
fn snippets(kind: Kind, by_language: &[(&str, String)]) -> Markup {
    // The code allows a request 300 seconds, and a message may wait in SQS for 14 days.
    let suited = |source: &str| match kind {
        Kind::Aws => source.replace("<= 300", "<= 1_209_600"),
        Kind::Url | Kind::Poll => source.to_owned(),
    };
    html! {
        @for (position, (language, source)) in by_language.iter().enumerate() {
            details name="snippet" open[position == 0] {
                summary { (language) }
                pre tabindex="0" { (suited(source)) }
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
    // This is `standard` under other names.
    if signing == Signing::Svix {
        return snippet(source, Signing::Standard)
            .replace("Webhook-", "Svix-")
            .replace("webhook-", "svix-")
            .replace("verify_standard", "verify_svix")
            .replace("verifyStandard", "verifySvix");
    }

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
