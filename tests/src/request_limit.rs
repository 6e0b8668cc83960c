//! The limit on requests to the portal.

use crate::support::{App, assert_contains, browser::Browser, seconds};

async fn admitted(client: &Browser, path: &str, count: usize) -> usize {
    let answers = futures::future::join_all((0..count).map(|_| client.get(path))).await;
    assert!(
        answers
            .iter()
            .all(|answer| [200, 429].contains(&answer.status))
    );
    answers.iter().filter(|answer| answer.status == 200).count()
}

#[tokio::test]
async fn a_key_or_a_session_gets_exactly_its_share_under_a_race_and_is_told_when_to_return() {
    let app = App::with(&[("POMBO_REQUESTS_PER_MINUTE", "5")]).await;
    let key = app.with_key(42, true).await;
    let ana = app.signed_in(42, "ana@example.com", true).await;
    app.skip(seconds(75));

    for (client, path) in [(&key, "/v1/webhooks"), (&ana, "/webhooks")] {
        assert_eq!(admitted(client, path, 40).await, 5);
        assert_eq!(client.get(path).await.header("retry-after"), "45");
    }
    assert_contains(&ana.get("/webhooks").await.text, "requisições demais");
    assert_eq!(
        key.get("/v1/webhooks").await.json()["error"]["code"],
        "limit"
    );
    app.skip(seconds(45));
    assert_eq!(admitted(&key, "/v1/webhooks", 1).await, 1);
}

#[tokio::test]
async fn more_keys_buy_a_company_only_five_shares_and_cost_others_nothing() {
    let app = App::with(&[("POMBO_REQUESTS_PER_MINUTE", "2")]).await;

    let mut total = 0;
    for _ in 0..8 {
        total += admitted(&app.with_key(42, true).await, "/v1/webhooks", 3).await;
    }

    assert_eq!(
        (
            total,
            admitted(&app.with_key(43, true).await, "/v1/webhooks", 3).await
        ),
        (10, 2)
    );
}
