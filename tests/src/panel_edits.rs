//! An edit form that stays open while someone else changes its webhook.

use serde_json::{Value, json};

use crate::support::{
    App,
    browser::{Answer, Browser},
    text, with,
};

/// The fields that a browser would send for a page's form.
pub(crate) struct Form(Vec<(String, String)>);

impl Form {
    pub(crate) fn of(page: &Answer) -> Self {
        let unescaped = |html: &str| html.replace("&quot;", "\"").replace("&amp;", "&");
        let attribute = |tag: &str, name: &str| {
            let (_, rest) = tag.split_once(&format!(" {name}=\""))?;
            rest.split('"').next().map(unescaped)
        };
        let mut fields = Vec::new();
        for element in page.between("<main", "</main>").split('<') {
            let (tag, content) = element.split_once('>').unwrap();
            let value = attribute(tag, "value");
            let field = match tag.split(' ').next().unwrap() {
                "input" if !tag.contains("checkbox") => {
                    attribute(tag, "name").zip(Some(value.unwrap_or_default()))
                }
                "input" if tag.ends_with(" checked") => {
                    attribute(tag, "name").zip(value.or(Some("on".to_owned())))
                }
                "textarea" => attribute(tag, "name").zip(Some(unescaped(content))),
                "option" if tag.ends_with(" selected") => Some("signing".to_owned()).zip(value),
                _ => None,
            };
            fields.extend(field);
        }
        Self(fields)
    }

    pub(crate) fn fill(mut self, name: &str, value: &str) -> Self {
        self.0
            .iter_mut()
            .find(|(field, _)| field == name)
            .unwrap()
            .1 = value.to_owned();
        self
    }

    /// Ticks a checkbox, or presses a button that has a name.
    pub(crate) fn tick(mut self, name: &str) -> Self {
        self.0.push((name.to_owned(), "on".to_owned()));
        self
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(field, _)| field == name)
    }

    /// Posts it, with its line ends as a browser writes them.
    pub(crate) async fn submit(self, browser: &Browser, address: &str) -> Answer {
        let values: Vec<_> = self
            .0
            .iter()
            .map(|(_, value)| value.lines().collect::<Vec<_>>().join("\r\n"))
            .collect();
        let fields: Vec<_> = self
            .0
            .iter()
            .zip(&values)
            .map(|((name, _), value)| (name.as_str(), value.as_str()))
            .collect();
        browser.submit(address, &fields).await
    }

    fn clear(mut self, name: &str, value: &str) -> Self {
        let position = self
            .0
            .iter()
            .position(|field| field.0 == name && field.1 == value);
        self.0.remove(position.unwrap());
        self
    }
}

struct Editing {
    app: App,
    browser: Browser,
    webhook: Value,
    address: String,
}

impl Editing {
    /// Opens the form, and then changes every setting behind its back.
    async fn outdated() -> (Self, Form) {
        let app = App::start().await;
        let browser = app.signed_in(42, "ana@example.com", true).await;
        let before = json!({
            "name": "old \u{202e}",
            "eventTypes": ["a.a", "b.b", "c.c"],
            "filter": {"a": [1]},
            "perSecond": 1.5,
            "maxInFlight": 2,
            "catchUp": true,
            "signing": "standard",
            "headers": {"X-Old": "old"},
        });
        let webhook = app.webhook_with(before).await;
        let address = format!("/webhooks/{}/edit", text(&webhook["webhookId"]));
        let form = Form::of(&browser.get(&address).await);
        let meanwhile = json!({
            "url": app.receiver.url("/moved"),
            "name": "new",
            "eventTypes": ["d.d", "a.a", "b.b"],
            "filter": null,
            "perSecond": null,
            "maxInFlight": 9,
            "catchUp": false,
            "signing": "xsign",
            "headers": {"X-Old": null, "X-New": "new"},
        });
        app.command("updateWebhook", with(webhook.clone(), meanwhile))
            .await;
        (
            Self {
                app,
                browser,
                webhook,
                address,
            },
            form,
        )
    }

    async fn save(&self, form: Form) -> Answer {
        form.submit(&self.browser, &self.address).await
    }

    async fn state(&self) -> Value {
        self.app.state_of(&self.webhook).await
    }
}

#[tokio::test]
async fn a_form_that_nobody_touched_saves_nothing() {
    let (editing, form) = Editing::outdated().await;
    let state = editing.state().await;
    let audit = editing.app.command("listAudit", json!({})).await;

    assert_eq!(editing.save(form).await.status, 303);

    assert_eq!(editing.state().await, state);
    assert_eq!(editing.app.command("listAudit", json!({})).await, audit);
}

#[tokio::test]
async fn a_form_saves_only_the_fields_and_the_types_that_its_user_changed() {
    let (editing, form) = Editing::outdated().await;
    let state = editing.state().await;

    let form = form
        .fill("maxInFlight", "")
        .clear("eventType", "b.b")
        .fill("otherType", "e.e");
    assert_eq!(editing.save(form).await.status, 303);

    assert_eq!(
        editing.state().await,
        with(
            state,
            json!({"maxInFlight": null, "eventTypes": ["d.d", "a.a", "e.e"]})
        )
    );
}

#[tokio::test]
async fn a_form_that_was_refused_still_knows_what_its_user_changed() {
    let (editing, form) = Editing::outdated().await;
    let state = editing.state().await;

    let refused = editing
        .save(form.fill("name", "mine").fill("perSecond", "fast"))
        .await;
    let corrected = editing
        .save(Form::of(&refused).fill("perSecond", "1.5"))
        .await;

    assert_eq!([refused.status, corrected.status], [400, 303]);
    assert_eq!(editing.state().await, with(state, json!({"name": "mine"})));
}

#[tokio::test]
async fn a_header_value_is_refused_if_the_url_has_moved_to_a_host_that_the_form_does_not_show() {
    let (editing, form) = Editing::outdated().await;
    let moved = json!({"url": "http://127.0.0.1:1/elsewhere"});
    editing
        .app
        .command("updateWebhook", with(editing.webhook.clone(), moved))
        .await;
    let state = editing.state().await;

    let refused = editing
        .save(form.fill("headerValue", "Bearer for-the-old-host"))
        .await;

    assert!(refused.text.contains("para outro host"), "{refused:?}");
    assert_eq!(editing.state().await, state);
}
