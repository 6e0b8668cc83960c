//! Applications, which are companies. A company's id is the application's uid, or else its id.

use pombo_shared::{
    base::{
        ids::CompanyId,
        names::Name,
        refusal::{Reason, Refusal},
        time::Time,
    },
    invalid,
    operations::{
        argument_types::Change,
        companies::{CompanyConflict, CompanyView, GetCompany, ListCompanies, SaveCompany},
        error::{Error, Result, not_found},
        jobs::EraseCompany,
    },
};
use serde_json::{Value, json};

use crate::{
    call::{Call, if_found},
    input::{Fields, Input},
    pages::{self, Wanted},
    reply::Reply,
};

/// An application as a request gives it.
pub(crate) struct NewApplication {
    name: Name,
    uid: Option<CompanyId>,
    metadata: Option<Value>,
}

impl NewApplication {
    fn read(body: &mut Fields) -> Result<Self, Refusal> {
        Ok(Self {
            name: body.take("name")?,
            uid: body.take("uid")?,
            metadata: body.take_value("metadata")?,
        })
    }

    /// Reads the `application` of a message or a portal link, which is made if it is not there.
    pub(crate) fn take_nested(body: &mut Fields) -> Result<Option<Self>, Refusal> {
        let Some(mut fields) = body.take_fields("application")? else {
            return Ok(None);
        };
        let application = Self::read(&mut fields)?;
        fields.end()?;
        Ok(Some(application))
    }

    /// Makes the company. If it is there already, returns it with false.
    async fn create(self, call: &Call<'_>) -> Result<(CompanyView, bool)> {
        let svix_id: CompanyId = format!("app_{}", call.origin.seed).parse()?;
        let id = self.uid.unwrap_or(svix_id.clone());

        // The uid may be another application's id.
        let mut company = if_found(find(call, id.as_str()).await)?;
        if company.is_none() {
            let arguments = json!({
                "name": self.name,
                "metadata": self.metadata,
                "svixId": svix_id,
                "mustBeNew": true,
            });
            company = match call.run::<SaveCompany>(&id, arguments).await {
                Ok(saved) => Some(saved.company),
                Err(Error::Refused(it)) if it.reason_as::<CompanyConflict>().is_some() => None,
                Err(error) => return Err(error),
            };
        }
        let company = match company {
            Some(company) => company,
            // Another request has just made it.
            None => find(call, id.as_str()).await?,
        };
        let is_of_this_request = company.svix_id == Some(svix_id);
        Ok((company, is_of_this_request))
    }
}

/// Finds the application that a path names, by its id or its uid.
pub(crate) async fn find(call: &Call<'_>, app: &str) -> Result<CompanyView> {
    let id: CompanyId = app
        .parse()
        .map_err(|_| not_found("companyId", app.escape_debug()))?;
    Ok(call.run::<GetCompany>(&id, json!({})).await?.company)
}

/// The same, but makes `new` under that uid if there is none.
pub(crate) async fn find_or_create(
    call: &Call<'_>,
    app: &str,
    new: Option<NewApplication>,
) -> Result<CompanyView> {
    let Some(mut new) = new else {
        return find(call, app).await;
    };
    if let Some(company) = if_found(find(call, app).await)? {
        return Ok(company);
    }
    new.uid = Some(uid_of_path(app, new.uid)?);
    Ok(new.create(call).await?.0)
}

/// The uid of an application that is made because a path names it.
fn uid_of_path(app: &str, in_body: Option<CompanyId>) -> Result<CompanyId, Refusal> {
    let in_path = app
        .parse()
        .map_err(|cause: Refusal| cause.about("app_id").about("path"))?;
    if in_body.is_some_and(|uid| uid != in_path) {
        return Err(invalid!("must be the one in the path, which is {in_path}").about("uid"));
    }
    Ok(in_path)
}

pub(crate) async fn list(call: &Call<'_>, mut input: Input) -> Result<Reply> {
    let wanted = Wanted::of(&mut input.query)?;
    input.end()?;
    let page = wanted
        .fill(|paging| call.run_for_all::<ListCompanies>(paging))
        .await?;
    Ok(pages::reply(page, shown))
}

pub(crate) async fn create(call: &Call<'_>, mut input: Input) -> Result<Reply> {
    let get_if_exists: Option<bool> = input.query.take("get_if_exists")?;
    let new = NewApplication::read(&mut input.body)?;
    input.end()?;

    let uid = new.uid.clone();
    match new.create(call).await? {
        (company, true) => Ok(Reply::created(&shown(company))),
        (company, false) if get_if_exists == Some(true) => Ok(Reply::ok(&shown(company))),
        (company, false) => {
            let id = uid.unwrap_or(company.id);
            Err(CompanyConflict::Exists { id }.about("uid").into())
        }
    }
}

pub(crate) async fn get(call: &Call<'_>, app: &str, input: Input) -> Result<Reply> {
    input.end()?;
    Ok(Reply::ok(&shown(find(call, app).await?)))
}

/// Replaces an application, or makes it.
pub(crate) async fn put(call: &Call<'_>, app: &str, mut input: Input) -> Result<Reply> {
    let new = NewApplication::read(&mut input.body)?;
    input.end()?;

    let Some(company) = if_found(find(call, app).await)? else {
        let company = find_or_create(call, app, Some(new)).await?;
        return Ok(Reply::created(&shown(company)));
    };
    check_uid_stays(&company, new.uid.map_or(Change::Keep, Change::Set))?;
    save(
        call,
        &company,
        json!({"name": new.name, "metadata": new.metadata}),
    )
    .await
}

pub(crate) async fn patch(call: &Call<'_>, app: &str, mut input: Input) -> Result<Reply> {
    let uid = input.body.take("uid")?;
    let mut changes = json!({"name": input.body.take::<Option<Name>>("name")?});
    if let Some(metadata) = input.body.take_value("metadata")? {
        changes["metadata"] = metadata;
    }
    input.end()?;

    let company = find(call, app).await?;
    check_uid_stays(&company, uid)?;
    save(call, &company, changes).await
}

/// Starts the company's erasure. It is gone for this API at once.
pub(crate) async fn delete(call: &Call<'_>, app: &str, input: Input) -> Result<Reply> {
    input.end()?;
    let company = find(call, app).await?;
    call.run::<EraseCompany>(&company.id, json!({})).await?;
    Ok(Reply::no_content())
}

async fn save(call: &Call<'_>, company: &CompanyView, mut changes: Value) -> Result<Reply> {
    changes["mustBeNew"] = json!(false);
    let saved = call.run::<SaveCompany>(&company.id, changes).await?;
    Ok(Reply::ok(&shown(saved.company)))
}

/// Refuses another uid, since a company's id is part of every key of its data.
fn check_uid_stays(company: &CompanyView, change: Change<CompanyId>) -> Result<(), Refusal> {
    let stays = match change {
        Change::Keep => true,
        Change::Remove => uid_of(company).is_none(),
        Change::Set(uid) => uid == company.id,
    };
    if stays {
        Ok(())
    } else {
        Err(invalid!("Pombo does not support a change of an application's uid").about("uid"))
    }
}

fn uid_of(company: &CompanyView) -> Option<&CompanyId> {
    let is_named_by_its_id =
        company.svix_id.as_ref() == Some(&company.id) && company.id.as_str().starts_with("app_");
    (!is_named_by_its_id).then_some(&company.id)
}

/// A company that was not made here has its own id for both of Svix's, and may lack the rest.
fn shown(company: CompanyView) -> Value {
    let created_at = company.created_at.unwrap_or(Time::from_millis(0));
    json!({
        "id": company.svix_id.as_ref().unwrap_or(&company.id),
        "uid": uid_of(&company),
        "name": company.name.as_ref().map_or(company.id.as_str(), Name::as_str),
        "metadata": company.metadata,
        "createdAt": created_at,
        "updatedAt": company.updated_at.unwrap_or(created_at),
    })
}
