//! The choice of language.

use axum::{Extension, http::HeaderMap};
use pombo_shared::{base::language::Language, operations::sessions::choose_language};

use crate::panel::{
    session::{
        cookies::{Cookies, YEAR},
        visit::Visit,
    },
    ui::problem::PageResult,
};

/// `POST /language`: saves the reader's choice, and goes back to the page that they were on.
pub(crate) async fn switch(visit: Extension<Visit>, headers: HeaderMap) -> PageResult {
    let language: Language = visit.fields.get("language").parse()?;
    choose_language(&visit.services, &visit.session, language).await?;

    // The cookie is for the pages that they see when signed out.
    let cookies = Cookies::of(&headers, &visit.services);
    let cookies = cookies.set("language", &language.to_string(), YEAR);

    let back = visit.fields.get("back");
    Ok(cookies.go_to(if is_own_page(back) { back } else { "/" }))
}

/// Whether the address is a path of this site. Browsers read `//host` and `/\host` as another site.
fn is_own_page(address: &str) -> bool {
    address.starts_with('/')
        && !address[1..].starts_with(['/', '\\'])
        && address.bytes().all(|byte| byte.is_ascii_graphic())
}
