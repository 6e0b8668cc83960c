//! Settings: their defaults, and the refusal of a bad one.

use pombo_shared::{
    base::{language::Language, refusal::Refusal},
    rules::settings::Settings,
};

use crate::support::{hours, minutes, seconds};

fn read(changes: &[(&str, &str)]) -> Result<Settings, Refusal> {
    let required = [
        ("POMBO_MAIL_FROM", "from@example.com"),
        ("POMBO_OPERATOR_EMAIL", "operator@example.com"),
    ];
    Settings::read(&required.iter().chain(changes).copied().collect())
}

#[test]
fn the_defaults_are_the_published_rules() {
    let settings = read(&[("POMBO_RETENTION", " ")]).unwrap();

    assert_eq!(
        settings.retries.schedule.0,
        [seconds(30), minutes(2), minutes(10)]
    );
    assert_eq!(
        (settings.request_timeout, settings.retention),
        (seconds(30), hours(30 * 24))
    );
    assert_eq!(
        (settings.suspension.after_events, settings.suspension.after),
        (10, Some(hours(24)))
    );
    assert_eq!(
        (
            settings.addresses.allow_http,
            settings.addresses.allow_networks
        ),
        (false, vec![])
    );
    assert_eq!(settings.language, Language::Portuguese);
}

#[test]
fn settings_may_be_typed_loosely() {
    let loose = [
        ("POMBO_RETRY_SCHEDULE", " 30 s, 2M ,1h30m,"),
        ("POMBO_ALLOW_HTTP", "True"),
        ("POMBO_ALLOW_NETWORKS", "10.0.0.0/8, ::1"),
    ];
    let settings = read(&loose).unwrap();

    assert_eq!(
        settings.retries.schedule.0,
        [seconds(30), minutes(2), minutes(90)]
    );
    assert!(settings.addresses.allow_http && settings.addresses.allows("::1".parse().unwrap()));
    assert_eq!(
        read(&[("POMBO_RETRY_SCHEDULE", &["24h"; 20].join(","))])
            .unwrap()
            .retries
            .schedule
            .0
            .len(),
        20
    );
}

#[test]
fn a_bad_setting_is_refused_by_name() {
    for (name, value) in [
        ("POMBO_RETRY_SCHEDULE", "30"),
        ("POMBO_RETRY_SCHEDULE", "30s 2m"),
        ("POMBO_RETRY_SCHEDULE", "30s,,2m"),
        ("POMBO_RETRY_SCHEDULE", "25h"),
        ("POMBO_RETRY_SCHEDULE", &["1s"; 21].join(",")),
        ("POMBO_REQUEST_TIMEOUT", "0s"),
        ("POMBO_REQUEST_TIMEOUT", "61s"),
        ("POMBO_SUSPEND_AFTER_EVENTS", "0"),
        ("POMBO_SUSPEND_AFTER", "-1h"),
        ("POMBO_RETENTION", "forever"),
        // Shorter than the retry schedule.
        ("POMBO_RETENTION", "10m"),
        ("POMBO_ALLOW_HTTP", "maybe"),
        ("POMBO_ALLOW_NETWORKS", "10.0.0.0/33"),
        ("POMBO_MAIL_FROM", ""),
        ("POMBO_OPERATOR_EMAIL", "nobody"),
        ("POMBO_LANGUAGE", "fr"),
        ("POMBO_RETRY_JITTER", "1.5"),
        ("POMBO_RETRY_JITTER", "NaN"),
        ("POMBO_RETRY_AFTER", "1h"),
        ("POMBO_BRAND_COLOR", "red; x"),
        ("POMBO_BRAND_LOGO_URL", "logo.png"),
        ("POMBO_EMBED_ORIGINS", "*"),
        ("POMBO_EMBED_ORIGINS", "https://*.example.com"),
        ("POMBO_EMBED_ORIGINS", "https://a.test;b"),
        ("POMBO_EMBED_ORIGINS", "https://example.com/app"),
        ("POMBO_REQUESTS_PER_MINUTE", "0"),
        ("POMBO_OUTBOUND_ADDRESSES", "nat"),
    ] {
        let refusal = read(&[(name, value)]).expect_err(value);
        assert!(
            refusal.to_string().starts_with(&format!("{name}: ")),
            "{refusal}"
        );
    }
}
