//! Shares each webhook's OAuth token among the attempts of a process, and among processes.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use quick_cache::sync::Cache;
use tokio::{sync::Mutex, time::sleep};

use super::Services;
use crate::{
    aws::fault::Fault,
    rules::webhook::{
        Webhook,
        oauth::{OAuthClient, Token},
        outcome::SendError,
    },
};

/// How many webhooks' tokens one process keeps.
const KEPT_TOKENS: usize = 500;
/// How long other workers wait for the one that is fetching. Then they fetch for themselves.
const FETCH_LEASE: Duration = Duration::from_secs(5);
/// How often a waiting worker looks for the token in that time.
const LOOKS: u32 = 25;

/// The tokens that this process has, by the version of their webhooks' OAuth settings.
pub(super) struct TokenCache(Cache<String, Arc<Slot>>);

#[derive(Default)]
struct Slot {
    last: Mutex<Option<Result<Token, NoToken>>>,
    /// How many fetches have ended.
    fetches: AtomicU64,
}

/// Why there is no token.
#[derive(Debug, Clone)]
pub enum NoToken {
    /// The attempt has failed. `response` is what the token server said, with secrets taken out.
    Failed {
        error: SendError,
        response: Option<String>,
    },
    Own(Fault),
}

/// A token for one attempt.
pub struct Obtained {
    pub token: Token,
    /// It was fetched for an earlier attempt, so its server may have ended it since.
    pub was_kept: bool,
}

impl Default for TokenCache {
    fn default() -> Self {
        Self(Cache::new(KEPT_TOKENS))
    }
}

impl From<Fault> for NoToken {
    fn from(fault: Fault) -> Self {
        Self::Own(fault)
    }
}

impl Services {
    /// A usable token that is not the `rejected` one. It runs `fetch` only if no worker has such a
    /// token, or is about to.
    pub async fn token(
        &self,
        webhook: &Webhook,
        client: &OAuthClient,
        rejected: Option<&Token>,
        fetch: impl Future<Output = Result<Token, NoToken>>,
    ) -> Result<Obtained, NoToken> {
        let new_slot = || Ok::<_, Fault>(Arc::default());
        let name = format!(
            "{}#{}#{}",
            webhook.company_id, webhook.webhook_id, client.version
        );
        let slot = self.tokens.0.get_or_insert_with(&name, new_slot)?;

        // The lock is held across the fetch. Those who wait for it share its result, a failure too.
        let fetches_before = slot.fetches.load(Relaxed);
        let mut last = slot.last.lock().await;
        let has_waited = slot.fetches.load(Relaxed) != fetches_before;
        match &*last {
            Some(Ok(token)) if self.is_usable(token, rejected) => {
                return Ok(Obtained {
                    token: token.clone(),
                    was_kept: true,
                });
            }
            Some(Err(failure)) if has_waited => return Err(failure.clone()),
            _ => {}
        }

        let obtained = self.stored_or_fetched(webhook, rejected, fetch).await;
        *last = Some(match &obtained {
            Ok(obtained) => Ok(obtained.token.clone()),
            Err(failure) => Err(failure.clone()),
        });
        slot.fetches.fetch_add(1, Relaxed);
        obtained
    }

    async fn stored_or_fetched(
        &self,
        webhook: &Webhook,
        rejected: Option<&Token>,
        fetch: impl Future<Output = Result<Token, NoToken>>,
    ) -> Result<Obtained, NoToken> {
        if let Some(token) = self.stored_unless_ours_to_fetch(webhook, rejected).await? {
            return Ok(Obtained {
                token,
                was_kept: true,
            });
        }

        let tokens = self.store.tokens();
        let fetched = fetch.await;
        match &fetched {
            Ok(token) => {
                let sealed = self.keyring.seal_token(webhook, &token.value).await?;
                tokens.put(webhook, sealed, token.usable_until).await?;
            }
            Err(_) => tokens.end_fetch(webhook).await?,
        }
        fetched.map(|token| Obtained {
            token,
            was_kept: false,
        })
    }

    /// Reads the stored token, and waits for one that another worker is fetching. `None` when this
    /// worker should fetch.
    async fn stored_unless_ours_to_fetch(
        &self,
        webhook: &Webhook,
        rejected: Option<&Token>,
    ) -> Result<Option<Token>, Fault> {
        let tokens = self.store.tokens();
        for _ in 0..LOOKS {
            let stored = tokens.get(webhook).await?;
            if let (Some(sealed), Some(usable_until)) = (&stored.token, stored.usable_until)
                && let Some(value) = self.keyring.open_token(webhook, sealed).await?
            {
                let token = Token {
                    value,
                    usable_until,
                };
                if self.is_usable(&token, rejected) {
                    return Ok(Some(token));
                }
            }

            if tokens
                .begin_fetch(webhook, &stored, self.now() + FETCH_LEASE)
                .await?
            {
                break;
            }
            sleep(FETCH_LEASE / LOOKS).await;
        }
        Ok(None)
    }

    fn is_usable(&self, token: &Token, rejected: Option<&Token>) -> bool {
        self.now() < token.usable_until && !rejected.is_some_and(|rejected| rejected.is(token))
    }
}
