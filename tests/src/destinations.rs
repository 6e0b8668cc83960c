//! The promises that hold for every kind of destination. Each test runs once for each kind.

use std::cell::RefCell;

use serde_json::{Value, json};

use crate::support::{
    App, START, assert_refused,
    aws_account::{AwsAccount, BUS, QUEUE, TOPIC, sending_to},
    invoice, minutes, pluck, seconds, text,
    tls_front::{Authority, TlsFront, named},
    token_server, with,
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Url,
    OAuth,
    MutualTls,
    Poll,
    Aws(&'static str),
}

/// The kinds whose attempts can fail.
const PUSHED: [Kind; 6] = [
    Kind::Url,
    Kind::OAuth,
    Kind::MutualTls,
    Kind::Aws(QUEUE),
    Kind::Aws(TOPIC),
    Kind::Aws(BUS),
];

fn all_kinds() -> impl Iterator<Item = Kind> {
    PUSHED.into_iter().chain([Kind::Poll])
}

/// A company with one webhook for invoices.
struct Customer {
    kind: Kind,
    app: App,
    account: AwsAccount,
    webhook: Value,
    /// Each delivery's id and body, as a poller has fetched them.
    polled: RefCell<Vec<(String, String)>>,
}

impl Customer {
    async fn of(kind: Kind) -> Self {
        println!("{kind:?}");
        let (app, account) = AwsAccount::with_app().await;
        let details = match kind {
            Kind::Url => json!({}),
            Kind::OAuth => json!({"oauth": token_server::settings(&token_server::start().await)}),
            Kind::MutualTls => {
                let authority = Authority::new();
                let server = authority.issue(&named("receiver.test"));
                let front = TlsFront::start(&app.receiver, &server, Some(&authority)).await;
                let client = authority.issue(&named("pombo"));
                json!({
                    "url": front.url,
                    "clientCertificate": client,
                    "trustedAuthority": authority.pem(),
                })
            }
            Kind::Poll => json!({"url": null, "destination": {"type": "poll"}}),
            Kind::Aws(arn) => sending_to(arn),
        };
        let details = with(details, json!({"eventTypes": ["invoice.*"]}));
        Self {
            kind,
            webhook: app.webhook_with(details).await,
            app,
            account,
            polled: RefCell::default(),
        }
    }

    async fn command(&self, name: &str, arguments: Value) -> Value {
        self.app
            .command(name, with(self.webhook.clone(), arguments))
            .await
    }

    /// Lives through a minute, in which a poller polls a few times.
    async fn live(&self) {
        for _ in 0..4 {
            self.app.advance(seconds(15)).await;
            if self.kind == Kind::Poll {
                let page = self.command("pollWebhook", json!({})).await;
                let items = page["items"].as_array().unwrap();
                let fetched = |it: &Value| (text(&it["id"]).into(), text(&it["body"]).into());
                self.polled.borrow_mut().extend(items.iter().map(fetched));
                self.command("pollWebhook", json!({"cursor": page["cursor"]}))
                    .await;
            }
        }
    }

    /// The delivery's id and the event's id of all that has arrived, in order.
    fn received(&self) -> Vec<(String, Value)> {
        let mut all = self.polled.borrow().clone();
        for request in self.app.receiver.requests() {
            all.push((request.header("webhook-id").to_owned(), request.body));
        }
        for (body, attributes) in self
            .account
            .calls()
            .iter()
            .filter_map(|call| call.message())
        {
            all.push((text(&attributes["Webhook-Id"]).to_owned(), body));
        }
        let event_id = |body: String| body.parse::<Value>().unwrap()["id"].take();
        all.into_iter()
            .map(|(id, body)| (id, event_id(body)))
            .collect()
    }

    fn event_ids(&self) -> Value {
        self.received().into_iter().map(|(_, id)| id).collect()
    }

    fn go_down(&self) {
        self.app.receiver.answer(500);
        let action = match self.kind {
            Kind::Aws(QUEUE) => "SendMessage",
            Kind::Aws(TOPIC) => "Publish",
            _ => "PutEvents",
        };
        self.account.fail(action, "InternalFailure", "");
    }

    fn come_back(&self) {
        self.app.receiver.answer(200);
        self.account.mend();
    }
}

#[tokio::test]
async fn an_event_arrives_once_however_often_its_messages_come_and_a_resend_once_more() {
    for kind in all_kinds() {
        let customer = Customer::of(kind).await;
        let app = &customer.app;
        app.publish(invoice("a", "usd")).await;
        app.publish(invoice("a", "usd")).await;
        app.run_batch("events").await;
        let repeat = app.queued().await.remove(0);

        customer.live().await;
        app.requeue(repeat);
        customer.live().await;
        assert_eq!(customer.event_ids(), json!(["a"]));

        app.resend("a").await;
        customer.live().await;
        let delivery = app.delivery("a").await;
        let expected = (text(&delivery["id"]).to_owned(), json!("a"));
        assert_eq!(customer.received(), [expected.clone(), expected]);
        assert_eq!(delivery["status"], "delivered");
        assert_eq!(
            pluck(&delivery["attempts"], "trigger"),
            json!(["schedule", "resend"])
        );
        let stats = app
            .command("getStats", json!({"step": "day", "from": START}))
            .await;
        assert_eq!(stats["items"][0]["delivered"], 1);
    }
}

#[tokio::test]
async fn a_pause_holds_all_but_a_test_and_reactivation_resends_what_was_missed() {
    for kind in all_kinds() {
        let customer = Customer::of(kind).await;
        customer.command("pauseWebhook", json!({})).await;

        customer.app.send(invoice("held", "usd")).await;
        customer
            .command("sendTest", json!({"eventType": "invoice.paid"}))
            .await;
        customer.live().await;
        assert_eq!(customer.received().len(), 1);
        assert_eq!(customer.app.missed_since(&customer.webhook).await, START);

        customer
            .command("reactivateWebhook", json!({"resendMissed": true}))
            .await;
        customer.live().await;
        assert_eq!(customer.event_ids()[1], "held");
        assert_eq!(
            customer.app.missed_since(&customer.webhook).await,
            Value::Null
        );
        assert_eq!(customer.app.jobs().await[0]["delivered"], 1);
    }
}

#[tokio::test]
async fn a_back_fill_arrives_and_an_erased_event_does_not() {
    for kind in all_kinds() {
        let customer = Customer::of(kind).await;
        let app = &customer.app;
        let order = |id| with(invoice(id, "usd"), json!({"type": "order.placed"}));
        app.send_in_order([order("a"), order("erased"), order("b")])
            .await;
        app.command("eraseEvent", json!({"eventId": "erased"}))
            .await;
        app.run().await;

        customer
            .command("updateWebhook", json!({"eventTypes": ["*"]}))
            .await;
        customer.command("backfill", json!({"from": START})).await;
        customer.live().await;

        assert_eq!(customer.event_ids(), json!(["a", "b"]));
    }
}

#[tokio::test]
async fn a_purged_queue_is_mended_and_a_rotated_key_stops_nothing() {
    for kind in all_kinds() {
        let customer = Customer::of(kind).await;
        let app = &customer.app;
        app.send(invoice("before", "usd")).await;
        app.publish(invoice("stranded", "usd")).await;
        app.skip(seconds(1));
        app.run_batch("events").await;
        app.purge_queues().await;

        app.command("rotateKey", json!({})).await;
        app.command("requeueStranded", json!({})).await;
        customer.live().await;

        assert_eq!(customer.event_ids(), json!(["before", "stranded"]));
    }
}

#[tokio::test]
async fn an_erased_company_leaves_no_secret_certificate_or_arn() {
    for kind in all_kinds() {
        let customer = Customer::of(kind).await;
        let app = &customer.app;
        app.send(invoice("a", "usd")).await;
        customer.live().await;

        app.command("eraseCompany", json!({})).await;
        app.advance(minutes(2)).await;

        let stored = app.stored_text().await;
        for part in [
            "sealed",
            "certificates",
            "ExternalId",
            "externalId",
            "111122223333",
        ] {
            assert!(!stored.contains(part), "{part} in {stored}");
        }
    }
}

#[tokio::test]
async fn failures_follow_the_webhooks_own_schedule_and_end_in_a_suspension() {
    for kind in PUSHED {
        let customer = Customer::of(kind).await;
        let app = &customer.app;
        customer
            .command("updateWebhook", json!({"retrySchedule": "5s,10s"}))
            .await;
        customer.go_down();

        for number in 0..10 {
            app.publish(invoice(&number.to_string(), "usd")).await;
        }
        app.advance(seconds(14)).await;
        assert_eq!(customer.received().len(), 20);
        app.advance(minutes(1)).await;
        assert_eq!(customer.received().len(), 30);

        app.skip(minutes(24 * 60));
        app.sweep().await;
        assert_eq!(app.state_of(&customer.webhook).await["status"], "suspended");

        customer.come_back();
        customer
            .command("reactivateWebhook", json!({"resendMissed": true}))
            .await;
        customer.live().await;
        assert_eq!(app.jobs().await[0]["delivered"], 10);
    }
}

#[tokio::test]
async fn a_pace_holds() {
    for kind in PUSHED {
        let customer = Customer::of(kind).await;
        customer
            .command("updateWebhook", json!({"perSecond": 0.1}))
            .await;

        for number in 0..4 {
            customer
                .app
                .publish(invoice(&number.to_string(), "usd"))
                .await;
        }
        customer.app.advance(seconds(15)).await;

        assert_eq!(customer.received().len(), 2);
    }
}

#[tokio::test]
async fn a_webhook_keeps_its_kind_and_refuses_what_its_kind_would_ignore() {
    let authority = Authority::new().pem();
    for (kind, arguments, cause) in [
        (
            Kind::Url,
            json!({"destination": {"type": "poll"}}),
            "destination: a webhook keeps",
        ),
        (
            Kind::Poll,
            json!({"url": "https://example.com"}),
            "url: a webhook keeps",
        ),
        (
            Kind::Poll,
            json!({"perSecond": 1}),
            "perSecond: is not for a polled",
        ),
        (
            Kind::Poll,
            json!({"retrySchedule": "1s"}),
            "retrySchedule: is not for a polled",
        ),
        (
            Kind::Poll,
            json!({"headers": {"X-Key": "1"}}),
            "headers: is only for",
        ),
        (
            Kind::Aws(QUEUE),
            json!({"trustedAuthority": authority}),
            "trustedAuthority: is only",
        ),
        (
            Kind::Url,
            json!({"trustedAuthority": authority}),
            "is only for an https URL",
        ),
        (
            Kind::OAuth,
            json!({"headers": {"authorization": "x"}}),
            "cannot have its own",
        ),
        (Kind::Url, json!({"retrySchedule": "25h"}), "retrySchedule:"),
    ] {
        let customer = Customer::of(kind).await;

        let arguments = with(customer.webhook.clone(), arguments);
        let reply = customer.app.try_command("updateWebhook", arguments).await;

        assert_refused(&reply, "invalid", cause);
    }
}

#[tokio::test]
async fn only_the_operator_sets_a_schedule() {
    let customer = Customer::of(Kind::Url).await;
    let api = customer.app.with_key(42, false).await;
    let path = format!("/v1/webhooks/{}", text(&customer.webhook["webhookId"]));
    let set = customer
        .command("updateWebhook", json!({"retrySchedule": ["90s", "1h"]}))
        .await;

    for schedule in [json!("1s"), Value::Null] {
        let body = json!({"retrySchedule": schedule}).to_string();
        assert_eq!(
            api.request(reqwest::Method::PATCH, &path, body)
                .await
                .status,
            403
        );
    }
    assert_eq!(set["webhook"]["retrySchedule"], "1m30s,1h");
}
