//! The panel in a frame. Chromium tries it too, in the deployed tests.

use reqwest::Method;
use serde_json::json;

use crate::support::{App, assert_contains, assert_refused, browser::Browser, text};

const HOST: &str = "https://app.example.com";

async fn app_and_link() -> (App, String) {
    let app = App::with(&[(
        "POMBO_EMBED_ORIGINS",
        "HTTPS://App.Example.com/, http://localhost:3000",
    )])
    .await;
    app.manager("ana@example.com", None).await;
    let asked = json!({"email": "ana@example.com", "embed": true, "page": "logs?status=error"});
    let url = app.command("createPortalLink", asked).await["url"].take();
    let path = text(&url).replace(&app.stack.portal_url(), "");
    (app, path)
}

fn sending(app: &App, headers: &[(&'static str, &str)]) -> Browser {
    Browser {
        headers: headers
            .iter()
            .map(|(name, value)| (*name, value.to_string()))
            .collect(),
        ..app.stranger()
    }
}

#[tokio::test]
async fn a_frame_spends_the_link_only_once_its_cookie_is_known_to_be_kept() {
    let (app, link) = app_and_link().await;
    let frame = ("sec-fetch-dest", "iframe");

    let probe = sending(&app, &[frame]).get(&link).await;
    let next = probe.header("location");
    let cookie = probe.header("set-cookie").split(';').next().unwrap();
    let without_cookies = sending(&app, &[frame]).get(next).await;
    let welcome = sending(&app, &[frame, ("cookie", cookie)]).get(next).await;

    assert_contains(
        &without_cookies.text,
        &format!(r#"href="{link}" target="_blank""#),
    );
    assert_eq!(welcome.header("location"), "/logs?status=error");
    assert_contains(
        welcome.header("set-cookie"),
        "HttpOnly; SameSite=None; Partitioned; Secure",
    );
    assert_contains(
        welcome.header("content-security-policy"),
        &format!("frame-ancestors {HOST} http://localhost:3000;"),
    );
    assert_eq!(app.stranger().get(&link).await.status, 401);
}

#[tokio::test]
async fn only_a_listed_site_signs_a_tab_in_with_no_button() {
    let (app, link) = app_and_link().await;
    let tab_from = |site| {
        sending(
            &app,
            &[
                ("sec-fetch-dest", "document"),
                ("sec-fetch-site", "cross-site"),
                ("referer", site),
            ],
        )
    };

    assert_eq!(tab_from("https://evil.test/").get(&link).await.status, 200);
    assert_eq!(
        app.stranger()
            .request(Method::HEAD, &link, String::new())
            .await
            .status,
        200
    );
    assert_contains(
        tab_from(HOST).get(&link).await.header("set-cookie"),
        "SameSite=Lax",
    );
}

#[tokio::test]
async fn no_other_origin_may_post_even_with_the_forms_token() {
    let (app, _) = app_and_link().await;
    let ana = app.signed_in(42, "ana@example.com", true).await;

    for (header, status) in [
        (("sec-fetch-site", "cross-site"), 403),
        (("sec-fetch-site", "same-site"), 403),
        (("origin", HOST), 403),
        (("origin", &app.stack.portal_url()), 200),
    ] {
        let mut browser = ana.clone();
        browser.headers.push((header.0, header.1.to_owned()));
        assert_eq!(
            browser.submit("/api-keys", &[("name", "key")]).await.status,
            status,
            "{header:?}"
        );
    }
}

#[tokio::test]
async fn a_link_leads_only_to_the_panels_own_pages() {
    let (app, _) = app_and_link().await;

    for page in [
        "https://evil.test",
        "//evil.test",
        "/\\evil.test",
        "/logs?a=\r\nb",
        "/nothing",
    ] {
        let asked = json!({"email": "ana@example.com", "page": page});
        assert_refused(
            &app.try_command("createPortalLink", asked).await,
            "invalid",
            "page: ",
        );
    }
}
