//! Tabs that share one browser's cookies, each with a company of its own.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    App, assert_contains,
    browser::{Answer, Browser},
    event_of, pluck, text,
};

/// Keeps cookies, oldest first, and follows redirects.
struct Profile<'a> {
    app: &'a App,
    cookies: Vec<(String, String)>,
    destination: &'static str,
}

struct Tab {
    address: String,
    page: Answer,
}

impl<'a> Profile<'a> {
    fn new(app: &'a App) -> Self {
        Self {
            app,
            cookies: Vec::new(),
            destination: "document",
        }
    }

    fn cookie_header(&self) -> String {
        self.cookies
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join("; ")
    }

    async fn request(&mut self, method: Method, address: &str, form: String) -> Tab {
        let headers = vec![
            ("cookie", self.cookie_header()),
            ("accept", "text/html".to_owned()),
            ("sec-fetch-dest", self.destination.to_owned()),
        ];
        let page = Browser {
            headers,
            ..self.app.stranger()
        }
        .exact_request(method, address, form)
        .await;
        for line in page.headers.get_all("set-cookie") {
            let (name, value) = line
                .to_str()
                .unwrap()
                .split(';')
                .next()
                .unwrap()
                .split_once('=')
                .unwrap();
            self.cookies.retain(|(kept, _)| kept != name);
            self.cookies
                .extend((!value.is_empty()).then(|| (name.to_owned(), value.to_owned())));
        }
        if page.status == 303 {
            return Box::pin(self.open(page.header("location"))).await;
        }
        Tab {
            address: address.to_owned(),
            page,
        }
    }

    async fn open(&mut self, address: &str) -> Tab {
        self.request(Method::GET, address, String::new()).await
    }

    async fn submit(&mut self, tab: &Tab, address: &str, fields: &[(&str, &str)]) -> Tab {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.append_pair("csrf", tab.page.between(r#"name="csrf" value=""#, "\""))
            .extend_pairs(fields);
        self.request(Method::POST, address, form.finish()).await
    }

    /// The company's name is `Named` and its id.
    async fn sign_in(&mut self, company: &str) -> Tab {
        let member = json!({"companyId": company, "email": "ana@example.com"});
        let manager = crate::support::with(member.clone(), json!({"manageIntegrations": true}));
        let name: String = format!("Named {company}.").chars().take(100).collect();
        self.app
            .command("putCompany", json!({"companyId": company, "name": name}))
            .await;
        self.app.command("putMember", manager).await;
        let link = self.app.command("createPortalLink", member).await;
        let path = text(&link["url"]).replace(&self.app.stack.portal_url(), "");
        self.request(Method::POST, &path, String::new()).await
    }
}

impl Tab {
    /// Every attribute's value that is an address on this site.
    fn addresses(&self) -> Vec<String> {
        let pieces: Vec<&str> = self.page.text.split('"').collect();
        let values = pieces
            .windows(2)
            .filter(|pair| pair[0].ends_with('=') && !pair[0].ends_with(" value="));
        values
            .filter(|pair| pair[1].starts_with('/'))
            .map(|pair| pair[1].replace("&amp;", "&"))
            .collect()
    }

    fn link_to(&self, page: &str) -> String {
        let found = self
            .addresses()
            .into_iter()
            .find(|address| address.contains(page));
        found.unwrap_or_else(|| panic!("no {page} in {:?}", self.page))
    }

    #[track_caller]
    fn assert_shows(&self, company: &str, status: u16) {
        assert_contains(&self.page.text, &format!("Named {company}."));
        assert_eq!(self.page.status, status, "{}", self.address);
    }
}

async fn names_of_webhooks(app: &App, company: &str) -> Value {
    pluck(
        &app.command("listWebhooks", json!({"companyId": company}))
            .await["items"],
        "name",
    )
}

#[tokio::test]
async fn each_tab_and_each_frame_reads_and_writes_the_company_that_it_opened() {
    for destination in ["document", "iframe"] {
        let app = App::start().await;
        let mut browser = Profile {
            destination,
            ..Profile::new(&app)
        };
        let tabs = [
            ("live", browser.sign_in("live").await),
            ("a:b@c", browser.sign_in("a:b@c").await),
        ];

        for (company, tab) in &tabs {
            browser.open(&tab.address).await.assert_shows(company, 200);
            let form = browser.open(&tab.link_to("/webhooks/new")).await;
            let url = app.receiver.url("/");
            let fields = [
                ("url", url.as_str()),
                ("otherType", "a.b"),
                ("name", company),
            ];
            browser
                .submit(&form, &form.address, &fields)
                .await
                .assert_shows(company, 200);
            // A frame has no language switch.
            if destination == "document" {
                let switch = [("language", "en"), ("back", "/logs")];
                browser
                    .submit(tab, &tab.link_to("/language"), &switch)
                    .await
                    .assert_shows(company, 200);
            }
        }

        for (company, _) in &tabs {
            assert_eq!(names_of_webhooks(&app, company).await, json!([company]));
        }
    }
}

#[tokio::test]
async fn the_note_of_missed_deliveries_and_its_dismissal_stay_with_their_company() {
    let app = App::start().await;
    let mut browser = Profile::new(&app);
    let webhook = app.webhook().await;
    app.abandon(1).await;
    let start = browser.sign_in("42").await;
    browser.sign_in("43").await;

    for page in ["/logs?status=error&webhookId=", "/resend?webhookId="] {
        browser
            .open(&start.link_to(page))
            .await
            .assert_shows("42", 200);
    }
    let question = browser.open(&start.link_to("/dismiss-missed")).await;
    let dismissed = browser
        .submit(&question, &question.link_to("/dismiss-missed?seen=1"), &[])
        .await;

    dismissed.assert_shows("42", 200);
    assert_eq!(app.state_of(&webhook).await["missedSince"], Value::Null);
}

#[tokio::test]
async fn a_tab_that_is_signed_out_never_falls_to_another_company() {
    let app = App::start().await;
    let mut browser = Profile::new(&app);
    let first = browser.sign_in("first").await;
    let second = browser.sign_in("second").await;

    let signed_out = browser
        .submit(&first, &first.link_to("/sign-out"), &[])
        .await;

    signed_out.assert_shows("first", 401);
    browser
        .open(&signed_out.link_to("/c/"))
        .await
        .assert_shows("first", 401);
    browser
        .submit(&second, &first.link_to("/api-keys"), &[("name", "key")])
        .await
        .assert_shows("first", 401);
    browser
        .open(&second.address)
        .await
        .assert_shows("second", 200);
}

#[tokio::test]
async fn an_address_with_no_company_settles_on_one_and_takes_no_other_companys_form() {
    let app = App::start().await;
    let mut browser = Profile::new(&app);
    browser.sign_in("first").await;
    let bookmark = browser.open("/logs?status=error").await;

    browser.sign_in("second").await;

    assert!(bookmark.address.ends_with("/logs?status=error"));
    browser
        .open(&bookmark.address)
        .await
        .assert_shows("first", 200);
    browser.open("/").await.assert_shows("second", 200);
    assert_eq!(
        browser
            .submit(&bookmark, "/api-keys", &[("name", "key")])
            .await
            .page
            .status,
        403
    );
}

#[tokio::test]
async fn a_tab_that_was_open_before_the_upgrade_keeps_its_company() {
    let app = App::start().await;
    let mut browser = Profile::new(&app);
    let old = browser.sign_in("old").await;
    browser.cookies[0].0 = "__Host-pombo-session".to_owned();

    browser.sign_in("new").await.assert_shows("new", 200);

    browser.open("/webhooks").await.assert_shows("old", 200);
    browser
        .submit(&old, "/api-keys", &[("name", "key")])
        .await
        .assert_shows("old", 200);
}

#[tokio::test]
async fn a_browser_keeps_its_ten_latest_companies_in_cookies_that_an_http_api_takes() {
    let app = App::start().await;
    let mut browser = Profile::new(&app);
    let mut tabs = Vec::new();
    for number in 0..12 {
        tabs.push(browser.sign_in(&format!("{number:0128}")).await);
    }

    let mut statuses = Vec::new();
    for tab in &tabs {
        statuses.push(browser.open(&tab.address).await.page.status);
    }
    assert_eq!(statuses, [&[401; 2][..], &[200; 10]].concat());
    assert!(
        browser.cookie_header().len() < 6 * 1024,
        "{}",
        browser.cookie_header().len()
    );
}

/// An HTTP API decodes a path before the portal sees it, so no link may have anything encoded
/// there.
#[tokio::test]
async fn every_link_stays_with_its_company_and_has_odd_ids_only_in_its_query() {
    let odd = "a/b?c#d%2F";
    let app = App::with(&[
        ("POMBO_SUSPEND_AFTER_EVENTS", "1"),
        ("POMBO_RETRY_SCHEDULE", "none"),
    ])
    .await;
    let mut browser = Profile::new(&app);
    let start = browser.sign_in("42").await;
    browser.sign_in("43").await;
    app.command(
        "putEventType",
        json!({"companyId": null, "name": "orders/create", "description": odd}),
    )
    .await;
    app.webhook_with(
        json!({"eventTypes": ["orders/create"], "uid": odd, "name": r#" href="/logs"#}),
    )
    .await;
    app.command("createApiKey", json!({"name": odd})).await;
    app.receiver
        .answer_with(|_| axum::http::StatusCode::BAD_GATEWAY);
    app.send(event_of(odd, "orders/create", json!({}))).await;
    app.sweep().await;
    app.command("resendMany", json!({"from": crate::support::START}))
        .await;

    let company_path = start.address.strip_suffix("webhooks").unwrap();
    let mut found = vec![start.address.clone()];
    let mut opened = 0;
    while let Some(address) = found.get(opened).cloned() {
        opened += 1;
        assert!(opened < 500, "the links never end");
        let tab = browser.open(&address).await;
        let is_download = tab.page.headers.contains_key("content-disposition");
        // 405 is a form's address, which takes only a POST.
        if tab.page.status != 405 && !is_download {
            tab.assert_shows("42", 200);
        }
        assert!(
            !tab.page.text.contains("&quot;/c/"),
            "{address} changed someone's text"
        );
        for link in tab
            .addresses()
            .into_iter()
            .filter(|it| !it.starts_with("/assets/") && it != "/openapi.json")
        {
            assert!(link.starts_with(company_path), "{address} leads to {link}");
            assert!(
                !link.split('?').next().unwrap().contains('%') && !link.contains('#'),
                "{link}"
            );
            if !found.contains(&link) {
                found.push(link);
            }
        }
    }

    for page in [
        "trace?eventId=a%2Fb%3Fc%23d%252F",
        "events/body?eventId=a%2Fb%3Fc%23d%252F",
        "event-types/sample?name=orders%2Fcreate",
    ] {
        assert!(
            found.contains(&format!("{company_path}{page}")),
            "{page} is not in {found:?}"
        );
    }
}
