//! What a webhook's line does with work that sends nothing.

use std::time::Duration;

use serde_json::json;

use crate::support::{App, event, seconds};

#[tokio::test]
async fn tickets_that_lead_to_no_post_do_not_use_up_the_pace() {
    let app = App::start().await;
    app.webhook_with(json!({"perSecond": 0.1})).await;
    for number in 0..15 {
        app.send(event(&number.to_string())).await;
        app.skip(Duration::from_millis(1));
    }
    for erased in 1..13 {
        app.command("eraseEvent", json!({"eventId": erased.to_string()}))
            .await;
    }

    app.advance(seconds(11)).await;

    assert_eq!(app.delivery("13").await["status"], "delivered");
    assert_eq!(app.delivery("14").await["status"], "pending");
    assert_eq!(app.receiver.count(), 2);
}
