//! Where a webhook's deliveries go.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

use super::aws_target::AwsTarget;

/// A webhook's destination. It may change, but its kind may not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub enum Destination {
    Url(Url),
    /// The receiver fetches them.
    Poll,
    Aws(AwsTarget),
}

/// The attributes that hold a destination. Exactly one is set.
#[derive(Serialize, Deserialize)]
struct Stored {
    url: Option<Url>,
    destination: Option<NoUrl>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum NoUrl {
    Poll,
    Aws(AwsTarget),
}

/// A destination other than a URL, as people give it and see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[schema(as = Destination)]
pub enum DestinationView {
    Poll,
    #[serde(rename_all = "camelCase")]
    Aws {
        /// An SQS queue, an SNS topic or an EventBridge bus.
        arn: String,
        role_arn: String,
    },
}

impl Destination {
    pub fn url(&self) -> Option<&Url> {
        match self {
            Self::Url(url) => Some(url),
            _ => None,
        }
    }

    /// `None` for a URL, which replies show in a field of its own.
    pub fn view(&self) -> Option<DestinationView> {
        match self {
            Self::Url(_) => None,
            Self::Poll => Some(DestinationView::Poll),
            Self::Aws(target) => Some(DestinationView::Aws {
                arn: target.resource.to_string(),
                role_arn: target.role.to_string(),
            }),
        }
    }

    pub(crate) fn is_of_the_kind_of(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

/// The URL, the ARN, or `poll`. That is what an attempt and a notice give as their `url`.
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => url.fmt(f),
            Self::Poll => f.write_str("poll"),
            Self::Aws(target) => target.resource.fmt(f),
        }
    }
}

impl From<Destination> for Stored {
    fn from(destination: Destination) -> Self {
        let (url, destination) = match destination {
            Destination::Url(url) => (Some(url), None),
            Destination::Poll => (None, Some(NoUrl::Poll)),
            Destination::Aws(target) => (None, Some(NoUrl::Aws(target))),
        };
        Self { url, destination }
    }
}

impl TryFrom<Stored> for Destination {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        match (stored.url, stored.destination) {
            (Some(url), _) => Ok(Self::Url(url)),
            (None, Some(NoUrl::Poll)) => Ok(Self::Poll),
            (None, Some(NoUrl::Aws(target))) => Ok(Self::Aws(target)),
            (None, None) => Err("missing field `url`"),
        }
    }
}
