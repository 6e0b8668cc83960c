//! The names of the settings, and how one is found.

use crate::{
    base::{refusal::Refusal, variables::Variables},
    invalid,
};

/// Every setting and its default. `None` means that the operator must give it.
pub const DEFAULTS: [(&str, Option<&str>); 35] = [
    ("POMBO_RETRY_SCHEDULE", Some("30s,2m,10m")),
    ("POMBO_REQUEST_TIMEOUT", Some("30s")),
    ("POMBO_SUSPEND_AFTER_EVENTS", Some("10")),
    ("POMBO_SUSPEND_AFTER", Some("24h")),
    ("POMBO_RETENTION", Some("30d")),
    ("POMBO_ALLOW_HTTP", Some("false")),
    ("POMBO_ALLOW_NETWORKS", Some("")),
    ("POMBO_MAIL_FROM", Some("")),
    ("POMBO_OPERATOR_EMAIL", None),
    ("POMBO_LANGUAGE", Some("pt-BR")),
    ("POMBO_FAIR_QUEUES", Some("true")),
    ("POMBO_BUILT_IN_TYPES", Some("true")),
    ("POMBO_BODY", Some("envelope")),
    ("POMBO_USER_AGENT", Some("")),
    ("POMBO_SIGNING_SCHEME", Some("")),
    ("POMBO_DEFAULT_SIGNING", Some("")),
    ("POMBO_COMPANY_FIELD", Some("")),
    ("POMBO_ID_FIELD", Some("")),
    ("POMBO_OPERATOR_COMPANY", Some("")),
    ("POMBO_RETRY_AFTER", Some("false")),
    ("POMBO_RETRY_JITTER", Some("0")),
    ("POMBO_SUSPEND_ON_GONE", Some("false")),
    ("POMBO_WARNING_MAIL", Some("false")),
    ("POMBO_MISSED_MAIL", Some("true")),
    ("POMBO_SEND_MAIL", Some("true")),
    ("POMBO_KEEP_UNMATCHED", Some("subscribed")),
    ("POMBO_AWS_DESTINATIONS", Some("false")),
    ("POMBO_SVIX_API", Some("false")),
    ("POMBO_BRAND_NAME", Some("")),
    ("POMBO_BRAND_COLOR", Some("")),
    ("POMBO_BRAND_LOGO_URL", Some("")),
    ("POMBO_BRAND_HELP_URL", Some("")),
    ("POMBO_EMBED_ORIGINS", Some("")),
    ("POMBO_REQUESTS_PER_MINUTE", Some("1200")),
    ("POMBO_OUTBOUND_ADDRESSES", Some("")),
];

/// Reads a setting that may be unset.
pub(super) fn optional<T>(
    variables: &Variables,
    name: &str,
    parse: impl Fn(&str) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    variables
        .get(name)
        .map(parse)
        .transpose()
        .map_err(|cause| cause.about(name))
}

/// Reads a setting, or else its default.
pub(super) fn setting<T>(
    variables: &Variables,
    name: &str,
    parse: impl Fn(&str) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let default = DEFAULTS
        .iter()
        .find(|(setting, _)| *setting == name)
        .and_then(|(_, default)| *default);
    let text = variables
        .get(name)
        .or(default)
        .ok_or_else(|| invalid!("must be set"));
    text.and_then(parse).map_err(|cause| cause.about(name))
}
