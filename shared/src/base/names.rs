//! What people type to name someone or something.

use std::{fmt, str::FromStr};

use email_address::{EmailAddress, Options};
use serde::{Deserialize, Serialize};

use super::{
    language::Language,
    refusal::Refusal,
    text::{Quoted, quoted, serde_as_text},
};
use crate::reasons;

pub const MAX_NAME_CHARS: usize = 200;
const MAX_URL_BYTES: usize = 2048;

reasons! {
    pub enum BadName {
        NotEmail { text: Quoted }: Invalid =>
            "{text} não é um endereço de e-mail simples, como ana@example.com",
            "{text} is not a plain e-mail address, such as ana@example.com";
        NotAscii { text: Quoted }: Invalid =>
            "{text} tem letras fora do ASCII antes do @, e o SES não envia para ele",
            "{text} has non-ASCII letters before the @, which SES cannot send to";
        NotOneLine: Invalid =>
            "deve ser uma linha de até {MAX_NAME_CHARS} caracteres",
            "must be one line of at most {MAX_NAME_CHARS} characters";
        NotAPage { text: Quoted }: Invalid =>
            "{text} não é um endereço http ou https completo, de até {MAX_URL_BYTES} bytes",
            "{text} is not a full http or https address of up to {MAX_URL_BYTES} bytes";
        Empty: Invalid => "não pode ficar em branco", "must not be empty";
        UnknownLanguage { tag: Quoted }: Invalid =>
            "{tag} deve ser pt-BR ou en",
            "{tag} must be pt-BR or en";
    }
}

/// An address that SES takes, in lower case, so that one person is one member.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(into = "String", try_from = "String")]
pub struct Email(String);

impl Email {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Email {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let sender: SenderAddress = text.parse()?;
        Ok(Self(sender.0.to_lowercase()))
    }
}

impl fmt::Display for Email {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Email);

/// The address that mail comes from. It keeps its case, since SES verifies an address in one
/// spelling only.
#[derive(Debug, Clone)]
pub struct SenderAddress(String);

impl SenderAddress {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SenderAddress {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let refusal = || Refusal::from(BadName::NotEmail { text: quoted(text) });
        let plain = Options::default()
            .without_display_text()
            .without_domain_literal();
        let address =
            EmailAddress::parse_with_options(text.trim(), plain).map_err(|_| refusal())?;
        if !address.local_part().is_ascii() {
            return Err(BadName::NotAscii { text: quoted(text) }.into());
        }
        let punycode = url::Host::parse(address.domain())
            .map_err(|_| refusal())?
            .to_string();
        // Parsing a host also puts it in lower case.
        let domain = if punycode.eq_ignore_ascii_case(address.domain()) {
            address.domain()
        } else {
            &punycode
        };
        Ok(Self(format!("{}@{domain}", address.local_part())))
    }
}

/// What a person calls a member or a webhook: one short line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` for an empty name, which stands for no name.
    pub(crate) fn non_empty(self) -> Option<Self> {
        if self.0.is_empty() { None } else { Some(self) }
    }
}

impl TryFrom<String> for Name {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        let text = text.trim();
        if text.chars().count() > MAX_NAME_CHARS || text.contains(char::is_control) {
            return Err(BadName::NotOneLine.into());
        }
        Ok(Self(text.to_owned()))
    }
}

impl FromStr for Language {
    type Err = Refusal;

    /// The region is ignored, so `pt_BR` and `en-US` work.
    fn from_str(tag: &str) -> Result<Self, Refusal> {
        match tag.trim().to_lowercase().split(['-', '_']).next() {
            Some("pt") => Ok(Self::Portuguese),
            Some("en") => Ok(Self::English),
            _ => Err(BadName::UnknownLanguage { tag: quoted(tag) }.into()),
        }
    }
}

/// Reads an http or https address that a browser is sent to. Its origin is safe to put in a header.
pub fn page_url(text: &str) -> Result<url::Url, Refusal> {
    let is_plain = |host: &str| {
        host.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.[]:".contains(c))
    };
    let refusal = || Refusal::from(BadName::NotAPage { text: quoted(text) });

    if text.len() > MAX_URL_BYTES {
        return Err(refusal());
    }
    let url = url::Url::parse(text).map_err(|_| refusal())?;
    let is_web = matches!(url.scheme(), "http" | "https");
    if !is_web || !url.host_str().is_some_and(is_plain) {
        return Err(refusal());
    }
    Ok(url)
}
