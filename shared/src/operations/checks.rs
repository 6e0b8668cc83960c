//! Dry runs against this stack's settings and catalogue. `pombo publish` and `pombo import` make
//! them before they act.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    arguments::{Arguments, Request},
    caller::{AnyCompany, Caller},
    command::commands,
    companies::PutCompany,
    error::{Error, RefusalView, Result},
    members::PutMember,
    page::Page,
    views::WebhookView,
    webhooks::CreateWebhook,
};
use crate::{
    base::{ids::CompanyId, names::Email, refusal::Refusal},
    invalid,
    rules::event::{catalogue::Catalogue, intake::Arrival},
    services::{Services, catalogue::ReadEvent},
};

commands! {
    /// Gives the body that each message would get, or the reason for its refusal, and publishes
    /// nothing.
    CheckEvents { messages: Vec<String> } -> Page<Checked>,
    access: Operator, scope: AnyCompany,
    example: {"messages": ["{\"companyId\": 42, \"type\": \"invoice.paid\", \"data\": {}}"]};

    /// Says whether each createWebhook, putMember or putCompany would be refused for its arguments,
    /// and changes nothing.
    CheckCommands { commands: Vec<Map<String, Value>> } -> Page<Checked>,
    access: Operator, scope: AnyCompany,
    example: {
        "commands": [{
            "command": "createWebhook",
            "companyId": 42,
            "url": "https://example.com/",
            "eventType": "*"
        }]
    };
}

/// The result for one message or command. A reply has one for each that was given, in order.
#[derive(Serialize)]
#[serde(rename_all = "camelCase", untagged, rename_all_fields = "camelCase")]
pub enum Checked {
    Event { company_id: CompanyId, body: String },
    Webhook { webhook: Box<WebhookView> },
    Member { company_id: CompanyId, email: Email },
    Company { company_id: CompanyId },
    Refused { error: RefusalView },
}

impl Checked {
    fn refused(refusal: &Refusal, caller: &Caller<'_, AnyCompany>) -> Self {
        Self::Refused {
            error: RefusalView::new(refusal, caller.language),
        }
    }
}

impl CheckEvents {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<Checked>> {
        let services = caller.services;
        let arrival = Arrival {
            message_id: "the-sqs-message-id",
            sent_at: services.now().timestamp(),
        };
        services.catalogue().await?;

        let mut items = Vec::new();
        for message in &self.messages {
            let checked = match services.read_event(message, arrival).await? {
                ReadEvent::Valid(event) => Checked::Event {
                    company_id: event.company_id,
                    body: event.body,
                },
                ReadEvent::Refused(refusal) => Checked::refused(&refusal, caller),
            };
            items.push(checked);
        }
        Ok(Page {
            items,
            cursor: None,
        })
    }
}

impl CheckCommands {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<Checked>> {
        let catalogue = &caller.services.catalogue().await?.catalogue;
        let mut items = Vec::new();
        for command in self.commands {
            match check_command(caller.services, catalogue, Arguments(command)) {
                Ok(checked) => items.push(checked),
                Err(Error::Refused(refusal)) => items.push(Checked::refused(&refusal, caller)),
                Err(fault) => return Err(fault),
            }
        }
        Ok(Page {
            items,
            cursor: None,
        })
    }
}

fn check_command(
    services: &Services,
    catalogue: &Catalogue,
    mut arguments: Arguments,
) -> Result<Checked> {
    let command: String = arguments.take("command")?;
    let company_id: CompanyId = arguments.take("companyId")?;
    match command.as_str() {
        "putMember" => Ok(Checked::Member {
            company_id,
            email: arguments.all::<PutMember>()?.email,
        }),
        "putCompany" => {
            arguments
                .all::<PutCompany>()?
                .check(&company_id, services.now())?;
            Ok(Checked::Company { company_id })
        }
        "createWebhook" => {
            let request: CreateWebhook = arguments.all()?;
            let (webhook, _) = request.checked(services, catalogue, &company_id)?;
            Ok(Checked::Webhook {
                webhook: Box::new(WebhookView::new(webhook, services)),
            })
        }
        _ => Err(invalid!("must be createWebhook, putMember or putCompany")
            .about("command")
            .into()),
    }
}

/// Every refusal that these arguments of `createWebhook` would meet, one for each field.
///
/// A check stops at its first refusal. So each refused field is replaced with a value that passes,
/// and the check runs again.
pub async fn webhook_refusals(
    services: &Services,
    company: &CompanyId,
    mut arguments: Value,
) -> Result<Vec<Refusal>> {
    let edition = services.catalogue().await?;
    let check =
        |arguments| CreateWebhook::read(arguments)?.checked(services, &edition.catalogue, company);

    let mut refusals = Vec::<Refusal>::new();
    while let Err(Error::Refused(refusal)) = check(arguments.clone()) {
        let Some(field) = refusal.field.first() else {
            break;
        };
        let is_repeat = refusals.iter().any(|earlier| earlier.is_about(field));
        if is_repeat {
            break;
        }
        match field.as_str() {
            // A URL suits every other field, so it also stands in for a destination.
            "url" | "destination" => {
                arguments["url"] = json!("https://example.com/");
                arguments["destination"] = Value::Null;
            }
            "eventTypes" => arguments[field] = json!(["*"]),
            _ => arguments[field] = Value::Null,
        }
        refusals.push(refusal);
    }
    Ok(refusals)
}
