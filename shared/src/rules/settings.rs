//! The operator's settings, read from environment variables.

use std::{net::IpAddr, ops::RangeInclusive, time::Duration};

use ipnet::IpNet;

use super::{
    event::{
        envelope::{EnvelopeFields, Pointer},
        intake::Intake,
    },
    notice::own_event::Audience,
    signing::{Schemes, Signing, scheme::Scheme},
    webhook::{address::AddressPolicy, health::SuspensionRule},
};
use crate::{
    base::{ids::CompanyId, language::Language, names::Email, refusal::Refusal, text::quoted, variables::Variables},
    invalid,
};

/// Every setting and its default. `None` means that the operator must give it.
pub const DEFAULTS: [(&str, Option<&str>); 19] = [
    ("POMBO_RETRY_SCHEDULE", Some("30s,2m,10m")),
    ("POMBO_REQUEST_TIMEOUT", Some("30s")),
    ("POMBO_SUSPEND_AFTER_EVENTS", Some("10")),
    ("POMBO_SUSPEND_AFTER", Some("24h")),
    ("POMBO_RETENTION", Some("30d")),
    ("POMBO_ALLOW_HTTP", Some("false")),
    ("POMBO_ALLOW_NETWORKS", Some("")),
    ("POMBO_MAIL_FROM", None),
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
];

const USER_AGENT: &str = concat!("Pombo/", env!("CARGO_PKG_VERSION"));
const MAX_WAITS: usize = 20;
const DAY: Duration = Duration::from_hours(24);
const TEN_YEARS: Duration = Duration::from_hours(24 * 3650);
/// The deliver function's own time-out must cover this and the writes around it.
pub const MAX_REQUEST_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(Debug, Clone)]
pub struct Settings {
    pub retry_schedule: Vec<Duration>,
    pub request_timeout: Duration,
    pub suspension: SuspensionRule,
    pub retention: Duration,
    pub addresses: AddressPolicy,
    pub mail_from: Email,
    pub operator_email: Email,
    pub language: Language,
    pub fair_queues: bool,
    pub lists_built_in_types: bool,
    pub intake: Intake,
    pub user_agent: String,
    pub schemes: Schemes,
    /// The company whose webhooks get Pombo's own events.
    pub operator_company: Option<CompanyId>,
}

impl Settings {
    pub fn read(variables: &Variables) -> Result<Self, Refusal> {
        let millisecond = Duration::from_millis(1);
        Ok(Self {
            retry_schedule: setting(variables, "POMBO_RETRY_SCHEDULE", schedule)?,
            request_timeout: setting(variables, "POMBO_REQUEST_TIMEOUT", |text| {
                duration(text, millisecond..=MAX_REQUEST_TIMEOUT)
            })?,
            suspension: SuspensionRule {
                after_events: setting(variables, "POMBO_SUSPEND_AFTER_EVENTS", count)?,
                after: setting(variables, "POMBO_SUSPEND_AFTER", |text| duration(text, Duration::ZERO..=TEN_YEARS))?,
            },
            retention: setting(variables, "POMBO_RETENTION", |text| {
                duration(text, Duration::from_secs(1)..=TEN_YEARS)
            })?,
            addresses: AddressPolicy {
                allow_http: setting(variables, "POMBO_ALLOW_HTTP", switch)?,
                allow_networks: setting(variables, "POMBO_ALLOW_NETWORKS", networks)?,
            },
            mail_from: setting(variables, "POMBO_MAIL_FROM", str::parse)?,
            operator_email: setting(variables, "POMBO_OPERATOR_EMAIL", str::parse)?,
            language: setting(variables, "POMBO_LANGUAGE", str::parse)?,
            fair_queues: setting(variables, "POMBO_FAIR_QUEUES", switch)?,
            lists_built_in_types: setting(variables, "POMBO_BUILT_IN_TYPES", switch)?,
            intake: read_intake(variables)?,
            user_agent: optional(variables, "POMBO_USER_AGENT", header_value)?.unwrap_or(USER_AGENT.to_owned()),
            schemes: read_schemes(variables)?,
            operator_company: optional(variables, "POMBO_OPERATOR_COMPANY", str::parse)?,
        })
    }

    pub fn audience(&self) -> Audience<'_> {
        Audience(self.operator_company.as_ref())
    }
}

pub fn read_intake(variables: &Variables) -> Result<Intake, Refusal> {
    let form = |text: &str| text.parse().map_err(|_| invalid!("{} must be envelope or data", quoted(text)));
    Ok(Intake {
        body: setting(variables, "POMBO_BODY", form)?,
        envelope_fields: EnvelopeFields {
            company: optional(variables, "POMBO_COMPANY_FIELD", Pointer::parse)?,
            id: optional(variables, "POMBO_ID_FIELD", Pointer::parse)?,
        },
    })
}

pub fn read_schemes(variables: &Variables) -> Result<Schemes, Refusal> {
    let scheme = |text: &str| Scheme::read(&text.parse().map_err(|cause| invalid!("is not JSON: {cause}"))?);
    let custom = optional(variables, "POMBO_SIGNING_SCHEME", scheme)?;
    let default = optional(variables, "POMBO_DEFAULT_SIGNING", |text| match text.parse()? {
        Signing::Custom if custom.is_none() => Err(invalid!("is custom, so POMBO_SIGNING_SCHEME must be set")),
        name => Ok(name),
    })?;
    Ok(Schemes { custom, default })
}

fn optional<T>(
    variables: &Variables,
    name: &str,
    parse: impl Fn(&str) -> Result<T, Refusal>,
) -> Result<Option<T>, Refusal> {
    variables.get(name).map(parse).transpose().map_err(|cause| cause.about(name))
}

fn header_value(text: &str) -> Result<String, Refusal> {
    let is_fit = text.len() <= 256 && text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
    if is_fit { Ok(text.to_owned()) } else { Err(invalid!("must be up to 256 characters of printable ASCII")) }
}

/// Reads a setting, or else its default.
fn setting<T>(variables: &Variables, name: &str, parse: impl Fn(&str) -> Result<T, Refusal>) -> Result<T, Refusal> {
    let default = DEFAULTS.iter().find(|(setting, _)| *setting == name).and_then(|(_, default)| *default);
    let text = variables.get(name).or(default).ok_or_else(|| invalid!("must be set"));
    text.and_then(parse).map_err(|cause| cause.about(name))
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split_terminator(',').map(str::trim)
}

fn schedule(text: &str) -> Result<Vec<Duration>, Refusal> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    if list(text).count() > MAX_WAITS {
        return Err(invalid!("has more than {MAX_WAITS} waits"));
    }
    list(text).map(|wait| duration(wait, Duration::ZERO..=DAY)).collect()
}

fn duration(text: &str, allowed: RangeInclusive<Duration>) -> Result<Duration, Refusal> {
    // Without this, "2M" would be two months.
    let lower_case = text.to_lowercase();
    // And "30s 2m", a list that lost its comma, would be one wait of 150 s.
    let is_list =
        lower_case.split_whitespace().filter(|word| word.starts_with(|c: char| c.is_ascii_digit())).count() > 1;
    let duration = humantime::parse_duration(&lower_case).ok().filter(|_| !is_list);
    let duration =
        duration.ok_or_else(|| invalid!("{} is not one duration, such as 30s, 2m, 1h30m or 30d", quoted(text)))?;
    if !allowed.contains(&duration) {
        let [least, most] = [*allowed.start(), *allowed.end()].map(humantime::format_duration);
        return Err(invalid!("{} must be between {least} and {most}", quoted(text)));
    }
    Ok(duration)
}

fn count(text: &str) -> Result<u32, Refusal> {
    text.parse()
        .ok()
        .filter(|count| *count > 0)
        .ok_or_else(|| invalid!("{} must be a whole number, 1 or more", quoted(text)))
}

fn switch(text: &str) -> Result<bool, Refusal> {
    text.to_lowercase().parse().map_err(|_| invalid!("{} must be true or false", quoted(text)))
}

fn networks(text: &str) -> Result<Vec<IpNet>, Refusal> {
    let network = |text: &str| {
        text.parse()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
            .map_err(|_| invalid!("{} is not a network, such as 10.0.0.0/8", quoted(text)))
    };
    list(text).filter(|text| !text.eq_ignore_ascii_case("none")).map(network).collect()
}
