//! The dashboard's custom widget. CloudWatch invokes the admin function, and shows the HTML that it returns.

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
        repairs::{ListFailing, ListSuspended},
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
    widget_trace,
};

pub(crate) const HELP: &str = "## Pombo\nFind a company to see its webhooks and deliveries, resend what it missed, or \
    reactivate a webhook. Viewing changes nothing. The widget takes no parameters.";

/// What a button sent. With no `action`, which is how the dashboard itself calls, the widget only reads.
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Action {
    Resend(DeliveryId),
    ResendAll(WebhookId),
    Reactivate(WebhookId),
}

pub(crate) async fn answer(
    services: &Services,
    permission: Permission<'_>,
    event: Value,
    buttons: &Buttons<'_>,
) -> Result<Markup> {
    permission.require(&Command::of::<ListDeliveries>())?;
    let field = |name| {
        event["widgetContext"]["forms"]["all"][name]
            .as_str()
            .map(str::trim)
            .filter(|text| !text.is_empty())
    };
    let typed = field("companyId")
        .map(str::parse::<CompanyId>)
        .transpose()
        .map_err(|cause| cause.about("company"));
    let press =
        Press::deserialize(&event).map_err(|_| invalid!("the widget has no such button"))?;
    let caller = Caller::operator(
        services,
        if press.company_id.is_some() {
            press.company_id
        } else {
            typed?
        },
    );
    let Some(company) = &caller.company else {
        let suspended = caller
            .run(ListSuspended {
                paging: Paging::LARGEST,
            })
            .await?;
        return Ok(widget_html::overview(
            buttons,
            suspended,
            caller
                .run(ListFailing {
                    paging: Paging::LARGEST,
                })
                .await?,
        ));
    };
    if let Some(action) = press.action {
        permission.require(&action.command())?;
        return act(&caller, action)
            .await
            .map(|outcome| html! { p { (outcome) } });
    }
    if let Some(id) = field("eventId").filter(|_| press.trace) {
        let trace = caller.run_with::<TraceEvent>(json!({"eventId": id})).await;
        return widget_trace::show(buttons, company, trace);
    }
    let search = json!({"status": press.status, "cursor": press.cursor, "limit": 25});
    let deliveries = caller.run_with::<ListDeliveries>(search).await?;
    let webhooks = caller
        .run(ListWebhooks {
            paging: Paging::LARGEST,
        })
        .await?
        .items;
    Ok(widget_html::company(
        buttons,
        company,
        &webhooks,
        &deliveries,
        press.status.as_deref(),
    ))
}

impl Action {
    fn command(&self) -> Command {
        match self {
            Self::Resend(_) => Command::of::<ResendDelivery>(),
            Self::ResendAll(_) => Command::of::<ResendMany>(),
            Self::Reactivate(_) => Command::of::<ReactivateWebhook>(),
        }
    }
}

async fn act(caller: &Caller<'_, AnyCompany>, action: Action) -> Result<String> {
    Ok(match action {
        Action::Resend(delivery_id) => {
            caller.run(ResendDelivery { delivery_id }).await?;
            "One more attempt is queued. Refresh the list to see it.".to_owned()
        }
        Action::ResendAll(webhook) => {
            let job = caller
                .run_with::<ResendMany>(
                    json!({"webhookId": webhook, "status": "error", "missed": true}),
                )
                .await?
                .job
                .id;
            format!(
                "Job {job} is resending every missed and retrying delivery. The getJob command shows its progress."
            )
        }
        Action::Reactivate(webhook_id) => {
            caller
                .run(ReactivateWebhook {
                    webhook_id,
                    resend_missed: None,
                })
                .await?;
            "The webhook is active. Refresh the list and choose Resend all to send what it missed."
                .to_owned()
        }
    })
}
