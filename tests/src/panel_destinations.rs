//! Polling, AWS, OAuth and certificates, as a company meets them in the panel.

use rcgen::date_time_ymd;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    panel_edits::Form,
    support::{
        App, assert_contains,
        aws_account::{AwsAccount, BUS, QUEUE, ROLE, sending_to},
        browser::{Answer, Browser},
        hours, invoice, text,
        tls_front::{Authority, TlsFront, named},
        token_server, with,
    },
};

const NEW: &str = "/webhooks/new";

/// A manager who reads English.
async fn manager(app: &App) -> Browser {
    let browser = app.signed_in(42, "ana@example.com", true).await;
    browser.submit("/language", &[("language", "en")]).await;
    browser
}

async fn open(browser: &Browser, address: &str) -> Form {
    Form::of(&browser.get(address).await)
}

fn page_of(webhook: &Value, rest: &str) -> String {
    format!("/webhooks/{}{rest}", text(&webhook["webhookId"]))
}

async fn only_webhook(app: &App) -> Value {
    let webhooks = app.command("listWebhooks", json!({})).await["items"].take();
    assert_eq!(webhooks.as_array().unwrap().len(), 1);
    json!({"webhookId": webhooks[0]["id"]})
}

fn error_at<'a>(page: &'a Answer, field: &str) -> &'a str {
    page.between(&format!("id=\"{field}-error\">"), "</p>")
}

#[track_caller]
fn assert_lacks(page: &Answer, part: &str) {
    assert!(!page.text.contains(part), "{part} is in {page:?}");
}

async fn polled_webhook(app: &App) -> Value {
    let details = json!({"url": null, "destination": {"type": "poll"}, "eventTypes": ["*"]});
    app.webhook_with(with(details, json!({"name": "Warehouse"})))
        .await
}

/// A webhook with all three proofs, whose receiver asks for its certificate. Also gives its key.
async fn guarded_webhook(app: &App, oauth: Value) -> (Value, String) {
    let authority = Authority::new();
    let server = authority.issue(&named("receiver.test"));
    let front = TlsFront::start(&app.receiver, &server, Some(&authority)).await;
    let client = authority.issue(&named("first-client"));
    let details = json!({
        "url": front.url,
        "eventTypes": ["*"],
        "oauth": with(oauth, json!({"params": {"audience": "hidden-audience", "b": "c"}})),
        "clientCertificate": client,
        "trustedAuthority": authority.pem(),
    });
    let key_line = text(&client["privateKey"]).lines().nth(1).unwrap();
    (app.webhook_with(details).await, key_line.to_owned())
}

#[tokio::test]
async fn each_kinds_form_has_only_its_own_fields_and_aws_must_be_turned_on() {
    let app = App::start().await;
    let browser = manager(&app).await;

    let for_url = browser.get(NEW).await;
    let for_poll = open(&browser, "/webhooks/new?kind=poll").await;

    assert_contains(&for_url.text, "/webhooks/new?kind=poll");
    assert_lacks(&for_url, "kind=aws");
    assert_lacks(&for_url, "<details open>");
    for field in ["url", "headerName", "perSecond", "tokenUrl", "privateKey"] {
        assert!(
            Form::of(&for_url).has(field) && !for_poll.has(field),
            "{field}"
        );
    }
    assert_eq!(browser.get("/webhooks/new?kind=aws").await.status, 404);

    let unsuited = [("kind", "poll"), ("eventType", "*"), ("perSecond", "5")];
    let refused = browser.submit(NEW, &unsuited).await;
    assert_contains(
        refused.between("id=\"refusal\"", "</div>"),
        "not for a polled",
    );

    let created = for_poll.fill("otherType", "*").submit(&browser, NEW).await;
    assert_contains(&created.text, "How to fetch its deliveries");
    assert_contains(&created.text, "Verify each delivery");

    let webhook = only_webhook(&app).await;
    let edit = page_of(&webhook, "/edit");
    let form = open(&browser, &format!("{edit}?kind=url")).await;
    assert!(!form.has("url"));
    let saved = form.fill("name", "Renamed").submit(&browser, &edit).await;
    let state = app.state_of(&webhook).await;
    assert_eq!(saved.status, 303);
    assert_eq!(
        [&state["name"], &state["destination"]["type"]],
        ["Renamed", "poll"]
    );
}

#[tokio::test]
async fn the_aws_form_gives_the_set_up_and_loses_nothing_to_a_refusal() {
    let (app, account) = AwsAccount::with_app().await;
    let browser = manager(&app).await;
    let setup = app.command("getAwsSetup", json!({"arn": QUEUE})).await;
    let external_id = text(&setup["externalId"]);
    let first_step = async |arn: &str| {
        let form = open(&browser, "/webhooks/new?kind=aws").await;
        assert!(!form.has("roleArn"));
        form.fill("arn", arn)
            .tick("setup")
            .submit(&browser, NEW)
            .await
    };
    let assert_has_setup = |page: &Answer| {
        let shown = |id: &str| page.between(&format!("<pre id=\"{id}\" tabindex=\"0\">"), "</pre>");
        let policy = |id: &str| shown(id).replace("&quot;", "\"").parse::<Value>().unwrap();
        assert_eq!(policy("trust-policy"), setup["trustPolicy"]);
        assert_eq!(policy("role-policy"), setup["policy"]);
        assert_contains(&page.text, &format!("data-copy=\"{external_id}\""));
        assert_contains(&page.text, "data-copy=\"pombo-\"");
    };

    let mistyped = first_step("https://sqs.example.com/orders").await;
    assert_contains(error_at(&mistyped, "arn"), "is not the ARN");
    let second_step = first_step(&format!(" {QUEUE} ")).await;
    assert_has_setup(&second_step);

    let form = Form::of(&second_step)
        .fill("name", "Orders")
        .fill("otherType", "*");
    let form = form.fill("roleArn", "sender").fill("perSecond", "fast");
    let two_wrong = form.submit(&browser, NEW).await;
    assert_contains(error_at(&two_wrong, "roleArn"), "is not a role");
    assert_ne!(error_at(&two_wrong, "perSecond"), "");
    assert_lacks(&two_wrong, "url:");

    account.trust("*");
    let form = Form::of(&two_wrong)
        .fill("roleArn", ROLE)
        .fill("perSecond", "2");
    let too_open = form.submit(&browser, NEW).await;
    assert_contains(error_at(&too_open, "roleArn"), "without your external id");
    assert_has_setup(&too_open);

    account.trust(external_id);
    let created = Form::of(&too_open).submit(&browser, NEW).await;
    assert_contains(&created.text, "Verify each message");
    let webhook = only_webhook(&app).await;
    assert_eq!(app.state_of(&webhook).await["name"], "Orders");
    let again = page_of(&webhook, "/aws-setup");
    assert_contains(&browser.get(&page_of(&webhook, "")).await.text, &again);
    assert_has_setup(&browser.get(&again).await);
}

#[tokio::test]
async fn an_edit_of_the_role_keeps_an_arn_that_someone_else_has_changed() {
    let (app, _account) = AwsAccount::with_app().await;
    let browser = manager(&app).await;
    let webhook = app.webhook_with(sending_to(QUEUE)).await;
    let edit = page_of(&webhook, "/edit");
    let form = open(&browser, &edit).await;
    let to_bus = json!({"destination": sending_to(BUS)["destination"]});
    app.command("updateWebhook", with(webhook.clone(), to_bus))
        .await;

    let role = format!("{ROLE}-2");
    form.fill("roleArn", &role).submit(&browser, &edit).await;

    let expected = json!({"type": "aws", "arn": BUS, "roleArn": role});
    assert_eq!(app.state_of(&webhook).await["destination"], expected);
    let page = browser.get(&page_of(&webhook, "")).await;
    assert_contains(&page.text, "There is no signature to verify");
    assert_contains(
        &browser.get("/audit").await.text,
        &format!("{BUS} (role {role})"),
    );
}

#[tokio::test]
async fn what_aws_took_shows_as_a_success_and_what_it_refused_as_a_failure() {
    let (app, account) = AwsAccount::with_app().await;
    let browser = manager(&app).await;
    app.webhook_with(sending_to(QUEUE)).await;
    app.send(invoice("taken", "usd")).await;
    account.fail("SendMessage", "AccessDenied", "");
    app.send(invoice("denied", "usd")).await;

    let log = browser.get("/logs").await;
    assert_contains(&log.text, "Taken by AWS");
    assert_contains(&log.text, "Failed at AWS");
    assert_lacks(&log, "HTTP");
    for (event, tone, words) in [
        ("taken", "good", "AWS took"),
        ("denied", "bad", "AccessDenied"),
    ] {
        let delivery = app.delivery(event).await;
        let page = browser
            .get(&format!("/logs/{}", text(&delivery["id"])))
            .await;
        assert_contains(&page.text, &format!("badge {tone}\">#1"));
        assert_contains(&page.text, words);
    }
}

#[tokio::test]
async fn a_polled_test_waits_without_spinning_for_the_key_that_the_page_makes() {
    let app = App::start().await;
    let browser = manager(&app).await;
    let webhook = polled_webhook(&app).await;
    let poll = format!("/v1{}", page_of(&webhook, "/poll"));
    let page = browser.get(&page_of(&webhook, "")).await;
    assert_contains(&page.text, &format!("{}{poll}", browser.origin));
    assert_contains(
        &page.text,
        &format!("--portal {} --webhook wh_", browser.origin),
    );

    let test = page_of(&webhook, "/test");
    let sent = browser.submit(&test, &[]).await;
    let from_reactivation = browser.submit(&test, &[("then", "reactivate")]).await;
    let pages = [
        sent.header("location"),
        from_reactivation.header("location"),
    ];
    app.run().await;
    for address in pages {
        let waiting = browser.get(address).await;
        assert_contains(&waiting.text, "waits to be fetched");
        assert_lacks(&waiting, "data-waiting");
    }
    for address in ["/logs", "/webhooks"] {
        assert_contains(&browser.get(address).await.text, "Awaiting a poll");
    }

    let made = browser.submit(&page_of(&webhook, "/poll-key"), &[]).await;
    let key = made.between("id=\"secret\">", "<");
    let poller = Browser {
        headers: vec![("authorization", format!("Bearer {key}"))],
        ..app.stranger()
    };
    assert_eq!(poller.get("/v1/webhooks").await.status, 403);
    let cursor = poller.send(Method::POST, &poll, json!({})).await.json()["cursor"].take();
    poller
        .send(Method::POST, &poll, json!({"cursor": cursor}))
        .await;

    for address in pages {
        assert_contains(&browser.get(address).await.text, "and confirmed it.");
    }
    assert_contains(&browser.get(pages[0]).await.text, "badge good\">#1");
    assert_contains(&browser.get("/logs").await.text, "Fetched · attempt 1");
    let keys = browser.get("/api-keys").await;
    assert_contains(keys.between("It can only poll", "</p>"), "Warehouse");
    app.command("deleteWebhook", webhook).await;
    assert_contains(
        &browser.get("/api-keys").await.text,
        "a webhook that was deleted",
    );
}

#[tokio::test]
async fn under_a_brand_the_polling_command_has_the_public_address_and_does_not_say_pombo() {
    let app = App::with(&[("POMBO_BRAND_NAME", "Ledgerly")]).await;
    let mut browser = manager(&app).await;
    let webhook = polled_webhook(&app).await;
    browser
        .headers
        .push(("host", "hooks.example.com".to_owned()));

    let page = browser.get(&page_of(&webhook, "")).await;

    assert_contains(&page.text, "https://hooks.example.com/v1/webhooks/");
    assert!(!page.text.to_lowercase().contains("pombo"));
}

#[tokio::test]
async fn the_form_sets_all_three_proofs_and_a_refusal_keeps_what_was_typed() {
    let app = App::start().await;
    let browser = manager(&app).await;
    let tokens = token_server::start().await;
    let authority = Authority::new();
    let server = authority.issue(&named("receiver.test"));
    let front = TlsFront::start(&app.receiver, &server, Some(&authority)).await;
    let client = authority.issue(&named("client"));

    let form = open(&browser, NEW)
        .await
        .fill("url", &front.url)
        .fill("otherType", "*")
        .fill("tokenUrl", &tokens.url("/token"))
        .fill("clientSecret", "typed-secret")
        .fill("params", "\n audience = a=b \n")
        .fill("certificate", text(&client["certificate"]))
        .fill("privateKey", text(&server["privateKey"]))
        .fill("trustedAuthority", &authority.pem());
    let refused = form.submit(&browser, NEW).await;
    assert_ne!(error_at(&refused, "clientId"), "");
    assert_contains(
        error_at(&refused, "privateKey"),
        "is not the first certificate",
    );

    let form = Form::of(&refused).fill("clientId", "acme").tick("inBody");
    let form = form.fill("privateKey", text(&client["privateKey"]));
    let created = form.submit(&browser, NEW).await;
    app.send(invoice("a", "usd")).await;

    assert_lacks(&created, "typed-secret");
    assert_eq!(*front.clients.lock().unwrap(), [true]);
    assert_eq!(
        app.receiver.last().header("authorization"),
        "Bearer token-number-1"
    );
    assert_contains(&tokens.last().body, "audience=a%3Db");
    assert_contains(&tokens.last().body, "client_secret=typed-secret");
}

#[tokio::test]
async fn an_edit_leaves_replaces_or_removes_each_proof_and_no_page_shows_a_saved_secret() {
    let app = App::start().await;
    let browser = manager(&app).await;
    let tokens = token_server::start().await;
    let (webhook, key_line) = guarded_webhook(&app, token_server::settings(&tokens)).await;
    let edit = page_of(&webhook, "/edit");
    let before = app.state_of(&webhook).await;

    for address in [&edit, &page_of(&webhook, ""), "/audit"] {
        let page = browser.get(address).await;
        for shown in [
            "first-client",
            "authority.test",
            "audience",
            &tokens.url("/token"),
        ] {
            assert_contains(&page.text, shown);
        }
        for hidden in [
            "a+b%c secret",
            "hidden-audience",
            &key_line,
            "&quot;digest&quot;",
        ] {
            assert_lacks(&page, hidden);
        }
    }

    open(&browser, &edit)
        .await
        .fill("name", "New")
        .submit(&browser, &edit)
        .await;
    assert_eq!(
        app.state_of(&webhook).await,
        with(before, json!({"name": "New"}))
    );

    let form = open(&browser, &edit).await.fill("clientSecret", "second");
    let refused = form.submit(&browser, &edit).await;
    assert_contains(error_at(&refused, "params"), "give the value of");
    let client = Authority::new().issue(&named("second-client"));
    let form = Form::of(&refused)
        .fill("params", "audience=other")
        .fill("certificate", text(&client["certificate"]))
        .fill("privateKey", text(&client["privateKey"]))
        .tick("remove.trustedAuthority");
    form.submit(&browser, &edit).await;
    let state = app.state_of(&webhook).await;
    assert_eq!(state["oauth"]["paramNames"], json!(["audience"]));
    assert_contains(
        text(&state["clientCertificate"]["subject"]),
        "second-client",
    );
    assert!(state["trustedAuthority"].is_null());

    let form = open(&browser, &edit)
        .await
        .tick("remove.oauth")
        .tick("remove.clientCertificate");
    let both = form
        .fill("clientSecret", "third")
        .submit(&browser, &edit)
        .await;
    assert_contains(error_at(&both, "oauth"), "either Remove or new values");
    Form::of(&both)
        .fill("clientSecret", "")
        .submit(&browser, &edit)
        .await;
    let state = app.state_of(&webhook).await;
    assert!(state["oauth"].is_null() && state["clientCertificate"].is_null());
}

#[tokio::test]
async fn no_proof_goes_to_a_host_that_it_was_not_typed_for() {
    let app = App::start().await;
    let browser = manager(&app).await;
    let tokens = token_server::start().await;
    let (webhook, _) = guarded_webhook(&app, token_server::settings(&tokens)).await;
    let edit = page_of(&webhook, "/edit");
    let elsewhere = "https://127.0.0.1:1/elsewhere";
    let opened = browser.get(&edit).await;
    assert_contains(&opened.text, "do not follow it to another host");

    let moving = Form::of(&opened)
        .fill("url", elsewhere)
        .submit(&browser, &edit)
        .await;
    assert_contains(error_at(&moving, "oauth"), "give it again or remove it");

    app.command(
        "updateWebhook",
        with(webhook.clone(), json!({"url": elsewhere})),
    )
    .await;
    let state = app.state_of(&webhook).await;
    let client = Authority::new().issue(&named("second-client"));
    let stale_forms = [
        Form::of(&opened)
            .fill("clientSecret", "new")
            .fill("params", ""),
        Form::of(&opened)
            .fill("certificate", text(&client["certificate"]))
            .fill("privateKey", text(&client["privateKey"])),
    ];
    for form in stale_forms {
        assert_contains(&form.submit(&browser, &edit).await.text, "someone moved it");
    }
    assert_eq!(app.state_of(&webhook).await, state);
}

#[tokio::test]
async fn the_page_and_the_list_warn_from_30_days_before_a_certificate_expires() {
    let app = App::start().await;
    let mut params = named("client");
    // The clock starts on the first of January.
    params.not_after = date_time_ymd(2100, 2, 1);
    let details = json!({
        "url": "https://127.0.0.1:1/",
        "clientCertificate": Authority::new().issue(&params),
        "retrySchedule": "30s,2m",
    });
    let page = page_of(&app.webhook_with(details).await, "");

    for (wait, expected) in [(23, None), (1, Some("expires")), (30 * 24, Some("expired"))] {
        app.skip(hours(wait));
        let browser = manager(&app).await;
        for address in [&page, "/webhooks"] {
            let shown = browser.get(address).await.text;
            let warning = shown.split_once("The client certificate ");
            assert_eq!(warning.map(|(_, rest)| &rest[..7]), expected, "{address}");
        }
        assert_contains(&browser.get(&page).await.text, "30s,2m");
    }
}

#[tokio::test]
async fn the_guide_covers_polling_and_aws_in_both_languages() {
    let app = App::start().await;
    let browser = manager(&app).await;
    for language in ["en", "pt-BR"] {
        browser.submit("/language", &[("language", language)]).await;
        let guide = browser.get("/guide").await;
        assert_contains(&guide.text, "/v1/webhooks/ID/poll");
        assert_contains(&guide.text, "detail-type");
    }
}
