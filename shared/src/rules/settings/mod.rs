//! The operator's settings, read from environment variables.

pub mod portal;
mod reading;
pub mod values;

use std::time::Duration;

pub use self::reading::DEFAULTS;
use self::{
    portal::{Brand, PortalSettings},
    reading::{optional, setting},
    values::{count, header_value, networks, share, switch},
};
use super::delivery::{
    attempt::{INDEX_LAG, TIME_TO_PREPARE, TIME_TO_REDIAL},
    retry::RetryRule,
};
use crate::{
    base::{
        ids::CompanyId,
        language::Language,
        names::{Email, SenderAddress},
        refusal::Refusal,
        text::quoted,
        time::{Time, parse_duration},
        variables::Variables,
    },
    invalid,
    rules::{
        event::{
            built_in::Preset,
            envelope::{EnvelopeFields, Pointer},
            intake::Intake,
        },
        notice::own_event::Audience,
        signing::{Schemes, Signing, scheme::Scheme},
        webhook::{address::AddressPolicy, health::SuspensionRule},
    },
};

const TEN_YEARS: Duration = Duration::from_hours(24 * 3650);
/// The longest time-out of a POST. The deliver function's own must cover this and the writes around
/// it.
pub const MAX_REQUEST_TIMEOUT: Duration = Duration::from_mins(1);

/// Every setting, checked. `docs/settings.md` says what each one does.
#[derive(Debug, Clone)]
pub struct Settings {
    pub retries: RetryRule,
    pub request_timeout: Duration,
    pub suspension: SuspensionRule,
    pub retention: Duration,
    pub addresses: AddressPolicy,
    /// Absent when no mail is sent.
    pub mail_from: Option<SenderAddress>,
    pub mails_warnings: bool,
    pub mails_missed: bool,
    pub operator_email: Email,
    pub language: Language,
    pub fair_queues: bool,
    pub intake: Intake,
    pub user_agent: String,
    pub schemes: Schemes,
    /// The company whose webhooks get Pombo's own events.
    pub operator_company: Option<CompanyId>,
    pub keep_unmatched: KeepUnmatched,
    /// Whether a webhook may send to its company's own AWS account.
    pub aws_destinations: bool,
    /// Whether Svix's API is answered.
    pub svix_api: bool,
    pub brand: Brand,
    pub portal: PortalSettings,
}

/// Whose events are kept although no webhook wants them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeepUnmatched {
    Never,
    /// Those of a company that has any webhook.
    Subscribed,
    Always,
}

impl Settings {
    /// Reads every setting. A refusal names the first variable that is wrong.
    pub fn read(variables: &Variables) -> Result<Self, Refusal> {
        let millisecond = Duration::from_millis(1);
        let sends_mail = setting(variables, "POMBO_SEND_MAIL", switch)?;
        let brand = Brand::read(variables)?;
        let settings = Self {
            retries: read_retries(variables)?,
            request_timeout: setting(variables, "POMBO_REQUEST_TIMEOUT", |text| {
                parse_duration(text, millisecond..=MAX_REQUEST_TIMEOUT)
            })?,
            suspension: read_suspension(variables)?,
            retention: setting(variables, "POMBO_RETENTION", |text| {
                parse_duration(text, Duration::from_secs(1)..=TEN_YEARS)
            })?,
            addresses: AddressPolicy {
                allow_http: setting(variables, "POMBO_ALLOW_HTTP", switch)?,
                allow_networks: setting(variables, "POMBO_ALLOW_NETWORKS", networks)?,
            },
            mail_from: read_mail_from(variables, sends_mail)?,
            mails_warnings: read_mails_warnings(variables, sends_mail)?,
            mails_missed: setting(variables, "POMBO_MISSED_MAIL", switch)?,
            operator_email: setting(variables, "POMBO_OPERATOR_EMAIL", str::parse)?,
            language: setting(variables, "POMBO_LANGUAGE", str::parse)?,
            fair_queues: setting(variables, "POMBO_FAIR_QUEUES", switch)?,
            intake: read_intake(variables)?,
            user_agent: optional(variables, "POMBO_USER_AGENT", header_value)?
                .unwrap_or(brand.user_agent()),
            schemes: read_schemes(variables)?,
            operator_company: optional(variables, "POMBO_OPERATOR_COMPANY", str::parse)?,
            keep_unmatched: setting(variables, "POMBO_KEEP_UNMATCHED", keep_unmatched)?,
            aws_destinations: setting(variables, "POMBO_AWS_DESTINATIONS", switch)?,
            svix_api: setting(variables, "POMBO_SVIX_API", switch)?,
            portal: PortalSettings::read(variables)?,
            brand,
        };
        settings.check_retention()?;
        Ok(settings)
    }

    /// Refuses a retention under which a delivery would expire before its last retry.
    fn check_retention(&self) -> Result<(), Refusal> {
        if self.retention >= self.retries.schedule.length() {
            return Ok(());
        }
        let schedule = humantime::format_duration(self.retries.schedule.length());
        let cause =
            invalid!("is shorter than POMBO_RETRY_SCHEDULE, whose waits add up to {schedule}");
        Err(cause.about("POMBO_RETENTION"))
    }

    /// When a follow-up may begin: by then the attempts that are under way now have ended, and can
    /// be found.
    pub fn follow_up_at(&self, now: Time) -> Time {
        now + self.request_timeout.max(TIME_TO_PREPARE) + TIME_TO_REDIAL + INDEX_LAG
    }

    pub fn audience(&self) -> Audience<'_> {
        Audience(self.operator_company.as_ref())
    }
}

fn keep_unmatched(text: &str) -> Result<KeepUnmatched, Refusal> {
    match text.to_lowercase().as_str() {
        "false" => Ok(KeepUnmatched::Never),
        "subscribed" => Ok(KeepUnmatched::Subscribed),
        "true" => Ok(KeepUnmatched::Always),
        _ => Err(invalid!(
            "{} must be subscribed, true or false",
            quoted(text)
        )),
    }
}

fn read_retries(variables: &Variables) -> Result<RetryRule, Refusal> {
    Ok(RetryRule {
        schedule: setting(variables, "POMBO_RETRY_SCHEDULE", str::parse)?,
        heeds_retry_after: setting(variables, "POMBO_RETRY_AFTER", switch)?,
        jitter: setting(variables, "POMBO_RETRY_JITTER", share)?,
    })
}

fn read_suspension(variables: &Variables) -> Result<SuspensionRule, Refusal> {
    let duration_or_never = |text: &str| {
        if text.eq_ignore_ascii_case("never") {
            return Ok(None);
        }
        parse_duration(text, Duration::ZERO..=TEN_YEARS).map(Some)
    };
    Ok(SuspensionRule {
        after_events: setting(variables, "POMBO_SUSPEND_AFTER_EVENTS", count)?,
        after: setting(variables, "POMBO_SUSPEND_AFTER", duration_or_never)?,
        on_gone: setting(variables, "POMBO_SUSPEND_ON_GONE", switch)?,
    })
}

/// The sender's address, or `None` when no mail is sent. One that is given is checked either way.
fn read_mail_from(
    variables: &Variables,
    sends_mail: bool,
) -> Result<Option<SenderAddress>, Refusal> {
    let from = optional(variables, "POMBO_MAIL_FROM", str::parse)?;
    if !sends_mail {
        return Ok(None);
    }
    if from.is_none() {
        return Err(
            invalid!("must be set, unless POMBO_SEND_MAIL is false").about("POMBO_MAIL_FROM")
        );
    }
    Ok(from)
}

fn read_mails_warnings(variables: &Variables, sends_mail: bool) -> Result<bool, Refusal> {
    setting(variables, "POMBO_WARNING_MAIL", |text| {
        let mails_warnings = switch(text)?;
        if mails_warnings && !sends_mail {
            return Err(invalid!("cannot be true while POMBO_SEND_MAIL is false"));
        }
        Ok(mails_warnings)
    })
}

/// Only the settings for reading events.
pub fn read_intake(variables: &Variables) -> Result<Intake, Refusal> {
    let form = |text: &str| {
        text.parse()
            .map_err(|_| invalid!("{} must be envelope or data", quoted(text)))
    };
    Ok(Intake {
        body: setting(variables, "POMBO_BODY", form)?,
        preset: read_preset(variables)?,
        envelope_fields: EnvelopeFields {
            company: optional(variables, "POMBO_COMPANY_FIELD", Pointer::parse)?,
            id: optional(variables, "POMBO_ID_FIELD", Pointer::parse)?,
        },
    })
}

/// Only the settings for signing.
pub fn read_schemes(variables: &Variables) -> Result<Schemes, Refusal> {
    let scheme = |text: &str| {
        let described = text
            .parse()
            .map_err(|cause| invalid!("is not JSON: {cause}"))?;
        Scheme::read(&described)
    };
    let custom = optional(variables, "POMBO_SIGNING_SCHEME", scheme)?;
    let default = optional(variables, "POMBO_DEFAULT_SIGNING", |text| {
        match text.parse()? {
            Signing::Custom if custom.is_none() => {
                Err(invalid!("is custom, so POMBO_SIGNING_SCHEME must be set"))
            }
            name => Ok(name),
        }
    })?;
    Ok(Schemes {
        custom,
        default,
        preset: read_preset(variables)?,
    })
}

fn read_preset(variables: &Variables) -> Result<Preset, Refusal> {
    let is_on = setting(variables, "POMBO_BUILT_IN_TYPES", switch)?;
    Ok(if is_on { Preset::On } else { Preset::Off })
}
