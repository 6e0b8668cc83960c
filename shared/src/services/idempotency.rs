//! Idempotency keys: a request that is repeated makes nothing twice, and gets the first reply.
//!
//! A key's first request stores a random *seed*, and takes the id of what it makes from that. So a
//! repeat makes the same thing, even if the first one died before it could store its reply.

use std::time::Duration;

use super::Services;
use crate::{
    aws::{fault::Fault, keyring::random, store::idempotency::FirstRequest},
    base::{
        ids::EventId,
        text::digest,
        time::{Expiry, Time},
    },
};

/// After this long, the same key is a new request.
const REMEMBERED_FOR: Duration = Duration::from_hours(12);

/// Longer than a function behind an HTTP API runs.
const LEASE: Duration = Duration::from_secs(30);

/// A repeat waits up to ten seconds for a first request that is still running.
const MAX_LOOKS: usize = 50;
const WAIT_BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// As many as follow the prefix in one of Svix's ids, so that ours fit where theirs are stored.
pub const SEED_CHARS: usize = 27;

/// One key, within all that tells its requests from others.
pub struct IdempotencyKey<'a> {
    services: &'a Services,
    digest: String,
}

/// What all the requests with one key have in common.
#[derive(Clone)]
pub struct Origin {
    pub seed: String,
    /// The id that the first request gave to its event, if it gave one.
    pub event_id: Option<EventId>,
    /// Whether an earlier request had the key, and may have done part of the work.
    pub is_repeat: bool,
}

/// What a request is to do.
pub enum Turn {
    /// It runs, and holds the key until the given time.
    Run(Origin, Time),
    /// It gives this reply of the first request.
    Replay(String),
    /// The first request is still running.
    Busy,
}

impl Origin {
    /// The origin of a request that is like no other.
    pub fn new(event_id: Option<EventId>) -> Result<Self, Fault> {
        let mut seed = hex::encode(random::<16>()?);
        seed.truncate(SEED_CHARS);
        Ok(Self {
            seed,
            event_id,
            is_repeat: false,
        })
    }
}

impl<'a> IdempotencyKey<'a> {
    /// `parts` are the key itself, and all that must be equal for a request to be a repeat.
    pub fn new(services: &'a Services, parts: &[&str]) -> Self {
        Self {
            services,
            digest: digest(&serde_json::json!(parts).to_string(), 20),
        }
    }

    /// The origin of the key's first request, in one write. It is enough for work that is safe to
    /// do twice at once, and whose reply can be made again.
    pub async fn origin(&self, event_id: Option<EventId>) -> Result<Origin, Fault> {
        let (origin, _) = self.first_request(event_id).await?;
        Ok(origin)
    }

    /// Takes the key, or waits for the request that has it. One that runs must end with `finish`,
    /// `release` or `forget`.
    pub async fn take_turn(&self) -> Result<Turn, Fault> {
        let store = self.services.store.idempotency();
        for _ in 0..MAX_LOOKS {
            let (origin, first) = self.first_request(None).await?;
            if !origin.is_repeat {
                return Ok(Turn::Run(origin, first.busy_until));
            }
            if let Some(sealed) = &first.reply {
                let keyring = &self.services.keyring;
                return Ok(Turn::Replay(keyring.open_text(sealed, &self.digest).await?));
            }

            let now = self.services.now();
            let until = now + LEASE;
            let is_free = first.busy_until <= now;
            if is_free
                && store
                    .set_busy(&self.digest, first.busy_until, until)
                    .await?
            {
                return Ok(Turn::Run(origin, until));
            }
            tokio::time::sleep(WAIT_BETWEEN_LOOKS).await;
        }
        Ok(Turn::Busy)
    }

    /// Stores the reply for repeats. It is sealed, since it may hold a sign-in link.
    pub async fn finish(&self, reply: &str) -> Result<(), Fault> {
        let sealed = self.services.keyring.seal_text(reply, &self.digest).await?;
        let store = self.services.store.idempotency();
        store.set_reply(&self.digest, &sealed).await
    }

    /// Lets a repeat go on at once, after a fault. The seed stays.
    pub async fn release(&self, held_until: Time) -> Result<(), Fault> {
        let store = self.services.store.idempotency();
        let now = self.services.now();
        store
            .set_busy(&self.digest, held_until, now)
            .await
            .map(drop)
    }

    /// Frees the key after a refusal, so that the corrected request can use it.
    pub async fn forget(&self) -> Result<(), Fault> {
        self.services.store.idempotency().remove(&self.digest).await
    }

    /// Stores this request as the key's first, unless there is one.
    async fn first_request(
        &self,
        event_id: Option<EventId>,
    ) -> Result<(Origin, FirstRequest), Fault> {
        let own = Origin::new(event_id)?;
        let now = self.services.now();
        let request = FirstRequest {
            seed: own.seed.clone(),
            event_id: own.event_id,
            busy_until: now + LEASE,
            reply: None,
            expires_at: Expiry::at(now + REMEMBERED_FOR),
        };
        let store = self.services.store.idempotency();
        let first = store.add(&self.digest, request).await?;
        let origin = Origin {
            seed: first.seed.clone(),
            event_id: first.event_id.clone(),
            is_repeat: first.seed != own.seed,
        };
        Ok((origin, first))
    }
}
