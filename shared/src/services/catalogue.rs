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
/// The text of the schemas that are kept compiled, in which form they take some tens of times as much. Past this, those
/// kept are dropped.
const MAX_KEPT_SCHEMA_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct CatalogueCache(Mutex<Option<(Time, Arc<Edition>)>>);

/// One version of the catalogue, with those details and schemas that have been needed so far.
pub struct Edition {
    pub catalogue: Catalogue,
    version: Option<String>,
    details: ReadOnce<String, TypeDetails>,
    schemas: ReadOnce<String, Option<DataSchema>>,
    kept_schema_bytes: AtomicUsize,
}

impl Services {
    /// As of now.
    pub async fn catalogue(&self) -> Result<Arc<Edition>, Fault> {
        self.catalogue_within(None).await
    }

    /// For ingest, which would otherwise pay a read for it in every batch.
    pub async fn recent_catalogue(&self) -> Result<Arc<Edition>, Fault> {
        self.catalogue_within(Some(TRUSTED_FOR)).await
    }

    async fn catalogue_within(&self, age: Option<Duration>) -> Result<Arc<Edition>, Fault> {
        let (mut kept, now) = (self.catalogue.0.lock().await, self.now());
        if let Some((_, edition)) = kept
            .as_ref()
            .filter(|(checked_at, _)| Some(now.since(*checked_at)) < age)
        {
            return Ok(edition.clone());
        }
        let version = self.store.catalogue().version().await?;
        let edition = match kept
            .as_ref()
            .filter(|(_, edition)| edition.version == version)
        {
            Some((_, edition)) => edition.clone(),
            None => {
                let registered = if version.is_some() {
                    self.store.catalogue().registered_types().await?
                } else {
                    Vec::new()
                };
                let catalogue = Catalogue::new(registered, self.settings.intake.preset);
                Arc::new(Edition {
                    catalogue,
                    version,
                    details: ReadOnce::default(),
                    schemas: ReadOnce::default(),
                    kept_schema_bytes: AtomicUsize::new(0),
                })
            }
        };
        *kept = Some((now, edition.clone()));
        Ok(edition)
    }

    /// After a change, for where ingest shares this process.
    pub(crate) async fn forget_catalogue(&self) {
        self.catalogue.0.lock().await.take();
    }

    /// Parses an event, and checks its type and data against the catalogue.
    pub async fn read_event(
        &self,
        text: &str,
        arrival: Arrival<'_>,
    ) -> Result<Result<Event, Refusal>, Fault> {
        // The nine named types need no catalogue, so it is read only on meeting another.
        let preset = self.settings.intake.preset;
        let of_the_nine = |name: &EventType| {
            preset
                .named(name)
                .map(EventType::from)
                .ok_or_else(|| invalid!("not looked up"))
        };
        let kept = self
            .catalogue
            .0
            .lock()
            .await
            .as_ref()
            .map(|(_, edition)| edition.clone());
        let edition = match kept {
            Some(edition) => edition,
            None => match self.settings.intake.parse(text, arrival, &of_the_nine) {
                Err(refusal) if refusal.reason_as::<Unregistered>().is_some() => {
                    self.recent_catalogue().await?
                }
                settled => return Ok(settled),
            },
        };
        let read = edition.read_event(self, text, arrival).await?;
        let newest = match &read {
            Ok(event) if preset.named(&event.event_type).is_some() => return Ok(read),
            Ok(_) => self.recent_catalogue().await?,
            Err(_) => self.catalogue().await?,
        };
        if newest.version == edition.version {
            Ok(read)
        } else {
            newest.read_event(self, text, arrival).await
        }
    }
}

impl Edition {
    pub async fn details(
        &self,
        services: &Services,
        listed: &Listed<'_>,
    ) -> Result<Arc<TypeDetails>, Fault> {
        match listed
            .registered
            .filter(|registered| registered.detail_bytes > 0)
        {
            Some(registered) => {
                self.details
                    .get(
                        registered.name.to_string(),
                        services.store.catalogue().type_details(&registered.name),
                    )
                    .await
            }
            None => Ok(Arc::default()),
        }
    }

    async fn read_event(
        &self,
        services: &Services,
        text: &str,
        arrival: Arrival<'_>,
    ) -> Result<Result<Event, Refusal>, Fault> {
        let event = match services
            .settings
            .intake
            .parse(text, arrival, &|name| self.catalogue.resolve(name))
        {
            Ok(event)
                if self
                    .catalogue
                    .registered(&event.event_type)
                    .is_some_and(|it| it.has_schema) =>
            {
                event
            }
            settled => return Ok(settled),
        };
        let compile = self.compile_schema(services, &event.event_type);
        let schema = self
            .schemas
            .get(event.event_type.to_string(), compile)
            .await?;
        let checked = schema
            .as_ref()
            .as_ref()
            .map_or(Ok(()), |schema| schema.check(event.data()));
        Ok(checked.map(|()| event).map_err(|cause| cause.about("data")))
    }

    async fn compile_schema(
        &self,
        services: &Services,
        name: &EventType,
    ) -> Result<Option<DataSchema>, Fault> {
        let Some(text) = services.store.catalogue().type_details(name).await?.schema else {
            return Ok(None);
        };
        if self
            .kept_schema_bytes
            .fetch_add(text.len(), Ordering::Relaxed)
            > MAX_KEPT_SCHEMA_BYTES
        {
            self.kept_schema_bytes.store(0, Ordering::Relaxed);
            self.schemas.forget_all().await;
        }
        DataSchema::stored(&text)
            .map(Some)
            .map_err(|cause| Fault::unreadable("a type's schema", cause))
    }
}
