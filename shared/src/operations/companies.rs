//! The companies of a stack.

use serde::Serialize;

use super::{
    caller::{AnyCompany, Caller},
    command::commands,
    error::Result,
    page::{self, Page, Paging},
};
use crate::{aws::store::companies::position_of_company, base::ids::CompanyId};

commands! {
    /// Lists the companies that have had a webhook or a member, in no order.
    ListCompanies { ..paging: Paging } -> Page<CompanyView>,
    access: Operator, scope: AnyCompany, example: {};
}

#[derive(Serialize)]
pub struct CompanyView {
    pub id: CompanyId,
}

impl ListCompanies {
    async fn run(self, caller: &Caller<'_, AnyCompany>) -> Result<Page<CompanyView>> {
        let mut slice = caller.services.store.companies(self.paging.position(&["companyId", "itemId"])?).await?;
        if slice.items.len() > self.paging.limit() {
            slice.items.truncate(self.paging.limit());
            slice.next = slice.items.last().map(position_of_company);
        }
        Ok(Page { items: slice.items, cursor: slice.next.as_ref().map(page::encode) }.map(|id| CompanyView { id }))
    }
}
