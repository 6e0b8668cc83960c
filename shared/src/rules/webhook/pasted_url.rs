//! Reads a URL as people paste it. What the parser would take, but not as they meant it, is
//! refused.

use url::{Host, Url};

use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, is_invisible, quoted},
    },
    reasons,
};

/// The longest URL. Each attempt's record repeats it, and a delivery keeps 50 of them in one item.
const MAX_BYTES: usize = 2048;
const QUOTES: [char; 9] = ['"', '\'', '`', '‘', '’', '“', '”', '«', '»'];

reasons! {
    enum BadUrl {
        TooLong: Invalid => "tem mais de {MAX_BYTES} bytes", "is longer than {MAX_BYTES} bytes";
        NotOneLine: Invalid => "deve ficar em uma só linha", "must be on one line";
        Invisible { code: u32 }: Invalid =>
            "tem o caractere invisível U+{code:04X}; digite-a de novo em vez de colar",
            "has the invisible character U+{code:04X}; type it again instead of pasting it";
        Quote: Invalid =>
            "começa ou termina com aspas; remova-as",
            "starts or ends with a quotation mark; remove it";
        Incomplete: Invalid =>
            "não é uma URL completa, como https://example.com/hook",
            "is not a full URL such as https://example.com/hook";
        Port: Invalid =>
            "tem uma porta que não vai de 1 a 65535",
            "has a port that is not from 1 to 65535";
        Twice: Invalid =>
            "tem https:// duas vezes; informe uma só URL",
            "has https:// twice; give one URL";
        Placeholder { name: Quoted }: Invalid =>
            "tem o marcador {name}, que não é preenchido; troque-o pelo valor",
            "has the placeholder {name}, which nothing fills in; put the value in its place";
        Host { host: Quoted }: Invalid =>
            "{host} não é um nome de servidor",
            "{host} is not a host name";
        User: Invalid =>
            "não pode ter usuário nem senha; envie-os em um cabeçalho Authorization",
            "must not hold a user or password; send them in an Authorization header";
        Fragment: Invalid =>
            "tem um #, e o que vem depois dele nunca é enviado; escreva-o como %23 ou remova-o",
            "has a #, and what follows it is never sent; write it as %23, or remove it";
    }
}

pub(super) fn parse(text: &str) -> Result<Url, Refusal> {
    let text = text.trim();
    check_text(text)?;
    let url = Url::parse(text).map_err(|cause| {
        if cause == url::ParseError::InvalidPort {
            BadUrl::Port
        } else {
            BadUrl::Incomplete
        }
    })?;
    check_parts(&url)?;
    Ok(url)
}

/// Refuses the mistakes of pasting that the parser would hide.
fn check_text(text: &str) -> Result<(), BadUrl> {
    // First, because the parser's time grows with the square of a host's length.
    if text.len() > MAX_BYTES {
        return Err(BadUrl::TooLong);
    }
    if let Some(hidden) = text.chars().find(|character| is_invisible(*character)) {
        return Err(if "\r\n".contains(hidden) {
            BadUrl::NotOneLine
        } else {
            BadUrl::Invisible {
                code: hidden.into(),
            }
        });
    }
    if text.starts_with(QUOTES) || text.ends_with(QUOTES) {
        return Err(BadUrl::Quote);
    }

    let mut later_words = text.split_whitespace().skip(1);
    if later_words.any(|word| word.starts_with("http") && word.contains("://")) {
        return Err(BadUrl::Twice);
    }
    if let Some(name) = placeholder_in(text) {
        return Err(BadUrl::Placeholder {
            name: quoted(&format!("{{{name}}}")),
        });
    }
    Ok(())
}

/// The first name in braces, such as the `id` of `/hooks/{id}`.
fn placeholder_in(text: &str) -> Option<&str> {
    let is_name = |name: &&str| {
        name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    text.split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0.trim()))
        .find(is_name)
}

/// Refuses a URL that parses, but could not be sent to as it was meant.
fn check_parts(url: &Url) -> Result<(), BadUrl> {
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };

    // Escaping can make it longer than the text was.
    if url.as_str().len() > MAX_BYTES {
        return Err(BadUrl::TooLong);
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(BadUrl::User);
    }
    if let Some(Host::Domain(host)) = url.host() {
        if matches!(host, "http" | "https") {
            return Err(BadUrl::Twice);
        }
        if !host.split_terminator('.').all(is_label) {
            return Err(BadUrl::Host { host: quoted(host) });
        }
    }
    if url.port() == Some(0) {
        return Err(BadUrl::Port);
    }
    if url.fragment().is_some() {
        return Err(BadUrl::Fragment);
    }
    Ok(())
}
