//! Whether the kept secret is the one that sealed the kept webhooks.

use std::time::Duration;

use pombo_shared::{aws::fault::Fault, services::Services};

/// The pauses between tries while access is denied. The right to read the secret and the table may
/// be as new as this deployment, and takes some seconds to come into effect.
const PAUSES: [Duration; 3] = [
    Duration::from_secs(2),
    Duration::from_secs(4),
    Duration::from_secs(8),
];
/// How many webhooks are tried, so that a few damaged ones do not fail the right secret.
const WEBHOOKS_TRIED: usize = 10;

/// Fails, with a reason for the operator, unless the secret opens the webhooks.
pub(crate) async fn check(services: &Services) -> Result<(), String> {
    let mut opened = open_a_webhook(services).await;
    for pause in PAUSES {
        if !opened.as_ref().is_err_and(is_access_denied) {
            break;
        }
        tokio::time::sleep(pause).await;
        opened = open_a_webhook(services).await;
    }

    opened.map_err(|fault| match fault {
        Fault::WrongKey(_) => {
            "it is not the secret that sealed the webhooks of KeptWebhooksTableArn".to_owned()
        }
        other => other.to_string(),
    })
}

fn is_access_denied(fault: &Fault) -> bool {
    matches!(fault, Fault::Aws { cause, .. } if cause.contains("AccessDenied"))
}

/// Succeeds if the credentials of one of the first webhooks can be unsealed, or there is none.
async fn open_a_webhook(services: &Services) -> Result<(), Fault> {
    // Every sealing secret keeps its first key, so this tests it even where there is no webhook.
    services.keyring.sealer(1).await?;

    let webhooks = services.store.webhooks().all(None).await?.items;
    let mut opened = Ok(());
    for webhook in webhooks.iter().take(WEBHOOKS_TRIED) {
        opened = services.keyring.open(webhook).await.map(drop);
        if opened.is_ok() {
            break;
        }
    }
    opened
}
