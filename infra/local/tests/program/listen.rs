//! `pombo listen`.

use pombo_shared::{
    base::time::Time,
    rules::signing::{Schemes, Signing, signable::Signable},
    services::system_clock,
};

use crate::support::{Folder, Running, http};

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const BODY: &str = r#"{"Name":"João","Id":7}"#;

/// Signs `BODY` and sends `body`. Returns the status and the receiver's verdict.
async fn post(
    url: &str,
    signing: Signing,
    secret: &str,
    millis: i64,
    body: &'static str,
) -> (u16, String) {
    let signable = Signable {
        webhook_id: "",
        delivery_id: "dlv_1",
        event_id: "",
        event_type: "a.b",
        body: BODY,
        at: Time::from_millis(millis),
    };
    let mut request = http().post(url).header("Webhook-Id", "dlv_1").body(body);
    for (name, value) in Schemes::default()
        .get(signing)
        .unwrap()
        .headers([&secret.into()], &signable)
        .unwrap()
    {
        request = request.header(name, value);
    }
    let reply = request.send().await.unwrap();
    (
        reply.status().as_u16(),
        reply
            .text()
            .await
            .unwrap()
            .split(':')
            .next()
            .unwrap()
            .to_owned(),
    )
}

#[tokio::test]
async fn it_verifies_each_scheme_and_names_the_cause_of_a_mismatch() {
    let folder = Folder::new();
    let mut listen =
        Running::start(&mut folder.pombo(&["listen", "--secret", SECRET, "--port", "0"]));
    let url = listen.url_in("Listening").await;
    let now = system_clock()().millis();

    for signing in [Signing::Forsign, Signing::Xsign, Signing::Standard] {
        assert_eq!(
            post(&url, signing, SECRET, now, BODY).await,
            (200, format!("verified ({signing})"))
        );
        for (secret, millis, body, cause) in [
            ("whsec_b3RoZXI=", now, BODY, "wrong secret"),
            (
                SECRET,
                now,
                r#"{"Name": "Jo\u00e3o", "Id": 7}"#,
                "re-serialised body",
            ),
            (SECRET, now - 400_000, BODY, "stale timestamp"),
        ] {
            assert_eq!(
                post(&url, signing, secret, millis, body).await,
                (401, cause.to_owned()),
                "{signing}"
            );
        }
    }
    assert_eq!(
        post(&url, Signing::Xsign, SECRET, now / 1000, BODY).await,
        (401, "seconds for milliseconds".to_owned())
    );
    assert!(
        listen
            .line_with("verified")
            .await
            .ends_with("verified (forsign), answering 200: dlv_1 attempt -")
    );
    assert_eq!(listen.line_with("").await, BODY);
}

#[tokio::test]
async fn it_fails_as_often_as_it_is_told_and_can_be_slow() {
    let folder = Folder::new();
    let start = |flags: &[&str]| {
        Running::start(
            folder
                .pombo(&["listen", "--secret", SECRET, "--port", "0"])
                .args(flags),
        )
    };
    let mut failing = start(&["--fail", "2", "--status", "202"]);
    let mut slow = start(&["--delay", "1h"]);
    let url = failing.url_in("Listening").await;
    let slow_url = slow.url_in("Listening").await;
    let now = system_clock()().millis();

    let others = async {
        slow.line_with("verified").await;
        for expected in [500, 500, 202] {
            assert_eq!(
                post(&url, Signing::Xsign, SECRET, now, BODY).await.0,
                expected
            );
        }
    };
    tokio::select! {
        _ = post(&slow_url, Signing::Xsign, SECRET, now, BODY) => panic!("the slow one answered"),
        () = others => {}
    }
}
