//! Whether the kept secret is the one that sealed the kept webhooks.

use std::time::Duration;

use pombo_shared::{aws::fault::Fault, services::Services};

/// The right to read them may be as new as this deployment, and takes some seconds to come into effect.
const PAUSES: [Duration; 3] = [
    Duration::from_secs(2),
    Duration::from_secs(4),
    Duration::from_secs(8),
];
/// Enough that a few damaged webhooks do not fail the right secret.
const WEBHOOKS_TRIED: usize = 10;

pub(crate) async fn check(services: &Services) -> Result<(), String> {
    let mut opened = open_a_webhook(services).await;
    for pause in PAUSES {
        if !matches!(&opened, Err(Fault::Aws { cause, .. }) if cause.contains("AccessDenied")) {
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
