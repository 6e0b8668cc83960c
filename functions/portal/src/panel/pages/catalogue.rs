//! The event types, each with the body that a receiver gets.

use axum::Extension;
use maud::html;
use pombo_shared::operations::{event_types::ListEventTypes, page::Paging};

use crate::panel::{
    session::visit::Visit,
    ui::{parts::json_block, problem::PageResult, view::View},
};

pub(crate) async fn list(visit: Extension<Visit>) -> PageResult {
    let catalogue = visit.run(ListEventTypes { paging: Paging::LARGEST }).await?;
    let content = html! {
        ul.card.rows {
            @for entry in catalogue.items {
                li {
                    details.grow {
                        summary {
                            strong { (visit.label_of(&entry.name)) }
                            " "
                            code.faint { (entry.name) }
                            p.faint { (entry.description) }
                        }
                        (json_block(&entry.body))
                    }
                    @if visit.can_manage() {
                        a href={ "/webhooks/new?eventType=" (entry.name) } {
                            (visit.say("Criar webhook", "Create webhook"))
                        }
                    }
                }
            }
        }
    };
    let lead = visit.say(
        "Abra um tipo para ver um exemplo do que seu servidor recebe.",
        "Open a type to see a sample of what your server gets.",
    );
    View::new("/events", visit.say("Eventos", "Events"), content).lead(lead).show()
}
