//! The form's page.

use maud::{Markup, html};
use pombo_shared::{base::refusal::Refusal, operations::views::WebhookView};

use super::{
    changes::{hidden_copies, opening_fields},
    headers::header_fields,
    review::{ANYWAY, Review},
    types::type_fields,
};
use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{form::Form, problem::PageResult, view::View},
    },
};

/// The arguments whose refusals are shown beside a field.
const FIELDS: [&str; 9] = [
    "perSecond",
    "maxInFlight",
    "url",
    "eventTypes",
    "name",
    "headers",
    "filter",
    "signing",
    "secret",
];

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
    let (refusals, review) = match feedback {
        Feedback::None => (Vec::new(), None),
        Feedback::Refusals(refusals) => (refusals, None),
        Feedback::Review(review) => (Vec::new(), Some(review)),
    };
    let edition = visit.services.catalogue().await?;
    let form = Form {
        visit,
        typed,
        refusals,
    };
    let opening = opening_fields(typed, saved);
    let saved_headers: Vec<&str> = opening.all("headerName").collect();

    let url_hint = visit.say(
        "Pública e https, como https://example.com/webhooks.",
        "Public and https, such as https://example.com/webhooks.",
    );
    let catch_up_label = visit.say(
        "Após uma queda ou pausa, reenviar o que ficou para trás",
        "After an outage or a pause, resend what was missed",
    );
    let content = html! {
        form.card.narrow.stack method="post" {
            (visit.csrf())
            (hidden_copies(typed))
            (form.summary(&FIELDS))
            @if let Some(review) = &review { (review.alert(visit)) }
            (form.text("url", "URL", url_hint))
            (form.text("name", visit.say("Nome (opcional)", "Name (optional)"), ""))
            (type_fields(&form, &edition.catalogue))
            (header_fields(visit, &saved_headers, typed))
            (form.error("headers"))
            (form.check("catchUp", catch_up_label))
            details open[uses_advanced_fields(&form)] {
                summary { (visit.say("Opções avançadas", "Advanced options")) }
                div.stack { (advanced_fields(&form, saved)) }
            }
            (buttons(&form, review.as_ref()))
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
fn uses_advanced_fields(form: &Form) -> bool {
    let optional = ["filter", "secret", "perSecond", "maxInFlight"];
    optional.iter().any(|name| form.typed.has(name)) || form.error_id("signing").is_some()
}

fn advanced_fields(form: &Form, saved: Option<&WebhookView>) -> Markup {
    let visit = form.visit;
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
        (filter) (per_second) (max_in_flight) (signing)
        @if saved.is_none() { (form.text("secret", secret_label, "")) }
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
