//! The form's OAuth, client certificate and trusted authority.
//!
//! Each is saved whole or not at all. The form cannot show a saved secret, so one whose fields were
//! not touched is left out of the arguments.

use maud::{Markup, html};
use pombo_shared::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted_name},
    },
    operations::views::{OAuthView, WebhookView},
    reasons,
    rules::webhook::oauth::AuthMethod,
};
use serde_json::{Map, Value, json};

use crate::{
    http::url_encoded::UrlEncoded,
    panel::ui::{form::Form, proof_parts::certificate_summary},
};

reasons! {
    enum BadProofFields {
        RemovedAndGiven: Invalid =>
            "escolha entre Remover e novos valores", "choose either Remove or new values";
        NotAPair { line: usize }: Invalid =>
            "a linha {line} deve ter a forma nome=valor", "line {line} must be name=value";
        NoValue { name: Quoted }: Invalid =>
            "informe o valor de {name}, ou apague a sua linha",
            "give the value of {name}, or delete its line";
        Repeated { name: Quoted }: Invalid => "{name} se repete", "{name} is repeated";
    }
}

/// One argument, and the fields that it is made from.
pub(super) struct Proof {
    pub(super) argument: &'static str,
    pub(super) fields: &'static [&'static str],
    read: fn(&UrlEncoded) -> Result<Value, Refusal>,
}

const OAUTH: Proof = Proof {
    argument: "oauth",
    fields: &[
        "tokenUrl",
        "clientId",
        "clientSecret",
        "scope",
        "params",
        "inBody",
    ],
    read: read_oauth,
};
const CERTIFICATE: Proof = Proof {
    argument: "clientCertificate",
    fields: &["certificate", "privateKey"],
    read: |typed| {
        Ok(json!({"certificate": typed.get("certificate"), "privateKey": typed.get("privateKey")}))
    },
};
const AUTHORITY: Proof = Proof {
    argument: "trustedAuthority",
    fields: &["trustedAuthority"],
    read: |typed| Ok(json!(typed.get("trustedAuthority"))),
};
pub(super) const PROOFS: [Proof; 3] = [OAUTH, CERTIFICATE, AUTHORITY];

impl Proof {
    /// The argument's new value, which is null to remove it. `None` if the user left it alone.
    pub(super) fn change(
        &self,
        typed: &UrlEncoded,
        opening: &UrlEncoded,
    ) -> Option<Result<Value, Refusal>> {
        let is_touched = |field: &&str| !lines(typed.get(field)).eq(lines(opening.get(field)));
        let is_given = |field: &&str| is_touched(field) && !typed.get(field).trim().is_empty();

        let change = if !typed.has(&self.removal()) {
            self.fields
                .iter()
                .any(is_touched)
                .then(|| (self.read)(typed))?
        } else if self.fields.iter().any(is_given) {
            Err(BadProofFields::RemovedAndGiven.into())
        } else {
            Ok(Value::Null)
        };
        Some(change.map_err(|cause| cause.about(self.argument)))
    }

    /// Whether its part of the form holds something that the user should see.
    pub(super) fn is_in_use(&self, form: &Form) -> bool {
        let shows = |field: &str| form.typed.has(field) || form.error_id(field).is_some();
        shows(self.argument) || shows(&self.removal()) || self.fields.iter().any(|it| shows(it))
    }

    /// The name of its checkbox "Remove".
    fn removal(&self) -> String {
        format!("remove.{}", self.argument)
    }

    /// Its part of the form. `saved` describes what the webhook has now, if anything.
    fn section(&self, form: &Form, title: &str, saved: Option<Markup>, fields: Markup) -> Markup {
        let remove = form.visit.say("Remover", "Remove");
        html! {
            details.step id=(self.argument) open[saved.is_some() || self.is_in_use(form)] {
                summary { (title) }
                div.stack {
                    // A proof with one field has its refusal beside that field.
                    @if !self.fields.contains(&self.argument) { (form.error(self.argument)) }
                    @if let Some(saved) = saved {
                        div { p.faint { (saved) } (form.check(&self.removal(), remove)) }
                    }
                    (fields)
                }
            }
        }
    }
}

/// A text's lines, less the blank ones and the spaces and line ends that a browser may change.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// Adds what may be shown of saved OAuth settings to a form's fields.
pub(super) fn with_oauth(fields: UrlEncoded, oauth: &OAuthView) -> UrlEncoded {
    let params: Vec<_> = oauth
        .param_names
        .iter()
        .map(|name| format!("{name}="))
        .collect();
    let is_in_body = oauth.method == AuthMethod::Post;
    fields
        .with("tokenUrl", &oauth.token_url)
        .with("clientId", &oauth.client_id)
        .with("scope", oauth.scope.as_deref().unwrap_or_default())
        .with("params", params.join("\n"))
        .with("inBody", if is_in_body { "on" } else { "" })
}

fn read_oauth(typed: &UrlEncoded) -> Result<Value, Refusal> {
    let params = read_params(typed.get("params")).map_err(|cause| cause.about("params"))?;
    Ok(json!({
        "tokenUrl": typed.get("tokenUrl").trim(),
        "clientId": typed.get("clientId"),
        "clientSecret": typed.get("clientSecret"),
        "scope": typed.get("scope"),
        "params": params,
        "method": if typed.has("inBody") { "post" } else { "basic" },
    }))
}

/// Reads lines of `name=value`. A line with no value is refused: that is how a saved parameter is
/// shown, and saving it so would lose its value.
fn read_params(text: &str) -> Result<Map<String, Value>, Refusal> {
    let mut params = Map::new();
    for (line, pair) in (1..).zip(text.lines()) {
        if pair.trim().is_empty() {
            continue;
        }
        let (key, value) = pair.split_once('=').unwrap_or_default();
        let (key, value) = (key.trim(), value.trim());
        if key.is_empty() {
            return Err(BadProofFields::NotAPair { line }.into());
        }

        let name = quoted_name(key);
        if value.is_empty() {
            return Err(BadProofFields::NoValue { name }.into());
        }
        if params.insert(key.to_owned(), json!(value)).is_some() {
            return Err(BadProofFields::Repeated { name }.into());
        }
    }
    Ok(params)
}

/// The three parts of the form.
pub(super) fn proof_fields(form: &Form, saved: Option<&WebhookView>) -> Markup {
    html! {
        (oauth_section(form, saved))
        (certificate_section(form, saved))
        (authority_section(form, saved))
    }
}

fn oauth_section(form: &Form, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
    let how_to_change = visit.say(
        "Está em uso. Para mudar algo, informe de novo o client secret e os valores dos \
         parâmetros.",
        "It is in use. To change any of it, give the client secret and the parameters' values \
         again.",
    );
    let saved = saved.and_then(|it| it.oauth.as_ref());

    let token_label = visit.say("Endpoint do token", "Token endpoint");
    let token_hint = visit.say(
        "Pedimos ali um token com client credentials, e o enviamos como Authorization: Bearer.",
        "A token is fetched there with client credentials, and sent as Authorization: Bearer.",
    );
    let secret_hint = visit.say(
        "Não é exibido depois de salvo.",
        "It is not shown once it is saved.",
    );
    let params_label = visit.say("Mais parâmetros (opcional)", "More parameters (optional)");
    let params_hint = visit.say(
        "Um por linha. Os valores não são exibidos depois de salvos.",
        "One on each line. Values are not shown once they are saved.",
    );
    let in_body = visit.say(
        "Enviar o id e o secret no corpo, e não em um cabeçalho",
        "Send the id and the secret in the body, and not in a header",
    );
    let fields = html! {
        (form.text("tokenUrl", token_label, token_hint))
        (form.text("clientId", "Client id", ""))
        (form.text("clientSecret", "Client secret", secret_hint))
        (form.text("scope", visit.say("Escopo (opcional)", "Scope (optional)"), ""))
        (form.code("params", params_label, params_hint, "audience=https://api.example.com"))
        (form.check("inBody", in_body))
    };
    OAUTH.section(
        form,
        "OAuth",
        saved.map(|_| html! { (how_to_change) }),
        fields,
    )
}

fn certificate_section(form: &Form, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
    let saved = saved.and_then(|it| it.client_certificate.as_ref());
    let how_to_change = visit.say(
        ". Para substituí-lo, cole o novo e a sua chave.",
        ". To replace it, paste the new one and its key.",
    );
    let saved = saved.map(|it| html! { (certificate_summary(visit, it)) (how_to_change) });

    let certificate = form.code(
        "certificate",
        visit.say("Certificado", "Certificate"),
        visit.say(
            "Em PEM, seguido da sua cadeia.",
            "In PEM, and followed by its chain.",
        ),
        "-----BEGIN CERTIFICATE-----",
    );
    let key = form.code(
        "privateKey",
        visit.say("Chave privada", "Private key"),
        visit.say(
            "Em PEM, sem senha. Não é exibida depois de salva.",
            "In PEM, with no passphrase. It is not shown once it is saved.",
        ),
        "",
    );
    let title = visit.say(
        "Certificado de cliente (TLS mútuo)",
        "Client certificate (mutual TLS)",
    );
    CERTIFICATE.section(form, title, saved, html! { (certificate) (key) })
}

fn authority_section(form: &Form, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
    let saved = saved.and_then(|it| it.trusted_authority.as_ref());
    let how_to_change = visit.say(
        ". Para substituí-la, cole a nova.",
        ". To replace it, paste the new one.",
    );
    let saved = saved.map(|it| html! { (certificate_summary(visit, it)) (how_to_change) });

    let field = form.code(
        "trustedAuthority",
        visit.say("Certificados da autoridade", "The authority's certificates"),
        visit.say(
            "Em PEM. Substituem as autoridades públicas, só neste webhook.",
            "In PEM. They replace the public authorities, for this webhook alone.",
        ),
        "-----BEGIN CERTIFICATE-----",
    );
    let title = visit.say("Autoridade confiável", "Trusted authority");
    AUTHORITY.section(form, title, saved, field)
}
