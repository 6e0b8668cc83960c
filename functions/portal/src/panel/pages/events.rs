//! The company's events, whether or not a webhook got them.

use axum::Extension;
use maud::{Markup, html};
use pombo_shared::{
    base::time::Time,
    operations::{
        error::Error,
        events::{GetEvent, ListEvents},
        page::Page,
    },
    rules::event::{
        EventType,
        catalogue::Catalogue,
        logged::{EventOutcome, LoggedEvent},
    },
};
use serde_json::json;

use crate::{
    http::url_encoded::UrlEncoded,
    panel::{
        session::visit::Visit,
        ui::{
            form::Form,
            parts::{empty, moment},
            problem::{PageResult, alert, input_refusal},
            view::View,
        },
    },
};

/// The fields of the search. The first is an event's id or its external id.
const FIELDS: [&str; 4] = ["q", "eventType", "from", "to"];

/// `GET /events`.
pub(crate) async fn search(visit: Extension<Visit>) -> PageResult {
    let filter = visit.fields.only(&FIELDS);
    let mut form = Form {
        visit: &visit,
        typed: &filter,
        refusals: Vec::new(),
    };

    let results = match find(&visit, &filter).await {
        Ok(page) => results(&visit, &filter, &page),
        Err(error) => {
            form.refusals.push(input_refusal(error)?);
            Markup::default()
        }
    };
    let edition = visit.services.catalogue().await?;

    let content = html! { (search_form(&form, &edition.catalogue)) (results) };
    let lead = visit.say(
        "Os eventos da sua empresa, tenham ou não ido a um webhook.",
        "Your company's events, whether or not they went to a webhook.",
    );
    View::new("/events", visit.say("Eventos", "Events"), content)
        .lead(lead)
        .with_status(form.status())
        .show()
}

/// A page of the events that the search finds. The one whose own id was typed leads the first page.
async fn find(visit: &Visit, filter: &UrlEncoded) -> Result<Page<LoggedEvent>, Error> {
    let id = filter.get("q");
    let cursor = visit.fields.get("cursor");
    let arguments = filter
        .only(&FIELDS[1..])
        .with("externalId", id)
        .with("cursor", cursor);
    let mut page = visit.run_with::<ListEvents>(arguments.json()).await?;
    if id.is_empty() {
        return Ok(page);
    }

    page.items.retain(|event| event.id.as_str() != id);
    if cursor.is_empty() {
        match visit.run_with::<GetEvent>(json!({"eventId": id})).await {
            Ok(found) if fits(&found.event, filter) => page.items.insert(0, found.event),
            Ok(_) | Err(Error::Refused(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(page)
}

/// Whether an event is of the search's type and period. A field that cannot be read here is empty,
/// since `listEvents` has refused any other.
fn fits(event: &LoggedEvent, filter: &UrlEncoded) -> bool {
    let event_type = filter.get("eventType").parse::<EventType>().ok();
    let from = filter.get("from").parse::<Time>().ok();
    let to = Time::parse_end(filter.get("to")).ok();
    (event_type.is_none() || event.event_type == event_type)
        && from.is_none_or(|from| event.accepted_at >= from)
        && to.is_none_or(|to| event.accepted_at <= to)
}

fn search_form(form: &Form, catalogue: &Catalogue) -> Markup {
    let visit = form.visit;
    let general_refusal = form
        .refusals
        .iter()
        .find(|refusal| !FIELDS.iter().any(|name| refusal.is_about(name)));
    let hint = visit.say("Id do evento ou id externo", "Event id or external id");
    let is_narrowed = !form.typed.only(&FIELDS[1..]).is_empty();
    html! {
        @if let Some(refusal) = general_refusal { (alert(refusal, visit.language)) }
        form.stack role="search" action="/events" data-filter {
            div.search {
                input type="search" name="q" value=(form.typed.get("q")) aria-label=(hint)
                    placeholder=(hint);
                button.primary { (visit.say("Buscar", "Search")) }
            }
            details.card.folds open[is_narrowed] {
                summary { (visit.say("Tipo e período", "Type and period")) }
                div.filters {
                    (type_field(form, catalogue))
                    (form.time("from", visit.say("De", "From")))
                    (form.time("to", visit.say("Até", "To")))
                    div.actions {
                        button { (visit.say("Filtrar", "Filter")) }
                        a.button href="/events" { (visit.say("Limpar", "Clear")) }
                    }
                }
            }
        }
    }
}

/// A text field that suggests the catalogue's types. An event may have a type that is not there.
fn type_field(form: &Form, catalogue: &Catalogue) -> Markup {
    let input = html! {
        input name="eventType" value=(form.typed.get("eventType")) list="types" autocomplete="off"
            aria-describedby=[form.error_id("eventType")];
    };
    html! {
        (form.labelled("eventType", form.visit.say("Tipo", "Type"), "", input))
        datalist #types { @for listed in catalogue.listed() { option value=(listed.name) {} } }
    }
}

fn results(visit: &Visit, filter: &UrlEncoded, page: &Page<LoggedEvent>) -> Markup {
    let older = visit.older("/events", filter, page.cursor.as_ref());
    if !page.items.is_empty() {
        return html! {
            ul.card.rows.log { @for event in &page.items { (row(visit, event)) } }
            (older)
        };
    }

    // A search reads only so many rows, so even an empty page may have a cursor.
    let advice = if page.cursor.is_some() {
        visit.say(
            "Ainda há eventos mais antigos para procurar.",
            "There are older events still to search.",
        )
    } else if filter.is_empty() {
        visit.say(
            "Eles aparecem aqui assim que acontecem. O catálogo mostra os tipos que existem.",
            "They appear here as soon as they happen. The catalogue shows the types that exist.",
        )
    } else if filter.has("q") {
        visit.say(
            "Digite o id ou o id externo inteiro do evento, com as mesmas maiúsculas, e tente sem \
             tipo nem período. Um evento antigo pode ter expirado.",
            "Type the event's whole id or external id, in the same letter case, and try with no \
             type or period. An old event may have expired.",
        )
    } else {
        visit.say(
            "Tente um período maior ou outro tipo.",
            "Try a longer period or another type.",
        )
    };
    empty(visit.say("Nenhum evento", "No events"), advice, older)
}

fn row(visit: &Visit, event: &LoggedEvent) -> Markup {
    let (tone, outcome) = match event.outcome {
        EventOutcome::Accepted => ("good", visit.say("Aceito", "Accepted")),
        EventOutcome::Unmatched => ("warning", visit.say("Sem webhook", "No webhook")),
        EventOutcome::Refused => ("bad", visit.say("Recusado", "Refused")),
    };
    let label = match &event.event_type {
        Some(name) => visit.label_of(name),
        None => visit.say("Tipo desconhecido", "Unknown type"),
    };
    let query = UrlEncoded::default().with("eventId", &event.id).encoded();
    html! {
        li {
            div.state { span.badge.(tone) { (outcome) } }
            div.grow {
                a href={ "/trace?" (query) } { strong { (label) } }
                @if let Some(id) = &event.external_id { " · " span title="ExternalId" { (id) } }
                code.url { (event.id) }
            }
            div.end { (moment(event.accepted_at)) }
        }
    }
}
