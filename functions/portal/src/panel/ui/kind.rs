//! The kinds of destination, and how pages name them.

use pombo_shared::{operations::views::WebhookView, rules::webhook::destination::DestinationView};

use crate::panel::session::visit::Visit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Url,
    Poll,
    Aws,
}

impl Kind {
    pub(crate) fn of(webhook: &WebhookView) -> Self {
        match webhook.destination {
            None => Self::Url,
            Some(DestinationView::Poll) => Self::Poll,
            Some(DestinationView::Aws { .. }) => Self::Aws,
        }
    }

    /// The kind of an attempt's or a notice's `url`, which outlasts its webhook.
    pub(crate) fn of_address(address: &str) -> Self {
        if address == "poll" {
            Self::Poll
        } else if address.starts_with("arn:") {
            Self::Aws
        } else {
            Self::Url
        }
    }

    /// Its value in a form's field `kind`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Url => "url",
            Self::Poll => "poll",
            Self::Aws => "aws",
        }
    }
}

/// `webhook` is absent once it is deleted.
pub(crate) fn is_polled(webhook: Option<&WebhookView>) -> bool {
    webhook.map(Kind::of) == Some(Kind::Poll)
}

impl Visit {
    /// A URL or an ARN as it is, and `poll` in the reader's words.
    pub(crate) fn address_text<'a>(&self, address: &'a str) -> &'a str {
        match Kind::of_address(address) {
            Kind::Poll => self.say("Por consulta (polling)", "By polling"),
            Kind::Url | Kind::Aws => address,
        }
    }
}
