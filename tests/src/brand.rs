//! The portal and the mails as part of the operator's product.

use pombo_shared::operations::{caller::Caller, sessions::SECTIONS};
use serde_json::json;

use crate::support::{
    App, assert_contains, assert_refused, browser::Browser, hours, minutes, text,
};

const BRAND: [(&str, &str); 7] = [
    ("POMBO_BRAND_NAME", "Fatura <Já>"),
    ("POMBO_BRAND_COLOR", "F0A"),
    ("POMBO_BRAND_LOGO_URL", "https://cdn.example.com/logo.png"),
    ("POMBO_BRAND_HELP_URL", "https://example.com/help"),
    ("POMBO_OUTBOUND_ADDRESSES", "198.51.100.7, 203.0.113.0/28"),
    ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
    ("POMBO_SUSPEND_AFTER", "0s"),
];
const RETURN_URL: &str = "https://app.example.com/webhooks";

async fn name_the_company(app: &App) {
    app.command(
        "putCompany",
        json!({"name": "Acme & Co", "returnUrl": RETURN_URL}),
    )
    .await;
}

#[tokio::test]
async fn with_a_brand_nothing_that_a_company_reads_says_pombo() {
    let app = App::with(&BRAND).await;
    name_the_company(&app).await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    let key = app.with_key(42, false).await;
    let webhook = text(&app.webhook().await["webhookId"]).to_owned();
    app.abandon(1).await;
    app.sweep().await;
    let delivery = text(&app.deliveries(json!({})).await[0]["id"]).to_owned();

    let mut read = vec![format!(
        "{:?} {:?} {:?}",
        ana.headers,
        key.headers,
        app.receiver.last().headers
    )];
    let own = [
        format!("webhooks/{webhook}"),
        format!("webhooks/{webhook}/edit"),
        format!("logs/{delivery}"),
    ];
    for language in ["en", "pt-BR"] {
        ana.submit("/language", &[("language", language)]).await;
        for page in SECTIONS.map(str::to_owned).iter().chain(&own) {
            let page = ana.get(&format!("/{page}")).await;
            assert_eq!(page.status, 200, "{page:?}");
            assert_contains(
                page.between("<title>", "</title>"),
                "Acme &amp; Co · Fatura &lt;Já&gt;",
            );
            read.push(format!("{page:?}"));
        }
    }
    for path in [
        "/openapi.json",
        "/assets/panel.css",
        "/assets/panel.js",
        &app.link(42, "ana@example.com").await,
    ] {
        read.push(format!("{path} {:?}", app.stranger().get(path).await));
    }
    let mail = app.mails().await[0].take();
    read.push(mail.to_string());

    assert_eq!(
        read.iter()
            .find(|text| text.to_lowercase().contains("pombo")),
        None
    );
    assert_eq!(
        mail["subject"],
        "[Fatura <Já> · Acme & Co] Webhook suspenso: DocumentSigned"
    );
    assert!(
        text(&mail["text"]).contains(RETURN_URL)
            && text(&mail["html"]).contains("Fatura &lt;Já&gt;")
    );
    assert_contains(&key.get("/assets/brand.css").await.text, "#ff00aa");
    let guide = ana.get("/guide").await;
    assert_contains(
        guide.header("content-security-policy"),
        "img-src 'self' https://cdn.example.com;",
    );
    assert!(guide.text.contains(">198.51.100.7<") && guide.text.contains("30 s, 2 min, 10 min"));
}

#[tokio::test]
async fn a_key_from_before_the_brand_still_works() {
    let mut app = App::start().await;
    let key = app.command("createApiKey", json!({"name": "old"})).await["key"].take();
    app.restart_with(&BRAND);

    assert!(text(&key).starts_with("pombokey_"));
    assert!(
        Caller::with_api_key(&app.stack.services, text(&key))
            .await
            .unwrap()
            .is_some()
    );
}

#[tokio::test]
async fn a_dead_link_or_session_leads_back_and_a_guessed_one_learns_nothing() {
    let app = App::start().await;
    name_the_company(&app).await;
    app.manager("ana@example.com", None).await;
    let link = app.link(42, "ana@example.com").await;
    let welcome = app.stranger().submit(&link, &[]).await;
    let cookies = welcome
        .headers
        .get_all("set-cookie")
        .iter()
        .map(|it| it.to_str().unwrap().split(';').next().unwrap());
    let ana = Browser {
        headers: cookies
            .map(|cookie| ("cookie", cookie.to_owned()))
            .collect(),
        ..app.stranger()
    };
    app.skip(hours(9));

    for page in [ana.get("/logs").await, app.stranger().get(&link).await] {
        assert!(
            page.status == 401 && page.text.contains(RETURN_URL) && page.text.contains("Acme"),
            "{page:?}"
        );
    }
    let start = link.rsplit_once('_').unwrap().0;
    for guess in [format!("{start}_"), format!("{start}_{}", "0".repeat(80))] {
        assert!(!app.stranger().get(&guess).await.text.contains("Acme"));
    }
    let unsafe_url = json!({"name": "Acme", "returnUrl": "javascript:alert(1)"});
    assert_refused(
        &app.try_command("putCompany", unsafe_url).await,
        "invalid",
        "returnUrl",
    );
    app.command("eraseCompany", json!({})).await;
    app.advance(minutes(2)).await;
    assert!(!app.stored_text().await.contains("Acme"));
}

#[tokio::test]
async fn the_language_that_a_member_picks_is_their_mails_and_outlasts_put_member() {
    let app = App::with(&BRAND).await;
    app.signed_in(42, "ana@example.com", true)
        .await
        .submit("/language", &[("language", "en")])
        .await;
    app.manager("ana@example.com", None).await;
    app.webhook().await;

    app.abandon(1).await;
    app.sweep().await;

    assert_contains(text(&app.mails().await[0]["subject"]), "Webhook suspended");
}
