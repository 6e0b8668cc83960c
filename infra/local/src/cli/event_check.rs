//! Finds what a stack would make of an event.

use anyhow::{Context, Result, anyhow};
use pombo_shared::{
    base::{ids::CompanyId, variables::Variables},
    rules::{
        event::{
            EventType,
            catalogue::{Catalogue, TypeDetails},
            intake::{Arrival, Intake},
            samples::sample,
        },
        settings::read_intake,
    },
    services::system_clock,
};
use serde_json::{Value, json};

use super::admin_function::AdminFunction;

pub(super) enum Checker {
    /// The stack's own settings and catalogue.
    Stack(AdminFunction),
    /// This program's environment, and only the built-in types. For a queue whose stack cannot be asked, `is_unsure`
    /// lets through a name that may be registered there.
    Alone { intake: Intake, is_unsure: bool },
}

pub(super) struct Accepted {
    pub(super) company: String,
    pub(super) body: String,
}

impl Checker {
    pub(super) fn alone(is_unsure: bool) -> Result<Self> {
        Ok(Self::Alone {
            intake: read_intake(&Variables::from_environment())?,
            is_unsure,
        })
    }

    /// One result for each message, in order.
    pub(super) async fn check(&self, messages: Vec<&str>) -> Result<Vec<Result<Accepted>>> {
        match self {
            Self::Stack(admin) => {
                let reply = admin
                    .run(&json!({"command": "checkEvents", "messages": messages}))
                    .await?;
                let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
                let result = |item: &Value| match item.get("error") {
                    Some(refusal) => Err(anyhow!(text(&refusal["message"]))),
                    None => Ok(Accepted {
                        company: text(&item["companyId"]),
                        body: text(&item["body"]),
                    }),
                };
                Ok(reply["items"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(result)
                    .collect())
            }
            Self::Alone { intake, is_unsure } => {
                let catalogue = Catalogue::new(Vec::new(), intake.preset);
                let resolve = |name: &EventType| match catalogue.resolve(name) {
                    Err(_) if *is_unsure && catalogue.near_miss(name).is_none() => Ok(name.clone()),
                    resolved => resolved,
                };
                let arrival = Arrival {
                    message_id: "the-sqs-message-id",
                    sent_at: system_clock()().timestamp(),
                };
                let events = messages
                    .iter()
                    .map(|message| intake.parse(message, arrival, &resolve));
                Ok(events
                    .map(|event| {
                        Ok(event.map(|it| Accepted {
                            company: it.company_id.to_string(),
                            body: it.body,
                        })?)
                    })
                    .collect())
            }
        }
    }

    pub(super) async fn sample(&self, name: &EventType, company: &CompanyId) -> Result<Value> {
        let catalogue = match self {
            Self::Stack(admin) => {
                let command =
                    json!({"command": "listEventTypes", "name": name, "companyId": company});
                return Ok(admin.run(&command).await?["items"][0]["sample"].take());
            }
            Self::Alone { intake, .. } => Catalogue::new(Vec::new(), intake.preset),
        };
        let name = catalogue
            .resolve(name)
            .context("a registered type's sample needs a running stack, or --function")?;
        Ok(sample(
            &catalogue.entry(name),
            &TypeDetails::default(),
            company,
        ))
    }
}
