//! The verifying code in JavaScript, for Node.js.

use pombo_shared::rules::signing::{
    scheme::{KeyForm, Scheme, TimeUnit},
    template::Slot,
};
use serde_json::json;

use super::recipe::{NOT_SENT, NOT_SIGNED, Piece, Reading, Recipe, pieces};

pub(super) fn verifier(recipe: &Recipe) -> String {
    let Scheme {
        algorithm,
        encoding,
        ..
    } = recipe.scheme;
    let arguments: Vec<_> = recipe.arguments.iter().map(|slot| name_of(*slot)).collect();
    let parameters = [&["secret", "headers", "rawBody"], &arguments[..]]
        .concat()
        .join(", ");

    let mut lines = vec![
        r#"import { createHmac, timingSafeEqual } from "node:crypto";"#.to_owned(),
        String::new(),
    ];
    if !arguments.is_empty() {
        lines.push(format!("// {NOT_SENT} {}.", arguments.join(", ")));
    }
    lines.push(format!("function verifyCustom({parameters}) {{"));
    if !recipe.readings.is_empty() {
        let helper = [
            "  const read = (name, pattern) =>",
            r#"    Buffer.from(headers[name]?.match(pattern)?.[1] ?? "", "latin1");"#,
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
        let header = json!(header.to_lowercase());
        lines.push(format!("  const {name} = read({header}, /^{pattern}$/);"));
    }

    let key = match recipe.scheme.key {
        KeyForm::Text => "secret",
        KeyForm::Base64 => r#"Buffer.from(secret.replace(/^whsec_/, ""), "base64")"#,
    };
    let mut updates = String::new();
    for piece in pieces(&recipe.scheme.signed) {
        updates += &match piece {
            Piece::Text(text) => format!(".update({})", json!(text)),
            Piece::Slot(slot) => format!(".update({})", name_of(slot)),
        };
    }
    let header = json!(recipe.signatures_header.to_lowercase());
    let pattern = &recipe.signature_pattern;
    lines.extend([
        format!(r#"  const hmac = createHmac("{algorithm}", {key}){updates};"#),
        format!(r#"  const expected = Buffer.from(hmac.digest("{encoding}"));"#),
        format!(r#"  const given = [...(headers[{header}] ?? "").matchAll(/{pattern}/g)];"#),
        "  const matches = given.some((it) => timingSafeEqual(expected, Buffer.from(it[1])));"
            .to_owned(),
    ]);

    if recipe.has_timestamp() {
        if !recipe.scheme.signed.holds(Slot::Timestamp) {
            lines.push(format!("  // {NOT_SIGNED}"));
        }
        let millis = match recipe.scheme.timestamp {
            TimeUnit::Seconds => "Number(timestamp) * 1000",
            TimeUnit::Milliseconds => "Number(timestamp)",
        };
        lines.push(format!(
            "  return matches && Math.abs(Date.now() - {millis}) <= 300_000;"
        ));
    } else {
        lines.push("  return matches;".to_owned());
    }
    lines.push("}".to_owned());
    lines.join("\n")
}

/// The variable that holds a slot's value.
fn name_of(slot: Slot) -> &'static str {
    match slot {
        Slot::Body => "rawBody",
        Slot::Timestamp => "timestamp",
        Slot::Id => "deliveryId",
        Slot::EventId => "eventId",
        Slot::Type => "eventType",
        Slot::Signature | Slot::Signatures => "given",
    }
}
