//! Finds what a stack would make of an event.

use anyhow::{Context, Result, anyhow};
use pombo_shared::{
    base::{ids::CompanyId, variables::Variables},
    rules::{
        event::{
            BodyForm, EventType, OrderingKey,
            built_in::Preset,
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

/// Who says whether an event would be accepted.
pub(super) enum Checker {
    /// A running stack, with its own settings and catalogue.
    Stack(Box<AdminFunction>),
    /// This program, with the settings in its environment and only the built-in types.
    Alone {
        intake: Intake,
        unknown_types: UnknownTypes,
    },
}

/// What a check with no stack does with a type that its catalogue refuses.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UnknownTypes {
    Refuse,
    /// Lets it through, unless it looks like a slip for a built-in type. This is for a queue whose
    /// stack cannot be asked, since the type may be registered there.
    Allow,
}

/// An event that would be accepted, with the body that its webhooks would get.
pub(super) struct Accepted {
    pub(super) company: String,
    pub(super) body: String,
}

impl Checker {
    pub(super) fn alone(unknown_types: UnknownTypes) -> Result<Self> {
        Ok(Self::Alone {
            intake: read_intake(&Variables::from_environment())?,
            unknown_types,
        })
    }

    /// Checks each message, and returns their results in the same order.
    pub(super) async fn check(&self, messages: Vec<&str>) -> Result<Vec<Result<Accepted>>> {
        match self {
            Self::Stack(admin) => check_on_stack(admin, &messages).await,
            Self::Alone {
                intake,
                unknown_types,
            } => Ok(check_alone(intake, *unknown_types, &messages)),
        }
    }

    /// The sample event of a type, as this company would publish it.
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

/// The `orderingKey` of a message that has passed its check, read as ingest reads it.
pub(super) fn ordering_key(message: &str) -> Option<OrderingKey> {
    // These settings refuse the least. They lack a stack's `POMBO_COMPANY_FIELD`, but the events
    // that need it have no key.
    let intake = Intake {
        body: BodyForm::Data,
        preset: Preset::Off,
        ..Intake::default()
    };
    let event = intake.parse(message, arrival_now(), &|name| Ok(name.clone()));
    event.ok()?.ordering_key
}

fn arrival_now() -> Arrival<'static> {
    Arrival {
        message_id: "the-sqs-message-id",
        sent_at: system_clock()().timestamp(),
    }
}

async fn check_on_stack(admin: &AdminFunction, messages: &[&str]) -> Result<Vec<Result<Accepted>>> {
    let command = json!({"command": "checkEvents", "messages": messages});
    let reply = admin.run(&command).await?;

    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let result = |item: &Value| match item.get("error") {
        Some(refusal) => Err(anyhow!(text(&refusal["message"]))),
        None => Ok(Accepted {
            company: text(&item["companyId"]),
            body: text(&item["body"]),
        }),
    };
    let items = reply["items"].as_array().into_iter().flatten();
    Ok(items.map(result).collect())
}

fn check_alone(
    intake: &Intake,
    unknown_types: UnknownTypes,
    messages: &[&str],
) -> Vec<Result<Accepted>> {
    let catalogue = Catalogue::new(Vec::new(), intake.preset);
    let is_allowed = |name: &EventType| {
        unknown_types == UnknownTypes::Allow && catalogue.near_miss(name).is_none()
    };
    let resolve = |name: &EventType| match catalogue.resolve(name) {
        Err(_) if is_allowed(name) => Ok(name.clone()),
        resolved => resolved,
    };
    let arrival = arrival_now();

    let check = |message: &&str| {
        let event = intake.parse(message, arrival, &resolve)?;
        Ok(Accepted {
            company: event.company_id.to_string(),
            body: event.body,
        })
    };
    messages.iter().map(check).collect()
}
