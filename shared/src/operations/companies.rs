//! The companies of a stack.

use serde::Serialize;
use url::Url;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    page::{self, Page, Paging},
};
use crate::{
    aws::{keyring::random, store::companies::position_of_company},
    base::{
        ids::CompanyId,
        names::{BadName, Name, page_url},
        refusal::Reason,
    },
    rules::account::profile::Profile,
};

commands! {
    /// Names a company, for its panel and its mails. It replaces what was put before.
    PutCompany {
        name: Name,
        /// The page of your product that opens the panel.
        return_url: Option<String>,
    } -> CompanyReply,
    access: Operator, scope: OneCompany,
    example: {"name": "Acme", "returnUrl": "https://app.example.com/settings/webhooks"};

    /// Lists the companies that have had a webhook, a member or a name, in no order.
    ListCompanies { ..paging: Paging } -> Page<CompanyView>,
    access: Operator, scope: AnyCompany, example: {};
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompanyView {
    id: CompanyId,
    name: Option<Name>,
    return_url: Option<Url>,
}

#[derive(Serialize)]
pub struct CompanyReply {
    company: CompanyView,
}

impl CompanyView {
    fn new(id: CompanyId, profile: Option<Profile>) -> Self {
        match profile {
            Some(profile) => Self {
                id,
                name: Some(profile.name),
                return_url: profile.return_url,
            },
            None => Self {
                id,
                name: None,
                return_url: None,
            },
        }
    }
}

impl PutCompany {
    async fn run(self, caller: &Caller<'_>) -> Result<CompanyReply> {
        let store = &caller.services.store;
        let company = &caller.company;
        let name = self
            .name
            .non_empty()
            .ok_or_else(|| BadName::Empty.about("name"))?;
        let return_url = self
            .return_url
            .as_deref()
            .map(page_url)
            .transpose()
            .map_err(|cause| cause.about("returnUrl"))?;

        // An existing mark stays, since the company's tokens carry it.
        let before = store.companies().profile(company).await?;
        let new_mark = hex::encode(random::<8>()?);
        let mark = before.map_or(new_mark, |before| before.mark);

        let profile = Profile {
            name,
            return_url,
            mark,
        };
        store.companies().put_profile(company, &profile).await?;
        Ok(CompanyReply {
            company: CompanyView::new(company.clone(), Some(profile)),
        })
    }
}

impl ListCompanies {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<CompanyView>> {
        let start = self.paging.position(&["companyId", "itemId"])?;
        let mut slice = caller.services.store.companies().all(start).await?;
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
        Ok(page.map(|company| CompanyView::new(company.company_id, company.profile)))
    }
}
