//! The form's page.

use maud::{Markup, html};
use pombo_shared::{
    base::refusal::Refusal,
    operations::{
        error::Error,
        views::WebhookView,
        webhooks::{AwsSetup, GetAwsSetup},
    },
};
use serde_json::json;

use super::{
    changes::{hidden_copies, opening_fields},
    destination::{
        SHOW_SETUP, aws_fields, first_aws_step, kind_links, kind_of_form, polling_note, url_field,
    },
    headers::header_fields,
    proofs::{PROOFS, proof_fields},
    review::{ANYWAY, Review},
    types::type_fields,
};
use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{form::Form, kind::Kind, problem::PageResult, view::View},
    },
};

/// The fields of this kind's form whose refusals are shown beside them.
fn fields(kind: Kind) -> Vec<&'static str> {
    let mut fields = vec![
        "eventTypes",
        "name",
        "channels",
        "filter",
        "metadata",
        "signing",
        "secret",
    ];
    match kind {
        Kind::Url => {
            fields.extend(["url", "headers", "perSecond", "maxInFlight", "latestOnly"]);
            for proof in PROOFS {
                fields.push(proof.argument);
                fields.extend(proof.fields);
            }
        }
        Kind::Aws => fields.extend(["arn", "roleArn", "perSecond", "maxInFlight", "latestOnly"]),
        Kind::Poll => {}
    }
    fields
}

pub(super) fn has_field(kind: Kind, name: &str) -> bool {
    fields(kind).contains(&name)
}

/// What a form that comes back has to say.
pub(super) enum Feedback {
    None,
    Refusals(Vec<Refusal>),
    Review(Review),
}

/// Shows the form with what was `typed` in it. `saved` is the webhook that it edits, if any.
pub(super) async fn page(
    visit: &Visit,
    saved: Option<&WebhookView>,
    typed: &UrlEncoded,
    feedback: Feedback,
) -> PageResult {
    let kind = kind_of_form(visit, saved)?;
    let (mut refusals, review) = match feedback {
        Feedback::None => (Vec::new(), None),
        Feedback::Refusals(refusals) => (refusals, None),
        Feedback::Review(review) => (Vec::new(), Some(review)),
    };
    let setup = match kind {
        Kind::Aws => aws_setup(visit, typed, &mut refusals).await?,
        Kind::Url | Kind::Poll => None,
    };
    let has_role_field = typed.all("roleArn").next().is_some();
    let needs_arn_first = kind == Kind::Aws && setup.is_none() && !has_role_field;

    let edition = visit.services.catalogue().await?;
    let form = Form {
        visit,
        typed,
        refusals,
    };
    let opening = opening_fields(typed, saved);
    let saved_headers: Vec<&str> = opening.all("headerName").collect();

    let catch_up_label = visit.say(
        "Após uma queda ou pausa, reenviar o que ficou para trás",
        "After an outage or a pause, resend what was missed",
    );
    let content = html! {
        form.card.narrow.stack method="post" {
            (visit.csrf())
            (hidden_copies(typed))
            (form.summary(&fields(kind)))
            @if let Some(review) = &review { (review.alert(visit)) }
            @if saved.is_none() { (kind_links(&form, kind)) }
            @if needs_arn_first {
                (first_aws_step(&form))
            } @else {
                @match kind {
                    Kind::Url => (url_field(&form, saved)),
                    Kind::Poll => (polling_note(visit)),
                    Kind::Aws => (aws_fields(&form, setup.as_ref(), saved.is_none())),
                }
                (form.text("name", visit.say("Nome (opcional)", "Name (optional)"), ""))
                (type_fields(&form, &edition.catalogue))
                @if kind == Kind::Url {
                    (header_fields(visit, &saved_headers, typed))
                    (form.error("headers"))
                }
                (form.check("catchUp", catch_up_label))
                details open[uses_advanced_fields(&form, saved)] {
                    summary { (visit.say("Opções avançadas", "Advanced options")) }
                    div.stack { (advanced_fields(&form, kind, saved)) }
                }
                (buttons(&form, review.as_ref()))
            }
        }
    };
    let title = if saved.is_some() {
        visit.say("Editar webhook", "Edit webhook")
    } else {
        visit.say("Novo webhook", "New webhook")
    };
    View::new("/webhooks", title, content)
        .with_status(form.status())
        .show()
}

/// The set-up for the ARN that is typed, if there can be one. If the user asked for it, the reason
/// why there cannot is added to `refusals`.
async fn aws_setup(
    visit: &Visit,
    typed: &UrlEncoded,
    refusals: &mut Vec<Refusal>,
) -> Result<Option<AwsSetup>, Error> {
    let arguments = json!({"arn": typed.get("arn").trim()});
    match visit.run_with::<GetAwsSetup>(arguments).await {
        Ok(setup) => Ok(Some(setup)),
        Err(Error::Refused(refusal)) => {
            refusals.extend(typed.has(SHOW_SETUP).then_some(refusal));
            Ok(None)
        }
        Err(fault) => Err(fault),
    }
}

/// "Save" comes first, because Enter presses the first button.
fn buttons(form: &Form, review: Option<&Review>) -> Markup {
    let visit = form.visit;
    let warned = review.filter(|review| review.has_warnings());
    html! {
        div.actions {
            button.primary { (visit.say("Salvar", "Save")) }
            @if let Some(review) = warned {
                button name=(ANYWAY) value=(review.token) {
                    (visit.say("Salvar mesmo assim", "Save anyway"))
                }
            } @else if form.typed.has(ANYWAY) {
                // A warning that was accepted stays so when another field is refused.
                input type="hidden" name=(ANYWAY) value=(form.typed.get(ANYWAY));
            }
            button name="preview" value="1" { (visit.say("Ver prévia", "Preview")) }
            a.button href="/webhooks" { (visit.say("Cancelar", "Cancel")) }
        }
    }
}

/// Whether the advanced fields hold something that the user should see. A saved webhook always has
/// a scheme, so that counts only when it is refused.
fn uses_advanced_fields(form: &Form, saved: Option<&WebhookView>) -> bool {
    let optional = [
        "channels",
        "metadata",
        "filter",
        "secret",
        "perSecond",
        "maxInFlight",
        "ordered",
        "latestOnly",
    ];
    let has_certificates =
        saved.is_some_and(|it| it.client_certificate.is_some() || it.trusted_authority.is_some());
    optional.iter().any(|name| form.typed.has(name))
        || form.error_id("signing").is_some()
        || has_certificates
        || PROOFS.iter().any(|proof| proof.is_in_use(form))
}

fn advanced_fields(form: &Form, kind: Kind, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
    let channels = form.text(
        "channels",
        visit.say("Canais", "Channels"),
        visit.say(
            "Até 10, separados por vírgula. Só são enviados os eventos de um deles. Em branco, \
             todos os eventos.",
            "Up to 10, joined by commas. Only the events of one of them are sent. Empty for all \
             events.",
        ),
    );
    let metadata = form.code(
        "metadata",
        visit.say("Metadados", "Metadata"),
        visit.say(
            "Anotações suas, como um objeto JSON de textos. Não são enviadas.",
            "Your own notes, as a JSON object of texts. They are not sent.",
        ),
        r#"{"team": "billing"}"#,
    );
    let filter = form.code(
        "filter",
        visit.say("Filtro", "Filter"),
        visit.say(
            "A raiz do filtro é o data do evento: escreva {\"currency\": …}, e não \
             {\"data\": {\"currency\": …}}. Só são enviados os eventos que casam com ele. \
             A sintaxe é a do Amazon EventBridge.",
            "The filter's root is the event's data: write {\"currency\": …}, and not \
             {\"data\": {\"currency\": …}}. Only events that match it are sent. \
             Its syntax is Amazon EventBridge's.",
        ),
        r#"{"currency": ["usd"], "amount": [{"numeric": [">=", 1000]}]}"#,
    );
    let per_second = form.text(
        "perSecond",
        visit.say(
            "Máximo de requisições por segundo",
            "Most requests a second",
        ),
        visit.say(
            "De 0,1 a 300. Em branco, sem limite.",
            "From 0.1 to 300. Empty for no limit.",
        ),
    );
    let max_in_flight = form.text(
        "maxInFlight",
        visit.say("Máximo de requisições simultâneas", "Most requests at once"),
        visit.say(
            "De 1 a 250. Em branco, sem limite.",
            "From 1 to 250. Empty for no limit.",
        ),
    );
    let signing = form.select(
        "signing",
        visit.say("Esquema de assinatura", "Signature scheme"),
        &scheme_options(visit, saved),
    );
    let secret_label = visit.say("Um secret que você já usa", "A secret that you already use");
    html! {
        (channels)
        (filter)
        @if kind != Kind::Poll { (per_second) (max_in_flight) (order_fields(form)) }
        (signing)
        @if saved.is_none() { (form.text("secret", secret_label, "")) }
        @if kind == Kind::Url { (proof_fields(form, saved)) }
        (metadata)
    }
}

fn order_fields(form: &Form) -> Markup {
    let ordered = form.visit.say(
        "Entregar em ordem os eventos de um mesmo objeto, um por vez",
        "Deliver the events of one object in order, one at a time",
    );
    let latest_only = form.visit.say(
        "Em ordem, pular um evento se já houver outro mais novo do mesmo objeto e tipo",
        "When in order, skip an event if a newer one has the same object and type",
    );
    let needs_key = form.visit.say(
        "A ordem vale para os eventos publicados com uma chave de ordem. O guia explica.",
        "Order applies to the events that are published with an ordering key. The guide has more.",
    );
    html! {
        (form.check("ordered", ordered))
        (form.check("latestOnly", latest_only))
        (form.error("latestOnly"))
        p.faint { (needs_key) }
    }
}

/// The schemes that are offered. A new webhook may also take the default, and a saved one may keep
/// a scheme that is no longer offered.
fn scheme_options(visit: &Visit, saved: Option<&WebhookView>) -> Vec<(String, String)> {
    let mut options = Vec::new();
    if saved.is_none() {
        let label = visit.say("O padrão", "The default");
        options.push((String::new(), label.to_owned()));
    }

    let schemes = &visit.services.settings.schemes;
    for (name, _) in schemes.all() {
        let is_in_use = saved.is_some_and(|webhook| webhook.signing == name);
        if schemes.offers(name) || is_in_use {
            options.push((name.to_string(), name.to_string()));
        }
    }
    options
}
