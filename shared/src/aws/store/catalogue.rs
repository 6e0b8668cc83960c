//! The operator's event types, in the accounts table.

use serde::Deserialize;

use super::{
    Store,
    calls::Written,
    changes::Changes,
    expression::Write,
    item::{EVERYONE, Item, account_key, encode},
};
use crate::{
    aws::fault::Fault,
    base::ids::unique,
    rules::event::{
        EventType,
        catalogue::{MAX_REGISTERED_TYPES, RegisteredType, TypeDetails},
    },
};

#[derive(Deserialize)]
struct Head {
    version: String,
}

pub(crate) enum CatalogueChange {
    Saved,
    /// Someone else changed the type since it was read.
    Overtaken,
    Full,
}

fn key(kind: &str, name: &EventType) -> Item {
    account_key(&EVERYONE, kind, name.lower_case())
}

fn head_key() -> Item {
    account_key(&EVERYONE, "catalogue", "head")
}

/// The registered event types.
#[derive(Clone, Copy)]
pub struct CatalogueStore<'a> {
    pub(super) store: &'a Store,
}

impl<'a> CatalogueStore<'a> {
    /// New with every change, and absent until the first.
    pub(crate) async fn version(self) -> Result<Option<String>, Fault> {
        Ok(self
            .store
            .get(&self.store.accounts_table, head_key())
            .await?
            .map(|head: Head| head.version))
    }

    pub(crate) async fn registered_types(self) -> Result<Vec<RegisteredType>, Fault> {
        self.store
            .query_all(&self.store.account_query(&EVERYONE, "type#"))
            .await
    }

    pub(crate) async fn registered_type(
        self,
        name: &EventType,
    ) -> Result<Option<RegisteredType>, Fault> {
        self.store
            .get(&self.store.accounts_table, key("type", name))
            .await
    }

    pub(crate) async fn type_details(self, name: &EventType) -> Result<TypeDetails, Fault> {
        Ok(self
            .store
            .get(&self.store.accounts_table, key("typeDetails", name))
            .await?
            .unwrap_or_default())
    }

    /// `read` is the type as it was, if it was there.
    pub(crate) async fn save_type(
        self,
        read: Option<&RegisteredType>,
        changed: &RegisteredType,
        details: &TypeDetails,
    ) -> Result<CatalogueChange, Fault> {
        let item = encode(changed, key("type", &changed.name))?;
        let (put, head) = match read {
            Some(read) => (
                Write::put(&self.store.accounts_table, item)
                    .only_if("revision = :read")
                    .with(":read", read.revision),
                self.count_types(0),
            ),
            None => {
                let has_room = "attribute_not_exists(typeCount) OR typeCount < :most";
                (
                    Write::create(&self.store.accounts_table, item, self.store.now()),
                    self.count_types(1)
                        .only_if(has_room)
                        .with(":most", MAX_REGISTERED_TYPES),
                )
            }
        };
        let details = Write::put(
            &self.store.accounts_table,
            encode(details, key("typeDetails", &changed.name))?,
        );
        Ok(match self.store.transact(&[put, head, details]).await? {
            Written::Done(_) => CatalogueChange::Saved,
            Written::Refused { position: 0, .. } => CatalogueChange::Overtaken,
            Written::Refused { .. } => CatalogueChange::Full,
        })
    }

    /// False if it is gone already.
    pub(crate) async fn remove_type(self, name: &EventType) -> Result<bool, Fault> {
        let remove = Write::delete(&self.store.accounts_table, key("type", name))
            .only_if("attribute_exists(itemId)");
        Ok(self
            .store
            .transact(&[
                remove,
                self.count_types(-1),
                Write::delete(&self.store.accounts_table, key("typeDetails", name)),
            ])
            .await?
            .is_done())
    }

    fn count_types(self, change: i32) -> Write<'a> {
        let changes = Changes::default()
            .set("format", 2)
            .set("version", unique("catalogue"))
            .add("typeCount", change);
        changes.to(&self.store.accounts_table, head_key())
    }
}
