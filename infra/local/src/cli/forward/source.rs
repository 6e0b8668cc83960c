//! Where the deliveries come from: a portal, or the local stack.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use pombo_shared::base::{
    ids::{CompanyId, WebhookId},
    variables::Variables,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Forward, Setback, portal::Portal};
use crate::cli::admin_function::{Target, unless_refused};

/// A polled webhook, and the way to it.
pub(super) struct Source {
    pub(super) webhook: WebhookId,
    way: Way,
}

enum Way {
    Portal(Portal),
    /// The local stack's admin function, which needs no key.
    Local {
        stack: Target,
        company: String,
    },
}

#[derive(Deserialize)]
pub(super) struct Page {
    items: Vec<Delivery>,
    pub(super) cursor: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Delivery {
    pub(super) id: String,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: String,
}

impl Page {
    /// Fails for a longer page, whose cursor would confirm deliveries that were never sent.
    pub(super) fn only_item(&self) -> Result<Option<&Delivery>> {
        ensure!(
            self.items.len() <= 1,
            "the poll gave more than was asked for"
        );
        Ok(self.items.first())
    }
}

impl Source {
    pub(super) async fn of(options: Forward) -> Result<Self> {
        let variables = Variables::from_environment();
        let Some(key) = variables.get("POMBO_API_KEY") else {
            ensure!(
                options.portal.is_none(),
                "set POMBO_API_KEY to a key of the webhook's company; createApiKey makes one"
            );
            return Self::local(options).await;
        };

        ensure!(
            options.company.is_none(),
            "--company: POMBO_API_KEY is set, and names the company"
        );
        let webhook = options
            .webhook
            .context("--webhook: is required with POMBO_API_KEY")?;
        let portal = match options.portal {
            Some(portal) => portal,
            None => {
                let stack = options.data_dir.running_stack();
                stack.context("no --portal is given")?.portal_url.parse()?
            }
        };
        Ok(Self {
            way: Way::Portal(Portal::new(&portal, &webhook, key)?),
            webhook,
        })
    }

    async fn local(options: Forward) -> Result<Self> {
        options
            .data_dir
            .running_stack()
            .context("no --portal is given")?;
        let company = options.company.as_ref().map_or("42", CompanyId::as_str);
        let company = company.to_owned();
        let stack = Target {
            function: None,
            data_dir: options.data_dir,
        };
        let webhook = match options.webhook {
            Some(webhook) => webhook,
            None => only_polled_webhook(&stack, &company).await?,
        };
        Ok(Self {
            webhook,
            way: Way::Local { stack, company },
        })
    }

    /// Confirms the cursor's delivery, and gets the next. Fails if polling again could not help.
    pub(super) async fn poll(&self, cursor: Option<&str>) -> Result<Result<Page, Setback>> {
        let mut arguments = json!({"limit": 1, "cursor": cursor});
        let reply = match &self.way {
            Way::Portal(portal) => portal.poll(&arguments).await?,
            Way::Local { stack, company } => {
                arguments["command"] = json!("pollWebhook");
                arguments["companyId"] = json!(company);
                arguments["webhookId"] = json!(self.webhook);
                poll_locally(stack, &arguments).await?
            }
        };
        Ok(match reply {
            Ok(page) => Ok(serde_json::from_value(page).context("the reply is not a page")?),
            Err(setback) => Err(setback),
        })
    }
}

/// It finds the stack anew each time, since one that is started again may have another port.
async fn poll_locally(stack: &Target, command: &Value) -> Result<Result<Value, Setback>> {
    let invoke = async { stack.connect().await?.invoke(command).await };
    match invoke.await {
        Ok(reply) => unless_refused(reply).map(Ok),
        Err(error) => Ok(Err(Setback::new(error.root_cause().to_string()))),
    }
}

async fn only_polled_webhook(stack: &Target, company: &str) -> Result<WebhookId> {
    let list = json!({"command": "listWebhooks", "companyId": company});
    let webhooks = stack.connect().await?.list(list).await?;
    let polled: Vec<&str> = webhooks
        .iter()
        .filter(|webhook| webhook["destination"]["type"] == "poll")
        .filter_map(|webhook| webhook["id"].as_str())
        .collect();

    match polled[..] {
        [only] => Ok(only.parse()?),
        [] => bail!(
            "company {company} has no polled webhook; make one with: pombo admin createWebhook \
             companyId={company} 'eventType=*' 'destination={{\"type\": \"poll\"}}'"
        ),
        _ => bail!("give --webhook one of {}", polled.join(", ")),
    }
}
