//! Webhooks' certificates. They are large and hold no secret, so each set has an item of its own,
//! in a partition of the webhooks table that ingest does not read.

use base64::{Engine, prelude::BASE64_STANDARD};
use rustls::pki_types::CertificateDer;
use serde::{Deserialize, Serialize};

use super::{
    expression::Write,
    item::{Item, encode, texts},
    webhooks::WebhooksStore,
};
use crate::{
    aws::fault::Fault,
    base::ids::CompanyId,
    rules::webhook::{Webhook, certificates::Certificates},
};

/// Which of a webhook's two sets of certificates.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "camelCase")]
pub enum Purpose {
    ClientCertificate,
    TrustedAuthority,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    digest: String,
    /// Each in base64.
    certificates: Vec<String>,
}

/// No company has this id.
pub(super) fn partition(company: &CompanyId) -> String {
    format!("{company}#certificates")
}

fn key(webhook: &Webhook, purpose: Purpose) -> Item {
    texts([
        ("companyId", &partition(&webhook.company_id)),
        (
            "webhookId",
            &format_args!("{}#{purpose}", webhook.webhook_id),
        ),
    ])
}

impl Purpose {
    fn of(self, webhook: &Webhook) -> Option<&Certificates> {
        match self {
            Self::ClientCertificate => webhook.settings.client_certificate.as_ref(),
            Self::TrustedAuthority => webhook.settings.trusted_authority.as_ref(),
        }
    }
}

impl<'a> WebhooksStore<'a> {
    /// Reads the certificates that the webhook names, if it names any. It is a fault if they have
    /// changed since the webhook was read.
    pub async fn certificates(
        self,
        webhook: &Webhook,
        purpose: Purpose,
    ) -> Result<Option<Vec<CertificateDer<'static>>>, Fault> {
        let Some(named) = purpose.of(webhook) else {
            return Ok(None);
        };
        let table = &self.store.webhooks_table;
        let stored: Option<Stored> = self.store.get(table, key(webhook, purpose)).await?;
        let stored = stored.filter(|stored| stored.digest == named.digest);

        let decode = |text: &String| BASE64_STANDARD.decode(text).map(CertificateDer::from);
        let all: Result<Vec<_>, _> = stored
            .ok_or(Fault::Contended)?
            .certificates
            .iter()
            .map(decode)
            .collect();
        all.map(Some)
            .map_err(|cause| Fault::unreadable("a certificate", cause))
    }

    /// The writes that store a webhook's new certificates, and delete those that it has lost.
    pub(super) fn updating_certificates(
        self,
        before: Option<&Webhook>,
        after: &Webhook,
    ) -> Result<Vec<Write<'a>>, Fault> {
        let table = &self.store.webhooks_table;
        let mut writes = Vec::new();
        for purpose in [Purpose::ClientCertificate, Purpose::TrustedAuthority] {
            let had_some = before.is_some_and(|before| purpose.of(before).is_some());
            match purpose.of(after) {
                Some(Certificates {
                    digest,
                    unsaved: Some(all),
                    ..
                }) => {
                    let stored = Stored {
                        digest: digest.clone(),
                        certificates: all.iter().map(|der| BASE64_STANDARD.encode(der)).collect(),
                    };
                    writes.push(Write::put(table, encode(&stored, key(after, purpose))?));
                }
                None if had_some => writes.push(Write::delete(table, key(after, purpose))),
                _ => {}
            }
        }
        Ok(writes)
    }
}
