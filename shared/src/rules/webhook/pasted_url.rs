//! Reads a URL as people paste it. What the parser would take, but not as they meant it, is refused.

use url::{Host, Url};

use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, is_invisible, quoted},
    },
    reasons,
};

/// Each attempt's record repeats the URL, and a delivery keeps 50 of them in one item.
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
            "começa ou termina com aspas; remova-as", "starts or ends with a quotation mark; remove it";
        Incomplete: Invalid =>
            "não é uma URL completa, como https://example.com/hook",
            "is not a full URL such as https://example.com/hook";
        Port: Invalid => "tem uma porta que não vai de 1 a 65535", "has a port that is not from 1 to 65535";
        Twice: Invalid => "tem https:// duas vezes; informe uma só URL", "has https:// twice; give one URL";
        Placeholder { name: Quoted }: Invalid =>
            "tem o marcador {name}, que não é preenchido; troque-o pelo valor",
            "has the placeholder {name}, which nothing fills in; put the value in its place";
        Host { host: Quoted }: Invalid => "{host} não é um nome de servidor", "{host} is not a host name";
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
    if text
        .split_whitespace()
        .skip(1)
        .any(|word| word.starts_with("http") && word.contains("://"))
    {
        return Err(BadUrl::Twice);
    }
    let is_word = |name: &&str| {
        name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    match text
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0.trim()))
        .find(is_word)
    {
        Some(name) => Err(BadUrl::Placeholder {
            name: quoted(&format!("{{{name}}}")),
        }),
        None => Ok(()),
    }
}

fn check_parts(url: &Url) -> Result<(), BadUrl> {
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    match url.host() {
        _ if url.as_str().len() > MAX_BYTES => Err(BadUrl::TooLong),
        _ if !url.username().is_empty() || url.password().is_some() => Err(BadUrl::User),
        Some(Host::Domain("http" | "https")) => Err(BadUrl::Twice),
        Some(Host::Domain(host)) if !host.split_terminator('.').all(is_label) => {
            Err(BadUrl::Host { host: quoted(host) })
        }
        _ if url.port() == Some(0) => Err(BadUrl::Port),
        _ if url.fragment().is_some() => Err(BadUrl::Fragment),
        _ => Ok(()),
    }
}
