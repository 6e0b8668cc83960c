//! What becomes of the API keys of a member who is removed.

use std::collections::BTreeSet;

use super::caller::Caller;
use crate::{
    aws::fault::Fault,
    base::{ids::KeyId, names::Email},
    rules::{
        account::{access::ApiKey, audit::Actor},
        notice::keys::{KeysNotice, NamedKey},
    },
};

/// A key may make another while it is being revoked, so the keys are read again after each round.
const MAX_ROUNDS: usize = 10;

impl Caller<'_> {
    /// Tells the managers of the member's keys, and revokes them if asked. Returns the keys, oldest
    /// first.
    pub(super) async fn settle_keys_of(
        &self,
        member: &Email,
        revoke: bool,
    ) -> Result<Vec<ApiKey>, Fault> {
        let mut found = self.keys_of(member, &[]).await?;
        if found.is_empty() {
            return Ok(found);
        }

        // The notice comes first, since a second try after a fault would not find the keys that are
        // gone.
        let keys = found
            .iter()
            .map(|key| NamedKey {
                id: key.key_id.clone(),
                name: key.name.clone(),
            })
            .collect();
        let notice = KeysNotice {
            member: member.clone(),
            keys,
            revoked: revoke,
            created_at: self.services.now(),
        };
        self.tell_managers(&notice).await?;

        if revoke {
            self.revoke_with_new_keys(member, &mut found).await?;
        }
        Ok(found)
    }

    /// Revokes the keys in `found`, and any that are made with them meanwhile, which it adds to
    /// `found`.
    async fn revoke_with_new_keys(
        &self,
        member: &Email,
        found: &mut Vec<ApiKey>,
    ) -> Result<(), Fault> {
        let mut left = found.clone();
        for _ in 0..MAX_ROUNDS {
            // Newest first, so that a fault leaves no key without the one that leads back to the
            // member.
            for key in left.iter().rev() {
                self.revoke(key).await?;
            }
            left = self.keys_of(member, found).await?;
            if left.is_empty() {
                return Ok(());
            }
            found.extend(left.iter().cloned());
        }
        Err(Fault::Contended)
    }

    /// The keys that go back to the member, or were made with one of the `revoked`, oldest first.
    async fn keys_of(&self, member: &Email, revoked: &[ApiKey]) -> Result<Vec<ApiKey>, Fault> {
        let all = self.services.store.access().api_keys(&self.company).await?;
        let revoked: BTreeSet<&KeyId> = revoked.iter().map(|key| &key.key_id).collect();
        let is_theirs = |key: &&ApiKey| {
            key.first_maker(&all) == Some(member)
                || matches!(&key.created_by, Some(Actor::Key { id, .. }) if revoked.contains(id))
        };
        let mut theirs: Vec<ApiKey> = all.iter().filter(is_theirs).cloned().collect();
        theirs.sort_by_key(|key| (key.created_at, key.key_id.clone()));
        Ok(theirs)
    }

    /// Stores a notification for each manager but the member who is leaving.
    async fn tell_managers(&self, notice: &KeysNotice) -> Result<(), Fault> {
        let store = &self.services.store;
        let members = store.members().of_company(&self.company).await?;
        let managers = members
            .iter()
            .filter(|member| member.manage_integrations && member.email != notice.member);
        for manager in managers {
            let copy = notice.notification_for(&manager.email, self.services.settings.retention);
            store
                .notices()
                .add_keys_notification(&self.company, &copy)
                .await?;
        }
        Ok(())
    }
}
