//! Links with no member, and the theme and the language of a session.

use serde_json::{Value, json};

use crate::support::{
    App, assert_contains, assert_refused, browser::Browser, hours, minutes, seconds, text, with,
};

async fn link(app: &App, arguments: Value) -> String {
    let reply = app.command("createPortalLink", arguments).await;
    text(&reply["url"]).replace(&app.stack.portal_url(), "")
}

/// Signs in through a link made with these arguments.
async fn session(app: &App, arguments: Value) -> Browser {
    let welcome = app
        .stranger()
        .submit(&link(app, arguments).await, &[])
        .await;
    let cookie = welcome.header("set-cookie").split(';').next().unwrap();
    let browser = sending(&app.stranger(), "cookie", cookie);
    let page = browser.get("/webhooks").await;
    let csrf = page.between(r#"name="csrf" value=""#, "\"").to_owned();
    Browser { csrf, ..browser }
}

fn sending(browser: &Browser, name: &'static str, value: &str) -> Browser {
    let mut browser = browser.clone();
    browser.headers.push((name, value.to_owned()));
    browser
}

async fn language_of(browser: &Browser) -> String {
    let page = browser.get("/webhooks").await;
    page.between(r#"<html lang=""#, "\"").to_owned()
}

#[tokio::test]
async fn a_guest_works_under_their_label_and_is_never_taken_for_a_member() {
    let app = App::with(&[("POMBO_LANGUAGE", "en")]).await;
    app.manager("ana@example.com", None).await;
    let guest = session(&app, json!({"actor": " ana@example.com "})).await;

    guest.submit("/api-keys", &[("name", "CRM")]).await;
    let removed = app
        .command(
            "removeMember",
            json!({"email": "ana@example.com", "revokeKeys": true}),
        )
        .await;

    let actor = json!({"type": "link", "label": "ana@example.com"});
    let keys = app.all_pages("listApiKeys", json!({})).await;
    let trail = app.all_pages("listAudit", json!({})).await;
    assert_eq!(removed["apiKeys"], json!([]));
    assert_eq!(keys[0]["createdBy"], actor);
    assert_eq!(trail[1]["actor"], actor);
    assert_eq!(app.all_pages("listMembers", json!({})).await, json!([]));
    assert_contains(&guest.get("/audit").await.text, "ana@example.com (by link)");
}

#[tokio::test]
async fn a_read_only_guest_changes_nothing_and_no_guest_touches_a_notification() {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    app.manager("ana@example.com", None).await;
    let webhook = app.webhook().await;
    app.abandon(1).await;
    app.sweep().await;
    let reader = session(&app, json!({"actor": "Support", "readOnly": true})).await;
    let writer = session(&app, json!({"actor": "Support"})).await;
    let of_ana = json!({"email": "ana@example.com"});
    let notifications = app.all_pages("listNotifications", of_ana.clone()).await;

    let at = |action| format!("/webhooks/{}/{action}", text(&webhook["webhookId"]));
    for form in [
        at("pause"),
        at("backfill"),
        at("edit"),
        "/api-keys".to_owned(),
    ] {
        assert_eq!(reader.submit(&form, &[("name", "x")]).await.status, 403);
    }
    let mark_read = format!("/notifications/{}/read", text(&notifications[0]["id"]));
    for guest in [&reader, &writer] {
        assert_eq!(guest.submit(&mark_read, &[]).await.status, 404);
        let page = guest.get("/logs").await;
        assert!(page.status == 200 && !page.text.contains(r#"href="/notifications""#));
    }
    assert_eq!(
        app.all_pages("listNotifications", of_ana).await,
        notifications
    );
}

#[tokio::test]
async fn a_guests_session_ends_after_an_hour_or_with_the_company() {
    let app = App::start().await;
    let who = json!({"actor": "Bia of support"});
    let guest = session(&app, who.clone()).await;
    app.skip(hours(1) - seconds(1));
    assert_eq!(guest.get("/webhooks").await.status, 200);
    app.skip(seconds(1));
    assert_eq!(guest.get("/webhooks").await.status, 401);

    let guest = session(&app, who.clone()).await;
    let unused = link(&app, who.clone()).await;
    app.command("eraseCompany", json!({})).await;
    let meanwhile = app.try_command("createPortalLink", who).await;
    app.advance(minutes(2)).await;

    assert_refused(&meanwhile, "conflict", "erased");
    assert_eq!(guest.get("/webhooks").await.status, 401);
    assert_eq!(guest.get(&unused).await.status, 401);
    assert!(!app.stored_text().await.contains("Bia"));
}

#[tokio::test]
async fn a_links_arguments_are_used_or_refused() {
    let app = App::start().await;
    app.manager("ana@example.com", None).await;

    for (arguments, cause) in [
        (json!({}), "email: is required, unless actor"),
        (json!({"actor": " "}), "actor: must not be empty"),
        (json!({"actor": "a\nb"}), "actor: must be one line"),
        (
            json!({"actor": "a", "email": "ana@example.com"}),
            "actor: cannot",
        ),
        (
            json!({"readOnly": true, "email": "ana@example.com"}),
            "readOnly: cannot",
        ),
        (
            json!({"actor": "a", "page": "/notifications"}),
            "page: only a member",
        ),
        (
            json!({"actor": "a", "theme": "blue"}),
            "theme: \"blue\" must be light",
        ),
        (json!({"actor": "a", "language": "fr"}), "language: "),
    ] {
        let reply = app.try_command("createPortalLink", arguments).await;
        assert_refused(&reply, "invalid", cause);
    }
}

#[tokio::test]
async fn the_language_is_the_links_then_the_members_then_the_browsers_then_the_stacks() {
    let app = App::start().await;
    app.manager("ana@example.com", Some("pt-BR")).await;
    let ana = json!({"email": "ana@example.com"});
    let bob = app.signed_in(42, "bob@example.com", true).await;

    for (accepted, language) in [
        ("en-GB,en;q=0.9,pt;q=0.8", "en"),
        ("fr, pt;q=0.5, EN ; q=0.7", "en"),
        ("pt-PT,en", "pt-BR"),
        ("en;q=0, fr, *", "pt-BR"),
        ("en;q=NaN,;;", "pt-BR"),
    ] {
        let bob = sending(&bob, "accept-language", accepted);
        let stranger = sending(&app.stranger(), "accept-language", accepted);
        assert_eq!(language_of(&bob).await, language, "{accepted}");
        assert_eq!(language_of(&stranger).await, language, "{accepted}");
    }

    let own = sending(&session(&app, ana.clone()).await, "accept-language", "en");
    let linked = session(&app, with(ana, json!({"language": "en"}))).await;
    assert_eq!(
        [language_of(&own).await, language_of(&linked).await],
        ["pt-BR", "en"]
    );

    // The switch wins over the link, and works for a guest too.
    let guest = session(&app, json!({"actor": "Bia", "language": "en"})).await;
    for browser in [linked, guest] {
        browser.submit("/language", &[("language", "pt-BR")]).await;
        assert_eq!(language_of(&browser).await, "pt-BR");
    }
}

#[tokio::test]
async fn a_frame_is_light_and_bare_and_the_same_session_in_a_tab_is_not() {
    let app = App::start().await;

    for (asked, in_frame, in_tab) in [
        (None, "light", "auto"),
        (Some(" Dark"), "dark", "dark"),
        (Some("auto"), "auto", "auto"),
    ] {
        let browser = session(&app, json!({"actor": "Bia", "embed": true, "theme": asked})).await;
        let frame = sending(&browser, "sec-fetch-dest", "iframe")
            .get("/webhooks")
            .await;
        let tab = sending(&browser, "sec-fetch-dest", "document")
            .get("/webhooks")
            .await;

        assert_eq!(frame.between("data-theme=\"", "\""), in_frame);
        assert_eq!(tab.between("data-theme=\"", "\""), in_tab);
        for part in ["pombo.svg", "/sign-out", "/language"] {
            assert!(
                tab.text.contains(part) && !frame.text.contains(part),
                "{part}"
            );
        }
    }
}
