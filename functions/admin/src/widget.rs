//! The dashboard's custom widget. CloudWatch invokes the admin function, and shows the HTML that it
//! returns.

use maud::{Markup, html};
use pombo_shared::{
    base::ids::{CompanyId, DeliveryId, WebhookId},
    invalid,
    operations::{
        caller::{AnyCompany, Caller},
        command::Command,
        deliveries::{ListDeliveries, ResendDelivery},
        error::Result,
        page::Paging,
        repairs::GetStatus,
        resends::ResendMany,
        traces::TraceEvent,
        webhooks::{ListWebhooks, ReactivateWebhook},
    },
    services::Services,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    permission::Permission,
    widget_html::{self, Buttons},
    widget_status, widget_trace,
};

/// The widget's documentation, in Markdown.
pub(crate) const HELP: &str = "## Pombo\nShows the queues, and the webhooks that need attention. \
    Find a company to see its webhooks and deliveries, resend what it missed, or reactivate a \
    webhook. Viewing changes nothing. The widget takes no parameters.";
/// The widget scrolls, so it can show more than a terminal.
const WEBHOOKS_IN_EACH_LIST: u32 = 100;

/// What a button sent. With no `action`, which is how the dashboard itself calls, the widget only
/// reads.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Press {
    company_id: Option<CompanyId>,
    action: Option<Action>,
    status: Option<String>,
    cursor: Option<String>,
    #[serde(default)]
    trace: bool,
}

/// A change that a button asks for.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Action {
    Resend(DeliveryId),
    ResendAll(WebhookId),
    Reactivate(WebhookId),
}

/// Does what the pressed button asks for, and returns the HTML to show.
pub(crate) async fn answer(
    services: &Services,
    permission: Permission<'_>,
    event: Value,
    buttons: &Buttons<'_>,
) -> Result<Markup> {
    permission.require(&Command::of::<ListDeliveries>())?;
    let press =
        Press::deserialize(&event).map_err(|_| invalid!("the widget has no such button"))?;

    // A button's own company wins over the one in the form.
    let company = match press.company_id {
        Some(company) => Some(company),
        None => typed_company(&event)?,
    };
    let caller = Caller::operator(services, company);
    let Some(company) = &caller.company else {
        let limit = json!({"limit": WEBHOOKS_IN_EACH_LIST});
        let status = caller.run_with::<GetStatus>(limit).await?;
        return Ok(widget_status::show(buttons, &status));
    };

    if let Some(action) = press.action {
        permission.require(&action.command())?;
        let outcome = act(&caller, action).await?;
        return Ok(html! { p { (outcome) } });
    }
    if press.trace
        && let Some(id) = form_field(&event, "eventId")
    {
        let trace = caller.run_with::<TraceEvent>(json!({"eventId": id})).await;
        return widget_trace::show(buttons, company, trace);
    }

    let search = json!({"status": press.status, "cursor": press.cursor, "limit": 25});
    let deliveries = caller.run_with::<ListDeliveries>(search).await?;
    let paging = Paging::LARGEST;
    let webhooks = caller.run(ListWebhooks { paging }).await?;
    Ok(widget_html::company(
        buttons,
        company,
        &webhooks.items,
        &deliveries,
        press.status.as_deref(),
    ))
}

/// What was typed into a field of the widget's form, unless it is blank.
fn form_field<'a>(event: &'a Value, name: &str) -> Option<&'a str> {
    let typed = event["widgetContext"]["forms"]["all"][name].as_str();
    typed.map(str::trim).filter(|text| !text.is_empty())
}

fn typed_company(event: &Value) -> Result<Option<CompanyId>> {
    let Some(typed) = form_field(event, "companyId") else {
        return Ok(None);
    };
    let company = typed
        .parse::<CompanyId>()
        .map_err(|cause| cause.about("company"))?;
    Ok(Some(company))
}

impl Action {
    /// The command whose permission the action needs.
    fn command(&self) -> Command {
        match self {
            Self::Resend(_) => Command::of::<ResendDelivery>(),
            Self::ResendAll(_) => Command::of::<ResendMany>(),
            Self::Reactivate(_) => Command::of::<ReactivateWebhook>(),
        }
    }
}

/// Runs an action, and returns the sentence that reports it.
async fn act(caller: &Caller<'_, AnyCompany>, action: Action) -> Result<String> {
    Ok(match action {
        Action::Resend(delivery_id) => {
            caller.run(ResendDelivery { delivery_id }).await?;
            "One more attempt is queued. Refresh the list to see it.".to_owned()
        }
        Action::ResendAll(webhook) => {
            let arguments = json!({"webhookId": webhook, "status": "error", "missed": true});
            let job = caller.run_with::<ResendMany>(arguments).await?.job.id;
            format!(
                "Job {job} is resending every missed and retrying delivery. The getJob command \
                 shows its progress."
            )
        }
        Action::Reactivate(webhook_id) => {
            let request = ReactivateWebhook {
                webhook_id: webhook_id.into(),
                resend_missed: None,
            };
            caller.run(request).await?;
            "The webhook is active. Refresh the list and choose Resend all to send what it missed."
                .to_owned()
        }
    })
}
