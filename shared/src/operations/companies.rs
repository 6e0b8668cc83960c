//! The companies of a stack.

use serde::Serialize;
use url::Url;

use super::{
    argument_types::Change,
    caller::{AnyCompany, Caller},
    command::{commands, operations},
    error::{Result, not_found},
    page::{self, Page, Paging},
};
use crate::{
    aws::{
        keyring::random,
        store::{
            profiles::{ListedCompany, position_of_company},
            until_saved,
        },
    },
    base::{
        ids::CompanyId,
        metadata::Metadata,
        names::{BadName, Name, page_url},
        refusal::Reason,
        time::Time,
    },
    reasons,
    rules::account::profile::Profile,
};

commands! {
    /// Names a company, for its panel and its mails. It replaces the name and the returnUrl.
    PutCompany {
        name: Name,
        /// The page of your product that opens the panel.
        return_url: Option<String>,
        /// Your own notes on it: up to 4 KiB of texts by name. Null removes them.
        metadata: Change<Metadata>,
        /// Its id as an application of Svix's API.
        svix_id: Option<CompanyId>,
    } -> CompanyReply,
    access: Operator, scope: OneCompany,
    example: {"name": "Acme", "returnUrl": "https://app.example.com/settings/webhooks"};

    /// Shows a company. Its svixId finds it too.
    GetCompany {} -> CompanyReply,
    access: Operator, scope: OneCompany, example: {};

    /// Lists the companies that have had a webhook, a member or a name, in no order.
    ListCompanies { ..paging: Paging } -> Page<CompanyView>,
    access: Operator, scope: AnyCompany, example: {};
}

operations! {
    /// Makes or changes a company's profile. What is not given stays as it is.
    SaveCompany {
        name: Option<Name>,
        return_url: Change<String>,
        metadata: Change<Metadata>,
        svix_id: Option<CompanyId>,
        /// Refuses a company that is known already.
        must_be_new: bool,
    } -> CompanyReply,
    access: Operator, scope: OneCompany, example: {};
}

reasons! {
    pub enum CompanyConflict {
        Exists { id: CompanyId }: Conflict => "{id} já existe", "{id} exists already";
        SvixIdTaken { holder: CompanyId }: Conflict =>
            "já pertence à empresa {holder}", "already belongs to the company {holder}";
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompanyView {
    pub id: CompanyId,
    pub name: Option<Name>,
    pub return_url: Option<Url>,
    pub metadata: Metadata,
    pub svix_id: Option<CompanyId>,
    /// When it was first given a name, if that is known.
    pub created_at: Option<Time>,
    pub updated_at: Option<Time>,
}

#[derive(Serialize)]
pub struct CompanyReply {
    pub company: CompanyView,
}

impl CompanyView {
    fn new(id: CompanyId, profile: Option<&Profile>) -> Self {
        Self {
            id,
            name: profile.map(|it| it.name.clone()),
            return_url: profile.and_then(|it| it.return_url.clone()),
            metadata: profile.map(|it| it.metadata.clone()).unwrap_or_default(),
            svix_id: profile.and_then(|it| it.svix_id.clone()),
            created_at: profile.and_then(|it| it.created_at),
            updated_at: profile.and_then(|it| it.updated_at),
        }
    }
}

impl From<ListedCompany> for CompanyView {
    fn from(company: ListedCompany) -> Self {
        Self::new(company.company_id, company.profile.as_ref())
    }
}

impl PutCompany {
    async fn run(self, caller: &Caller<'_>) -> Result<CompanyReply> {
        self.into_changes().run(caller).await
    }

    /// Refuses arguments that no company could be given.
    pub(super) fn check(self, company: &CompanyId, now: Time) -> Result<()> {
        self.into_changes().applied(company, None, now).map(drop)
    }

    fn into_changes(self) -> SaveCompany {
        SaveCompany {
            name: Some(self.name),
            return_url: self.return_url.map_or(Change::Remove, Change::Set),
            metadata: self.metadata,
            svix_id: self.svix_id,
            must_be_new: false,
        }
    }
}

impl SaveCompany {
    async fn run(self, caller: &Caller<'_>) -> Result<CompanyReply> {
        let companies = caller.services.store.companies();
        let id = &caller.company;
        if let Some(svix_id) = &self.svix_id
            && let Some(holder) = find(caller, svix_id).await?
            && holder.company_id != *id
        {
            let holder = holder.company_id;
            return Err(CompanyConflict::SvixIdTaken { holder }
                .about("svixId")
                .into());
        }

        until_saved(|| async {
            let read = companies.known(id).await?;
            if self.must_be_new && read.is_some() {
                return Err(CompanyConflict::Exists { id: id.clone() }.into());
            }
            let before = read.as_ref().and_then(|read| read.profile.clone());
            let profile = self.applied(id, before, caller.services.now())?;
            let is_saved = companies.save_profile(id, read.as_ref(), &profile).await?;
            let company = CompanyView::new(id.clone(), Some(&profile));
            Ok(is_saved.then_some(CompanyReply { company }))
        })
        .await
    }

    /// The profile with these changes. A company that has none starts out with its id for a name.
    fn applied(&self, id: &CompanyId, before: Option<Profile>, now: Time) -> Result<Profile> {
        let mut profile = match before {
            Some(before) => before,
            None => Profile {
                name: id.to_string().try_into()?,
                return_url: None,
                mark: hex::encode(random::<8>()?),
                metadata: Metadata::default(),
                svix_id: None,
                created_at: Some(now),
                updated_at: None,
            },
        };

        if let Some(name) = self.name.clone() {
            profile.name = name.non_empty().ok_or(BadName::Empty.about("name"))?;
        }
        match &self.return_url {
            Change::Keep => {}
            Change::Remove => profile.return_url = None,
            Change::Set(text) => {
                let url = page_url(text).map_err(|cause| cause.about("returnUrl"))?;
                profile.return_url = Some(url);
            }
        }
        self.metadata.apply_or_empty(&mut profile.metadata);
        profile.svix_id = self.svix_id.clone().or(profile.svix_id);
        profile.updated_at = Some(now);
        Ok(profile)
    }
}

impl GetCompany {
    async fn run(self, caller: &Caller<'_>) -> Result<CompanyReply> {
        let found = find(caller, &caller.company).await?;
        let company = found.ok_or_else(|| not_found("companyId", &caller.company))?;
        Ok(CompanyReply {
            company: company.into(),
        })
    }
}

/// Finds a company by its own id, or else by its id in Svix's API.
async fn find(caller: &Caller<'_>, id: &CompanyId) -> Result<Option<ListedCompany>> {
    let companies = caller.services.store.companies();
    match companies.known(id).await? {
        Some(company) => Ok(Some(company)),
        None => Ok(companies.with_svix_id(id).await?),
    }
}

impl ListCompanies {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<CompanyView>> {
        let start = self.paging.position(&["companyId", "itemId"])?;
        let mut slice = caller.services.store.companies().all(start).await?;
        slice.items.retain(ListedCompany::is_known);
        if slice.items.len() > self.paging.limit() {
            slice.items.truncate(self.paging.limit());
            slice.next = slice
                .items
                .last()
                .map(|last| position_of_company(&last.company_id));
        }

        let page = Page {
            items: slice.items,
            cursor: slice.next.as_ref().map(page::encode),
        };
        Ok(page.map(CompanyView::from))
    }
}
