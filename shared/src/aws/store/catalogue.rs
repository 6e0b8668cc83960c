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
    aws::{fault::Fault, format::LATEST_FORMAT},
    base::ids::unique,
    rules::event::{
        EventType,
        catalogue::{MAX_REGISTERED_TYPES, RegisteredType, TypeDetails},
    },
};

/// The item that holds the catalogue's version, and counts its types.
#[derive(Deserialize)]
struct Head {
    version: String,
}

/// The outcome of saving an event type.
pub(crate) enum CatalogueChange {
    Saved,
    /// Someone else changed the type since it was read.
    Overtaken,
    /// The catalogue has as many types as it may.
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
    /// Reads the catalogue's version, which is new with every change and absent until the first.
    pub(crate) async fn version(self) -> Result<Option<String>, Fault> {
        let head: Option<Head> = self
            .store
            .get(&self.store.accounts_table, head_key())
            .await?;
        Ok(head.map(|head| head.version))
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

    /// Reads the large fields of a type, such as its schema, which have an item of their own.
    pub(crate) async fn type_details(self, name: &EventType) -> Result<TypeDetails, Fault> {
        let key = key("typeDetails", name);
        let details = self.store.get(&self.store.accounts_table, key).await?;
        Ok(details.unwrap_or_default())
    }

    /// Adds or replaces a type with its details. `read` is the type as it was, if it was there.
    pub(crate) async fn save_type(
        self,
        read: Option<&RegisteredType>,
        changed: &RegisteredType,
        details: &TypeDetails,
    ) -> Result<CatalogueChange, Fault> {
        let table = &self.store.accounts_table;
        let item = encode(changed, key("type", &changed.name))?;
        let put_type = match read {
            Some(read) => Write::put(table, item)
                .only_if("revision = :read")
                .with(":read", read.revision),
            None => Write::create(table, item, self.store.now()),
        };
        let update_head = match read {
            Some(_) => self.updating_head(0),
            None => self
                .updating_head(1)
                .only_if("attribute_not_exists(typeCount) OR typeCount < :most")
                .with(":most", MAX_REGISTERED_TYPES),
        };
        let put_details = Write::put(table, encode(details, key("typeDetails", &changed.name))?);

        let writes = [put_type, update_head, put_details];
        Ok(match self.store.transact(&writes).await? {
            Written::Done(_) => CatalogueChange::Saved,
            Written::Refused { position: 0, .. } => CatalogueChange::Overtaken,
            Written::Refused { .. } => CatalogueChange::Full,
        })
    }

    /// Deletes a type with its details. False if it is gone already.
    pub(crate) async fn remove_type(self, name: &EventType) -> Result<bool, Fault> {
        let table = &self.store.accounts_table;
        let writes = [
            Write::delete(table, key("type", name)).only_if("attribute_exists(itemId)"),
            self.updating_head(-1),
            Write::delete(table, key("typeDetails", name)),
        ];
        Ok(self.store.transact(&writes).await?.is_done())
    }

    /// The write that gives the catalogue a new version, and adds to its count of types.
    fn updating_head(self, added_types: i32) -> Write<'a> {
        Changes::default()
            .set("format", LATEST_FORMAT)
            .set("version", unique("catalogue"))
            .add("typeCount", added_types)
            .to(&self.store.accounts_table, head_key())
    }
}
