//! The panel's sessions, forms and escaping. A real browser walks through it in the deployed tests.

use serde_json::json;

use crate::support::{App, assert_contains, assert_refused, event, hours, minutes, seconds, text};

#[tokio::test]
async fn a_link_survives_a_scanner_works_once_and_becomes_a_guarded_cookie() {
    let app = App::start().await;
    assert_refused(
        &app.try_command("createPortalLink", json!({"email": "ana@example.com"}))
            .await,
        "not_found",
        "email",
    );
    app.manager("ana@example.com", None).await;
    let link = app.link(42, "ana@example.com").await;
    let browser = app.stranger();
    let mut other_site = app.stranger();
    other_site
        .headers
        .push(("sec-fetch-site", "cross-site".to_owned()));

    assert_eq!(
        [
            browser.get(&link).await.status,
            browser.get(&link).await.status
        ],
        [200, 200]
    );
    assert_eq!(other_site.submit(&link, &[]).await.status, 403);
    let (first, second) = tokio::join!(browser.submit(&link, &[]), browser.submit(&link, &[]));

    let (welcome, refused) = if first.status == 303 {
        (first, second)
    } else {
        (second, first)
    };
    assert_eq!(
        (
            welcome.status,
            refused.status,
            browser.get(&link).await.status
        ),
        (303, 401, 401)
    );
    let (cookie, attributes) = welcome.header("set-cookie").split_once("; ").unwrap();
    assert_eq!(
        attributes,
        "HttpOnly; SameSite=Lax; Secure; Path=/; Max-Age=28800"
    );
    assert!(
        !app.stored_text()
            .await
            .contains(cookie.rsplit('_').next().unwrap())
    );
    assert_contains(
        refused.header("content-security-policy"),
        "default-src 'none'; style-src 'self'; script-src 'self'",
    );
}

#[tokio::test]
async fn a_link_lasts_15_minutes_and_a_session_8_hours() {
    let app = App::start().await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let link = app.link(42, "ana@example.com").await;

    for (path, life) in [
        (link.as_str(), minutes(15)),
        ("/webhooks", hours(8) - minutes(15)),
    ] {
        app.skip(life - seconds(1));
        assert_eq!(browser.get(path).await.status, 200);
        app.skip(seconds(1));
        assert_eq!(browser.get(path).await.status, 401);
    }
}

#[tokio::test]
async fn a_change_to_the_member_applies_to_the_next_request() {
    let app = App::start().await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    let bob = app.signed_in(42, "bob@example.com", true).await;
    assert_eq!(ana.get("/webhooks/new").await.status, 200);

    app.command(
        "putMember",
        json!({"email": "ana@example.com", "manageIntegrations": false}),
    )
    .await;
    assert_eq!(
        [
            ana.get("/webhooks/new").await.status,
            ana.get("/webhooks").await.status
        ],
        [403, 200]
    );

    app.command("removeMember", json!({"email": "ana@example.com"}))
        .await;
    app.manager("ana@example.com", None).await;
    bob.submit("/sign-out", &[]).await;
    assert_eq!(
        [
            ana.get("/webhooks").await.status,
            bob.get("/webhooks").await.status
        ],
        [401, 401]
    );
}

#[tokio::test]
async fn a_refused_form_keeps_what_was_typed() {
    let app = App::start().await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let typed = [
        ("url", "example.com/x"),
        ("eventType", "FormFilled"),
        ("name", "CRM"),
        ("headerName", "X-Token"),
        ("headerValue", "abc"),
        ("signing", "xsign"),
    ];

    let page = browser.submit("/webhooks/new", &typed).await;

    assert_eq!(page.status, 400);
    for kept in [
        r#"value="example.com/x""#,
        r#"value="FormFilled" checked"#,
        r#"value="CRM""#,
        r#"value="X-Token""#,
        r#"value="abc""#,
        r#"value="xsign" selected"#,
    ] {
        assert_contains(&page.text, kept);
    }
    assert_contains(
        page.between(r#"id="url-error">"#, "</p>"),
        "não é uma URL completa",
    );
    assert_eq!(
        browser
            .submit("/webhooks/new", &[("name", &"x".repeat(64 * 1024))])
            .await
            .status,
        413
    );
}

#[tokio::test]
async fn editing_keeps_changes_removes_and_adds_headers_without_showing_a_value() {
    let app = App::start().await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let webhook = app
        .webhook_with(
            json!({"headers": {"X-Kept": "kept-value", "X-Changed": "old", "X-Gone": "old"}}),
        )
        .await;
    let edit = format!("/webhooks/{}/edit", text(&webhook["webhookId"]));
    let url = app.receiver.url("/hook");
    assert!(!browser.get(&edit).await.text.contains("kept-value"));

    let rows = [
        ("X-Kept", ""),
        ("X-Changed", "new"),
        ("X-Gone", ""),
        ("X-Added", "added"),
        ("", ""),
    ];
    let fields: Vec<_> = rows
        .iter()
        .flat_map(|(name, value)| [("headerName", *name), ("headerValue", *value)])
        .chain([
            ("url", &*url),
            ("eventType", "DocumentSigned"),
            ("remove", "X-Gone"),
        ])
        .collect();
    assert_eq!(browser.submit(&edit, &fields).await.status, 303);
    app.send(event("e")).await;

    let sent = app.receiver.last();
    assert_eq!(
        (
            ["x-kept", "x-changed", "x-added"].map(|name| sent.header(name)),
            sent.headers.get("x-gone")
        ),
        (["kept-value", "new", "added"], None)
    );
}

#[tokio::test]
async fn markup_shows_as_text_on_every_page() {
    let app = App::with(&[
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_RETRY_SCHEDULE", "none"),
    ])
    .await;
    let markup = r#""><blink>"#;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    let webhook = app
        .webhook_with(json!({"name": markup, "url": app.receiver.url(&format!("/{markup}"))}))
        .await;
    app.command("createApiKey", json!({"name": markup})).await;
    app.command(
        "putCompany",
        json!({"name": markup.replace("blink", "blink id")}),
    )
    .await;
    app.receiver
        .answer_with(move |_| (axum::http::StatusCode::BAD_GATEWAY, markup));
    app.send(
        json!({"id": markup, "companyId": 42, "type": "DocumentSigned", "data": {"Id": markup}}),
    )
    .await;
    app.sweep().await;

    let webhook = text(&webhook["webhookId"]);
    let delivery = app.delivery(markup).await;
    let own = ["", "/edit", "/delete", "/secret", "/reactivate"]
        .map(|page| format!("/webhooks/{webhook}{page}"));
    let others = [
        "/webhooks",
        "/logs",
        "/notifications",
        "/api-keys",
        "/audit",
        "/trace?eventId=%22%3E%3Cblink%3E",
        "/webhooks?q=%22%3E%3Cblink%3E",
        "/logs?status=%22%3E%3Cblink%3E",
        "/resend?status=%22%3E%3Cblink%3E",
    ];
    for path in own
        .into_iter()
        .chain(others.map(str::to_owned))
        .chain([format!("/logs/{}", text(&delivery["id"]))])
    {
        let page = browser.get(&path).await.text;
        assert!(
            page.contains("&gt;&lt;blink&gt;") && !page.contains("<blink"),
            "{path}: {page}"
        );
    }
}

#[tokio::test]
async fn the_secret_comes_with_a_snippet_of_its_own_scheme_in_each_language() {
    let app = App::start().await;
    let browser = app.signed_in(42, "ana@example.com", true).await;
    for signing in ["forsign", "xsign", "standard"] {
        let page = browser
            .submit(
                "/webhooks/new",
                &[
                    ("url", &app.receiver.url("/")),
                    ("otherType", "a.b"),
                    ("signing", signing),
                ],
            )
            .await;

        assert!(
            page.between(r#"<code id="secret">"#, "<")
                .starts_with("whsec_")
        );
        let definitions = ["function verify", "def verify_", "fn verify_"];
        assert_eq!(
            definitions.map(|start| page.between(start, "(").to_lowercase()),
            [signing; 3]
        );
        assert_eq!(
            definitions.map(|start| page.text.matches(start).count()),
            [1; 3]
        );
    }
}

#[tokio::test]
async fn the_language_can_be_switched_and_the_way_back_stays_on_this_site() {
    let app = App::start().await;
    let mut browser = app.signed_in(42, "ana@example.com", true).await;
    assert_contains(&browser.get("/webhooks").await.text, "Nenhum webhook ainda");

    for (back, goes_to) in [
        ("/logs?status=error", "/logs?status=error"),
        ("//evil.test", "/"),
        ("/\\evil.test", "/"),
        ("https://evil.test", "/"),
    ] {
        assert_eq!(
            browser
                .submit("/language", &[("language", "en"), ("back", back)])
                .await
                .header("location"),
            goes_to
        );
    }
    let switched = browser.submit("/language", &[("language", "en")]).await;
    browser.headers.push((
        "cookie",
        switched
            .header("set-cookie")
            .split(';')
            .next()
            .unwrap()
            .to_owned(),
    ));

    assert_contains(&browser.get("/webhooks").await.text, "No webhooks yet");
}
