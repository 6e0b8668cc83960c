//! The start of a panel address, `/c/TAG`, which says whose panel it is.
//!
//! Tabs share their cookies, so only its address can keep a tab with its company. Pages know
//! nothing of this: they write `/webhooks`, and the start is put on and taken off around them.

use pombo_shared::base::{ids::CompanyId, text::digest};

const START: &str = "/c/";
const TAG_BYTES: usize = 8;
/// The attributes in which a page gives an address.
const ADDRESS_ATTRIBUTES: [&str; 4] = [
    " href=\"",
    " action=\"",
    " formaction=\"",
    " data-shown-once=\"",
];
/// The addresses that get no company's path: they are the same for all, and need no session.
const PUBLIC: [&str; 2] = ["/assets/", "/openapi.json"];

/// One company's `/c/TAG`. The tag is a digest of the company's id, since not every id can stand in
/// a path or in a cookie's name.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct CompanyPath {
    tag: String,
}

impl CompanyPath {
    pub(crate) fn of(company: &CompanyId) -> Self {
        Self {
            tag: digest(company.as_str(), TAG_BYTES),
        }
    }

    /// Splits `/c/TAG/logs` into its start and `/logs`.
    pub(crate) fn split(address: &str) -> Option<(Self, &str)> {
        let (tag, page) = address
            .strip_prefix(START)?
            .split_at_checked(2 * TAG_BYTES)?;
        let is_tag = tag.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_tag || !page.starts_with('/') {
            return None;
        }

        let tag = tag.to_owned();
        Some((Self { tag }, page))
    }

    pub(crate) fn tag(&self) -> &str {
        &self.tag
    }

    /// Turns `/logs` into `/c/TAG/logs`.
    pub(crate) fn address_of(&self, page: &str) -> String {
        format!("{START}{}{page}", self.tag)
    }

    /// Puts this start on each link and form that leads to another page of the panel.
    /// People's text is never taken for one, because its quotation marks are escaped.
    pub(crate) fn add_to_links(&self, html: &str) -> String {
        let start = self.address_of("");
        let mut linked = String::with_capacity(html.len());
        // Each piece ends at a quotation mark, so an attribute's value starts a piece.
        for piece in html.split_inclusive('"') {
            let is_address = ADDRESS_ATTRIBUTES
                .iter()
                .any(|attribute| linked.ends_with(attribute));
            let is_page =
                piece.starts_with('/') && !PUBLIC.iter().any(|public| piece.starts_with(public));
            if is_address && is_page {
                linked.push_str(&start);
            }
            linked.push_str(piece);
        }
        linked
    }
}
