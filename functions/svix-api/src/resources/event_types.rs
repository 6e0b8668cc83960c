//! Event types, which are the catalogue's registered types. Their schemas are not enforced.

use pombo_shared::{
    base::{refusal::Refusal, time::Time},
    invalid,
    operations::{
        error::Result,
        event_types::{
            Definition, GetRegisteredType, ListRegisteredTypes, PutEventType, RemoveEventType,
        },
        page::Page,
    },
    reasons,
    rules::event::EventType,
};
use serde_json::{Value, json};

use crate::{
    call::{Call, if_found},
    input::{Fields, Input, is_empty},
    pages::{self, Wanted, take_is_descending},
    reply::Reply,
};

reasons! {
    enum Taken {
        Name { name: EventType }: Conflict => "{name} já existe", "{name} exists already";
    }
}

pub(crate) async fn list(call: &Call<'_>, mut input: Input) -> Result<Reply> {
    let wanted = Wanted::of(&mut input.query)?;
    let with_archived = input.query.take::<Option<bool>>("include_archived")? == Some(true);
    let with_content = input.query.take::<Option<bool>>("with_content")? == Some(true);
    if take_is_descending(&mut input.query)? == Some(true) {
        let cause = invalid!("Pombo lists event types only in ascending order");
        return Err(input.query.refuse("order", cause).into());
    }
    input.end()?;

    let read = |paging| async move {
        let page = call.run_for_all::<ListRegisteredTypes>(paging).await?;
        let listed = page
            .items
            .into_iter()
            .filter(|it| with_archived || !it.archived);
        Ok(Page {
            items: listed.map(|it| shown(&it, with_content)).collect(),
            cursor: page.cursor,
        })
    };
    // One of Pombo's pages of schemas is as much as a reply can hold.
    let page = if with_content {
        read(json!({"limit": wanted.limit.min(200), "cursor": wanted.iterator})).await?
    } else {
        wanted.fill(read).await?
    };
    Ok(pages::reply(page, |event_type| event_type))
}

/// Makes a type. As in Svix, an archived one comes back, and any other is a conflict.
pub(crate) async fn create(call: &Call<'_>, mut input: Input) -> Result<Reply> {
    let name: EventType = input.body.take("name")?;
    let arguments = read_whole(&mut input.body)?;
    input.end()?;

    let saved = if_found(find(call, name.name()).await)?;
    if saved.is_some_and(|saved| !saved.archived) && !call.origin.is_repeat {
        return Err(Taken::Name { name }.into());
    }
    Ok(Reply::created(&save(call, name.name(), arguments).await?))
}

pub(crate) async fn get(call: &Call<'_>, name: &str, input: Input) -> Result<Reply> {
    input.end()?;
    Ok(Reply::ok(&shown(&find(call, name).await?, true)))
}

/// Replaces a type, or makes it.
pub(crate) async fn put(call: &Call<'_>, name: &str, mut input: Input) -> Result<Reply> {
    let arguments = read_whole(&mut input.body)?;
    input.end()?;

    let is_new = if_found(find(call, name).await)?.is_none();
    let saved = save(call, name, arguments).await?;
    Ok(if is_new {
        Reply::created(&saved)
    } else {
        Reply::ok(&saved)
    })
}

pub(crate) async fn patch(call: &Call<'_>, name: &str, mut input: Input) -> Result<Reply> {
    let arguments = read_changes(&mut input.body)?;
    input.end()?;
    let name = find(call, name).await?.name;
    Ok(Reply::ok(&save(call, name.name(), arguments).await?))
}

/// Archives a type. With `expunge`, it is removed.
pub(crate) async fn delete(call: &Call<'_>, name: &str, mut input: Input) -> Result<Reply> {
    let expunge: Option<bool> = input.query.take("expunge")?;
    input.end()?;

    let name = find(call, name).await?.name;
    if expunge == Some(true) {
        call.run_for_all::<RemoveEventType>(json!({"name": name}))
            .await?;
    } else {
        save(call, name.name(), json!({"archived": true})).await?;
    }
    Ok(Reply::no_content())
}

/// The fields that are there, as arguments of `putEventType`.
fn read_changes(body: &mut Fields) -> Result<Value, Refusal> {
    let mut arguments = json!({"archived": body.take::<Option<bool>>("archived")?});
    if let Some(description) = body.take_value("description")? {
        arguments["description"] = description;
    }
    if let Some(schemas) = body.take_value("schemas")? {
        arguments["shownSchemas"] = json!(Some(schemas).filter(|it| !is_empty(it)));
    }
    Ok(arguments)
}

/// The same for a whole type, in which a field that is left out has its default.
fn read_whole(body: &mut Fields) -> Result<Value, Refusal> {
    let description: String = body.take("description")?;
    let given = read_changes(body)?;
    Ok(json!({
        "description": description,
        "shownSchemas": given["shownSchemas"],
        "archived": given["archived"] == true,
    }))
}

async fn find(call: &Call<'_>, name: &str) -> Result<Definition> {
    call.run_for_all::<GetRegisteredType>(json!({"name": name}))
        .await
}

async fn save(call: &Call<'_>, name: &str, mut arguments: Value) -> Result<Value> {
    arguments["name"] = json!(name);
    call.run_for_all::<PutEventType>(arguments).await?;
    Ok(shown(&find(call, name).await?, true))
}

fn shown(definition: &Definition, with_schemas: bool) -> Value {
    // A type that the operator registered may have two languages, and one enforced schema.
    let description = definition
        .description
        .as_ref()
        .map(|it| it.get("en").unwrap_or(it));
    let enforced = definition
        .schema
        .as_ref()
        .map(|schema| json!({"1": schema}));
    let schemas = definition.shown_schemas.clone().or(enforced);
    let created_at = definition.created_at.unwrap_or(Time::from_millis(0));
    json!({
        "name": definition.name,
        "description": description.unwrap_or(&json!("")),
        "schemas": schemas.filter(|_| with_schemas),
        "archived": definition.archived,
        "deprecated": false,
        "createdAt": created_at,
        "updatedAt": definition.updated_at.unwrap_or(created_at),
    })
}
