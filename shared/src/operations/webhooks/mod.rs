//! The commands on webhooks. `requests` declares them, the files named for a verb run them, and
//! `save` stores every change to an existing webhook.

mod create;
pub(super) mod destinations;
mod offers;
mod proofs;
mod reactivate;
mod read;
pub(super) mod replace;
mod replies;
mod requests;
mod reveal;
mod save;
mod secrets;
mod status;
mod update;

pub use self::{
    destinations::{AwsSetup, GetAwsSetup, GivenDestination},
    proofs::{GivenCertificate, GivenOAuth, ProofChanges},
    replace::{ReplaceWebhook, Replaced},
    replies::{Reactivated, SecretReply, WebhookReply},
    requests::{
        CreateWebhook, DeleteWebhook, GetWebhook, ListWebhooks, PauseWebhook, ReactivateWebhook,
        RegenerateSecret, SendingChanges, SetShadow, UpdateWebhook,
    },
    reveal::{ReadHeaders, ReadSecret, ShownHeaders},
    status::WrongStatus,
};
pub(super) use self::{offers::resolve_types, requests::declared, status::require_active};
