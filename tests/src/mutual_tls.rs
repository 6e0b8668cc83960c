//! Client certificates and private authorities. The deployed tests try them against OpenSSL.

use rcgen::{KeyPair, date_time_ymd};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, assert_refused, event, seconds, text,
    tls_front::{Authority, TlsFront, authority_named, named},
    with,
};

/// Sends a test, and gives its status or its error's message.
async fn outcome(app: &App, webhook: &Value) -> String {
    let sent = app.command("sendTest", webhook.clone()).await;
    app.run().await;
    let id = json!({"companyId": webhook["companyId"], "deliveryId": sent["delivery"]["id"]});
    let attempt = app.command("getDelivery", id).await["delivery"]["attempts"][0].take();
    match attempt["error"]["message"].as_str() {
        Some(message) => message.to_owned(),
        None => attempt["statusCode"].to_string(),
    }
}

#[tokio::test]
async fn no_other_webhook_resumes_a_session_that_a_client_certificate_opened() {
    let authority = Authority::new();
    let app = App::start().await.trusting(authority.der());
    let server = authority.issue(&named("receiver.test"));
    let front = TlsFront::start(&app.receiver, &server, Some(&authority)).await;
    let webhook = async |company: u32, certificate: Value| {
        let details =
            json!({"companyId": company, "url": front.url, "clientCertificate": certificate});
        app.webhook_with(details).await
    };
    let welcome = webhook(42, authority.issue(&named("pombo"))).await;
    let without = webhook(7, Value::Null).await;
    let stranger = webhook(8, Authority::new().issue(&named("pombo"))).await;

    for _ in 0..2 {
        assert_eq!(outcome(&app, &welcome).await, "200");
        assert_contains(&outcome(&app, &without).await, "this webhook has none");
        assert_contains(
            &outcome(&app, &stranger).await,
            "refused the client certificate",
        );
        // Lets the kept connection go stale, so that there is a session to resume.
        app.skip(seconds(10));
    }
    assert_eq!(*front.clients.lock().unwrap(), [true, true]);

    let removal = with(welcome.clone(), json!({"clientCertificate": null}));
    app.command("updateWebhook", removal).await;
    assert_contains(&outcome(&app, &welcome).await, "this webhook has none");
}

#[tokio::test]
async fn an_authority_replaces_the_public_ones_for_its_webhook_alone() {
    let public = Authority::new();
    let private = Authority::new();
    let app = App::start().await.trusting(public.der());
    let front_of = async |authority: &Authority| {
        let server = authority.issue(&named("receiver.test"));
        TlsFront::start(&app.receiver, &server, None).await.url
    };
    let private_url = front_of(&private).await;
    let public_url = front_of(&public).await;
    let reaching = async |url: &str, authority: Option<String>| {
        let webhook = app
            .webhook_with(json!({"url": url, "trustedAuthority": authority}))
            .await;
        outcome(&app, &webhook).await
    };

    assert_eq!(reaching(&private_url, Some(private.pem())).await, "200");
    assert_contains(&reaching(&private_url, None).await, "is not trusted");
    assert_eq!(reaching(&public_url, None).await, "200");
    assert_contains(
        &reaching(&public_url, Some(private.pem())).await,
        "not from this webhook's",
    );
}

#[tokio::test]
async fn a_self_signed_server_can_be_trusted_but_only_for_its_name_and_its_dates() {
    let app = App::start().await;
    let mut expired = authority_named("receiver.test");
    expired.not_after = date_time_ymd(2020, 1, 1);

    for (params, expected) in [
        (authority_named("receiver.test"), "200"),
        (named("receiver.test"), "200"),
        (authority_named("other.test"), "for another name"),
        (expired, "has expired"),
    ] {
        let key = KeyPair::generate().unwrap();
        let pem = params.self_signed(&key).unwrap().pem();
        let identity = json!({"certificate": pem, "privateKey": key.serialize_pem()});
        let front = TlsFront::start(&app.receiver, &identity, None).await;
        let bundle = Authority::new().pem() + &pem;
        let webhook = app
            .webhook_with(json!({"url": front.url, "trustedAuthority": bundle}))
            .await;

        assert_contains(&outcome(&app, &webhook).await, expected);
    }
}

async fn save(app: &App, certificate: Value) -> Value {
    let details = json!({"url": "https://receiver.test/", "eventType": "*", "paused": true});
    app.try_command(
        "createWebhook",
        with(details, json!({"clientCertificate": certificate})),
    )
    .await
}

#[tokio::test]
async fn pem_is_read_however_it_was_pasted_and_only_its_subject_and_expiry_are_shown() {
    let app = App::start().await;
    let mut params = named("pombo");
    params.not_after = date_time_ymd(2101, 2, 3);
    let issued = Authority::new().issue(&params);
    let (certificate, key) = (text(&issued["certificate"]), text(&issued["privateKey"]));
    let pastes: [&dyn Fn(&str) -> String; 5] = [
        &|pem| format!("\u{feff}{}", pem.replace('\n', "\r\n")),
        &|pem| pem.replace('\n', "\\n"),
        &|pem| pem.replace('\n', " "),
        &|pem| format!("Bag Attributes\n    {}", pem.replace('\n', "\n    ")),
        &|_| format!("{certificate}{key}"),
    ];

    for paste in pastes {
        let given = json!({"certificate": paste(certificate), "privateKey": paste(key)});
        let shown = save(&app, given).await["webhook"]["clientCertificate"].take();

        assert_eq!(
            shown,
            json!({"subject": "CN=pombo", "expiresAt": "2101-02-03T00:00:00.000Z"})
        );
    }
    let in_the_key = key.lines().nth(1).unwrap();
    assert!(!app.stored_text().await.contains(in_the_key));
}

#[tokio::test]
async fn what_cannot_work_is_refused_with_the_way_to_mend_it() {
    let app = App::start().await;
    let authority = Authority::new();
    let good = authority.issue(&named("pombo"));
    let mut expired = named("pombo");
    expired.not_after = date_time_ymd(2099, 1, 1);
    let with_key = |key: &str| with(good.clone(), json!({"privateKey": key}));
    let labelled = |label: &str, head: &str| {
        with_key(&format!(
            "-----BEGIN {label}-----\n{head}AAAA\n-----END {label}-----"
        ))
    };

    for (given, cause) in [
        (
            authority.issue(&expired),
            "clientCertificate.certificate: expired at 2099-01-01",
        ),
        (
            with_key(&KeyPair::generate().unwrap().serialize_pem()),
            "is not the first certificate's",
        ),
        (labelled("ENCRYPTED PRIVATE KEY", ""), "openssl pkey -in"),
        (
            labelled("RSA PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\n"),
            "openssl pkey -in",
        ),
        (labelled("OPENSSH PRIVATE KEY", ""), "ssh-keygen -p"),
        (labelled("PRIVATE KEY", ""), "must be RSA of 2,048"),
        (with_key("MIIKAQIBAzCCCb8GCSqGSIb3"), "openssl pkcs12"),
        (
            with(good.clone(), json!({"certificate": "MIIB"})),
            "openssl x509 -inform der",
        ),
        (
            with(good.clone(), json!({"certificate": "x".repeat(30_000)})),
            "more than 20480 bytes",
        ),
    ] {
        assert_refused(&save(&app, given).await, "invalid", cause);
    }
}

#[tokio::test]
async fn certificates_are_out_of_ingests_way_stay_on_their_host_and_go_with_their_webhook() {
    let app = App::start().await;
    let created = save(&app, Authority::new().issue(&named("pombo"))).await;
    let path = format!("/v1/webhooks/{}", text(&created["webhook"]["id"]));
    let api = app.with_key(42, false).await;
    app.publish(event("a")).await;
    app.tap.take_calls();

    app.run_batch("events").await;
    assert!(
        !app.tap
            .take_calls()
            .iter()
            .any(|call| call.request.to_string().contains("certificates"))
    );

    let moved = api.request(
        Method::PATCH,
        &path,
        json!({"url": "https://example.com/"}).to_string(),
    );
    assert_refused(
        &moved.await.json(),
        "invalid",
        "clientCertificate: the URL moves",
    );

    assert_contains(&app.stored_text().await, "#certificates");
    api.request(Method::DELETE, &path, String::new()).await;
    assert!(!app.stored_text().await.contains("#certificates"));
}
