//! The widget's answer to "why did this event not arrive?".

use maud::{Markup, html};
use pombo_shared::{
    base::ids::CompanyId,
    operations::{
        error::{Error, Result},
        traces::EventTrace,
    },
};

use crate::widget_html::Buttons;

/// Shows an event's trace, or why there is none, under the form.
pub(crate) fn show(
    buttons: &Buttons,
    company: &CompanyId,
    trace: Result<EventTrace>,
) -> Result<Markup> {
    let content = match trace {
        Ok(trace) => trace_html(&trace),
        Err(Error::Refused(refusal)) => html! { p { (refusal) } },
        Err(fault) => return Err(fault),
    };
    Ok(html! { (buttons.finder(company.as_str())) (content) })
}

fn trace_html(EventTrace { event, webhooks }: &EventTrace) -> Markup {
    html! {
        h3 { (event.id) ": " (event.outcome) " at " (event.at) }
        @if let Some(reason) = &event.reason { p { (reason) } }
        @if let Some(reason) = &event.later_refusal {
            p { "A later message was refused: " (reason) }
        }
        @if !webhooks.is_empty() {
            table {
                tr { th { "Webhook" } th { "Reason" } th { "Status" } th { "Attempts" } }
                @for webhook in webhooks {
                    tr {
                        td { (webhook.webhook_id) }
                        td { (webhook.reason) }
                        @if let Some(delivery) = &webhook.delivery {
                            td { (delivery.status) }
                            td { (delivery.attempts.last().map_or(0, |attempt| attempt.number)) }
                        }
                    }
                }
            }
        }
    }
}
