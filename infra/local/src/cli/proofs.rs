//! OAuth and certificates in an export, which describes them and leaves their secrets out.

use serde_json::{Map, Value, json};

/// The arguments of `createWebhook` that an export cannot give whole.
pub(super) const PROOFS: [&str; 3] = ["oauth", "clientCertificate", "trustedAuthority"];

/// What an export writes for one of a webhook's `PROOFS`. It has the argument's shape, with null
/// for each secret, and a subject and an expiry in place of each certificate.
pub(super) fn description(name: &str, webhook: &Value) -> Value {
    let shown = &webhook[name];
    match name {
        _ if shown.is_null() => Value::Null,
        "oauth" => json!({
            "tokenUrl": shown["tokenUrl"],
            "clientId": shown["clientId"],
            "clientSecret": null,
            "scope": shown["scope"],
            "params": without_values(&shown["paramNames"]),
            "method": shown["method"],
        }),
        "clientCertificate" => json!({"certificate": shown, "privateKey": null}),
        _ => shown.clone(),
    }
}

/// Whether an argument is still a description, which nobody has filled in.
pub(super) fn is_description(name: &str, given: &Value) -> bool {
    match name {
        "oauth" => given.get("clientSecret") == Some(&Value::Null),
        "clientCertificate" => given.get("privateKey") == Some(&Value::Null),
        _ => given.is_object(),
    }
}

/// Says how to make a whole argument of a description.
pub(super) fn how_to_fill_in(name: &str) -> &'static str {
    match name {
        "oauth" => "fill in clientSecret and the values of params",
        "clientCertificate" => "give certificate and privateKey in PEM",
        _ => "give the certificates in PEM",
    }
}

/// An object that has each of these names, with null for its value.
pub(super) fn without_values(names: &Value) -> Map<String, Value> {
    let names = names.as_array().into_iter().flatten();
    names
        .filter_map(Value::as_str)
        .map(|name| (name.to_owned(), Value::Null))
        .collect()
}

/// The command without the arguments that it only describes, which the stack would refuse.
pub(super) fn without_descriptions(command: &Value) -> Value {
    let mut command = command.clone();
    if let Some(arguments) = command.as_object_mut() {
        arguments.retain(|name, given| {
            !(PROOFS.contains(&name.as_str()) && is_description(name, given))
        });
    }
    command
}
