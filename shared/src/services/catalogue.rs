//! The catalogue, kept for as long as its version holds, and the reading of events against it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use tokio::sync::Mutex;

use super::{Services, read_once::ReadOnce};
use crate::{
    aws::fault::Fault,
    base::{refusal::Refusal, time::Time},
    invalid,
    rules::event::{
        Event, EventType,
        catalogue::{Catalogue, Listed, TypeDetails},
        intake::{Arrival, Unregistered},
        schema::DataSchema,
    },
};

/// How long ingest goes without asking for the version. It always asks before it refuses an event.
const TRUSTED_FOR: Duration = Duration::from_secs(2);
/// How much schema text is kept compiled, in which form it takes some tens of times as much. Past
/// this, the kept schemas are dropped.
const MAX_KEPT_SCHEMA_BYTES: usize = 1 << 20;

/// The edition that this process last read, if any.
#[derive(Default)]
pub(super) struct CatalogueCache(Mutex<Option<Kept>>);

struct Kept {
    edition: Arc<Edition>,
    /// When the store last gave this edition's version.
    checked_at: Time,
}

impl CatalogueCache {
    /// The kept edition, however old it is.
    async fn edition(&self) -> Option<Arc<Edition>> {
        let kept = self.0.lock().await;
        kept.as_ref().map(|kept| kept.edition.clone())
    }
}

/// One version of the catalogue, with those details and schemas that have been needed so far.
pub struct Edition {
    pub catalogue: Catalogue,
    version: Option<String>,
    details: ReadOnce<String, TypeDetails>,
    schemas: ReadOnce<String, Option<DataSchema>>,
    kept_schema_bytes: AtomicUsize,
}

/// The outcome of reading an event against the catalogue.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum ReadEvent {
    Valid(Event),
    Refused(Refusal),
}

impl Services {
    /// The catalogue as of now. This always reads its version.
    pub async fn catalogue(&self) -> Result<Arc<Edition>, Fault> {
        self.catalogue_within(Duration::ZERO).await
    }

    /// The catalogue as of a moment ago. It is for ingest, which would otherwise pay a read for it
    /// in every batch.
    pub async fn recent_catalogue(&self) -> Result<Arc<Edition>, Fault> {
        self.catalogue_within(TRUSTED_FOR).await
    }

    /// The kept edition if it was checked less than `age` ago, and otherwise the current one.
    async fn catalogue_within(&self, age: Duration) -> Result<Arc<Edition>, Fault> {
        // The lock is held across the reads, so that the records of a batch share them.
        let mut kept = self.catalogue.0.lock().await;
        let now = self.now();
        if let Some(kept) = &*kept
            && now.since(kept.checked_at) < age
        {
            return Ok(kept.edition.clone());
        }

        let version = self.store.catalogue().version().await?;
        let edition = match &*kept {
            Some(kept) if kept.edition.version == version => kept.edition.clone(),
            _ => Arc::new(self.load_edition(version).await?),
        };
        *kept = Some(Kept {
            edition: edition.clone(),
            checked_at: now,
        });
        Ok(edition)
    }

    /// Reads the registered types. With no version, none has ever been registered.
    async fn load_edition(&self, version: Option<String>) -> Result<Edition, Fault> {
        let registered = match version {
            Some(_) => self.store.catalogue().registered_types().await?,
            None => Vec::new(),
        };
        Ok(Edition {
            catalogue: Catalogue::new(registered, self.settings.intake.preset),
            version,
            details: ReadOnce::default(),
            schemas: ReadOnce::default(),
            kept_schema_bytes: AtomicUsize::new(0),
        })
    }

    /// Drops the kept edition after a change, so that an ingest in this same process sees it at
    /// once.
    pub(crate) async fn forget_catalogue(&self) {
        self.catalogue.0.lock().await.take();
    }

    /// Parses an event, and checks its type and data against the catalogue.
    pub async fn read_event(&self, text: &str, arrival: Arrival<'_>) -> Result<ReadEvent, Fault> {
        // The nine named types need no catalogue, so it is first read on meeting another.
        let preset = self.settings.intake.preset;
        let of_the_nine = |name: &EventType| {
            preset
                .named(name)
                .map(EventType::from)
                .ok_or_else(|| invalid!("not looked up"))
        };
        let edition = match self.catalogue.edition().await {
            Some(edition) => edition,
            None => match self.settings.intake.parse(text, arrival, &of_the_nine) {
                Ok(event) => return Ok(ReadEvent::Valid(event)),
                Err(refusal) if refusal.reason_as::<Unregistered>().is_some() => {
                    self.recent_catalogue().await?
                }
                Err(refusal) => return Ok(ReadEvent::Refused(refusal)),
            },
        };
        let read = edition.read_event(self, text, arrival).await?;

        // The kept edition may be out of date. A recent one is enough to accept an event of a
        // registered type, and only the current one may refuse an event.
        let newest = match &read {
            ReadEvent::Valid(event) if preset.named(&event.event_type).is_some() => {
                return Ok(read);
            }
            ReadEvent::Valid(_) => self.recent_catalogue().await?,
            ReadEvent::Refused(_) => self.catalogue().await?,
        };
        if newest.version == edition.version {
            return Ok(read);
        }
        newest.read_event(self, text, arrival).await
    }

    /// The same as Svix would: the body is the data alone, and a type that is not registered is
    /// taken as it is spelled.
    pub(super) async fn read_verbatim(
        &self,
        text: &str,
        arrival: Arrival<'_>,
    ) -> Result<ReadEvent, Fault> {
        let edition = self.recent_catalogue().await?;
        let resolve = |typed: &EventType| {
            let registered = edition.catalogue.registered(typed);
            Ok(registered.map_or(typed, |it| &it.name).clone())
        };
        let parsed = self
            .settings
            .intake
            .verbatim()
            .parse(text, arrival, &resolve);
        match parsed {
            Ok(event) => edition.check_data(self, event).await,
            Err(refusal) => Ok(ReadEvent::Refused(refusal)),
        }
    }
}

impl Edition {
    /// A type's large fields, such as its schema. They are read when they are first needed.
    pub async fn details(
        &self,
        services: &Services,
        listed: &Listed<'_>,
    ) -> Result<Arc<TypeDetails>, Fault> {
        match listed.registered {
            Some(registered) if registered.detail_bytes > 0 => {
                let read = services.store.catalogue().type_details(&registered.name);
                self.details.get(registered.name.to_string(), read).await
            }
            _ => Ok(Arc::default()),
        }
    }

    /// Reads an event against this edition alone.
    async fn read_event(
        &self,
        services: &Services,
        text: &str,
        arrival: Arrival<'_>,
    ) -> Result<ReadEvent, Fault> {
        let resolve = |name: &EventType| self.catalogue.resolve(name);
        let event = match services.settings.intake.parse(text, arrival, &resolve) {
            Ok(event) => event,
            Err(refusal) => return Ok(ReadEvent::Refused(refusal)),
        };

        self.check_data(services, event).await
    }

    /// Holds an event's data to its type's schema, if that has one.
    async fn check_data(&self, services: &Services, event: Event) -> Result<ReadEvent, Fault> {
        let registered = self.catalogue.registered(&event.event_type);
        if !registered.is_some_and(|registered| registered.has_schema) {
            return Ok(ReadEvent::Valid(event));
        }

        let compile = self.compile_schema(services, &event.event_type);
        let schema = self
            .schemas
            .get(event.event_type.to_string(), compile)
            .await?;
        if let Some(schema) = &*schema
            && let Err(cause) = schema.check(event.data())
        {
            return Ok(ReadEvent::Refused(cause.about("data")));
        }
        Ok(ReadEvent::Valid(event))
    }

    /// Reads and compiles a type's schema, and drops those that are kept if they are too many.
    async fn compile_schema(
        &self,
        services: &Services,
        name: &EventType,
    ) -> Result<Option<DataSchema>, Fault> {
        let details = services.store.catalogue().type_details(name).await?;
        let Some(text) = details.schema else {
            return Ok(None);
        };

        let kept_before = self
            .kept_schema_bytes
            .fetch_add(text.len(), Ordering::Relaxed);
        if kept_before > MAX_KEPT_SCHEMA_BYTES {
            self.kept_schema_bytes.store(0, Ordering::Relaxed);
            self.schemas.forget_all().await;
        }

        DataSchema::stored(&text)
            .map(Some)
            .map_err(|cause| Fault::unreadable("a type's schema", cause))
    }
}
