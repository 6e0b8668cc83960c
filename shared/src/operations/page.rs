//! Long lists, a page at a time.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    argument_types::Count,
    schemas::{Described, Schemas},
};
use crate::{
    aws::store::Slice,
    base::{
        position::Position,
        refusal::{Reason, Refusal},
    },
    reasons, request,
};

/// A page ends early past this size. Lambda replies with at most 6 MB, and JSON inside JSON grows.
pub(super) const MAX_BYTES: usize = 1_500_000;

/// Part of a list, with the cursor that asks for the next part.
#[derive(Debug, Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Null only at the end. A page before that may be short or empty.
    pub cursor: Option<String>,
}

impl<T> Page<T> {
    /// A page of a read of the accounts table. `Paging::after_id` reads its cursor back.
    pub(super) fn of_slice(slice: Slice<T>) -> Self {
        Self {
            cursor: slice.last_id().map(|id| encode(&id)),
            items: slice.items,
        }
    }

    pub(super) fn map<View>(self, view: impl FnMut(T) -> View) -> Page<View> {
        Page {
            items: self.items.into_iter().map(view).collect(),
            cursor: self.cursor,
        }
    }
}

impl<T: utoipa::ToSchema> Described for Page<T> {
    fn describe(schemas: &mut Schemas) -> Value {
        let cursor = json!({
            "type": ["string", "null"],
            "description": "Null only at the end. A page before that may be short or empty.",
        });
        let properties =
            json!({"items": {"type": "array", "items": schemas.of::<T>()}, "cursor": cursor});
        schemas.named(
            &format!("Page_{}", T::name()),
            json!({"type": "object", "required": ["items"], "properties": properties}),
        )
    }
}

/// How many items a page may have.
pub type Limit = Count<50, 200>;

request! {
    /// The arguments that ask for one page of a list.
    pub struct Paging {
        limit: Limit,
        /// The `cursor` of the page before.
        cursor: Option<String>,
    }
}

reasons! {
    pub enum BadPage {
        Cursor: Invalid =>
            "não veio desta lista; use o cursor da página anterior sem alterá-lo",
            "is not one that this list gave; pass the last page's cursor unchanged";
    }
}

impl Paging {
    /// The first page, as long as a page can be.
    pub const LARGEST: Self = Self {
        limit: Count(200),
        cursor: None,
    };

    pub(super) fn limit(&self) -> usize {
        self.limit.0 as usize
    }

    /// Decodes the cursor: the place in the list after which this page starts.
    pub(super) fn after<Place: DeserializeOwned>(&self) -> Result<Option<Place>, Refusal> {
        self.cursor.as_deref().map(decode).transpose()
    }

    /// A page of a list that is short enough to read whole. `items` are in rising order of `place`.
    pub(super) fn of<T, Place>(
        &self,
        mut items: Vec<T>,
        place: impl Fn(&T) -> Place,
    ) -> Result<Page<T>, Refusal>
    where
        Place: Ord + Serialize + DeserializeOwned,
    {
        let after: Option<Place> = self.after()?;
        items.retain(|item| after.as_ref().is_none_or(|after| place(item) > *after));

        let mut cursor = None;
        if items.len() > self.limit() {
            items.truncate(self.limit());
            cursor = items.last().map(|last| encode(&place(last)));
        }
        Ok(Page { items, cursor })
    }

    /// Decodes a cursor that is the id of the last item shown.
    pub(super) fn after_id(&self) -> Result<Option<String>, Refusal> {
        let id: Option<String> = self.after()?;
        if id.as_ref().is_some_and(|id| id.len() > 128) {
            Err(bad_cursor())
        } else {
            Ok(id)
        }
    }

    /// Decodes a cursor that is a DynamoDB key with these attributes.
    pub(super) fn position(&self, key_names: &[&str]) -> Result<Option<Position>, Refusal> {
        position(self.cursor.as_deref(), key_names)
    }
}

/// Decodes a cursor that is a DynamoDB key. Its attributes are checked here, so that another list's
/// cursor is a refusal and not a fault.
pub(super) fn position(
    cursor: Option<&str>,
    key_names: &[&str],
) -> Result<Option<Position>, Refusal> {
    let position: Option<Position> = cursor.map(decode).transpose()?;
    if position
        .as_ref()
        .is_none_or(|position| position.has_keys(key_names))
    {
        Ok(position)
    } else {
        Err(bad_cursor())
    }
}

/// Makes a cursor of a place in a list: its JSON, in base64.
pub(super) fn encode(place: &impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(place).to_string())
}

fn decode<Place: DeserializeOwned>(cursor: &str) -> Result<Place, Refusal> {
    let json = BASE64_URL_SAFE_NO_PAD
        .decode(cursor.trim())
        .map_err(|_| bad_cursor())?;
    serde_json::from_slice(&json).map_err(|_| bad_cursor())
}

pub(super) fn bad_cursor() -> Refusal {
    BadPage::Cursor.about("cursor")
}
