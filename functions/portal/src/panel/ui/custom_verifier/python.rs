//! The verifying code in Python.

use pombo_shared::rules::signing::{
    scheme::{Encoding, KeyForm, TimeUnit},
    template::Slot,
};
use serde_json::json;

use super::recipe::{NOT_SENT, NOT_SIGNED, Piece, Reading, Recipe, pieces};

pub(super) fn verifier(recipe: &Recipe) -> String {
    let arguments: Vec<_> = recipe.arguments.iter().map(|slot| name_of(*slot)).collect();
    let mut parameters = "secret: str, headers: Message, raw_body: bytes".to_owned();
    for argument in &arguments {
        parameters += &format!(", {argument}: str");
    }

    let mut lines = vec![
        "import base64\nimport hmac\nimport re\nimport time".to_owned(),
        "from email.message import Message\n\n".to_owned(),
    ];
    if !arguments.is_empty() {
        lines.push(format!("# {NOT_SENT} {}.", arguments.join(", ")));
    }
    lines.push(format!("def verify_custom({parameters}) -> bool:"));
    if !recipe.readings.is_empty() {
        let helper = [
            "    def read(name: str, pattern: str) -> bytes:",
            r#"        found = re.fullmatch(pattern, headers.get(name, ""))"#,
            r#"        return found[1].encode("latin-1") if found else b"""#,
            "",
        ];
        lines.extend(helper.map(str::to_owned));
    }
    for Reading {
        slot,
        header,
        pattern,
    } in &recipe.readings
    {
        let name = name_of(*slot);
        lines.push(format!(
            r#"    {name} = read({}, r"{pattern}")"#,
            json!(header)
        ));
    }

    let key = match recipe.scheme.key {
        KeyForm::Text => "secret.encode()",
        KeyForm::Base64 => r#"base64.b64decode(secret.removeprefix("whsec_") + "==")"#,
    };
    let as_bytes = |piece| match piece {
        Piece::Text(text) => format!("{}.encode()", json!(text)),
        Piece::Slot(slot) if recipe.arguments.contains(&slot) => {
            format!("{}.encode()", name_of(slot))
        }
        Piece::Slot(slot) => name_of(slot).to_owned(),
    };
    let signed: Vec<_> = pieces(&recipe.scheme.signed)
        .into_iter()
        .map(as_bytes)
        .collect();
    let digest = format!(
        r#"hmac.digest({key}, signed, "{}")"#,
        recipe.scheme.algorithm
    );
    let expected = match recipe.scheme.encoding {
        Encoding::Hex => format!("{digest}.hex()"),
        Encoding::Base64 => format!("base64.b64encode({digest}).decode()"),
    };
    let header = json!(recipe.signatures_header);
    let pattern = &recipe.signature_pattern;
    lines.extend([
        format!("    signed = {}", signed.join(" + ")),
        format!("    expected = {expected}"),
        format!(r#"    given = re.findall(r"{pattern}", headers.get({header}, ""))"#),
        "    matches = any(hmac.compare_digest(expected, it) for it in given)".to_owned(),
    ]);

    if recipe.has_timestamp() {
        if !recipe.scheme.signed.holds(Slot::Timestamp) {
            lines.push(format!("    # {NOT_SIGNED}"));
        }
        let seconds = match recipe.scheme.timestamp {
            TimeUnit::Seconds => "float(timestamp or 0)",
            TimeUnit::Milliseconds => "float(timestamp or 0) / 1000",
        };
        lines.push(format!(
            "    return matches and abs(time.time() - {seconds}) <= 300"
        ));
    } else {
        lines.push("    return matches".to_owned());
    }
    lines.join("\n")
}

/// The variable that holds a slot's value.
fn name_of(slot: Slot) -> &'static str {
    match slot {
        Slot::Body => "raw_body",
        Slot::Timestamp => "timestamp",
        Slot::Id => "delivery_id",
        Slot::EventId => "event_id",
        Slot::Type => "event_type",
        Slot::Signature | Slot::Signatures => "given",
    }
}
