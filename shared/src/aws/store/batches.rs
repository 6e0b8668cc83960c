//! Reads or deletes several items in one call, which takes far less CPU than a call for each.
//!
//! DynamoDB may leave part of a batch undone, as when a key is throttled. Those items go by
//! themselves, so that the SDK backs off for them.

use aws_sdk_dynamodb::types::{DeleteRequest, KeysAndAttributes, WriteRequest};
use futures::future::{join_all, try_join_all};
use serde::de::DeserializeOwned;

use super::{
    Store,
    expression::Write,
    item::{Item, decode},
};
use crate::aws::fault::Fault;

/// The most items that DynamoDB writes in one call.
const MAX_DELETES: usize = 25;
/// The most items that DynamoDB reads in one call.
const MAX_READS: usize = 100;

/// What one call read.
#[derive(Default)]
struct Read {
    items: Vec<Item>,
    unread_keys: Vec<Item>,
}

impl Store {
    /// Reads the item of each key, in order. One that cannot be read fails no other. No key may be
    /// given twice.
    pub(super) async fn get_each<T: DeserializeOwned>(
        &self,
        table: &str,
        keys: &[Item],
    ) -> Result<Vec<Result<Option<T>, Fault>>, Fault> {
        let mut all = Vec::new();
        for keys in keys.chunks(MAX_READS) {
            let mut read = Box::pin(self.read_together(table, keys)).await?;
            let reads = keys.iter().map(|key| {
                let item = read.items.extract_if(.., |item| has_key(item, key)).next();
                let is_unread = read.unread_keys.contains(key);
                async move {
                    match item {
                        Some(item) => decode(item, self.now()),
                        None if is_unread => self.get(table, key.clone()).await,
                        None => Ok(None),
                    }
                }
            });
            all.extend(join_all(reads).await);
        }
        Ok(all)
    }

    /// Deletes the item of each key. No key may be given twice.
    pub(super) async fn delete_all(&self, table: &str, keys: &[Item]) -> Result<(), Fault> {
        for keys in keys.chunks(MAX_DELETES) {
            let left = Box::pin(self.delete_together(table, keys)).await?;
            let deletes = left.into_iter().map(|key| Write::delete(table, key));
            try_join_all(deletes.map(|delete| self.write(delete))).await?;
        }
        Ok(())
    }

    /// Makes one consistent read. A single key is left for the plain call.
    async fn read_together(&self, table: &str, keys: &[Item]) -> Result<Read, Fault> {
        const CALL: &str = "BatchGetItem";
        if let [_] = keys {
            return Ok(Read {
                unread_keys: keys.to_vec(),
                ..Read::default()
            });
        }
        let wanted = KeysAndAttributes::builder()
            .set_keys(Some(keys.to_vec()))
            .consistent_read(true)
            .build()
            .map_err(|error| Fault::aws(CALL, &error))?;

        let _permit = self.calls.acquire().await;
        let request = self.client().batch_get_item().request_items(table, wanted);
        let reply = request.send().await;
        let reply = reply.map_err(|error| Fault::aws(CALL, &error))?;

        let items = reply.responses.unwrap_or_default().into_values();
        let unread = reply.unprocessed_keys.unwrap_or_default().into_values();
        Ok(Read {
            items: items.flatten().collect(),
            unread_keys: unread.flat_map(|unread| unread.keys).collect(),
        })
    }

    /// Makes one call, and returns the keys that it left. A single key is left for the plain call.
    async fn delete_together(&self, table: &str, keys: &[Item]) -> Result<Vec<Item>, Fault> {
        const CALL: &str = "BatchWriteItem";
        if let [_] = keys {
            return Ok(keys.to_vec());
        }
        let mut deletes = Vec::new();
        for key in keys {
            let delete = DeleteRequest::builder().set_key(Some(key.clone())).build();
            let delete = delete.map_err(|error| Fault::aws(CALL, &error))?;
            deletes.push(WriteRequest::builder().delete_request(delete).build());
        }

        let _permit = self.calls.acquire().await;
        let request = self.client().batch_write_item();
        let reply = request.request_items(table, deletes).send().await;
        let reply = reply.map_err(|error| Fault::aws(CALL, &error))?;

        let left = reply.unprocessed_items.unwrap_or_default().into_values();
        let left = left.flatten().filter_map(|write| write.delete_request);
        Ok(left.map(|delete| delete.key).collect())
    }
}

fn has_key(item: &Item, key: &Item) -> bool {
    key.iter()
        .all(|(name, value)| item.get(name) == Some(value))
}
