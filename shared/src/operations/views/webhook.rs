//! A webhook as replies show it.

use futures::future::try_join_all;
use serde::Serialize;
use serde_json::Value;

use crate::{
    aws::fault::Fault,
    base::{
        ids::{CompanyId, Uid, WebhookId},
        metadata::Metadata,
        names::Name,
        time::Time,
    },
    rules::{
        event::{Channels, filter, type_pattern::TypePattern},
        signing::Signing,
        webhook::{
            Webhook, WebhookStatus,
            certificates::Certificates,
            destination::DestinationView,
            oauth::{AuthMethod, OAuthClient},
        },
    },
    services::Services,
};

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Webhook)]
pub struct WebhookView {
    pub id: WebhookId,
    pub company_id: CompanyId,
    pub name: Option<Name>,
    /// Null if it has a `destination`.
    pub url: Option<String>,
    /// The first of `eventTypes`.
    pub event_type: TypePattern,
    pub signing: Signing,
    pub status: WebhookStatus,
    pub header_names: Vec<String>,
    pub streak: Option<StreakView>,
    /// When it will be suspended if nothing succeeds, once enough deliveries are abandoned.
    pub suspends_at: Option<Time>,
    pub suspended_at: Option<Time>,
    pub created_at: Time,
    pub event_types: Vec<TypePattern>,
    /// An object, or null. It is a string of JSON if it has a whole number of more than 64 bits.
    pub filter: Option<Value>,
    pub uid: Option<Uid>,
    #[schema(value_type = Option<f64>)]
    pub per_second: Option<serde_json::Number>,
    pub max_in_flight: Option<u32>,
    pub catch_up: bool,
    /// It gets the events of one `orderingKey` one at a time.
    pub ordered: bool,
    pub latest_only: bool,
    /// Its receiver has been slow, so its deliveries wait apart from those of other webhooks.
    pub slow: bool,
    /// Only for `ed25519`.
    pub public_key: Option<String>,
    /// Until then, requests also carry the signature of a secret that has been replaced.
    pub previous_secret_expires_at: Option<Time>,
    // One string, since the OpenAPI document would keep a line break.
    #[doc = "The `createdAt` of its oldest abandoned or held delivery that has not been dismissed. \
        Null when there is none."]
    pub missed_since: Option<Time>,
    /// It is paused for a shadow run, and what it holds is not missed.
    pub shadow: bool,
    /// Null if it has a `url`.
    pub destination: Option<DestinationView>,
    pub oauth: Option<OAuthView>,
    pub client_certificate: Option<CertificateView>,
    pub trusted_authority: Option<CertificateView>,
    /// Its own waits between attempts, such as `30s,2m`. Null if it has the usual ones.
    pub retry_schedule: Option<String>,
    /// With any, it gets only the events that have one of them.
    pub channels: Channels,
    pub metadata: Metadata,
    /// Its id as an endpoint of Svix's API, if it was made there.
    pub svix_id: Option<Uid>,
    /// When someone last changed it, or else when it was made.
    pub updated_at: Time,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = OAuth)]
pub struct OAuthView {
    pub token_url: String,
    pub client_id: String,
    pub scope: Option<String>,
    pub method: AuthMethod,
    pub param_names: Vec<String>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Certificate)]
pub struct CertificateView {
    pub subject: String,
    pub expires_at: Time,
}

impl From<OAuthClient> for OAuthView {
    fn from(client: OAuthClient) -> Self {
        Self {
            token_url: client.token_url.into(),
            client_id: client.client_id,
            scope: client.scope,
            method: client.method,
            param_names: client.param_names,
        }
    }
}

impl From<Certificates> for CertificateView {
    fn from(certificates: Certificates) -> Self {
        Self {
            subject: certificates.subject,
            expires_at: certificates.expires_at,
        }
    }
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
#[schema(as = Streak)]
pub struct StreakView {
    pub abandoned: u32,
    pub since: Time,
}

impl WebhookView {
    /// Its URL, the ARN of its AWS destination, or `poll`.
    pub fn address(&self) -> &str {
        match &self.destination {
            None => self.url.as_deref().unwrap_or_default(),
            Some(DestinationView::Poll) => "poll",
            Some(DestinationView::Aws { arn, .. }) => arn,
        }
    }

    /// The views of one page of webhooks, each with its `missedSince`.
    pub(crate) async fn of_all(
        webhooks: Vec<Webhook>,
        services: &Services,
    ) -> Result<Vec<Self>, Fault> {
        let bookmarked = webhooks
            .iter()
            .filter(|webhook| webhook.missed.search_from().is_some())
            .count();

        let views = webhooks.into_iter().map(|webhook| async move {
            let missed_since = services.missed_since(&webhook, bookmarked).await?;
            Ok(Self {
                missed_since,
                ..Self::new(webhook, services)
            })
        });
        try_join_all(views.collect::<Vec<_>>()).await
    }

    /// The view of a webhook that has just been changed. The change is stored, so a fault in the
    /// search for missed deliveries must not lose the reply, which may hold a secret. Its
    /// `missedSince` is then that of the bookmark, which may be too early.
    pub(crate) async fn of_changed(webhook: Webhook, services: &Services) -> Self {
        let missed_since = match services.missed_since(&webhook, 1).await {
            Ok(since) => since,
            Err(fault) => {
                tracing::warn!(
                    companyId = %webhook.company_id,
                    webhookId = %webhook.webhook_id,
                    %fault,
                    "search failed"
                );
                let bookmark = webhook.missed.search_from();
                bookmark.map(|from| from.accepted_at().max(webhook.log_starts_at()))
            }
        };
        Self {
            missed_since,
            ..Self::new(webhook, services)
        }
    }

    /// The view with no `missedSince`, which takes a search to find.
    pub(crate) fn new(webhook: Webhook, services: &Services) -> Self {
        let suspends_at = webhook.suspends_at(&services.settings.suspension);
        let slow = webhook.is_slow();
        let Webhook {
            company_id,
            webhook_id,
            created_at,
            settings,
            health,
            ..
        } = webhook;
        Self {
            id: webhook_id,
            company_id,
            name: settings.name,
            url: settings.destination.url().map(ToString::to_string),
            event_type: settings.event_types.first().clone(),
            signing: settings.signing,
            status: settings.status,
            header_names: settings.header_names,
            streak: health.streak_since.map(|since| StreakView {
                abandoned: health.streak_abandoned,
                since,
            }),
            suspends_at,
            suspended_at: settings.suspended_at,
            created_at,
            event_types: settings.event_types.entries().to_vec(),
            filter: settings.filter.as_deref().map(filter::text::to_value),
            uid: settings.uid,
            // Through its text, so that a whole number has no fraction.
            per_second: settings
                .limits
                .per_second
                .and_then(|pace| pace.to_string().parse().ok()),
            max_in_flight: settings.limits.max_in_flight,
            catch_up: settings.catch_up,
            ordered: settings.ordered,
            latest_only: settings.latest_only,
            slow,
            public_key: settings.public_key,
            previous_secret_expires_at: settings
                .previous_secret_expires_at
                .filter(|end| *end > services.now()),
            missed_since: None,
            shadow: settings.shadow,
            destination: settings.destination.view(),
            oauth: settings.oauth.map(Into::into),
            client_certificate: settings.client_certificate.map(Into::into),
            trusted_authority: settings.trusted_authority.map(Into::into),
            retry_schedule: settings.retry_schedule.map(Into::into),
            channels: settings.channels,
            metadata: settings.metadata,
            svix_id: settings.svix_id,
            updated_at: settings.updated_at.unwrap_or(created_at),
        }
    }
}
