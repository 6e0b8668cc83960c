//! The widget's HTML. All text is escaped: a receiver's reply must not be able to plant a button
//! here.

use maud::{Markup, html};
use pombo_shared::{
    base::ids::CompanyId,
    operations::{
        page::Page,
        views::{DeliveryView, WebhookView},
    },
    rules::webhook::WebhookStatus,
};
use serde_json::{Value, json};

/// Makes buttons that invoke this function again. CloudWatch gives a `cwdb-action` to the element
/// just before it.
pub(crate) struct Buttons<'a> {
    pub(crate) function_arn: &'a str,
}

impl Buttons<'_> {
    /// A button that redraws the widget with these parameters.
    pub(crate) fn view(&self, label: &str, parameters: Value) -> Markup {
        html! {
            a.btn { (label) }
            cwdb-action action="call" display="widget" endpoint=(self.function_arn) {
                (parameters)
            }
        }
    }

    /// A button that changes something, after asking `question`. The result opens in a pop-up, so
    /// the widget never holds an action that a refresh could repeat.
    fn action(&self, label: &str, question: &str, company: &CompanyId, action: Value) -> Markup {
        html! {
            a.btn { (label) }
            cwdb-action action="call" display="popup" endpoint=(self.function_arn)
                confirmation=(question)
            {
                (json!({"companyId": company, "action": action}))
            }
        }
    }

    /// The form that finds a company or traces an event.
    pub(crate) fn finder(&self, company: &str) -> Markup {
        html! {
            form {
                label { "Company " input name="companyId" value=(company); } " "
                (self.view("Find", json!({})))
                " "
                label { "Event id " input name="eventId"; }
                " "
                (self.view("Trace", json!({"trace": true})))
            }
        }
    }
}

/// A company's page: its webhooks, and one page of its deliveries.
pub(crate) fn company(
    buttons: &Buttons,
    company: &CompanyId,
    webhooks: &[WebhookView],
    log: &Page<DeliveryView>,
    status: Option<&str>,
) -> Markup {
    let recover = |webhook: &WebhookView| match webhook.status {
        WebhookStatus::Active => buttons.action(
            "Resend all",
            "Resend every missed and retrying delivery?",
            company,
            json!({"resendAll": webhook.id}),
        ),
        _ => buttons.action(
            "Reactivate",
            "Send to this webhook again?",
            company,
            json!({"reactivate": webhook.id}),
        ),
    };
    html! {
        (buttons.finder(company.as_str()))
        h3 { "Webhooks" }
        (webhook_table(webhooks, recover))
        h3 { "Deliveries" }
        p {
            (buttons.view("All", json!({"companyId": company}))) " "
            (buttons.view("Errors", json!({"companyId": company, "status": "error"})))
        }
        @if log.items.is_empty() { p { "None." } } @else {
            table {
                tr {
                    th { "Accepted" }
                    th { "Event" }
                    th { "Type" }
                    th { "Webhook" }
                    th { "Status" }
                    th { "Last attempt" }
                    th {}
                }
                @for delivery in &log.items { (delivery_row(buttons, company, delivery)) }
            }
        }
        @if let Some(cursor) = &log.cursor {
            @let older = json!({"companyId": company, "status": status, "cursor": cursor});
            p { (buttons.view("Older", older)) }
        }
    }
}

/// A table of webhooks, with the `button` of each in its last column.
fn webhook_table(webhooks: &[WebhookView], button: impl Fn(&WebhookView) -> Markup) -> Markup {
    html! {
        @if webhooks.is_empty() { p { "None." } } @else {
            table {
                tr {
                    th { "Company" }
                    th { "Webhook" }
                    th { "Type" }
                    th { "URL" }
                    th { "Status" }
                    th { "Streak" }
                    th { "Missed since" }
                    th {}
                }
                @for webhook in webhooks {
                    tr {
                        td { (webhook.company_id) }
                        td {
                            (webhook.id)
                            @if let Some(name) = &webhook.name { br; (name.as_str()) }
                        }
                        td { @for entry in &webhook.event_types { (entry) br; } }
                        td { (webhook.address()) }
                        td { (webhook.status) @if webhook.shadow { " (shadow)" } }
                        td {
                            @if let Some(streak) = &webhook.streak {
                                (streak.abandoned) " abandoned since " (streak.since)
                            }
                        }
                        td { @if let Some(since) = webhook.missed_since { (since) } }
                        td { (button(webhook)) }
                    }
                }
            }
        }
    }
}

fn delivery_row(buttons: &Buttons, company: &CompanyId, delivery: &DeliveryView) -> Markup {
    let resend = buttons.action(
        "Resend",
        "Send this delivery once more?",
        company,
        json!({"resend": delivery.id}),
    );
    html! {
        tr {
            td { (delivery.created_at) }
            td { (delivery.event_id) }
            td { (delivery.event_type) }
            td { (delivery.webhook_id) }
            td { (delivery.status) @if delivery.shadow { " (shadow)" } }
            td {
                @if let Some(attempt) = delivery.attempts.last() {
                    "#" (attempt.number) ": "
                    @if let Some(code) = attempt.status_code { "HTTP " (code) " " }
                    @if let Some(error) = &attempt.error { (error.message) }
                    @if let Some(response) = &attempt.response {
                        code { (response[..response.floor_char_boundary(200)]) }
                    }
                }
            }
            td { (resend) }
        }
    }
}
