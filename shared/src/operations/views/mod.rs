//! Webhooks and deliveries as replies show them. Nothing here can hold a secret.

mod delivery;
mod webhook;

pub use self::{
    delivery::{AttemptError, AttemptView, DeliveryView},
    webhook::{CertificateView, OAuthView, StreakView, WebhookView},
};
