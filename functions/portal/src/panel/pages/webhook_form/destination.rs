//! The form's choice of a kind of destination, and the fields that say where it is.

use maud::{Markup, html};
use pombo_shared::{
    base::refusal::Refusal,
    operations::{views::WebhookView, webhooks::AwsSetup},
    rules::webhook::destination::DestinationView,
};
use serde_json::{Value, json};

use crate::{
    http::{status::BadRequest, url_encoded::UrlEncoded},
    panel::{
        session::visit::Visit,
        ui::{aws_setup::role_instructions, form::Form, kind::Kind, parts::attribute_if},
    },
};

/// The field of the buttons that show the AWS set-up, and save nothing.
pub(super) const SHOW_SETUP: &str = "setup";

/// The kinds that a new webhook may have. The first is the default.
fn offered_kinds(visit: &Visit) -> &'static [Kind] {
    if visit.services.company_accounts.is_some() {
        &[Kind::Url, Kind::Poll, Kind::Aws]
    } else {
        &[Kind::Url, Kind::Poll]
    }
}

/// The kind that a form is for: a saved webhook's own, or the one that was chosen.
pub(super) fn kind_of_form(visit: &Visit, saved: Option<&WebhookView>) -> Result<Kind, Refusal> {
    if let Some(webhook) = saved {
        return Ok(Kind::of(webhook));
    }
    let chosen = visit.fields.get("kind");
    let mut offered = offered_kinds(visit).iter().copied();
    let kind = offered.find(|kind| chosen.is_empty() || chosen == kind.name());
    Ok(kind.ok_or(BadRequest::NothingHere)?)
}

/// A link to the form of each kind. They are links so that they need no script.
pub(super) fn kind_links(form: &Form, chosen: Kind) -> Markup {
    let visit = form.visit;
    let link = |kind: Kind| {
        let query = form.typed.only(&["eventType"]).with("kind", kind.name());
        let label = match kind {
            Kind::Url => visit.say("Em uma URL", "At a URL"),
            Kind::Poll => visit.say("Por consulta (polling)", "By polling"),
            Kind::Aws => visit.say("Na sua conta da AWS", "In your AWS account"),
        };
        html! {
            a href={ "/webhooks/new?" (query.encoded()) }
                aria-current=[attribute_if(kind == chosen, "true")] { (label) }
        }
    };
    let label = visit.say("Como receber os eventos", "How to receive events");
    html! {
        div.presets role="group" aria-label=(label) {
            @for kind in offered_kinds(visit) { (link(*kind)) }
        }
        input type="hidden" name="kind" value=(chosen.name());
    }
}

/// The URL's field. If there are secrets that a move would leave behind, its hint says so.
pub(super) fn url_field(form: &Form, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
    let mut hint = visit
        .say(
            "Pública e https, como https://example.com/webhooks.",
            "Public and https, such as https://example.com/webhooks.",
        )
        .to_owned();
    if saved.is_some_and(|it| it.oauth.is_some() || it.client_certificate.is_some()) {
        hint += visit.say(
            " O OAuth e o certificado de cliente não a seguem para outro host, porta ou esquema: \
             informe-os de novo ou remova-os, em Opções avançadas.",
            " OAuth and the client certificate do not follow it to another host, port or scheme: \
             give them again or remove them, under Advanced options.",
        );
    }
    form.text("url", "URL", &hint)
}

/// Stands where a polled webhook would have its URL.
pub(super) fn polling_note(visit: &Visit) -> Markup {
    let text = visit.say(
        "Seu programa busca as entregas pela API, e não precisa de um endereço público. \
         A página do webhook mostra como.",
        "Your program fetches the deliveries through the API, and needs no public address. \
         The webhook's page shows how.",
    );
    html! { p.faint { (text) } }
}

fn arn_field(form: &Form) -> Markup {
    let visit = form.visit;
    let label = visit.say(
        "1. ARN da fila, do tópico ou do barramento",
        "1. ARN of the queue, topic or bus",
    );
    let hint = visit.say(
        "Do SQS, SNS ou EventBridge, como arn:aws:sqs:us-east-1:111122223333:pedidos.",
        "In SQS, SNS or EventBridge, such as arn:aws:sqs:us-east-1:111122223333:orders.",
    );
    form.text("arn", label, hint)
}

/// All that a new AWS webhook's form has until there is an ARN to make the policies from.
pub(super) fn first_aws_step(form: &Form) -> Markup {
    let visit = form.visit;
    html! {
        (arn_field(form))
        @for entry in form.typed.all("eventType") {
            input type="hidden" name="eventType" value=(entry);
        }
        div.actions {
            button.primary name=(SHOW_SETUP) value="1" { (visit.say("Continuar", "Continue")) }
            a.button href="/webhooks" { (visit.say("Cancelar", "Cancel")) }
        }
    }
}

/// The ARN, the set-up for it, and the role. An edit keeps the set-up folded until it is needed.
pub(super) fn aws_fields(form: &Form, setup: Option<&AwsSetup>, is_new: bool) -> Markup {
    let visit = form.visit;
    let is_open = is_new || form.typed.has(SHOW_SETUP) || form.error_id("roleArn").is_some();
    let refresh = visit.say(
        "Mostrar as políticas para este ARN",
        "Show the policies for this ARN",
    );
    let role_label = visit.say("3. ARN da role", "3. ARN of the role");
    let role_hint = visit.say(
        "Ao salvar, conferimos se ela pode ser assumida, e só com o seu ID externo.",
        "Saving checks that it can be assumed, and only with your external id.",
    );
    html! {
        // Enter presses the first button, and should save.
        button hidden {}
        (arn_field(form))
        div { button.link name=(SHOW_SETUP) value="1" { (refresh) } }
        @if let Some(setup) = setup {
            details.step open[is_open] {
                summary { (visit.say("2. Crie a role", "2. Create the role")) }
                div.stack { (role_instructions(visit, setup)) }
            }
        }
        (form.text("roleArn", role_label, role_hint))
    }
}

/// The argument `destination`, unless the kind has none or the user left it as it was.
pub(super) fn changed_destination(
    kind: Kind,
    typed: &UrlEncoded,
    opening: &UrlEncoded,
    saved: Option<&WebhookView>,
) -> Option<Value> {
    let text = |field| typed.get(field).trim();
    let is_changed = |field| text(field) != opening.get(field);

    match (kind, saved.and_then(|it| it.destination.as_ref())) {
        (Kind::Poll, None) => Some(json!({"type": "poll"})),
        (Kind::Aws, None) => {
            Some(json!({"type": "aws", "arn": text("arn"), "roleArn": text("roleArn")}))
        }
        (_, Some(present @ DestinationView::Aws { .. })) => {
            // The field that was not touched keeps its present value, which may be newer.
            let mut destination = json!(present);
            for field in ["arn", "roleArn"].into_iter().filter(|it| is_changed(it)) {
                destination[field] = json!(text(field));
            }
            (destination != json!(present)).then_some(destination)
        }
        _ => None,
    }
}
