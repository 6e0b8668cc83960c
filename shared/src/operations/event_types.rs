//! The catalogue: the operator keeps it, and everyone reads it.

use futures::future::try_join_all;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    argument_types::Change,
    caller::{AnyCompany, Caller},
    command::commands,
    error::{Error, Result, not_found},
    page::{self, Page, Paging},
};
use crate::{
    aws::store::{catalogue::CatalogueChange, until_saved},
    base::{refusal::Refusal, time::Time},
    invalid, reasons,
    rules::{
        event::{
            EventType,
            built_in::{BUILT_IN_TYPES, Kind},
            catalogue::{Description, Listed, MAX_REGISTERED_TYPES, RegisteredType, TypeDetails},
            intake::Arrival,
            samples::sample,
            schema::DataSchema,
            type_pattern::TypePattern,
        },
        signing::Signing,
    },
};

/// A type's sample and schema share one item.
const MAX_DETAIL_BYTES: usize = 180 * 1024;

commands! {
    /// Lists the known event types, each with a sample event and its body.
    ListEventTypes {
        /// One type to show.
        name: Option<EventType>,
        ..paging: Paging,
    } -> Page<EventTypeView>,
    access: Reader, scope: AnyCompany, example: {};

    /// Registers an event type, or changes one. What is not given stays as it is, and null removes it.
    PutEventType {
        name: EventType,
        description: Change<Description>,
        sample: Change<Map<String, Value>>,
        schema: Change<Map<String, Value>>,
        archived: Option<bool>,
    } -> EventTypeReply,
    access: Operator, scope: AnyCompany,
    example: {"name": "orders/create", "description": "An order was placed.", "sample": {"id": "test-order"}};

    /// Takes a registered type out of the catalogue. Its events are then refused, unless its name is a dotted one.
    RemoveEventType { name: EventType } -> EventTypeReply,
    access: Operator, scope: AnyCompany, example: {"name": "orders/create"};
}

reasons! {
    pub enum FullCatalogue {
        Types: Limit =>
            "o catálogo tem no máximo {MAX_REGISTERED_TYPES} tipos; remova um antes",
            "the catalogue has at most {MAX_REGISTERED_TYPES} types; remove one first";
    }
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = CatalogueEntry)]
pub struct EventTypeView {
    /// The same as `name`.
    pub r#type: EventType,
    pub label: String,
    pub kind: Kind,
    pub description: String,
    pub default_signing: Signing,
    /// An event as a producer publishes it.
    pub sample: Value,
    /// The text that a receiver gets for that event.
    pub body: String,
    pub name: EventType,
    /// Still delivered, but not offered for new webhooks.
    pub archived: bool,
    /// The JSON Schema of its data.
    #[schema(value_type = Option<Object>)]
    pub schema: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EventTypeReply {
    event_type: EventTypeView,
}

impl ListEventTypes {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<EventTypeView>> {
        let edition = caller.services.catalogue().await?;
        let catalogue = &edition.catalogue;
        let listed: Vec<Listed> = match &self.name {
            Some(name) => vec![
                catalogue.entry(
                    catalogue
                        .resolve(name)
                        .map_err(|cause| cause.about("name"))?,
                ),
            ],
            None => catalogue.listed().collect(),
        };
        // Registered types sort by name, and the built-in ones follow in their own order.
        let place = |it: &Listed| {
            (
                it.built_in
                    .and_then(|entry| BUILT_IN_TYPES.element_offset(entry)),
                it.name.lower_case().to_string(),
            )
        };
        let mut page = self.paging.of(listed, place)?;
        let mut bytes = 0;
        let fits = page.items.iter().take_while(|it| {
            bytes += 2 * it
                .registered
                .map_or(0, |registered| registered.detail_bytes);
            bytes <= page::MAX_BYTES
        });
        if let Some(count) = Some(fits.count()).filter(|count| *count < page.items.len()) {
            page.items.truncate(count);
            page.cursor = page.items.last().map(|last| page::encode(&place(last)));
        }
        let details = try_join_all(
            page.items
                .iter()
                .map(|it| edition.details(caller.services, it))
                .collect::<Vec<_>>(),
        )
        .await?;
        let items = page
            .items
            .iter()
            .zip(details)
            .map(|(listed, details)| view(caller, listed, &details));
        Ok(Page {
            items: items.collect::<Result<_, _>>()?,
            cursor: page.cursor,
        })
    }
}

impl PutEventType {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<EventTypeReply> {
        if let Some(entry) = caller.services.settings.intake.preset.named(&self.name) {
            let cause = invalid!(
                "{} is one of the nine built-in names, which can be registered only with POMBO_BUILT_IN_TYPES=false",
                entry.name
            );
            return Err(cause.about("name").into());
        }
        let store = &caller.services.store;
        let reply = until_saved(|| async {
            let (read, details) = (
                store.catalogue().registered_type(&self.name).await?,
                store.catalogue().type_details(&self.name).await?,
            );
            let (changed, details) = self.applied(read.as_ref(), details)?;
            let event_type = view(
                caller,
                &Listed {
                    name: self.name.clone(),
                    registered: Some(&changed),
                    built_in: None,
                },
                &details,
            );
            let event_type = event_type.map_err(|cause| cause.about("sample"))?;
            match store
                .catalogue()
                .save_type(read.as_ref(), &changed, &details)
                .await?
            {
                CatalogueChange::Saved => Ok(Some(EventTypeReply { event_type })),
                CatalogueChange::Overtaken => Ok(None),
                CatalogueChange::Full => Err(Error::from(FullCatalogue::Types)),
            }
        })
        .await;
        caller.services.forget_catalogue().await;
        reply
    }

    fn applied(
        &self,
        read: Option<&RegisteredType>,
        mut details: TypeDetails,
    ) -> Result<(RegisteredType, TypeDetails), Refusal> {
        let mut description = read.and_then(|read| read.description.clone());
        self.description.apply(&mut description, Description::clone);
        self.sample
            .apply(&mut details.sample, |sample| json!(sample).to_string());
        self.schema
            .apply(&mut details.schema, |schema| json!(schema).to_string());
        let [sample_bytes, schema_bytes] =
            [&details.sample, &details.schema].map(|text| text.as_ref().map_or(0, String::len));
        if let Some((name, _)) = [("sample", sample_bytes), ("schema", schema_bytes)]
            .iter()
            .find(|it| it.1 > MAX_DETAIL_BYTES)
        {
            return Err(invalid!("is larger than {} KiB", MAX_DETAIL_BYTES / 1024).about(name));
        }
        if let Some(schema) = &details.schema {
            let schema = DataSchema::new(schema).map_err(|cause| cause.about("schema"))?;
            details
                .sample
                .iter()
                .try_for_each(|sample| schema.check(sample))
                .map_err(|cause| cause.about("sample"))?;
        }
        let changed = RegisteredType {
            name: self.name.clone(),
            description,
            archived: self
                .archived
                .or(read.map(|read| read.archived))
                .unwrap_or_default(),
            has_schema: details.schema.is_some(),
            detail_bytes: sample_bytes + schema_bytes,
            revision: read.map_or(0, |read| read.revision + 1),
        };
        Ok((changed, details))
    }
}

impl RemoveEventType {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<EventTypeReply> {
        let store = &caller.services.store;
        let registered = store
            .catalogue()
            .registered_type(&self.name)
            .await?
            .ok_or_else(|| not_found("name", &self.name))?;
        // One of the nine may have been registered while the preset was off, and its sample may not suit the preset.
        let built_in = caller.services.settings.intake.preset.named(&self.name);
        let listed = Listed {
            name: registered.name.clone(),
            registered: Some(&registered),
            built_in,
        };
        let event_type = view(
            caller,
            &listed,
            &store.catalogue().type_details(&self.name).await?,
        )?;
        store.catalogue().remove_type(&self.name).await?;
        caller.services.forget_catalogue().await;
        Ok(EventTypeReply { event_type })
    }
}

fn view(
    caller: &Caller<'_, AnyCompany>,
    listed: &Listed,
    details: &TypeDetails,
) -> Result<EventTypeView, Refusal> {
    let (settings, name) = (&caller.services.settings, listed.name.clone());
    let sample = sample(
        listed,
        details,
        &caller.company.clone().map_or_else(|| "42".parse(), Ok)?,
    );
    let arrival = Arrival {
        message_id: "evt-1001",
        sent_at: "2026-03-01T14:30:00Z".parse::<Time>()?.timestamp(),
    };
    Ok(EventTypeView {
        r#type: name.clone(),
        label: listed
            .built_in
            .map_or(name.name(), |entry| entry.label)
            .to_owned(),
        kind: listed.kind(),
        description: listed.description(caller.language).to_owned(),
        default_signing: settings
            .schemes
            .default_for(&TypePattern::Exactly(name.clone())),
        body: settings
            .intake
            .parse(&sample.to_string(), arrival, &|name| Ok(name.clone()))?
            .body,
        sample,
        name,
        archived: listed.is_archived(),
        schema: details.schema.as_ref().and_then(|text| text.parse().ok()),
    })
}
