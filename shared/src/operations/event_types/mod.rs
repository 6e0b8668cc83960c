//! The catalogue: the operator keeps it, and everyone reads it.

mod definition;

use futures::future::try_join_all;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub use self::definition::{CheckedType, Definition, GetRegisteredType};
use super::{
    argument_types::Change,
    arguments::Request,
    caller::{AnyCompany, Caller},
    command::commands,
    error::{Error, RefusalView, Result, not_found},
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
            intake::{Arrival, Intake},
            samples::sample,
            schema::DataSchema,
            type_pattern::TypePattern,
        },
        signing::Signing,
    },
};

/// The most bytes of a type's sample, and of its schemas together. All must fit in one item.
const MAX_DETAIL_BYTES: usize = 180 * 1024;
/// The most types that can be registered.
pub const CATALOGUE_CAPACITY: usize = MAX_REGISTERED_TYPES;

commands! {
    /// Lists the known event types, each with a sample event and its body.
    ListEventTypes {
        /// One type to show.
        name: Option<EventType>,
        ..paging: Paging,
    } -> Page<EventTypeView>,
    access: Reader, scope: AnyCompany, example: {};

    /// Registers an event type, or changes one. What is not given stays as it is, and null removes
    /// it.
    PutEventType {
        name: EventType,
        description: Change<Description>,
        sample: Change<Map<String, Value>>,
        schema: Change<Map<String, Value>>,
        /// JSON Schemas by version, which are shown and never enforced.
        shown_schemas: Change<Map<String, Value>>,
        archived: Option<bool>,
    } -> EventTypeReply,
    access: Operator, scope: AnyCompany,
    example: {
        "name": "orders/create",
        "description": "An order was placed.",
        "sample": {"id": "test-order"},
    };

    /// Takes a registered type out of the catalogue. Its events are then refused, unless its name
    /// is a dotted one.
    RemoveEventType { name: EventType } -> EventTypeReply,
    access: Operator, scope: AnyCompany, example: {"name": "orders/create"};

    /// Lists the registered types, each as the arguments of putEventType.
    ListRegisteredTypes { ..paging: Paging } -> Page<Definition>,
    access: Operator, scope: AnyCompany, example: {};

    /// Says what each set of putEventType's arguments would register as a new type, or why it
    /// would be refused, and changes nothing.
    CheckEventTypes { types: Vec<Map<String, Value>> } -> Page<CheckedType>,
    access: Operator, scope: AnyCompany, example: {"types": [{"name": "orders/create"}]};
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
    /// JSON Schemas by version, which describe its data and are not enforced.
    #[schema(value_type = Option<Object>)]
    pub shown_schemas: Option<Value>,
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
            Some(name) => {
                let name = catalogue
                    .resolve(name)
                    .map_err(|cause| cause.about("name"))?;
                vec![catalogue.entry(name)]
            }
            None => catalogue.listed().collect(),
        };

        let page = page_of(listed, &self.paging)?;
        let reads: Vec<_> = page
            .items
            .iter()
            .map(|listed| edition.details(caller.services, listed))
            .collect();
        let details = try_join_all(reads).await?;
        let intake = match &caller.company {
            Some(company) => caller.services.intake_of(company).await?,
            None => caller.services.settings.intake.clone(),
        };
        let mut items = Vec::new();
        for (listed, details) in page.items.iter().zip(details) {
            items.push(view(caller, &intake, listed, &details)?);
        }
        Ok(Page {
            items,
            cursor: page.cursor,
        })
    }
}

impl ListRegisteredTypes {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<Definition>> {
        let edition = caller.services.catalogue().await?;
        let listed = edition.catalogue.listed();
        let page = page_of(
            listed.filter(|it| it.registered.is_some()).collect(),
            &self.paging,
        )?;

        // The edition would keep these details, and a whole catalogue's do not fit in memory.
        let store = caller.services.store.catalogue();
        let mut reads = Vec::new();
        for registered in page.items.iter().filter_map(|listed| listed.registered) {
            reads.push(async move {
                let details = store.type_details(&registered.name).await;
                details.map(|details| Definition::new(registered, &details))
            });
        }
        Ok(Page {
            items: try_join_all(reads).await?,
            cursor: page.cursor,
        })
    }
}

/// The page that `paging` asks for, cut to what fits in one reply.
fn page_of<'a>(listed: Vec<Listed<'a>>, paging: &Paging) -> Result<Page<Listed<'a>>> {
    let mut page = paging.of(listed, place_in_list)?;
    let count = count_that_fits(&page.items);
    if count < page.items.len() {
        page.items.truncate(count);
        page.cursor = page
            .items
            .last()
            .map(|last| page::encode(&place_in_list(last)));
    }
    Ok(page)
}

/// A type's sort key. Registered types sort by name, and the built-in ones follow in their own
/// order.
fn place_in_list(listed: &Listed) -> (Option<usize>, String) {
    let built_in_index = listed
        .built_in
        .and_then(|entry| BUILT_IN_TYPES.element_offset(entry));
    (built_in_index, listed.name.lower_case().to_string())
}

/// How many of these types fit in one reply. Details count twice, since a view shows the sample
/// both as an event and as a body.
fn count_that_fits(types: &[Listed]) -> usize {
    let mut bytes = 0;
    for (count, listed) in types.iter().enumerate() {
        if let Some(registered) = listed.registered {
            bytes += 2 * registered.detail_bytes;
        }
        if bytes > page::MAX_BYTES {
            return count;
        }
    }
    types.len()
}

impl PutEventType {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<EventTypeReply> {
        self.check_name(caller)?;
        let reply = until_saved(|| self.try_once(caller)).await;
        caller.services.forget_catalogue().await;
        reply
    }

    /// The type that these arguments make by themselves, after every check that saving it makes.
    fn definition(&self, caller: &Caller<'_, AnyCompany>) -> Result<Definition, Refusal> {
        self.check_name(caller)?;
        let (registered, details) =
            self.applied(None, TypeDetails::default(), caller.services.now())?;
        checked_view(caller, &registered, &details)?;
        Ok(Definition::new(&registered, &details))
    }

    fn check_name(&self, caller: &Caller<'_, AnyCompany>) -> Result<(), Refusal> {
        if let Some(entry) = caller.services.settings.intake.preset.named(&self.name) {
            let cause = invalid!(
                "{} is one of the nine built-in names, which can be registered only with \
                 POMBO_BUILT_IN_TYPES=false",
                entry.name
            );
            return Err(cause.about("name"));
        }
        Ok(())
    }

    /// Reads, changes and saves the type. `None` when someone else has changed it meanwhile.
    async fn try_once(&self, caller: &Caller<'_, AnyCompany>) -> Result<Option<EventTypeReply>> {
        let store = &caller.services.store;
        let read = store.catalogue().registered_type(&self.name).await?;
        let details = store.catalogue().type_details(&self.name).await?;
        let (changed, details) = self.applied(read.as_ref(), details, caller.services.now())?;
        let event_type = checked_view(caller, &changed, &details)?;

        let outcome = store
            .catalogue()
            .save_type(read.as_ref(), &changed, &details)
            .await?;
        match outcome {
            CatalogueChange::Saved => Ok(Some(EventTypeReply { event_type })),
            CatalogueChange::Overtaken => Ok(None),
            CatalogueChange::Full => Err(Error::from(FullCatalogue::Types)),
        }
    }

    /// Applies the arguments to what is stored, and checks the result.
    fn applied(
        &self,
        read: Option<&RegisteredType>,
        mut details: TypeDetails,
        now: Time,
    ) -> Result<(RegisteredType, TypeDetails), Refusal> {
        let mut description = read.and_then(|read| read.description.clone());
        self.description.apply(&mut description, Description::clone);
        self.sample
            .apply(&mut details.sample, |sample| json!(sample).to_string());
        self.schema
            .apply(&mut details.schema, |schema| json!(schema).to_string());

        self.shown_schemas
            .apply(&mut details.shown_schemas, |schemas| {
                json!(schemas).to_string()
            });

        let sample_bytes = checked_size("sample", &[&details.sample])?;
        checked_size("schema", &[&details.schema])?;
        let schema_bytes =
            checked_size("shownSchemas", &[&details.schema, &details.shown_schemas])?;
        if let Some(schema) = &details.schema {
            let schema = DataSchema::new(schema).map_err(|cause| cause.about("schema"))?;
            if let Some(sample) = &details.sample {
                schema
                    .check(sample)
                    .map_err(|cause| cause.about("sample"))?;
            }
        }

        let was_archived = read.is_some_and(|read| read.archived);
        let changed = RegisteredType {
            name: self.name.clone(),
            description,
            archived: self.archived.unwrap_or(was_archived),
            has_schema: details.schema.is_some(),
            detail_bytes: sample_bytes + schema_bytes,
            revision: read.map_or(0, |read| read.revision + 1),
            created_at: read.map_or(Some(now), |read| read.created_at),
            updated_at: Some(now),
        };
        Ok((changed, details))
    }
}

impl CheckEventTypes {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<CheckedType>> {
        let mut items = Vec::new();
        for arguments in self.types {
            let checked = PutEventType::read(arguments.into()).and_then(|it| it.definition(caller));
            items.push(match checked {
                Ok(definition) => CheckedType::Valid(Box::new(definition)),
                Err(refusal) => CheckedType::Refused {
                    error: RefusalView::new(&refusal, caller.language),
                },
            });
        }
        Ok(Page {
            items,
            cursor: None,
        })
    }
}

/// The view of a type that is about to be saved. A sample that makes no valid event is refused.
fn checked_view(
    caller: &Caller<'_, AnyCompany>,
    changed: &RegisteredType,
    details: &TypeDetails,
) -> Result<EventTypeView, Refusal> {
    let listed = Listed {
        name: changed.name.clone(),
        registered: Some(changed),
        built_in: None,
    };
    view(caller, &caller.services.settings.intake, &listed, details)
        .map_err(|cause| cause.about("sample"))
}

/// The size of a sample or of schemas, in bytes. One that is too large is refused.
fn checked_size(argument: &str, texts: &[&Option<String>]) -> Result<usize, Refusal> {
    let bytes = texts.iter().copied().flatten().map(String::len).sum();
    if bytes > MAX_DETAIL_BYTES {
        return Err(invalid!("is larger than {} KiB", MAX_DETAIL_BYTES / 1024).about(argument));
    }
    Ok(bytes)
}

impl RemoveEventType {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<EventTypeReply> {
        let store = &caller.services.store;
        let registered = store
            .catalogue()
            .registered_type(&self.name)
            .await?
            .ok_or_else(|| not_found("name", &self.name))?;

        // A built-in name may have been registered while the preset was off, and its sample may not
        // suit the preset.
        let built_in = caller.services.settings.intake.preset.named(&self.name);
        let listed = Listed {
            name: registered.name.clone(),
            registered: Some(&registered),
            built_in,
        };
        let details = store.catalogue().type_details(&self.name).await?;
        let event_type = view(caller, &caller.services.settings.intake, &listed, &details)?;

        store.catalogue().remove_type(&self.name).await?;
        caller.services.forget_catalogue().await;
        Ok(EventTypeReply { event_type })
    }
}

/// A type as replies show it. The sample's id and time are fixed, and so is its company if the
/// caller names none.
fn view(
    caller: &Caller<'_, AnyCompany>,
    intake: &Intake,
    listed: &Listed,
    details: &TypeDetails,
) -> Result<EventTypeView, Refusal> {
    let settings = &caller.services.settings;
    let name = &listed.name;

    let company = match &caller.company {
        Some(company) => company.clone(),
        None => "42".parse()?,
    };
    let sample = sample(listed, details, &company);
    let arrival = Arrival {
        message_id: "evt-1001",
        sent_at: "2026-03-01T14:30:00Z".parse::<Time>()?.timestamp(),
    };
    let event = intake.parse(&sample.to_string(), arrival, &|name| Ok(name.clone()))?;

    let label = listed.built_in.map_or(name.name(), |entry| entry.label);
    let pattern = TypePattern::Exactly(name.clone());
    let parsed = |text: &Option<String>| text.as_ref()?.parse().ok();
    Ok(EventTypeView {
        r#type: name.clone(),
        label: label.to_owned(),
        kind: listed.kind(),
        description: listed.description(caller.language).to_owned(),
        default_signing: settings.schemes.default_for(&pattern),
        body: event.body,
        sample,
        name: name.clone(),
        archived: listed.is_archived(),
        schema: parsed(&details.schema),
        shown_schemas: parsed(&details.shown_schemas),
    })
}
