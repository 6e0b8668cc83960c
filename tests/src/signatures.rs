//! Signatures, against values that were computed outside this code.

use pombo_shared::{
    base::time::Time,
    rules::signing::{Schemes, Signing, signable::Signable},
};
use serde_json::json;

use crate::support::{App, event, receiver::Request, seconds, text, with};

const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

fn sign(signing: Signing, body: &str) -> Vec<String> {
    let at = Time::from_millis(1_614_265_330_123);
    let message = Signable {
        webhook_id: "",
        delivery_id: "msg_p5jXN8AQM9LWM0D4loKWxJek",
        event_id: "",
        event_type: "a.b",
        body,
        at,
    };
    Schemes::default()
        .get(signing)
        .unwrap()
        .headers([&SECRET.into()], &message)
        .unwrap()
        .iter()
        .map(|(name, value)| format!("{name}: {value}"))
        .collect()
}

#[test]
fn standard_matches_the_vector_that_standard_webhooks_publishes() {
    assert_eq!(
        sign(Signing::Standard, r#"{"test": 2432232314}"#),
        [
            "Webhook-Signature: v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
            "Webhook-Timestamp: 1614265330"
        ]
    );
}

#[test]
fn forsign_matches_openssl() {
    // printf '%s' '{"Data":{"Name":"João"}}' | openssl dgst -sha256 -hmac "$SECRET"
    assert_eq!(
        sign(Signing::Forsign, r#"{"Data":{"Name":"João"}}"#),
        [
            "X-ForSign-Signature: \
             sha256=425837eb9d160f618251a22eb634613e83fafc2f21ffc60834392885f8351ba1",
            "X-ForSign-Timestamp: 1614265330"
        ]
    );
}

#[test]
fn xsign_matches_openssl() {
    // printf '%s' '1614265330123.{"Data":{"Name":"João"}}' | openssl dgst -sha256 -hmac "$SECRET"
    assert_eq!(
        sign(Signing::Xsign, r#"{"Data":{"Name":"João"}}"#),
        [
            "X-Sign-Event: a.b",
            "X-Sign-Signature: \
             sha256=84607f60bdc8ca0c7de0d8c97f14f7b6e256166dae77dba40a05594e39988d7b",
            "X-Sign-Timestamp: 1614265330123"
        ]
    );
}

#[track_caller]
pub(crate) fn assert_signed(
    request: &Request,
    signing: Signing,
    secret: &str,
    event_type: &str,
    at: Time,
) {
    let message = Signable {
        webhook_id: "",
        delivery_id: request.header("webhook-id"),
        event_id: "",
        event_type,
        body: &request.body,
        at,
    };
    for (name, value) in Schemes::default()
        .get(signing)
        .unwrap()
        .headers([&secret.into()], &message)
        .unwrap()
    {
        assert_eq!(request.header(name), value);
    }
}

#[tokio::test]
async fn a_request_is_signed_in_its_webhooks_scheme() {
    let app = App::start().await;
    for (details, signing) in [
        (json!({"eventType": "DocumentSigned"}), Signing::Forsign),
        (json!({"eventType": "signer.signed"}), Signing::Xsign),
        (
            json!({"eventType": "FormFilled", "signing": "standard"}),
            Signing::Standard,
        ),
        (
            json!({"eventType": "a.b", "signing": "ForSign", "secret": " imported\n"}),
            Signing::Forsign,
        ),
    ] {
        let created = app.create(details.clone()).await;
        let event_type = text(&details["eventType"]);
        app.send(with(event(event_type), json!({"type": event_type})))
            .await;

        let request = app.receiver.last();
        assert_signed(
            &request,
            signing,
            text(&created["secret"]),
            event_type,
            app.now(),
        );
        assert_eq!(request.header("content-type"), "application/json");
        assert_eq!(
            request.header("webhook-id"),
            app.delivery(event_type).await["id"]
        );
        assert_eq!(request.header("webhook-attempt"), "1");
        assert!(request.header("user-agent").starts_with("Pombo/"));
        assert!(!request.headers.contains_key("webhook-test"));
    }
}

#[tokio::test]
async fn a_retry_uses_the_url_headers_and_secret_of_its_own_moment() {
    let app = App::start().await;
    let webhook = app
        .webhook_with(json!({"signing": "xsign", "headers": {"X-Old": "old-value"}}))
        .await;
    app.receiver.answer(500);
    app.send(event("e")).await;

    let secret = app.command("regenerateSecret", webhook.clone()).await["secret"].take();
    let changes = json!({
        "url": app.receiver.url("/moved"),
        "headers": {"x-old": null, "X-New": "new-value"},
    });
    app.command("updateWebhook", with(webhook, changes)).await;
    app.advance(seconds(30)).await;

    let [first, retry] = &app.receiver.requests()[..] else {
        panic!("expected two requests")
    };
    assert_signed(
        retry,
        Signing::Xsign,
        text(&secret),
        "DocumentSigned",
        app.now(),
    );
    assert_eq!(
        (
            &*retry.path,
            retry.header("x-new"),
            retry.headers.get("x-old")
        ),
        ("/moved", "new-value", None)
    );
    assert_eq!(
        (&retry.body, retry.header("webhook-id")),
        (&first.body, first.header("webhook-id"))
    );
}

#[tokio::test]
async fn header_names_go_out_as_they_were_saved_or_published() {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    let app = App::start().await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let headers = json!({"apiKey": "1", "X-GitHub-Event": "2", "x-lower": "3", "accept": "4"});
    app.webhook_with(json!({"url": url, "headers": headers}))
        .await;

    // A server's own parser would put the names in lower case.
    let read_names = async {
        let mut stream = BufReader::new(listener.accept().await.unwrap().0);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.unwrap();
        }
        stream.write_all(b"HTTP/1.1 204 OK\r\n\r\n").await.unwrap();
        let names = head.lines().filter_map(|line| line.split_once(": "));
        names.map(|(name, _)| name.to_owned()).collect::<Vec<_>>()
    };
    let (names, ()) = tokio::join!(read_names, app.send(event("a")));

    let expected = "Host Content-Length Accept-Encoding Content-Type User-Agent Webhook-Id \
        Webhook-Attempt apiKey X-GitHub-Event x-lower accept X-ForSign-Signature \
        X-ForSign-Timestamp";
    assert_eq!(names.join(" "), expected);
}
