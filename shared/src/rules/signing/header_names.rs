//! The request headers that neither a scheme nor a webhook may set.

use crate::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted_name},
    },
    reasons,
};

const MAX_BYTES: usize = 128;

const OF_HTTP: [&str; 13] = [
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "user-agent",
];

reasons! {
    pub enum BadHeaderName {
        Malformed { name: Quoted }: Invalid =>
            "{name} não é um nome de cabeçalho válido; informe só o nome, como X-Token, e o valor \
             à parte",
            "{name} is not a valid header name; give the name alone, such as X-Token, and its \
             value apart";
        Reserved { name: String }: Invalid =>
            "{name} é definido pelo remetente ou pelo próprio HTTP, e não pode ser alterado",
            "{name} belongs to the sender or to HTTP itself, and cannot be set";
        Repeated { name: Quoted }: Invalid =>
            "{name} aparece duas vezes; maiúsculas e minúsculas não distinguem cabeçalhos",
            "{name} is given twice; header names ignore letter case";
    }
}

/// Trims a header's name, and refuses one that is malformed or is HTTP's own. `taken` are more
/// names to refuse, in any letter case.
pub(crate) fn checked_name<'a, 'b>(
    name: &'a str,
    taken: impl IntoIterator<Item = &'b str>,
) -> Result<&'a str, Refusal> {
    let name = name.trim();
    if name.len() > MAX_BYTES || http::HeaderName::try_from(name).is_err() {
        return Err(BadHeaderName::Malformed {
            name: quoted_name(name),
        }
        .into());
    }

    let mut reserved = OF_HTTP.into_iter().chain(taken);
    if reserved.any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        return Err(BadHeaderName::Reserved {
            name: name.to_owned(),
        }
        .into());
    }
    Ok(name)
}
