//! Properties of the parser, the body, cursors and settings, over seeded random input.

use pombo_shared::{
    base::time::Time,
    rules::{
        event::Event,
        settings::{DEFAULTS, Settings},
    },
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::{App, event, parse_event, pluck, seconds, with};

fn parse(text: &str) -> Result<Event, String> {
    parse_event(text).map_err(|refusal| refusal.to_string())
}

fn string_literal() -> impl Strategy<Value = String> + Clone {
    r#""([^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}){0,6}""#.prop_map(|text| text)
}

/// JSON text with `\x01` wherever whitespace is allowed.
fn json_text() -> impl Strategy<Value = String> {
    let number = r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,25})?";
    prop_oneof![number, string_literal(), "true|false|null"].prop_recursive(5, 40, 5, |inner| {
        let entry = (string_literal(), inner.clone())
            .prop_map(|(key, value)| format!("{key}\x01:\x01{value}"));
        prop_oneof![
            prop::collection::vec(inner, 0..5)
                .prop_map(|items| format!("[\x01{}\x01]", items.join("\x01,\x01"))),
            prop::collection::vec(entry, 0..5)
                .prop_map(|entries| format!("{{\x01{}\x01}}", entries.join(",\x01"))),
        ]
    })
}

fn settings(name: &str, value: &str) -> Result<Settings, String> {
    let given = [
        ("POMBO_MAIL_FROM", "a@example.com"),
        ("POMBO_OPERATOR_EMAIL", "b@example.com"),
        (name, value),
    ];
    Settings::read(&given.into_iter().collect()).map_err(|refusal| refusal.to_string())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]


    #[test]
    fn whatever_goes_into_data_comes_out_as_written(
        value in json_text(),
        space in "[ \t\r\n]{0,3}",
        kind in "a\\.b|FormFilled|CreditConsumed",
    ) {
        let text = format!(r#"{{"companyId":1,"type":"{kind}","data":{{"Id":1,"x":{value}}}}}"#);
        let event = |space: &str| parse(&text.replace('\x01', space)).unwrap();
        let spaced = event(&space);
        let compact = event("");
        let written = format!(r#"{{"Id":1,"x":{}"#, value.replace('\x01', ""));

        prop_assert!(spaced.body.contains(&written), "{}", spaced.body);
        prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(&spaced.body).is_ok());
        prop_assert_eq!(spaced.fingerprint, compact.fingerprint);
    }

    #[test]
    fn any_field_with_any_value_gives_json_or_a_reason_that_sqs_takes(
        name in prop_oneof![
            "\"(id|companyId|type|data|createdAt|operationId|success|message|actionCode)\"",
            string_literal(),
        ],
        value in json_text(),
        cut in 0_usize..400,
    ) {
        let mut fields = vec![
            (r#""companyId""#, "1"),
            (r#""type""#, r#""DocumentSigned""#),
            (r#""data""#, r#"{"Id":1}"#),
        ];
        fields.retain(|(field, _)| *field != name);
        let usual: String = fields
            .iter()
            .map(|(field, value)| format!(",{field}:{value}"))
            .collect();
        let text = format!("{{{name}:{value}{usual}}}").replace('\x01', "");

        match parse(&text[..text.floor_char_boundary(cut)]) {
            Ok(event) => {
                prop_assert!(serde_json::from_str::<serde::de::IgnoredAny>(&event.body).is_ok());
            }
            Err(reason) => {
                let is_illegal = |c: char| c.is_control() || c == '\u{fffe}' || c == '\u{ffff}';
                prop_assert!(
                    reason.len() < 1000 && !reason.contains(is_illegal),
                    "{reason:?}"
                );
            }
        }
    }

    #[test]
    fn numbers_are_duplicates_exactly_when_they_are_equal(
        digits in 1_u64..,
        zeros in 0_usize..5,
        other in 1_u64..,
    ) {
        let fingerprint = |number: String| {
            let text = format!(r#"{{"companyId":1,"type":"a.b","data":{{"n":{number}}}}}"#);
            parse(&text).unwrap().fingerprint
        };
        let padding = "0".repeat(zeros);

        prop_assert_eq!(
            fingerprint(format!("{digits}{padding}")),
            fingerprint(format!("{digits}.0e{zeros}"))
        );
        prop_assert_eq!(
            fingerprint(digits.to_string()) == fingerprint(other.to_string()),
            digits == other
        );
        prop_assert_ne!(
            fingerprint(digits.to_string()),
            fingerprint(format!("{digits}0"))
        );
    }

    #[test]
    fn times_sort_as_their_text_and_read_back(
        a in 0..250_000_000_000_000_i64,
        b in 0..250_000_000_000_000_i64,
    ) {
        let a = Time::from_millis(a);
        let b = Time::from_millis(b);
        prop_assert_eq!(
            (
                a.to_string().cmp(&b.to_string()),
                a.to_string().parse().ok()
            ),
            (a.cmp(&b), Some(a))
        );
    }

    #[test]
    fn a_schedule_reads_back_as_written(
        waits in prop::collection::vec((0_u64..1440, 0_u64..60), 1..=20),
        comma in " ?, ?",
    ) {
        let written: Vec<_> = waits
            .iter()
            .map(|(minutes, seconds)| format!("{minutes}m{seconds}s"))
            .collect();
        let expected: Vec<_> = waits
            .iter()
            .map(|(minutes, rest)| seconds(minutes * 60 + rest))
            .collect();
        prop_assert_eq!(
            settings("POMBO_RETRY_SCHEDULE", &written.join(&comma))
                .unwrap()
                .retries
                .schedule.0,
            expected
        );
    }

    #[test]
    fn any_setting_is_taken_or_refused_by_name(
        which in 0..DEFAULTS.len(),
        value in "[0-9]{0,22}(\\.[0-9]{0,22})?[smhdy,/: ]{0,2}\\PC{0,3}",
    ) {
        let (name, _) = DEFAULTS[which];
        prop_assert!(
            settings(name, &value)
                .err()
                .is_none_or(|refusal| refusal.starts_with(name))
        );
    }
}

#[tokio::test]
async fn cursors_visit_each_delivery_once_however_the_log_is_spread() {
    let app = App::start().await;
    let mut dice = fastrand::Rng::with_seed(1);
    let types = ["a.one", "a.two", "a.three", "a.three", "a.three", "a.three"];
    for event_type in &types[..4] {
        app.webhook_with(json!({"eventType": event_type})).await;
    }
    for number in 0..30 {
        app.receiver.answer(if dice.bool() { 200 } else { 500 });
        app.send(with(
            event(&number.to_string()),
            json!({"type": dice.choice(types)}),
        ))
        .await;
        app.skip(std::time::Duration::from_millis(dice.u64(..2)));
    }

    for filter in [
        json!({}),
        json!({"status": "error"}),
        json!({"status": "delivered"}),
    ] {
        let whole = pluck(
            &app.deliveries(with(filter.clone(), json!({"limit": 200})))
                .await,
            "id",
        );
        assert!(
            whole.as_array().unwrap().len() > 10
                && whole
                    .as_array()
                    .unwrap()
                    .is_sorted_by(|a, b| a.as_str() > b.as_str())
        );
        for limit in (0..4).map(|_| dice.u8(1..20)) {
            assert_eq!(
                pluck(
                    &app.all_pages(
                        "listDeliveries",
                        with(filter.clone(), json!({"limit": limit}))
                    )
                    .await,
                    "id"
                ),
                whole
            );
        }
    }

    // One list's cursor, damaged or given to another list, is a page or a refusal and never a
    // fault.
    let cursors = ["listDeliveries", "listWebhooks", "listFailing"]
        .map(async |list| app.command(list, json!({"limit": 1})).await["cursor"].take());
    for cursor in futures::future::join_all(cursors)
        .await
        .iter()
        .filter_map(Value::as_str)
    {
        for list in [
            "listDeliveries",
            "listWebhooks",
            "listMembers",
            "listSuspended",
            "listFailing",
            "requeueStranded",
            "rotateKey",
        ] {
            let mut damaged = cursor.to_owned();
            damaged.replace_range(
                dice.usize(..cursor.len())..=dice.usize(cursor.len() - 1..cursor.len()),
                "A",
            );
            for cursor in [cursor, &damaged] {
                let reply = app.try_command(list, json!({"cursor": cursor})).await;
                assert!(
                    reply["error"].is_null() || reply["error"]["code"] == "invalid",
                    "{reply}"
                );
            }
        }
    }
}
