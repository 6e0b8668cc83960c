//! The line in a webhook's row that shows its last delivery.

use futures::future::try_join_all;
use maud::{Markup, html};
use pombo_shared::{
    aws::{fault::Fault, store::log::Search},
    operations::views::WebhookView,
    rules::delivery::{Delivery, log_filter::LogFilter},
};

use crate::panel::{session::visit::Visit, ui::parts::moment};

/// How many webhooks' logs are read at the same time.
const READS_AT_ONCE: usize = 25;

/// The line of each webhook, in their order.
pub(super) async fn last_delivery_notes(
    visit: &Visit,
    webhooks: &[WebhookView],
) -> Result<Vec<Markup>, Fault> {
    let mut notes = Vec::new();
    for some in webhooks.chunks(READS_AT_ONCE) {
        let found = try_join_all(some.iter().map(|webhook| newest(visit, webhook))).await?;
        for (webhook, last) in some.iter().zip(found) {
            notes.push(note(visit, webhook, last.as_ref()));
        }
    }
    Ok(notes)
}

/// Takes one step into a webhook's log. If its newest row has expired or is a shadow run's, there
/// is no last delivery: `listDeliveries` would read on through thousands of such rows.
async fn newest(visit: &Visit, webhook: &WebhookView) -> Result<Option<Delivery>, Fault> {
    let filter = LogFilter {
        webhook_id: Some(webhook.id.clone()),
        ..LogFilter::default()
    };
    let search = Search {
        company: &visit.company,
        filter: &filter,
        newest_first: true,
        after: None,
        expected: 1,
    };
    let mut log = visit.services.store.log().open(search).await?;
    let delivery = log.next().await?.and_then(|step| step.delivery);
    Ok(delivery.filter(|delivery| log.matches(delivery)))
}

fn note(visit: &Visit, webhook: &WebhookView, last: Option<&Delivery>) -> Markup {
    let Some(last) = last else {
        return html! { p.note.faint { (visit.say("Nenhuma entrega", "No deliveries")) } };
    };
    html! {
        p.note.faint.last {
            (visit.say("Última entrega: ", "Last delivery: "))
            a href={ "/logs/" (last.delivery_id) } { (visit.label_of(&last.event_type)) }
            @if last.test { (visit.say(" (teste)", " (test)")) }
            " · " (moment(last.created_at)) " " (visit.badge_of(last.status, Some(webhook)))
        }
    }
}
