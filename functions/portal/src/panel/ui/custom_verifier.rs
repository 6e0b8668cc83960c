//! Writes the code that verifies the operator's own signature scheme.

use pombo_shared::rules::signing::{
    scheme::{Algorithm, Encoding, KeyForm, Scheme, TimeUnit},
    template::{Slot, Template},
};
use serde_json::json;

/// The placeholders that a receiver must fill in to rebuild the signed text, but for the body.
const FACTS: [Slot; 4] = [Slot::Timestamp, Slot::Id, Slot::EventId, Slot::Type];
const NOT_SIGNED: &str =
    "This timestamp is not signed, so it does not stop a replay. Drop repeats as well.";
const NOT_SENT: &str = "No header has these, so take them from the event:";

/// The code in each language, under the language's name.
pub(super) fn custom_verifiers(scheme: &Scheme) -> [(&'static str, String); 2] {
    let recipe = Recipe::of(scheme);
    [
        ("Node.js", recipe.in_javascript()),
        ("Python", recipe.in_python()),
    ]
}

/// What the code must do, in no particular language.
struct Recipe<'a> {
    scheme: &'a Scheme,
    /// The facts that it reads from headers.
    readings: Vec<Reading<'a>>,
    /// The signed facts that no header has. The code takes them as arguments.
    arguments: Vec<Slot>,
    signatures_header: &'a str,
    /// A regular expression whose group is one signature.
    signature_pattern: String,
}

/// A fact in a header.
struct Reading<'a> {
    slot: Slot,
    header: &'a str,
    /// A regular expression for the header's whole value, whose group is the fact.
    pattern: String,
}

/// A part of a template.
enum Piece {
    Text(String),
    Slot(Slot),
}

impl<'a> Recipe<'a> {
    fn of(scheme: &'a Scheme) -> Self {
        let mut readings = Vec::new();
        let mut arguments = Vec::new();
        for slot in FACTS {
            let is_signed = scheme.signed.holds(slot);
            match Reading::of(scheme, slot) {
                Some(reading) if is_signed || slot == Slot::Timestamp => readings.push(reading),
                None if is_signed => arguments.push(slot),
                _ => {}
            }
        }

        let signature = signature_pattern(scheme);
        Self {
            scheme,
            readings,
            arguments,
            signatures_header: header_with(scheme, Slot::Signatures).map_or("", |(name, _)| name),
            signature_pattern: pattern_of(&scheme.each, |_| format!("({signature})")),
        }
    }

    fn has_timestamp(&self) -> bool {
        self.readings.iter().any(|it| it.slot == Slot::Timestamp)
    }

    fn in_javascript(&self) -> String {
        let Scheme {
            algorithm,
            encoding,
            ..
        } = self.scheme;
        let arguments: Vec<_> = self
            .arguments
            .iter()
            .map(|slot| javascript_name(*slot))
            .collect();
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
        if !self.readings.is_empty() {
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
        } in &self.readings
        {
            let name = javascript_name(*slot);
            let header = json!(header.to_lowercase());
            lines.push(format!("  const {name} = read({header}, /^{pattern}$/);"));
        }

        let key = match self.scheme.key {
            KeyForm::Text => "secret",
            KeyForm::Base64 => r#"Buffer.from(secret.replace(/^whsec_/, ""), "base64")"#,
        };
        let mut updates = String::new();
        for piece in pieces(&self.scheme.signed) {
            updates += &match piece {
                Piece::Text(text) => format!(".update({})", json!(text)),
                Piece::Slot(slot) => format!(".update({})", javascript_name(slot)),
            };
        }
        let header = json!(self.signatures_header.to_lowercase());
        let pattern = &self.signature_pattern;
        lines.extend([
            format!(r#"  const hmac = createHmac("{algorithm}", {key}){updates};"#),
            format!(r#"  const expected = Buffer.from(hmac.digest("{encoding}"));"#),
            format!(r#"  const given = [...(headers[{header}] ?? "").matchAll(/{pattern}/g)];"#),
            "  const matches = given.some((it) => timingSafeEqual(expected, Buffer.from(it[1])));"
                .to_owned(),
        ]);

        if self.has_timestamp() {
            if !self.scheme.signed.holds(Slot::Timestamp) {
                lines.push(format!("  // {NOT_SIGNED}"));
            }
            let millis = match self.scheme.timestamp {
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

    fn in_python(&self) -> String {
        let arguments: Vec<_> = self
            .arguments
            .iter()
            .map(|slot| python_name(*slot))
            .collect();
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
        if !self.readings.is_empty() {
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
        } in &self.readings
        {
            let name = python_name(*slot);
            lines.push(format!(
                r#"    {name} = read({}, r"{pattern}")"#,
                json!(header)
            ));
        }

        let key = match self.scheme.key {
            KeyForm::Text => "secret.encode()",
            KeyForm::Base64 => r#"base64.b64decode(secret.removeprefix("whsec_") + "==")"#,
        };
        let as_bytes = |piece| match piece {
            Piece::Text(text) => format!("{}.encode()", json!(text)),
            Piece::Slot(slot) if self.arguments.contains(&slot) => {
                format!("{}.encode()", python_name(slot))
            }
            Piece::Slot(slot) => python_name(slot).to_owned(),
        };
        let signed: Vec<_> = pieces(&self.scheme.signed)
            .into_iter()
            .map(as_bytes)
            .collect();
        let digest = format!(r#"hmac.digest({key}, signed, "{}")"#, self.scheme.algorithm);
        let expected = match self.scheme.encoding {
            Encoding::Hex => format!("{digest}.hex()"),
            Encoding::Base64 => format!("base64.b64encode({digest}).decode()"),
        };
        let header = json!(self.signatures_header);
        let pattern = &self.signature_pattern;
        lines.extend([
            format!("    signed = {}", signed.join(" + ")),
            format!("    expected = {expected}"),
            format!(r#"    given = re.findall(r"{pattern}", headers.get({header}, ""))"#),
            "    matches = any(hmac.compare_digest(expected, it) for it in given)".to_owned(),
        ]);

        if self.has_timestamp() {
            if !self.scheme.signed.holds(Slot::Timestamp) {
                lines.push(format!("    # {NOT_SIGNED}"));
            }
            let seconds = match self.scheme.timestamp {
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
}

impl<'a> Reading<'a> {
    /// Where a request has this fact, if it has it anywhere.
    fn of(scheme: &'a Scheme, slot: Slot) -> Option<Self> {
        let Some((header, template)) = header_with(scheme, slot) else {
            // Every request has its delivery's id.
            let pattern = "(.+)".to_owned();
            return (slot == Slot::Id).then_some(Self {
                slot,
                header: "Webhook-Id",
                pattern,
            });
        };

        let pattern = pattern_of(template, |other| {
            let any = match other {
                Slot::Timestamp => "[0-9]+",
                // These may hold the character that parts them from the rest, so they are greedy.
                Slot::EventId | Slot::Type => ".+",
                _ => ".+?",
            };
            if other == slot {
                format!("({any})")
            } else {
                any.to_owned()
            }
        });
        Some(Self {
            slot,
            header,
            pattern,
        })
    }
}

/// Of the headers that hold a slot, the one with the least around it.
fn header_with(scheme: &Scheme, slot: Slot) -> Option<(&str, &Template)> {
    let holders = scheme.headers.iter().filter(|(_, value)| value.holds(slot));
    let (name, template) = holders.min_by_key(|(_, value)| pieces(value).len())?;
    Some((name, template))
}

/// A regular expression for a bare signature. It takes only the right length, which a comparison in
/// constant time needs.
fn signature_pattern(scheme: &Scheme) -> String {
    let bytes: usize = match scheme.algorithm {
        Algorithm::Sha1 => 20,
        Algorithm::Sha256 => 32,
        Algorithm::Sha512 => 64,
    };
    match scheme.encoding {
        Encoding::Hex => format!("[0-9a-f]{{{}}}", 2 * bytes),
        Encoding::Base64 => {
            let letters = (4 * bytes).div_ceil(3);
            let padding = "=".repeat(letters.next_multiple_of(4) - letters);
            format!("[A-Za-z0-9+/]{{{letters}}}{padding}")
        }
    }
}

/// A regular expression for a template's text, with `for_slot` in the place of each slot. It can
/// stand both between JavaScript's slashes and in Python's raw string.
fn pattern_of(template: &Template, for_slot: impl Fn(Slot) -> String) -> String {
    let mut pattern = String::new();
    for piece in pieces(template) {
        match piece {
            Piece::Slot(slot) => pattern += &for_slot(slot),
            Piece::Text(text) => {
                for character in text.chars() {
                    if r#"\^$.|?*+()[]{}/""#.contains(character) {
                        pattern.push('\\');
                    }
                    pattern.push(character);
                }
            }
        }
    }
    pattern
}

/// A template's slots and the texts between them. In a template, every `{` starts a slot.
fn pieces(template: &Template) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (position, part) in template.to_string().split('{').enumerate() {
        let mut text = part;
        if position > 0
            && let Some((name, after)) = part.split_once('}')
        {
            pieces.extend(name.parse().map(Piece::Slot));
            text = after;
        }
        if !text.is_empty() {
            pieces.push(Piece::Text(text.to_owned()));
        }
    }
    pieces
}

/// A slot's variable in JavaScript and in Python.
fn variable(slot: Slot) -> (&'static str, &'static str) {
    match slot {
        Slot::Body => ("rawBody", "raw_body"),
        Slot::Timestamp => ("timestamp", "timestamp"),
        Slot::Id => ("deliveryId", "delivery_id"),
        Slot::EventId => ("eventId", "event_id"),
        Slot::Type => ("eventType", "event_type"),
        Slot::Signature | Slot::Signatures => ("given", "given"),
    }
}

fn javascript_name(slot: Slot) -> &'static str {
    variable(slot).0
}

fn python_name(slot: Slot) -> &'static str {
    variable(slot).1
}
