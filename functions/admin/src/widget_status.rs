//! The widget's first page, which shows what `pombo status` does.

use maud::{Markup, html};
use pombo_shared::operations::repairs::{Status, Trouble, TroubleList};
use serde_json::json;

use crate::widget_html::Buttons;

/// The page for no company: the queues, and the webhooks that need attention.
pub(crate) fn show(buttons: &Buttons, status: &Status) -> Markup {
    html! {
        (buttons.finder(""))
        h3 { "Queues" }
        (queues(status))
        h3 { "Suspended webhooks" }
        (webhooks(buttons, &status.suspended, "listSuspended"))
        h3 { "Failing webhooks" }
        (webhooks(buttons, &status.failing, "listFailing"))
        h3 { "Other webhooks with missed deliveries" }
        (webhooks(buttons, &status.missed, "listMissed"))
    }
}

fn queues(status: &Status) -> Markup {
    html! {
        table {
            tr {
                th { "Queue" }
                th { "Waiting" }
                th { "In flight" }
                th { "Delayed" }
                th { "Dead letters" }
            }
            @for queue in &status.queues {
                @let counts = [queue.waiting, queue.in_flight, queue.delayed, queue.dead_letters];
                tr {
                    td { (queue.name) }
                    @for count in counts {
                        td { @if let Some(count) = count { (count) } @else { "-" } }
                    }
                }
            }
        }
        @for queue in &status.queues {
            @if let Some(fault) = &queue.fault { p { "Cannot count " (queue.name) ": " (fault) } }
        }
    }
}

/// One list of webhooks. `command` is the one that lists all of them.
fn webhooks(buttons: &Buttons, list: &TroubleList, command: &str) -> Markup {
    html! {
        @if list.items.is_empty() { p { "None found." } } @else {
            table {
                tr {
                    th { "Company" }
                    th { "Webhook" }
                    th { "URL" }
                    th { "Status" }
                    th { "Since" }
                    th { "Last error" }
                    th {}
                }
                @for webhook in &list.items { (row(buttons, webhook)) }
            }
        }
        @if list.partial { p { "There may be more. The " (command) " command lists them all." } }
    }
}

fn row(buttons: &Buttons, webhook: &Trouble) -> Markup {
    html! {
        tr {
            td {
                (webhook.company_id)
                @if let Some(name) = &webhook.company_name { br; (name.as_str()) }
            }
            td {
                (webhook.webhook_id)
                @if let Some(name) = &webhook.name { br; (name.as_str()) }
            }
            td { (webhook.url) }
            td { (webhook.status) }
            td { @if let Some(since) = webhook.since { (since) } }
            td { @if let Some(error) = &webhook.last_error { (error) } }
            td { (buttons.view("Open", json!({"companyId": webhook.company_id}))) }
        }
    }
}
