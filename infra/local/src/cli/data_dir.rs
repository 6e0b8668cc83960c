//! The folder where `pombo dev` keeps its tables, queues and key, and tells the other subcommands
//! where it listens.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use clap::Args;
use serde::{Deserialize, Serialize};

#[derive(Args)]
pub(super) struct DataDir {
    /// The local stack's folder
    #[arg(long = "data-dir", value_name = "DIR", default_value = ".pombo")]
    pub(super) path: PathBuf,
}

/// What `pombo dev --json` prints.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Addresses {
    pub(super) sqs_endpoint: String,
    pub(super) events_queue_url: String,
    pub(super) ordered_events_queue_url: String,
    pub(super) rejected_queue_url: String,
    pub(super) admin_url: String,
    pub(super) mailbox_url: String,
    pub(super) portal_url: String,
    pub(super) sam_env_file: PathBuf,
    /// These two are there only with `POMBO_SVIX_API=true`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) svix_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) svix_token: Option<String>,
}

impl DataDir {
    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Makes the folder and keeps other stacks out of it while the returned file is open.
    pub(super) fn occupy(&self) -> Result<File> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let lock = folder
            .recursive(true)
            .create(&self.path)
            .and_then(|()| File::create(self.file("lock")));
        let lock =
            lock.with_context(|| format!("cannot use {} as the data folder", self.path.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another pombo dev is using {}; stop it, or give this one another --data-dir",
                    self.path.display()
                )
            }
            Err(error) => Err(error.into()),
            Ok(()) => Ok(lock),
        }
    }

    /// Writes a file that only its owner reads, whole or not at all.
    pub(super) fn write(&self, name: &str, content: &str) -> Result<PathBuf> {
        let draft = tempfile::NamedTempFile::new_in(&self.path)?;
        fs::write(&draft, content)?;
        draft.persist(self.file(name))?;
        Ok(std::path::absolute(self.file(name))?)
    }

    /// Reads the key that seals secrets. The first run makes it.
    pub(super) fn sealing_key(&self) -> Result<String> {
        let path = self.file("sealing-key");
        if !path.exists() {
            self.write("sealing-key", &new_sealing_key()?)?;
        }
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Writes down where the stack listens, for the other subcommands to find.
    pub(super) fn announce(&self, addresses: &Addresses) -> Result<()> {
        self.write("addresses.json", &serde_json::to_string(addresses)?)?;
        Ok(())
    }

    /// Reads the addresses of the stack that runs in this folder. Fails if none holds the lock.
    pub(super) fn running_stack(&self) -> Result<Addresses> {
        let is_running =
            File::open(self.file("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err());
        if !is_running {
            bail!(
                "no local stack is running in {}; start `pombo dev`, or name its --data-dir",
                self.path.display()
            );
        }

        let addresses =
            fs::read(self.file("addresses.json")).context("the local stack is still starting")?;
        Ok(serde_json::from_slice(&addresses)?)
    }
}

/// Makes a random key, in hex.
pub(super) fn new_sealing_key() -> Result<String> {
    Ok(hex::encode(pombo_shared::aws::keyring::random::<32>()?))
}
