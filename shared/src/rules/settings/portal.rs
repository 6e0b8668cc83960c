//! How the panel and the mails look, who may frame the panel, and how often it may be asked.

use ipnet::IpNet;
use url::Url;

use super::{
    reading::{optional, setting},
    values::{count, list, networks},
};
use crate::{
    base::{
        names::{Name, page_url},
        refusal::Refusal,
        text::{printable, quoted},
        variables::Variables,
    },
    invalid,
};

/// The operator's name and look, which replace Pombo's.
#[derive(Debug, Clone)]
pub struct Brand {
    pub name: Option<String>,
    /// As `#rrggbb`.
    pub color: Option<String>,
    pub logo_url: Option<Url>,
    pub help_url: Option<Url>,
}

#[derive(Debug, Clone)]
pub struct PortalSettings {
    /// The origins whose pages may frame the panel.
    pub embed_origins: Vec<String>,
    /// The limit for one key or one session, if there is any.
    pub requests_per_minute: Option<u32>,
    pub outbound_addresses: Vec<IpNet>,
}

impl Brand {
    pub(super) fn read(variables: &Variables) -> Result<Self, Refusal> {
        let name = |text: &str| {
            Name::try_from(text.to_owned()).map(|name| printable(name.as_str()).into_owned())
        };
        Ok(Self {
            name: optional(variables, "POMBO_BRAND_NAME", name)?,
            color: optional(variables, "POMBO_BRAND_COLOR", color)?,
            logo_url: optional(variables, "POMBO_BRAND_LOGO_URL", page_url)?,
            help_url: optional(variables, "POMBO_BRAND_HELP_URL", page_url)?,
        })
    }

    /// What the names of tokens and cookies start with.
    pub fn prefix(&self) -> &'static str {
        if self.name.is_some() { "" } else { "pombo" }
    }

    /// The default `User-Agent`: `Pombo/<version>`, or `Acme-Webhooks/<version>` under a brand.
    pub(super) fn user_agent(&self) -> String {
        let letters = |name: &String| {
            name.chars()
                .filter(char::is_ascii_alphanumeric)
                .collect::<String>()
        };
        let product = self.name.as_ref().map_or("Pombo".to_owned(), |name| {
            format!("{}-Webhooks", letters(name))
        });
        format!(
            "{}/{}",
            product.trim_start_matches('-'),
            env!("CARGO_PKG_VERSION")
        )
    }
}

impl PortalSettings {
    pub(super) fn read(variables: &Variables) -> Result<Self, Refusal> {
        let rate = |text: &str| {
            if text.eq_ignore_ascii_case("none") {
                return Ok(None);
            }
            count(text).map(Some)
        };
        Ok(Self {
            embed_origins: setting(variables, "POMBO_EMBED_ORIGINS", |text| {
                list(text).map(origin).collect()
            })?,
            requests_per_minute: setting(variables, "POMBO_REQUESTS_PER_MINUTE", rate)?,
            outbound_addresses: setting(variables, "POMBO_OUTBOUND_ADDRESSES", networks)?,
        })
    }
}

/// Reads a colour of three or six hex digits, as `#rrggbb`.
fn color(text: &str) -> Result<String, Refusal> {
    let digits = text.strip_prefix('#').unwrap_or(text).to_ascii_lowercase();
    let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    match digits.len() {
        6 if is_hex => Ok(format!("#{digits}")),
        3 if is_hex => {
            let doubled: String = digits.chars().flat_map(|digit| [digit, digit]).collect();
            Ok(format!("#{doubled}"))
        }
        _ => Err(invalid!(
            "{} must be a colour in hex, such as #3451b2",
            quoted(text)
        )),
    }
}

fn origin(text: &str) -> Result<String, Refusal> {
    let url = page_url(text)
        .ok()
        .filter(|url| url.path() == "/" && url.query().is_none() && url.fragment().is_none());
    let origin = url.map(|url| url.origin().ascii_serialization());
    origin.ok_or_else(|| {
        invalid!(
            "{} must be an origin, such as https://app.example.com, with no path or *",
            quoted(text)
        )
    })
}
