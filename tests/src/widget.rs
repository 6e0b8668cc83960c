//! The dashboard's custom widget, driven as CloudWatch drives it.

use serde_json::{Value, json};

use crate::support::{App, assert_contains, event, hours, minutes, pluck, text, with};

const ARN: &str = "arn:aws:lambda:us-east-1:000000000000:function:admin";

async fn call(app: &App, parameters: Value, typed: &str) -> String {
    let event = with(
        parameters,
        json!({"widgetContext": {"forms": {"all": {"companyId": typed}}}}),
    );
    text(
        &pombo_admin::invoke(&app.stack.services, event, ARN)
            .await
            .unwrap(),
    )
    .to_owned()
}

/// Calls with the parameters of the first button that has this label.
async fn press(app: &App, html: &str, label: &str) -> String {
    let (_, after_label) = html
        .split_once(&format!(">{label}</a><cwdb-action "))
        .unwrap_or_else(|| panic!("no {label} in {html}"));
    let (attributes, parameters) = after_label
        .split_once("</cwdb-action>")
        .unwrap()
        .0
        .split_once('>')
        .unwrap();
    assert_contains(attributes, &format!("endpoint=\"{ARN}\""));
    call(app, parameters.replace("&quot;", "\"").parse().unwrap(), "").await
}

async fn app_after_an_outage() -> (App, Value) {
    let app = App::with(&[("POMBO_SUSPEND_AFTER_EVENTS", "1")]).await;
    let webhook = app.webhook().await;
    app.abandon(2).await;
    app.skip(hours(24));
    app.sweep().await;
    app.send(event("held")).await;
    app.receiver.answer(200);
    (app, webhook)
}

#[tokio::test]
async fn the_buttons_recover_a_company_from_an_outage() {
    let (app, webhook) = app_after_an_outage().await;

    let company = press(&app, &call(&app, json!({}), "").await, "Open").await;
    assert_contains(
        &press(&app, &company, "Resend").await,
        "the webhook is suspended",
    );
    press(&app, &company, "Reactivate").await;
    assert_eq!(app.state_of(&webhook).await["status"], "active");

    let errors = press(&app, &call(&app, json!({}), " 42 ").await, "Errors").await;
    press(&app, &errors, "Resend").await;
    app.run().await;
    assert_eq!(
        pluck(&app.deliveries(json!({})).await, "status"),
        json!(["delivered", "abandoned", "abandoned"])
    );

    press(&app, &errors, "Resend all").await;
    app.advance(minutes(1)).await;
    assert_eq!(app.deliveries(json!({"status": "error"})).await, json!([]));
}

#[tokio::test]
async fn the_first_page_shows_the_status_with_names_as_text() {
    let (app, webhook) = app_after_an_outage().await;
    app.command("putCompany", json!({"name": "<b>Acme"})).await;
    app.send("not an event").await;

    let html = call(&app, json!({}), "").await;

    assert_contains(&html, "<td>rejected</td><td>1</td>");
    assert_contains(&html, "42<br>&lt;b&gt;Acme");
    assert_contains(&html, "<td>HTTP 500</td>");
    assert_eq!(html.matches(text(&webhook["webhookId"])).count(), 1);
}

#[tokio::test]
async fn rendering_only_reads() {
    let (app, _) = app_after_an_outage().await;
    app.tap.take_calls();

    call(&app, json!({}), "").await;
    press(&app, &call(&app, json!({}), "42").await, "Errors").await;

    let calls = app.tap.take_calls();
    assert!(
        !calls.is_empty()
            && calls
                .iter()
                .all(|call| ["Query", "GetItem", "Scan", "GetQueueAttributes"]
                    .contains(&&*call.operation)),
        "{calls:?}"
    );
}

#[tokio::test]
async fn nobody_can_plant_a_button() {
    let app = App::start().await;
    let planted = r#""><cwdb-action endpoint="evil">"#;
    app.webhook_with(json!({"name": planted})).await;
    app.receiver.answer_with(move |_| planted);
    app.send(event(planted)).await;

    for (typed, shown) in [("42", 3), (planted, 1)] {
        let html = call(&app, json!({}), typed).await;
        assert_eq!(
            (
                html.matches("&gt;&lt;cwdb-action").count(),
                html.contains("endpoint=\"evil")
            ),
            (shown, false),
            "{html}"
        );
    }
}

#[tokio::test]
async fn its_description_is_bare_markdown() {
    let app = App::start().await;

    let described = pombo_admin::invoke(&app.stack.services, json!({"describe": true}), ARN)
        .await
        .unwrap();

    assert!(text(&described).starts_with("## "));
}
